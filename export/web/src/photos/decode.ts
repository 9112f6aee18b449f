/** From a file or a bitmap to upright sRGB pixels over white. */
import { imageDimensionsFromData } from "image-dimensions";

import { bytesOf, sha256 } from "../support/bytes.js";
import { FsmError, tooLarge } from "../support/errors.js";
import { LIMITS } from "../support/limits.js";
import { JPEG_END, jpegEnding, MORE_OF_A_SCAN, pngEnding } from "./endings.js";
import { unreadFormat } from "./formats.js";
import type { Picture } from "./resize.js";

/** What can cross to a worker. `name` stands for it in messages. */
export interface SentPhoto {
  source: Blob | ImageBitmap;
  name: string;
}

/** Enough to reach the size of a JPEG past its thumbnails, colour profile and depth maps. */
const HEADER_BYTES = 4 * 2 ** 20;
const HASHED_ROWS = 256;

/** The size that a file's header states, or undefined for a kind of file that is not known. */
export function statedSize(header: Uint8Array): { width: number; height: number; type: string } | undefined {
  try {
    return imageDimensionsFromData(header);
  } catch {
    return undefined;
  }
}

function checkSize({ width, height }: { width: number; height: number }, name: string): void {
  if (width * height > LIMITS.photoPixels)
    throw tooLarge(`${name} has ${width} x ${height} pixels; the limit is 500 million.`);
  if (Math.max(width, height) > LIMITS.photoSide)
    throw tooLarge(`${name} has ${width} x ${height} pixels; the limit is 100,000 a side.`);
}

async function pixelsHash(source: Blob): Promise<string> {
  return withBitmap(await createImageBitmap(source), async (picture) => {
    const { height } = picture;
    const hashes = [];
    for (let top = 0; top < height; top += HASHED_ROWS)
      hashes.push(await sha256(new Uint8Array(picture.rows(top, Math.min(HASHED_ROWS, height - top)))));
    return hashes.join();
  });
}

/** The file, with its end marker if that is all it lacks. Throws if part of the picture is missing. */
async function whole(file: Blob, type: string | undefined): Promise<Blob> {
  if (type !== "jpeg" && type !== "png") return file;
  const ending = (type === "jpeg" ? jpegEnding : pngEnding)(await bytesOf(file));
  if (ending === "marked") return file;
  const ended = new Blob([file, JPEG_END]);
  const continued = new Blob([file, MORE_OF_A_SCAN, JPEG_END]);
  if (ending === "unmarked" && (await pixelsHash(ended)) === (await pixelsHash(continued))) return ended;
  throw new Error("The file is cut short.");
}

async function decode({ source, name }: SentPhoto): Promise<ImageBitmap> {
  if (!(source instanceof Blob)) return source;
  const header = await bytesOf(source.slice(0, HEADER_BYTES));
  const format = unreadFormat(header, source instanceof File ? source.name : "");
  if (format === "rawPhoto")
    throw new FsmError(`${name} is a camera's raw file, such as a DNG. Export it as a JPEG.`, { kind: format });
  const size = statedSize(header);
  if (size) checkSize(size, name);
  try {
    // The defaults apply the EXIF rotation and the colour profile. Asking for the rotation by name fails in older Safari.
    return await createImageBitmap(await whole(source, size?.type));
  } catch (cause) {
    const unread = format === "jpegXl" ? "JPEG XL" : size?.type === "heic" && "HEIC";
    const advice = unread ? `This browser cannot read ${unread}; save it as a JPEG.` : "It is damaged, or not a photo.";
    throw new FsmError(`${name} cannot be read. ${advice}`, { cause, kind: format });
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
  return withBitmap(await decode(photo), use);
}

async function withBitmap<Result>(
  bitmap: ImageBitmap,
  use: (picture: Picture) => Result | Promise<Result>,
): Promise<Result> {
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
