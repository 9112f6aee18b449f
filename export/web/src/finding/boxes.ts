/** Sums on boxes. */
import type { Size } from "../photos/pixels.js";

/** Left, top, right and bottom. */
export type Corners = readonly number[];

const TINY = 1e-9;

export const area = (box: Corners): number => Math.max(box[2] - box[0], 0) * Math.max(box[3] - box[1], 0);

function common(first: Corners, second: Corners): number {
  const width = Math.min(first[2], second[2]) - Math.max(first[0], second[0]);
  const height = Math.min(first[3], second[3]) - Math.max(first[1], second[1]);
  return Math.max(width, 0) * Math.max(height, 0);
}

/** Intersection over union. */
export function overlap(first: Corners, second: Corners): number {
  const shared = common(first, second);
  return shared / (area(first) + area(second) - shared + TINY);
}

/** The share of the smaller box that lies in the larger. */
export const nesting = (first: Corners, second: Corners): number =>
  common(first, second) / (Math.min(area(first), area(second)) + TINY);

export const shareInside = (box: Corners, region: Corners): number => common(box, region) / (area(box) + TINY);

/** A box that is given as shares of `region`, in the region's own units. */
export const placed = (shares: Corners, region: Corners): Corners =>
  shares.map((share, edge) => region[edge % 2] + share * (region[2 + (edge % 2)] - region[edge % 2]));

export const clipped = (box: Corners, size: Size): Corners =>
  box.map((value, edge) => Math.min(Math.max(value, 0), size[edge % 2]));

/** Clips a box that is given as shares of a photo. */
export const inPhoto = (shares: Corners): Corners => clipped(shares, [1, 1]);

/** `shift` is across and down. */
export const shifted = (box: Corners, shift: readonly number[]): Corners =>
  box.map((value, edge) => value + shift[edge % 2]);

export const middle = (box: Corners): number[] => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

/** Across and down, from one box's middle to another's. */
export const stepBetween = (start: Corners, end: Corners): number[] =>
  middle(end).map((value, axis) => value - middle(start)[axis]);

export const longerSide = (box: Corners): number => Math.max(box[2] - box[0], box[3] - box[1]);

/** One of the boxes that a graph gives in a row. */
export const boxAt = (boxes: Float32Array, place: number): Corners => [...boxes.subarray(4 * place, 4 * place + 4)];

/** From one middle to the other, in longer sides of the first box. */
export const leap = (start: Corners, end: Corners): number =>
  Math.hypot(...stepBetween(start, end)) / Math.max(longerSide(start), 1);
