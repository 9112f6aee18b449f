/** Steps 1 to 3 of docs/specifications/heads.md. */
import { accumulate, mean, minus, scaled, softmax, times, unit, type Vector, weightedSum } from "../support/algebra.js";
import type { Tensors } from "../support/safetensors.js";
import { cellCentres, type Settings } from "./focus-settings.js";
import { type Example, NONE } from "./protocol.js";
import { listed, matrix, stacked } from "./shared.js";
import { whiten } from "./whitening.js";

const ROUNDS = 2;
const SPREAD_PRIOR = 0.3;
const SPREAD_FLOOR = 0.05;

function pool({ local, saliency }: Tensors, centring: number, key?: Vector): Float64Array {
  const cells = matrix(local);
  const logits = Float64Array.from(
    cellCentres(cells.length),
    ([x, y], cell) => saliency.data[cell] - centring * ((x - 0.5) ** 2 + (y - 0.5) ** 2),
  );
  return weightedSum(softmax(key ? accumulate(logits, 1, times(cells, key)) : logits), cells);
}

/** Step 3, in one view. */
function whitened(objects: readonly Vector[][], others: readonly Vector[], ridge: number) {
  const photos = objects.map((own) => own.map(unit));
  return whiten(photos, others, ridge);
}

export async function fit(examples: readonly Example[], settings: Settings): Promise<Tensors> {
  type Seen = Example & { whole: Vector; pooled: Vector };
  const objects: Seen[][] = [];
  const others: Seen[] = [];
  const meanCells: Vector[] = [];
  for (const example of examples) {
    const features = await example.features();
    const seen = { ...example, whole: features.whole.data, pooled: pool(features, settings.centre) };
    if (example.label === NONE) {
      others.push(seen);
    } else {
      (objects[example.label] ??= []).push(seen);
      meanCells.push(mean(matrix(features.local)));
    }
  }
  const backdrop = scaled(mean(meanCells), (settings.contrast * objects.length) / (objects.length + 1));
  const pooledOf = (photos: Seen[]) => photos.map((photo) => photo.pooled);
  const wholeOf = (photos: Seen[]) => photos.map((photo) => photo.whole);

  // Step 2: each photo attends to what its object's other photos show and the task at large does not.
  for (const own of objects.filter((photos) => photos.length > 1)) {
    const peers = own.length - 1;
    const sharpness = (settings.teach_focus * peers) / (peers + settings.agreement);
    for (let round = 0; round < ROUNDS; round++) {
      const total = scaled(mean(pooledOf(own)), own.length);
      for (const photo of own) {
        const key = unit(minus(scaled(minus(total, photo.pooled), 1 / peers), backdrop));
        photo.pooled = pool(await photo.features(), settings.centre, scaled(key, sharpness));
      }
    }
  }

  const whole = whitened(objects.map(wholeOf), wholeOf(others), settings.whole_ridge);
  const local = whitened(objects.map(pooledOf), pooledOf(others), settings.local_ridge);
  const templates = [...objects.map(pooledOf).map(mean), ...pooledOf(others)].map((pooled) =>
    unit(minus(pooled, backdrop)),
  );
  return {
    counts: listed(objects.map((own) => own.length)),
    spread: listed(objects.map((own, row) => Math.log(local.scatter[row] + SPREAD_PRIOR / own.length + SPREAD_FLOOR))),
    templates: stacked(templates),
    whole_basis: whole.basis,
    whole_weights: whole.weights,
    local_basis: local.basis,
    local_weights: local.weights,
  };
}
