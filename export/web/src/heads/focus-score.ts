/** Steps 4 to 7 of docs/specifications/heads.md. */
import { accumulate, dot, largest, logistic, scaled, softmax, sum, times, weightedSum } from "../support/algebra.js";
import type { Tensors } from "../support/safetensors.js";
import { cellCentres, EVIDENCE, type Settings } from "./focus-settings.js";
import type { Answer } from "./protocol.js";
import { matrix } from "./shared.js";
import { distanceFrom } from "./whitening.js";

/** The second nearest of the other objects. Passing over the nearest lets two objects share a photo. */
function rivals(distances: readonly number[]): number[] {
  if (distances.length < 3) return [...distances].reverse();
  const [, second, third] = Float64Array.from(distances).sort();
  return distances.map((distance) => (distance <= second ? third : second));
}

/** Step 7: the box with the mean and variance of the cells that resemble the template. */
function boxOf(similarity: Float64Array, threshold: number): number[] {
  const top = Math.max(largest(similarity), 1e-6);
  const mass = similarity.map((value) => Math.sqrt(Math.max(value / top - threshold, 0)) + 1e-6);
  const shares = scaled(mass, 1 / sum(mass));
  const centres = cellCentres(similarity.length);
  const [[x, width], [y, height]] = [0, 1].map((axis) => {
    const places = Float64Array.from(centres, (centre) => centre[axis]);
    const middle = dot(shares, places);
    const squares = places.map((place) => place ** 2);
    const variance = Math.max(dot(shares, squares) - middle ** 2, 0);
    const half = Math.sqrt(3 * variance + 0.25 / centres.length);
    const low = Math.max(middle - half, 0);
    return [low, Math.min(middle + half, 1) - low];
  });
  return [x, y, width, height];
}

/** Steps 4 and 5, for each row of the state. */
export function compare(state: Tensors, features: Tensors, settings: Settings) {
  const cells = matrix(features.local);
  const localBasis = matrix(state.local_basis);
  const localWeights = matrix(state.local_weights);
  const wholeWeights = matrix(state.whole_weights);
  const wholeDistance = distanceFrom(features.whole.data, matrix(state.whole_basis));
  return matrix(state.templates).map((template, row) => {
    const similarity = times(cells, template);
    const attention = softmax(accumulate(scaled(similarity, settings.ask_focus), 1, features.saliency.data));
    const whole = wholeDistance(wholeWeights[row]);
    const local = distanceFrom(weightedSum(attention, cells), localBasis)(localWeights[row]);
    return { similarity, whole, local, peak: dot(attention, similarity) };
  });
}

export function score(state: Tensors, features: Tensors, settings: Settings): Answer {
  const counts = state.counts.data;
  const balance = features.balance.data[0];
  const rows = compare(state, features, settings).map((compared, row) => {
    const { whole, local } = compared;
    const photos = row < counts.length ? counts[row] : 1;
    const distance = balance * whole + (1 - balance) * local - settings.unevenness * Math.log1p(1 / photos);
    return { ...compared, distance };
  });
  const objects = rows.slice(0, counts.length);
  const toNone = rows.slice(counts.length).reduce((least, row) => Math.min(least, row.distance), Infinity);
  const distances = objects.map((object) => object.distance);
  const rival = rivals(distances);
  const total = sum(distances);
  const shots = sum(counts) / counts.length;
  const runnerUp = Float64Array.from(distances).sort()[Math.min(1, distances.length - 1)];

  const kept = distances.map((distance) =>
    rows.length > objects.length ? logistic(settings.veto * (toNone - distance)) : 1,
  );
  const match = objects.map(({ whole, local, peak, distance }, row) => {
    const evidence = {
      bias: 1,
      whole,
      local,
      peak,
      lead: Math.max(runnerUp - distance, 0),
      rival: rival[row] - distance,
      crowd: (total - objects.length * distance) / Math.max(objects.length - 1, 1),
      spread: state.spread.data[row],
      scarcity: 1 / counts[row],
      objects: Math.log(objects.length),
    };
    const odds = sum(
      EVIDENCE.map((name) => (settings[`match_${name}`] + settings[`few_${name}`] / objects.length) * evidence[name]),
    );
    return logistic(odds) * kept[row];
  });
  return {
    scores: [
      ...softmax(scaled(Float64Array.from(distances), (-settings.temperature * shots) / (shots + settings.caution))),
    ],
    match,
    boxes: objects.map((object) => boxOf(object.similarity, settings.box_threshold)),
    kept,
  };
}
