/** The discrete Fourier transform of a square of complex numbers. It is fast where the side has many factors of 2. */

/** Row by row, with each real part before its imaginary part. */
export type Complex = Float64Array;

export function fourier(square: Complex, side: number): Complex {
  const angles = Array.from({ length: side }, (_, step) => (-2 * Math.PI * step) / side);
  const [cos, sin] = [Float64Array.from(angles, Math.cos), Float64Array.from(angles, Math.sin)];

  /** Transforms `count` values, which start at `from` and are `stride` apart, into a run that starts at `to`. */
  function line(input: Complex, from: number, stride: number, output: Complex, to: number, count: number): void {
    const turn = side / count;
    if (count % 2) {
      for (let wave = 0; wave < count; wave++) {
        for (let term = 0; term < count; term++) {
          const [at, angle] = [2 * (from + term * stride), (wave * term * turn) % side];
          output[2 * (to + wave)] += input[at] * cos[angle] - input[at + 1] * sin[angle];
          output[2 * (to + wave) + 1] += input[at] * sin[angle] + input[at + 1] * cos[angle];
        }
      }
      return;
    }
    // Cooley and Tukey: the even terms and the odd terms apart, and then joined.
    const half = count / 2;
    line(input, from, 2 * stride, output, to, half);
    line(input, from + stride, 2 * stride, output, to + half, half);
    for (let wave = 0; wave < half; wave++) {
      const [even, odd, angle] = [2 * (to + wave), 2 * (to + half + wave), wave * turn];
      const real = output[odd] * cos[angle] - output[odd + 1] * sin[angle];
      const imaginary = output[odd] * sin[angle] + output[odd + 1] * cos[angle];
      output[odd] = output[even] - real;
      output[odd + 1] = output[even + 1] - imaginary;
      output[even] += real;
      output[even + 1] += imaginary;
    }
  }

  /** Each column becomes a row, so two passes cover both axes and leave the square upright. */
  function columnsToRows(input: Complex): Complex {
    const output = new Float64Array(input.length);
    for (let column = 0; column < side; column++) line(input, column, side, output, column * side, side);
    return output;
  }

  return columnsToRows(columnsToRows(square));
}
