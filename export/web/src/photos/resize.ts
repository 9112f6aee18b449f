/**
 * The antialiased bicubic resize of docs/specifications/formats.md, equal to Pillow's bit for bit.
 * A canvas cannot do this job: its filter differs between browsers, and aliases in some.
 */

/** A picture that hands over its rows a strip at a time, so that a large photo is never held twice. */
export interface Picture {
  readonly width: number;
  readonly height: number;
  /** 3 for RGB, 4 for RGBA whose alpha is ignored. */
  readonly channels: number;
  rows(top: number, count: number): Uint8Array | Uint8ClampedArray;
}

/** Weights are fixed-point numbers with this many fraction bits, which leaves room for 8-bit pixels and overshoot. */
const BITS = 22;
const HALF = 1 << (BITS - 1);
const STRIP_PIXELS = 2 ** 21;

interface Filter {
  /** For each output position: the first input position that it reads, and the weights from there on. */
  first: Int32Array;
  weights: Int32Array[];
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

/** For `count` output positions, from `start` on. */
function filter({ reach, weight }: Kernel, from: number, to: number, start: number, count: number): Filter {
  const scale = from / to;
  const widening = Math.max(scale, 1);
  const first = new Int32Array(count);
  const weights = Array.from({ length: count }, (_, position) => {
    const centre = (start + position + 0.5) * scale;
    const low = Math.max(Math.trunc(centre - reach * widening + 0.5), 0);
    const high = Math.min(Math.trunc(centre + reach * widening + 0.5), from);
    const taps = Array.from({ length: high - low }, (_, tap) => weight((low + tap - centre + 0.5) * (1 / widening)));
    const total = taps.reduce((sum, tap) => sum + tap, 0);
    first[position] = low;
    return Int32Array.from(taps, (tap) => Math.trunc((tap / total) * (1 << BITS) + (tap < 0 ? -0.5 : 0.5)));
  });
  return { first, weights };
}

/** Of the rows from `start` to just before `end`. */
function alongRows(picture: Picture, { first, weights }: Filter, start: number, end: number): Uint8ClampedArray {
  const { channels } = picture;
  const width = first.length;
  const out = new Uint8ClampedArray((end - start) * width * 3);
  const strip = Math.max(1, Math.floor(STRIP_PIXELS / picture.width));
  let written = 0;
  for (let top = start; top < end; top += strip) {
    const count = Math.min(strip, end - top);
    const rows = picture.rows(top, count);
    for (let row = 0; row < count; row++) {
      for (let x = 0; x < width; x++) {
        const taps = weights[x];
        let [red, green, blue] = [HALF, HALF, HALF];
        for (let tap = 0, at = (row * picture.width + first[x]) * channels; tap < taps.length; tap++, at += channels) {
          red = (red + Math.imul(rows[at], taps[tap])) | 0;
          green = (green + Math.imul(rows[at + 1], taps[tap])) | 0;
          blue = (blue + Math.imul(rows[at + 2], taps[tap])) | 0;
        }
        out[written++] = red >> BITS;
        out[written++] = green >> BITS;
        out[written++] = blue >> BITS;
      }
    }
  }
  return out;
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
  const { first, weights } = filter(kernel, picture.height, wholeHeight, top, height);
  const across = filter(kernel, picture.width, wholeWidth, left, width);
  const narrowed = alongRows(picture, across, first[0], first[height - 1] + weights[height - 1].length);
  const stride = width * 3;
  const out = new Uint8ClampedArray(height * stride);
  const sums = new Int32Array(stride);
  for (let y = 0; y < height; y++) {
    sums.fill(HALF);
    for (let tap = 0; tap < weights[y].length; tap++) {
      const [weight, row] = [weights[y][tap], (first[y] - first[0] + tap) * stride];
      for (let x = 0; x < stride; x++) sums[x] += Math.imul(narrowed[row + x], weight);
    }
    for (let x = 0; x < stride; x++) out[y * stride + x] = sums[x] >> BITS;
  }
  return new Uint8Array(out.buffer);
}
