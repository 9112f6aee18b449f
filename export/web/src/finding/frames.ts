/** A search in the user's terms: a photo of any size goes in, and matches and boxes in its own pixels come out. */
import { levelled } from "../photos/levelling.js";
import type { Pixels, Size } from "../photos/pixels.js";
import { reduced } from "../photos/reducing.js";
import type { Picture } from "../photos/resize.js";
import { logistic } from "../support/algebra.js";
import { roundHalfToEven } from "../support/rounding.js";
import type { Hit } from "./hits.js";

/** The short side at which a photo is read: the scan needs less, but a closer look gains from it. */
const FRAME_SIDE = 720;

export interface Frame {
  /** Levelled, and perhaps reduced. */
  pixels: Pixels;
  /** Of the original. */
  size: Size;
}

export interface Sighted {
  label: number;
  match: number;
  box: readonly [x: number, y: number, width: number, height: number];
}

/** A large photo is reduced by a whole factor. A camera's frame, up to 1080p, is taken as it is. */
export function readFrame(picture: Picture): Frame {
  return { pixels: levelled(reduced(picture, FRAME_SIDE)), size: [picture.width, picture.height] };
}

/** Its box is of whole pixels, inside the photo and at least one across. */
export function sighted({ label, odds, box }: Hit, { pixels, size }: Frame): Sighted {
  const [[x, width], [y, height]] = size.map((side, axis) => {
    const [start, end] = [box[axis], box[axis + 2]].map((edge) => roundHalfToEven((edge / pixels.size[axis]) * side));
    const first = Math.min(Math.max(start, 0), side - 1);
    return [first, Math.max(Math.min(end, side) - first, 1)];
  });
  return { label, match: logistic(odds), box: [x, y, width, height] };
}
