import { type Signal, signal } from "@preact/signals";

import { STRICTNESS } from "../coach/sight.js";
import { STORE_NAME } from "../storage/database.js";

const PREFIX = `${STORE_NAME} `;
const resets = new Map<string, () => void>();

function ifAllowed(use: () => void): void {
  try {
    use();
  } catch {
    // Storage is blocked or full, which the profile's own store reports.
  }
}

/** Makes a value outlast the visit where the browser allows. Where not, it keeps the default that it has now. */
export function remember<Value extends string | number | boolean>(name: string, state: Signal<Value>): Signal<Value> {
  const [key, initial] = [PREFIX + name, state.peek()];
  ifAllowed(() => {
    const stored: unknown = JSON.parse(localStorage.getItem(key) ?? "null");
    if (typeof stored === typeof initial) state.value = stored as Value;
  });
  state.subscribe((value) =>
    ifAllowed(() =>
      value === initial ? localStorage.removeItem(key) : localStorage.setItem(key, JSON.stringify(value)),
    ),
  );
  resets.set(key, () => (state.value = initial));
  return state;
}

/** Forgets all but Speak aloud, without which a person who has no screen reader would be left in silence. */
export function resetRemembered(): void {
  const isForgotten = (key: string) => key.startsWith(PREFIX) && key !== `${PREFIX}speaking`;
  for (const [key, reset] of resets) if (isForgotten(key)) reset();
  ifAllowed(() => {
    for (const key of Object.keys(localStorage).filter(isForgotten)) localStorage.removeItem(key);
  });
}

/** Off at first: a page cannot tell whether a screen reader is running, and must not talk over one. */
export const speaking = remember("speaking", signal(false));
export const sounds = remember("sounds", signal(true));
export const vibration = remember("vibration", signal(true));
export const strictness = remember("strictness", signal<number>(STRICTNESS.balanced));
