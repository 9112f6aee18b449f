/** The copy of a photo that a profile keeps, as docs/specifications/formats.md defines it. */
import { type Bytes, bytesOf, sha256 } from "../support/bytes.js";
import { LIMITS } from "../support/limits.js";
import { roundHalfToEven } from "../support/rounding.js";
import { type SentPhoto, withPicture } from "./decode.js";
import { resize } from "./resize.js";

export interface PhotoCopy {
  /** A JPEG or a PNG. */
  readonly blob: Blob;
  readonly sha256: string;
  readonly width: number;
  readonly height: number;
}

export const COPIES = { shortSide: 512, pngPixels: 16_384 } as const;
const JPEG_QUALITY = 0.92;

export function copySize(width: number, height: number): [number, number] {
  const scale = Math.min(1, COPIES.shortSide / Math.min(width, height), LIMITS.copySide / Math.max(width, height));
  const scaled = (side: number) => Math.max(1, roundHalfToEven(side * scale));
  return [scaled(width), scaled(height)];
}

/** Browsers add a colour profile or an EXIF block to what they encode. */
function jpegWithoutMetadata(bytes: Bytes): Bytes[] {
  const [APP1, APP15, COMMENT, SCAN] = [0xe1, 0xef, 0xfe, 0xda];
  const kept = [bytes.subarray(0, 2)];
  let at = 2;
  while (at + 4 <= bytes.length && bytes[at + 1] !== SCAN) {
    const [marker, end] = [bytes[at + 1], at + 2 + bytes[at + 2] * 256 + bytes[at + 3]];
    if (marker !== COMMENT && (marker < APP1 || marker > APP15)) kept.push(bytes.subarray(at, end));
    at = end;
  }
  return [...kept, bytes.subarray(at)];
}

function pngWithoutMetadata(bytes: Bytes): Bytes[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const kept = [bytes.subarray(0, 8)];
  for (let at = 8; at < bytes.length;) {
    const end = at + 12 + view.getUint32(at);
    // A chunk that the picture needs has a name that starts with a capital.
    if (!(bytes[at + 4] & 0x20)) kept.push(bytes.subarray(at, end));
    at = end;
  }
  return kept;
}

export async function makeCopy(photo: SentPhoto): Promise<PhotoCopy> {
  const image = await withPicture(photo, (picture) => {
    const scaled = new ImageData(...copySize(picture.width, picture.height));
    const rgb = resize(picture, scaled.width, scaled.height);
    const rgba = scaled.data.fill(255);
    for (let from = 0; from < rgb.length; from++) rgba[from + Math.floor(from / 3)] = rgb[from];
    return scaled;
  });
  const { width, height } = image;
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  const [type, strip] =
    width * height <= COPIES.pngPixels ? ["image/png", pngWithoutMetadata] : ["image/jpeg", jpegWithoutMetadata];
  // A model sees a small picture at about its own size, so its colour must not be halved. Only the top quality keeps it.
  const quality = Math.min(width, height) < COPIES.shortSide ? 1 : JPEG_QUALITY;
  const encoded = await bytesOf(await canvas.convertToBlob({ type, quality }));
  canvas.width = 0; // frees its pixels now
  // Joined into one piece: Firefox cannot decode a blob whose first part is too short to tell its kind by.
  const bytes = await bytesOf(new Blob(strip(encoded)));
  return { blob: new Blob([bytes], { type }), sha256: await sha256(bytes), width, height };
}
