/** Cheap measures of a photo that need no model. Darkness and blur are judged as `fsm teach` judges them. */
import { brightLevels } from "../photos/levelling.js";
import { greysOf, Pixels } from "../photos/pixels.js";
import { BOX, type Picture, resize } from "../photos/resize.js";
import { COACHING } from "./thresholds.js";

export interface Look {
  readonly dark: boolean;
  readonly blurred: boolean;
  /** 1 for edges one pixel wide, and less as they spread. */
  readonly sharpness: number;
  /** The share of the width or height, whichever is more, that holds most of the edges. Small for a far thing on a plain ground. */
  readonly extent: number;
  /** 16 x 16 x 3, for `difference`. */
  readonly thumbnail: Float32Array;
}

const SIDE = 224;
const THUMBNAIL = 16;
const SMALLEST_JUDGED = 64;
/** In grey levels. Without it, any noise would tell two plain photos apart. */
const LEAST_CONTRAST = 10;
/** A step of fewer grey levels than this is noise or grain, not an edge. */
const EDGE = 24;

/** Curvature over slope, in the direction where that is least, since shake blurs one direction only. */
function sharpnessOf(grey: Uint8Array, width: number, height: number): number {
  if (Math.min(width, height) < SMALLEST_JUDGED) return 1;
  const ratios = [
    [1, 0],
    [0, 1],
    [1, 1],
    [-1, 1],
  ].map(([across, down]) => {
    const [step, margin] = [down * width + across, Math.abs(across)];
    let [curvatures, slopes] = [0, 0];
    for (let y = down; y < height - down; y++) {
      for (let at = y * width + margin; at < (y + 1) * width - margin; at++) {
        const slope = grey[at + step] - grey[at - step];
        const curvature = grey[at + step] - 2 * grey[at] + grey[at - step];
        slopes += slope * slope * slope * slope + 256;
        curvatures += curvature * curvature * curvature * curvature;
      }
    }
    return (curvatures / slopes) ** 0.25;
  });
  return Math.min(...ratios);
}

function extentOf(grey: Uint8Array, width: number, height: number): number {
  const [columns, rows] = [new Uint32Array(width), new Uint32Array(height)];
  let total = 0;
  for (let y = 1; y < height - 1; y++) {
    for (let x = 1, at = y * width + 1; x < width - 1; x++, at++) {
      if (Math.abs(grey[at + 1] - grey[at - 1]) < EDGE && Math.abs(grey[at + width] - grey[at - width]) < EDGE)
        continue;
      columns[x]++;
      rows[y]++;
      total++;
    }
  }
  const quantile = (counts: Uint32Array, share: number) => {
    let seen = 0;
    return counts.findIndex((count) => (seen += count) >= share * total) / counts.length;
  };
  return Math.max(...[columns, rows].map((counts) => quantile(counts, 0.95) - quantile(counts, 0.05)));
}

export function measure(picture: Picture): Look {
  const [width, height] = [Math.min(picture.width, SIDE), Math.min(picture.height, SIDE)];
  const rgb = resize(picture, width, height);
  const grey = greysOf(rgb);
  const sharpness = sharpnessOf(grey, width, height);
  return {
    dark: Math.max(...brightLevels(new Pixels(rgb, width, height))) < COACHING.darkBelow,
    blurred: sharpness < COACHING.blurredBelow,
    sharpness,
    extent: extentOf(grey, width, height),
    thumbnail: Float32Array.from(resize(new Pixels(rgb, width, height), THUMBNAIL, THUMBNAIL, BOX)),
  };
}

/** As `measure`. It saves a resize when `prepared`, of `size` a side, is the very picture that would be measured. */
export function measurePrepared(picture: Picture, prepared: Uint8Array, size: number): Look {
  const isSame = size === SIDE && Math.min(picture.width, picture.height) >= SIDE;
  return measure(isSame ? new Pixels(prepared, size, size) : picture);
}

/** How much two photos differ, as a share of the first one's contrast. */
export function difference({ thumbnail }: Look, other: Look): number {
  const average = thumbnail.reduce((total, value) => total + value, 0) / thumbnail.length;
  const distanceTo = (at: (index: number) => number) =>
    Math.sqrt(thumbnail.reduce((total, value, index) => total + (value - at(index)) ** 2, 0) / thumbnail.length);
  const contrast = Math.max(
    distanceTo(() => average),
    LEAST_CONTRAST,
  );
  return distanceTo((index) => other.thumbnail[index]) / contrast;
}

/** Whether two photos are so nearly the same that the second teaches nothing. */
export const isRepeat = (look: Look, other: Look): boolean => difference(look, other) < COACHING.repeatsBelow;
