/** From a file or a bitmap to upright sRGB pixels over white. */
import { imageDimensionsFromData } from "image-dimensions";

import { bytesOf } from "../support/bytes.js";
import { FsmError, tooLarge } from "../support/errors.js";
import { LIMITS } from "../support/limits.js";
import type { Picture } from "./resize.js";

/** What can cross to a worker. `name` stands for it in messages. */
export interface SentPhoto {
  source: Blob | ImageBitmap;
  name: string;
}

/** Enough to reach the size of a JPEG past its thumbnails, colour profile and depth maps. */
const HEADER_BYTES = 4 * 2 ** 20;

/** The size that a file's header states, or undefined for a kind of file that is not known. */
export function statedSize(header: Uint8Array): { width: number; height: number; type: string } | undefined {
  try {
    return imageDimensionsFromData(header);
  } catch {
    return undefined;
  }
}

async function decode({ source, name }: SentPhoto): Promise<ImageBitmap> {
  if (!(source instanceof Blob)) return source;
  const size = statedSize(await bytesOf(source.slice(0, HEADER_BYTES)));
  if (size && size.width * size.height > LIMITS.photoPixels) {
    throw tooLarge(`${name} has ${size.width} x ${size.height} pixels; the limit is 500 million.`);
  }
  try {
    // The defaults apply the EXIF rotation and the colour profile. Asking for the rotation by name fails in older Safari.
    return await createImageBitmap(source);
  } catch (cause) {
    const advice =
      size?.type === "heic" ? "This browser cannot read HEIC; save it as a JPEG." : "It is damaged, or not a photo.";
    throw new FsmError(`${name} cannot be read. ${advice}`, { cause });
  }
}

let scratch: OffscreenCanvasRenderingContext2D | null = null;

/** One canvas serves every photo: WebKit frees canvases late, and a new one for each frame would exhaust it. */
function scratchOf(width: number, height: number): OffscreenCanvasRenderingContext2D {
  scratch ??= new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!scratch)
    throw new FsmError("This browser has no memory left to read the photo. Close other tabs and try again.");
  if (scratch.canvas.width !== width) scratch.canvas.width = width;
  if (scratch.canvas.height !== height) scratch.canvas.height = height;
  return scratch;
}

/** Lends `use` the photo's pixels, and frees them after. */
export async function withPicture<Result>(
  photo: SentPhoto,
  use: (picture: Picture) => Result | Promise<Result>,
): Promise<Result> {
  const bitmap = await decode(photo);
  const { width, height } = bitmap;
  const rows = (top: number, count: number) => {
    const context = scratchOf(width, count);
    context.fillStyle = "white";
    context.fillRect(0, 0, width, count);
    context.drawImage(bitmap, 0, top, width, count, 0, 0, width, count);
    return context.getImageData(0, 0, width, count).data;
  };
  try {
    return await use({ width, height, channels: 4, rows });
  } finally {
    bitmap.close();
  }
}
