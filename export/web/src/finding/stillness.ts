/** Tells when a steady camera's frame can keep the last answer. It takes no network. */
import type { Pixels } from "../photos/pixels.js";
import { BOX, resize } from "../photos/resize.js";

export const SIDE = 48;
/** Levels of 255, in each cell. A cell is the mean of many pixels, so a sensor's noise stays well under this. */
export const SAME_WITHIN = 10;
/** Frames, however still they are: a thing may differ from what it covers by less than `SAME_WITHIN`. */
const LOOK_EVERY = 20;

/** Frames are compared with the first of their run, so that a slow drift adds up to a change. */
export interface Stillness {
  readonly thumbnail: Uint8Array;
  readonly frames: number;
  /** Whether the latest frame was still, or the one before it. */
  readonly isSteady: boolean;
}

export const thumbnailOf = (frame: Pixels): Uint8Array => resize(frame, SIDE, SIDE, BOX);

export function stillnessAt(thumbnail: Uint8Array, before?: Stillness): Stillness {
  const isSame = before?.thumbnail.every((level, at) => Math.abs(level - thumbnail[at]) <= SAME_WITHIN);
  if (before && isSame) return { ...before, frames: before.frames + 1, isSteady: true };
  return { thumbnail, frames: 0, isSteady: Boolean(before?.frames) };
}

export function rests({ frames }: Stillness, tiles: number): boolean {
  // For the scan to come round twice, and for the three looks of a median.
  const settling = 2 * tiles + 3;
  return frames > settling && (frames - settling) % LOOK_EVERY !== 0;
}
