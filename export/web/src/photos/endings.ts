/** Files that end too soon. Left to themselves, Firefox and WebKit fill in what is missing, and Chromium refuses all. */
import { latin1 } from "../support/bytes.js";

const MARKER = 0xff;
const PROGRESSIVE_FRAME = 0xc2;
const FIRST_RESTART = 0xd0;
const END_OF_IMAGE = 0xd9;
const START_OF_SCAN = 0xda;
const LAST_FREQUENCY = 63;

const PNG_SIGNATURE_BYTES = 8;
/** A chunk's length and type. Its checksum follows its data. */
const CHUNK_HEAD_BYTES = 8;

export const JPEG_END = Uint8Array.of(MARKER, END_OF_IMAGE);

const NOISE = Array.from({ length: 85 }, (_, at) => 1 + 3 * at);
/**
 * A decoder that has the whole picture reads no further, so this can change only one that is cut. One that waits for a
 * restart marker skips all else, so there is noise after each of the eight.
 */
export const MORE_OF_A_SCAN = Uint8Array.from([
  ...NOISE,
  ...Array.from({ length: 8 }, (_, turn) => [MARKER, FIRST_RESTART + turn, ...NOISE]).flat(),
]);

/** `unmarked`: it has no end marker, and only decoding can tell whether it is whole. */
export type Ending = "marked" | "unmarked" | "cut";

export function jpegEnding(file: Uint8Array): Ending {
  let at = 2;
  let progressiveComponents = 0;
  while (file[at] === MARKER && file[at + 1] !== START_OF_SCAN) {
    if (file[at + 1] === PROGRESSIVE_FRAME) progressiveComponents = file[at + 9];
    at += file[at + 1] === MARKER ? 1 : 2 + 256 * file[at + 2] + file[at + 3];
  }
  // The components whose last scan has begun: a scan of one, up to the last frequency and down to the lowest bit.
  const closed = new Set<number>();
  for (at = file.indexOf(MARKER, at); at >= 0; at = file.indexOf(MARKER, at + 1)) {
    if (file[at + 1] === END_OF_IMAGE) return "marked";
    if (file[at + 1] !== START_OF_SCAN) continue;
    const [components, component, , , last, bits] = file.subarray(at + 4, at + 10);
    if (components === 1 && last === LAST_FREQUENCY && bits % 16 === 0) closed.add(component);
  }
  return closed.size < progressiveComponents ? "cut" : "unmarked";
}

export function pngEnding(file: Uint8Array): Ending {
  const view = new DataView(file.buffer, file.byteOffset, file.length);
  for (let at = PNG_SIGNATURE_BYTES; at + CHUNK_HEAD_BYTES <= file.length;) {
    const end = at + CHUNK_HEAD_BYTES + view.getUint32(at);
    if (latin1(file.subarray(at + 4, at + 8)) === "IDAT" && end > file.length) return "cut";
    at = end + 4;
  }
  return "marked";
}
