/**
 * What an app needs to know to say an error in its own words. Later versions may add kinds.
 *
 * - `download`: a file did not arrive.
 * - `unsupported`: a file needs a newer version of this library, or is for another runtime.
 * - `tooLarge`: the input is past one of `LIMITS`.
 * - `rawPhoto`: the photo is a camera's raw file.
 * - `jpegXl`: the photo is a JPEG XL file, and this browser reads none.
 */
export type ErrorKind = "download" | "unsupported" | "tooLarge" | "rawPhoto" | "jpegXl";

/** Control characters, and the marks that reorder a line. A file's name, or an object's, may hold them. */
const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

const printable = (text: string) =>
  text.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** A fault in the input or the surroundings, not in the program. Its message names the cause and can be shown as it is. */
export class FsmError extends Error {
  override readonly name = "FsmError";
  readonly kind?: ErrorKind;

  constructor(message?: string, options?: ErrorOptions & { kind?: ErrorKind }) {
    super(message && printable(message), options);
    this.kind = options?.kind;
  }
}

export const tooLarge = (message: string): FsmError => new FsmError(message, { kind: "tooLarge" });

export const unsupported = (message: string): FsmError => new FsmError(message, { kind: "unsupported" });

export const notFinite = (): FsmError =>
  new FsmError("The model gave numbers that are not finite. Export it in float32.");

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
