/** Tells the formats that a browser would call damaged, or would read from their preview. */
import { latin1 } from "../support/bytes.js";

export type UnreadFormat = "rawPhoto" | "jpegXl";

const RAW_SUFFIX = /\.(dng|cr[23w]|nef|nrw|arw|sr[2fw]|orf|raf|rw[2l]|pef|x3f|3fr|iiq|mrw|erf|kdc|gpr)$/i;
const RAW_START = /^(II\*\0....CR|....ftypcrx |IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|II....HEAPCCDR|FOVb|\0MRM)/s;
const JPEG_XL_START = /^(\xff\n|\0\0\0\fJXL )/;
const TIFF_START = /^(II\*\0|MM\0\*)/;

const TAGS = { subfileType: 254, photometric: 262, subDirectories: 330, dngVersion: 50706 };
/** The photometric codes of a colour filter array, and of linear raw. */
const SENSOR_DATA = [32803, 34892];
const TAG_BYTES = 12;
const SHORT_TYPE = 3;

/** Whether a file is named as cameras name their raw files. */
export const isNamedRaw = (name: string): boolean => RAW_SUFFIX.test(name);

/** The first value of each tag of a TIFF's first picture, as far as the header holds them. */
function tagsOf(header: Uint8Array): Map<number, number> {
  const view = new DataView(header.buffer, header.byteOffset, header.length);
  const isLittle = latin1(header.subarray(0, 2)) === "II";
  const tags = new Map<number, number>();
  const start = header.length >= 8 ? view.getUint32(4, isLittle) : Infinity;
  if (start + 2 > header.length) return tags;
  const end = Math.min(start + 2 + TAG_BYTES * view.getUint16(start, isLittle), header.length);
  for (let at = start + 2; at + TAG_BYTES <= end; at += TAG_BYTES) {
    const isShort = view.getUint16(at + 2, isLittle) === SHORT_TYPE;
    const value = isShort ? view.getUint16(at + 8, isLittle) : view.getUint32(at + 8, isLittle);
    tags.set(view.getUint16(at, isLittle), value);
  }
  return tags;
}

function isRawTiff(header: Uint8Array): boolean {
  const tags = tagsOf(header);
  const isPreview = ((tags.get(TAGS.subfileType) ?? 0) & 1) === 1 && tags.has(TAGS.subDirectories);
  return isPreview || tags.has(TAGS.dngVersion) || SENSOR_DATA.includes(tags.get(TAGS.photometric) ?? 0);
}

export function unreadFormat(header: Uint8Array, name: string): UnreadFormat | undefined {
  const start = latin1(header.subarray(0, 16));
  if (JPEG_XL_START.test(start)) return "jpegXl";
  if (RAW_START.test(start)) return "rawPhoto";
  return TIFF_START.test(start) && (isNamedRaw(name) || isRawTiff(header)) ? "rawPhoto" : undefined;
}
