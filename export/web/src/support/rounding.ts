/** A half goes to the even side, as in the other runtimes. `Math.round` takes it up. */
export function roundHalfToEven(value: number): number {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}
