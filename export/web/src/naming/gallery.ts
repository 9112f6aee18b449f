/** Compares a portrait with the taught ones, where the ways in which each object's own portraits differ count less. */
import { rowsIn } from "../finding/taught.js";
import { ANY, type Shapes } from "../heads/protocol.js";
import { listed, logDistance, matrix } from "../heads/shared.js";
import { distanceFrom, whiten } from "../heads/whitening.js";
import { dot, largest, mean, rowsOf, times, unit, type Vector } from "../support/algebra.js";
import type { Tensors } from "../support/safetensors.js";

const RIDGE = 0.5;
const SPREAD_FLOOR = 0.02;

/** For each row of the finder's state. */
const portraitsIn = (finder: Tensors): Float32Array[][] =>
  rowsIn(finder).map(({ portraits }) => rowsOf(portraits, finder.portraits.shape[1]));

/** For each unit vector, its largest cosine with another, and at least 0. */
function likenessToNearest(centres: readonly Vector[]): number[] {
  const nearest = centres.map(() => 0);
  for (const [row, centre] of centres.entries()) {
    for (let other = 0; other < row; other++) {
      const cosine = dot(centre, centres[other]);
      nearest[row] = Math.max(nearest[row], cosine);
      nearest[other] = Math.max(nearest[other], cosine);
    }
  }
  return nearest;
}

/** From the finder's state, whose rows after the first `objects` are photos of "none of these". */
export function fitGallery(finder: Tensors, objects: number): Tensors {
  const rows = portraitsIn(finder);
  const ofObjects = rows.slice(0, objects);
  const { basis, weights, scatter } = whiten(ofObjects, rows.slice(objects).map(mean), RIDGE);
  return {
    basis,
    weights,
    spread: listed(scatter.map((value) => Math.log(value + SPREAD_FLOOR))),
    neighbour: listed(likenessToNearest(ofObjects.map(mean).map(unit)).map(logDistance)),
  };
}

/** `finder` has the shapes of the finder's state. */
export function galleryShapes(finder: Shapes, objects: number): Shapes {
  const size = finder.portraits[1];
  return { basis: [ANY, size], weights: [...finder.counts, size], spread: [objects], neighbour: [objects] };
}

/** The log distance from the mean portrait of each row of the finder's state. */
export const distancesToMeans = ({ basis, weights }: Tensors, portrait: Vector): number[] =>
  matrix(weights).map(distanceFrom(portrait, matrix(basis)));

/** The plain log distance from the nearest of one row's portraits, which are one after another. */
export const distanceToNearest = (portraits: Float32Array, portrait: Vector): number =>
  logDistance(largest(times(rowsOf(portraits, portrait.length), portrait)));
