/**
 * The antialiased bicubic resize of docs/specifications/formats.md, equal to Pillow's bit for bit.
 * A canvas cannot do this job: its filter differs between browsers, and aliases in some.
 */
import { BITS, LANES, lineFilterWith } from "./line-filter.js";

/** A picture that hands over its rows a strip at a time, so that a large photo is never held twice. */
export interface Picture {
  readonly width: number;
  readonly height: number;
  /** 3 for RGB, 4 for RGBA whose alpha is ignored. */
  readonly channels: number;
  rows(top: number, count: number): Uint8Array | Uint8ClampedArray;
}

const STRIP_PIXELS = 2 ** 21;
const RGB = 3;

interface Filter {
  /** One of `recordBytes` for each output position, as `filterLine` reads them. */
  records: Int32Array;
  recordBytes: number;
  /** It reads the input positions from `start` to just before `end`, and numbers its taps from `start`. */
  start: number;
  end: number;
}

/** The Keys kernel with a = -0.5. */
function keys(distance: number): number {
  const x = Math.abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

interface Kernel {
  /** How far from its middle it has any weight. */
  reach: number;
  weight: (offset: number) => number;
}

const BICUBIC: Kernel = { reach: 2, weight: keys };
export const BILINEAR: Kernel = { reach: 1, weight: (offset) => Math.max(1 - Math.abs(offset), 0) };
export const BOX: Kernel = { reach: 0.5, weight: (offset) => (offset > -0.5 && offset <= 0.5 ? 1 : 0) };

/** For `count` output positions, from `first` on. */
function filter({ reach, weight }: Kernel, from: number, to: number, first: number, count: number): Filter {
  const scale = from / to;
  const widening = Math.max(scale, 1);
  const centreOf = (position: number) => (first + position + 0.5) * scale;
  const lowOf = (position: number) => Math.max(Math.trunc(centreOf(position) - reach * widening + 0.5), 0);
  const highOf = (position: number) => Math.min(Math.trunc(centreOf(position) + reach * widening + 0.5), from);
  const start = lowOf(0);
  const mostTaps = Math.ceil(2 * reach * widening) + 1;
  const length = 2 + mostTaps;
  const records = new Int32Array(count * length);
  for (let position = 0; position < count; position++) {
    const [low, high, centre] = [lowOf(position), highOf(position), centreOf(position)];
    const taps = [];
    for (let at = low; at < high; at++) taps.push(weight((at - centre + 0.5) * (1 / widening)));
    const total = taps.reduce((sum, tap) => sum + tap, 0);
    const weights = taps.map((tap) => Math.trunc((tap / total) * (1 << BITS) + (tap < 0 ? -0.5 : 0.5)));
    records.set([low - start, taps.length, ...weights], position * length);
  }
  return { records, recordBytes: length * records.BYTES_PER_ELEMENT, start, end: highOf(count - 1) };
}

/** The address of each region of so many bytes, and of their end. A step may overrun its region by less than `LANES`. */
function addressesOf(...sizes: number[]): number[] {
  let next = 0;
  return [0, ...sizes.map((size) => (next += LANES * (Math.ceil(size / LANES) + 1)))];
}

/** RGB, [height, width, 3]. */
export function resize(picture: Picture, width: number, height: number, kernel = BICUBIC): Uint8Array {
  return resizePart(picture, [width, height], [0, 0, width, height], kernel);
}

/** One part of what `resize` gives, for only that part's work. */
export function resizePart(
  picture: Picture,
  [wholeWidth, wholeHeight]: readonly [number, number],
  [left, top, width, height]: readonly [number, number, number, number],
  kernel = BICUBIC,
): Uint8Array {
  const across = filter(kernel, picture.width, wholeWidth, left, width);
  const down = filter(kernel, picture.height, wholeHeight, top, height);
  const { channels } = picture;
  const pictureStride = picture.width * channels;
  const stride = width * RGB;
  const stripRows = Math.min(Math.max(1, Math.floor(STRIP_PIXELS / picture.width)), down.end - down.start);
  const [acrossAt, downAt, stripAt, narrowedAt, resultAt, end] = addressesOf(
    across.records.byteLength,
    down.records.byteLength,
    stripRows * pictureStride,
    (down.end - down.start) * stride,
    height * stride,
  );
  const { memory, filterLine } = lineFilterWith(end);
  const bytes = new Uint8Array(memory.buffer);
  new Int32Array(memory.buffer, acrossAt).set(across.records);
  new Int32Array(memory.buffer, downAt).set(down.records);

  // Along rows, a step is a pixel, and the next one overwrites its fourth sum.
  for (let row = 0; down.start + row < down.end; row++) {
    const inStrip = row % stripRows;
    if (!inStrip) bytes.set(picture.rows(down.start + row, Math.min(stripRows, down.end - down.start - row)), stripAt);
    const source = stripAt + inStrip * pictureStride + across.start * channels;
    filterLine(width, source, 0, channels, acrossAt, across.recordBytes, narrowedAt + row * stride, RGB);
  }
  // Down columns, a step is any four bytes of a row.
  const steps = Math.ceil(stride / LANES);
  for (let row = 0; row < height; row++)
    filterLine(steps, narrowedAt, LANES, stride, downAt + row * down.recordBytes, 0, resultAt + row * stride, LANES);
  return bytes.slice(resultAt, resultAt + height * stride);
}
