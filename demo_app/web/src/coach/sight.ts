/** What one frame shows, in the terms that the guide and the commentary share. tests/conformance/guidance.json states their rules. */
import type { Box, Look, Prediction, Reason } from "fewshot-mobile";

import { SIDE } from "./blank.js";

export interface Seen {
  name: string;
  isSure: boolean;
  /** In shares of the frame. Null under a model that does not locate. */
  box: Box | null;
}

export interface Matched extends Seen {
  match: number;
}

export type Tint = readonly [red: number, green: number, blue: number];

export interface Sight {
  /** Best first. */
  seen: readonly Seen[];
  /** What is wrong with the view, or why the likeliest thing was not named. */
  reason: Reason | null;
  /** The mean colour of the middle of the view. */
  tint: Tint;
}

/** The least match at which a thing is said with "Maybe", and without. */
export interface Bars {
  maybe: number;
  sure: number;
  /** What `sure` is for one photo. A camera's frames need more, since each gives a look-alike another chance. */
  still: number;
}

/** For a model that has a finder. */
export const BARS = {
  eager: { maybe: 0.15, sure: 0.45, still: 0.3 },
  balanced: { maybe: 0.3, sure: 0.65, still: 0.5 },
  careful: { maybe: 0.5, sure: 0.85, still: 0.75 },
} as const satisfies Record<string, Bars>;

/** The stored setting of each, which is also the one bar of a model that has no finder. Blur lowers all of its matches. */
export const STRICTNESS = { eager: 0.1, balanced: 0.2, careful: 0.5 } as const;

export function barsFor(strictness: number, hasFinder: boolean): Bars {
  if (!hasFinder) return { maybe: strictness, sure: strictness, still: strictness };
  if (strictness <= STRICTNESS.eager) return BARS.eager;
  return strictness <= STRICTNESS.balanced ? BARS.balanced : BARS.careful;
}

export interface Size {
  width: number;
  height: number;
}

export const inShares = (box: Box | null, { width, height }: Size): Box | null =>
  box && [box[0] / width, box[1] / height, box[2] / width, box[3] / height];

/** `found` has its boxes in pixels, as the library gives them. */
export function seenIn(
  found: readonly { name: string; match: number; box: Box | null }[],
  size: Size,
  bars: Bars,
): Matched[] {
  return found
    .filter(({ match }) => match >= bars.maybe)
    .map(({ name, match, box }) => ({ name, match, isSure: match >= bars.sure, box: inShares(box, size) }));
}

/** One object of a prediction, by its own match. */
export const namedIn = (prediction: Pick<Prediction, "objects" | keyof Size>, name: string, bars: Bars): Matched[] =>
  seenIn([{ name, ...prediction.objects[name] }], prediction, bars);

/** Over the middle half of each side. */
export function tintOf({ thumbnail }: Pick<Look, "thumbnail">): Tint {
  const isMiddle = (place: number) => place >= SIDE / 4 && place < (3 * SIDE) / 4;
  const cells = [...Array(SIDE * SIDE).keys()].filter((cell) => [cell % SIDE, Math.floor(cell / SIDE)].every(isMiddle));
  const mean = (channel: number) => cells.reduce((sum, cell) => sum + thumbnail[3 * cell + channel], 0) / cells.length;
  return [mean(0), mean(1), mean(2)];
}

export const middleOf = ([x, y, width, height]: Box): [number, number] => [x + width / 2, y + height / 2];

/** The larger of its shares of the view's width and height. */
export const sizeOf = ([, , width, height]: Box): number => Math.max(width, height);

/** Intersection over union. */
export function overlap(a: Box, b: Box): number {
  const shared = (axis: number) =>
    Math.max(0, Math.min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - Math.max(a[axis], b[axis]));
  const both = shared(0) * shared(1);
  return both / (a[2] * a[3] + b[2] * b[3] - both);
}
