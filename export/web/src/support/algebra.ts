/** The little linear algebra that the head needs. A matrix is a list of rows, and sums are kept in float64. */

export type Vector = Float32Array | Float64Array;

export const TINY = 1e-12;

export function dot(a: Vector, b: Vector, length = a.length): number {
  let sum = 0;
  for (let i = 0; i < length; i++) sum += a[i] * b[i];
  return sum;
}

/** Adds `weight` times `other` to `sum`, in place. */
export function accumulate<Sum extends Vector>(sum: Sum, weight: number, other: Vector): Sum {
  for (let i = 0; i < sum.length; i++) sum[i] += weight * other[i];
  return sum;
}

export const scaled = (vector: Vector, factor: number): Float64Array =>
  accumulate(new Float64Array(vector.length), factor, vector);

export const minus = (a: Vector, b: Vector): Float64Array => accumulate(new Float64Array(a), -1, b);

export const unit = (vector: Vector): Float64Array =>
  scaled(vector, 1 / Math.sqrt(Math.max(dot(vector, vector), TINY)));

export const sum = (values: Vector | readonly number[]): number =>
  (values as readonly number[]).reduce((total, value) => total + value, 0);

export const largest = (values: Vector): number =>
  (values as Float64Array).reduce((most, value) => Math.max(most, value), -Infinity);

export function weightedSum(weights: ArrayLike<number>, rows: readonly Vector[]): Float64Array {
  const total = new Float64Array(rows[0].length);
  rows.forEach((row, index) => accumulate(total, weights[index], row));
  return total;
}

export const mean = (rows: readonly Vector[]): Float64Array =>
  weightedSum(
    rows.map(() => 1 / rows.length),
    rows,
  );

/** The dot product of each row with the vector. */
export const times = (rows: readonly Vector[], vector: Vector): Float64Array =>
  Float64Array.from(rows, (row) => dot(row, vector));

export function softmax(logits: Vector): Float64Array {
  const top = largest(logits);
  const weights = Float64Array.from(logits, (logit) => Math.exp(logit - top));
  return scaled(weights, 1 / sum(weights));
}

export const logistic = (odds: number): number => 0.5 + 0.5 * Math.tanh(odds / 2);

/** Views of the rows of a flat matrix. */
export const rowsOf = (data: Float32Array, width: number): Float32Array[] =>
  Array.from({ length: data.length / width }, (_, row) => data.subarray(row * width, (row + 1) * width));

/** One after another. */
export function joined(parts: readonly ArrayLike<number>[]): Float32Array {
  const whole = new Float32Array(sum(parts.map((part) => part.length)));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

const transposed = (rows: readonly Vector[]): Float64Array[] =>
  Array.from(rows[0], (_, column) => Float64Array.from(rows, (row) => row[column]));

/** The lower triangular L with LL' = RR' + ridge I. */
function choleskyOfGram(rows: readonly Vector[], ridge: number): Float64Array[] {
  const factor = rows.map(() => new Float64Array(rows.length));
  factor.forEach((line, i) => {
    for (let j = 0; j < i; j++) line[j] = (dot(rows[i], rows[j]) - dot(line, factor[j], j)) / factor[j][j];
    line[i] = Math.sqrt(Math.max(dot(rows[i], rows[i]) + ridge - dot(line, line, i), TINY));
  });
  return factor;
}

/** X with LX = R, for a lower triangular L. */
function solveLower(factor: readonly Vector[], rows: readonly Vector[]): Float64Array[] {
  const solved: Float64Array[] = [];
  factor.forEach((line, i) => {
    const rest = new Float64Array(rows[i]);
    for (let j = 0; j < i; j++) accumulate(rest, -line[j], solved[j]);
    solved.push(scaled(rest, 1 / line[i]));
  });
  return solved;
}

/** Rows with the same R'R, and no more of them than dimensions: past that, a square root of R'R stands in for them. */
export const compacted = (rows: readonly Vector[]): readonly Vector[] =>
  rows.length > rows[0].length ? transposed(choleskyOfGram(transposed(rows), 1e-6)) : rows;

/** B such that I - B'B is the inverse of R'R / ridge + I, by Woodbury's identity. */
export function woodburyBasis(rows: readonly Vector[], ridge: number): Float64Array[] {
  const few = compacted(rows);
  return solveLower(choleskyOfGram(few, ridge), few);
}
