import { FsmError, tooLarge } from "../support/errors.js";
import { LIMITS } from "../support/limits.js";

/** Without the white space around it. `trim` would take U+FEFF too, which the other runtimes keep. */
export function tidied(typed: string): string {
  const name = typed.normalize("NFC");
  const isSpace = (at: number) => /\p{White_Space}/u.test(name[at]);
  let [start, end] = [0, name.length];
  while (start < end && isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return name.slice(start, end);
}

/** A name to teach or to rename to, as a profile stores it. Throws where it cannot be one. */
export function objectName(typed: string): string {
  const name = storedName(typed);
  // Format characters, such as the zero-width space, and the fillers of Hangul and Braille show nothing by themselves.
  if (!/[^\p{White_Space}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]/u.test(name))
    throw new FsmError("An object needs a name.");
  return name;
}

/** The name of an object that is already in a profile. It may be invisible, since the first release allowed that. */
export function storedName(written: string): string {
  const name = tidied(written);
  if (!name) throw new FsmError("An object needs a name.");
  if (/[\p{Cc}\p{Cs}]/u.test(name))
    throw new FsmError("A name cannot hold tabs, line breaks or other control characters.");
  if (Array.from(name.slice(0, 2 * LIMITS.nameLength + 1)).length > LIMITS.nameLength) {
    throw tooLarge(`A name can have at most ${LIMITS.nameLength} characters.`);
  }
  return name;
}
