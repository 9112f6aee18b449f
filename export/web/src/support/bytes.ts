import { FsmError } from "./errors.js";

export type Bytes = Uint8Array<ArrayBuffer>;

export const utf8 = (text: string): Bytes => new TextEncoder().encode(text);

export const bytesOf = async (blob: Blob): Promise<Bytes> => new Uint8Array(await blob.arrayBuffer());

const hex = (bytes: Uint8Array): string => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export async function sha256(bytes: Bytes): Promise<string> {
  if (!("subtle" in crypto)) throw new FsmError("This page must be served over HTTPS, or from localhost.");
  return hex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));
}

/** 32 random hex digits: the id of an object, a photo or a recording. */
export const newId = (): string => hex(crypto.getRandomValues(new Uint8Array(16)));

/** Orders by UTF-8 bytes, as the other runtimes do. JavaScript's own order, by UTF-16 units, differs past U+FFFF. */
export function compareUtf8(left: string, right: string): number {
  const [a, b] = [utf8(left), utf8(right)];
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return a.length - b.length;
}

/** One character for each byte, for matching a file's first few. */
export const latin1 = (bytes: Uint8Array): string => String.fromCharCode(...bytes);
