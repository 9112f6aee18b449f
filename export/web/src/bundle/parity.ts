/** How far a result is from a bundle's golden vectors. */
import { Pixels } from "../photos/pixels.js";
import type { Tensor, TensorData, Tensors } from "../support/safetensors.js";
import type { Manifest } from "./manifest.js";

export type Golden = Tensors<TensorData>;

export interface Check {
  name: string;
  error: number;
  allowed: number;
}

/** The relative error that docs/specifications/formats.md allows. */
export const GRAPH_TOLERANCE = { float32: 1e-4, float16: 1e-2, compact: 0.03, int8: 0.15 } as const;
/** The difference that is allowed in what host code works out. */
export const HOST_TOLERANCE = 0.002;
/** The `leastSize` of logits, for which zero is no special value. */
export const LOGIT_SIZE = 4;

/** `parts` are one after another. `leastSize` is the least that the root mean square of `expected` counts as. */
export function relativeError(parts: readonly ArrayLike<number>[], expected: ArrayLike<number>, leastSize = 0): number {
  let at = 0;
  let difference = 0;
  let norm = 0;
  for (const part of parts) {
    for (let i = 0; i < part.length; i++, at++) {
      difference += (part[i] - expected[at]) ** 2;
      norm += expected[at] ** 2;
    }
  }
  return at === expected.length ? Math.sqrt(difference / (Math.max(norm, at * leastSize ** 2) || 1)) : Infinity;
}

export function largestDifference(found: Float32Array, expected: TensorData): number {
  if (found.length !== expected.length) return Infinity;
  return found.reduce((most, value, at) => Math.max(most, Math.abs(value - expected[at])), 0);
}

/** Splits a tensor along its first axis. */
export function split<Data extends TensorData>({ shape, data }: Tensor<Data>): Tensor<Data>[] {
  const size = data.length / shape[0];
  return Array.from({ length: shape[0] }, (_, at) => ({
    shape: [1, ...shape.slice(1)],
    data: data.subarray(at * size, (at + 1) * size) as Data,
  }));
}

/** Of uint8 [photos, height, width, 3]. */
export const photosIn = (photos: Tensor<TensorData>): Pixels[] =>
  split(photos as Tensor<Uint8Array>).map(({ shape, data }) => new Pixels(data, shape[2], shape[1]));

/** The tensors whose names start with `prefix`, by the rest of their names. */
export const under = (golden: Golden, prefix: string): Tensors =>
  Object.fromEntries(
    Object.entries(golden)
      .filter(([name]) => name.startsWith(prefix))
      .map(([name, tensor]) => [name.slice(prefix.length), tensor as Tensor]),
  );

/** The classifier's outputs for each photo of a set. */
export function featuresOf(golden: Golden, set: "teach" | "ask", { graphs }: Manifest): Tensors[] {
  const outputs = graphs.classifier.outputs.map(
    ({ name }) => [name, split(golden[`${set}.${name}`] as Tensor)] as const,
  );
  return outputs[0][1].map((_, at) => Object.fromEntries(outputs.map(([name, rows]) => [name, rows[at]])));
}
