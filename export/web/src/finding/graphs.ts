/** The finder's graphs, as docs/specifications/formats.md lists them. A bundle without them can name, but cannot find. */
import { FsmError } from "../support/errors.js";
import type { Tensors } from "../support/safetensors.js";

export const CELLS = "finder_cells";
export const LOCATE = "finder_locate";
export const VERIFY = "finder_verify";
/** Crops are half the trunk's side, so one call takes four. */
export const QUARTERS = 4;

/** Runs any of a bundle's graphs. Each takes from `offered` the tensors that it names. */
export type Run = (graph: string, offered: Tensors<Float32Array | Uint8Array>) => Promise<Tensors>;

/** `picture` is RGB, and `side` by `side`. */
export async function cellsOf(run: Run, picture: Uint8Array, side: number): Promise<Tensors> {
  return run(CELLS, await run("trunk", { photo: { shape: [1, side, side, 3], data: picture } }));
}

export function finite(values: Float32Array): Float32Array {
  if (values.every(Number.isFinite)) return values;
  throw new FsmError("The model's finder gave numbers that are not finite. Export it in float32.");
}
