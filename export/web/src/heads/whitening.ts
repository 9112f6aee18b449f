/** Compares vectors in a space where the differences between one object's photos count for less: steps 3 and 5 of docs/specifications/heads.md. */
import {
  dot,
  mean,
  minus,
  scaled,
  sum,
  times,
  TINY,
  unit,
  type Vector,
  weightedSum,
  woodburyBasis,
} from "../support/algebra.js";
import { logDistance, stacked } from "./shared.js";

const RIDGE_FLOOR = 1e-3;

/** B such that I - B'B is proportional to the inverse of the ridged scatter. */
function whiteningBasis(residuals: readonly Vector[], ridge: number): Float64Array[] {
  const shrinkage = (ridge * sum(residuals.map((row) => dot(row, row)))) / residuals.length + RIDGE_FLOOR;
  return woodburyBasis(residuals, shrinkage);
}

/** `objects` holds each object's photos, and `others` the "none of these" photos, which get weights but do not shape the space. */
export function whiten(objects: readonly Vector[][], others: readonly Vector[], ridge: number) {
  const centres = objects.map(mean);
  const residuals = objects.map((own, row) => own.map((photo) => minus(photo, centres[row])));
  const basis = whiteningBasis(residuals.flat(), ridge);
  const weights = [...centres, ...others].map(unit).map((centre) => {
    const direction = minus(centre, weightedSum(times(basis, centre), basis));
    return scaled(direction, 1 / Math.sqrt(Math.max(dot(direction, centre), TINY)));
  });
  return {
    basis: stacked(basis),
    weights: stacked(weights),
    scatter: residuals.map((own) => sum(own.map((row) => dot(row, row))) / own.length),
  };
}

/** From a photo to the log distance of any row of weights. */
export function distanceFrom(photo: Vector, basis: readonly Vector[]): (weights: Vector) => number {
  const projected = times(basis, photo);
  const length = Math.sqrt(Math.max(dot(photo, photo) - dot(projected, projected), TINY));
  return (weights) => logDistance(dot(photo, weights) / length);
}
