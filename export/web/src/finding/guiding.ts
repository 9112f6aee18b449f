/**
 * Keeps a host's loop on PyTorch's path in a golden task.
 * A tiny error can send the loop another way, so what a graph gives is noted, and the loop goes on from PyTorch's value.
 */
import { type Golden, split } from "../bundle/parity.js";
import { joined } from "../support/algebra.js";
import type { Tensor } from "../support/safetensors.js";
import { QUARTERS, type Run, VERIFY } from "./graphs.js";

/** Under their golden names, each in the parts that it came in. */
export class Results extends Map<string, ArrayLike<number>[]> {
  /** Gives the number of parts that came before it. */
  note(name: string, part: ArrayLike<number>): number {
    const parts = this.get(name) ?? [];
    this.set(name, parts);
    return parts.push(part) - 1;
  }
}

/** What the golden vectors hold of one graph's calls. */
interface Stage {
  prefix: string;
  outputs: string[];
  /** How many of the first axis's rows are in use, or for `finder_verify` the second's. The rest are padding. */
  used: number;
}

/** Views of the parts of a graph's output that are not padding. */
export function inUse(graph: string, { shape, data }: Tensor, used: number): Float32Array[] {
  const [groups, rows] = graph === VERIFY ? [QUARTERS, shape[1]] : [1, shape[0]];
  const size = data.length / groups;
  return Array.from({ length: groups }, (_, at) => data.subarray(at * size, at * size + (used * size) / rows));
}

export function guided(run: Run, golden: Golden, results: Results, stages: Partial<Record<string, Stage>>): Run {
  return async (graph, offered) => {
    const outputs = await run(graph, offered);
    const stage = stages[graph];
    if (!stage) return outputs;
    for (const output of stage.outputs) {
      const name = `${stage.prefix}.${output}`;
      const parts = inUse(graph, outputs[output], stage.used);
      const wanted = split(golden[name]).at(results.note(name, joined(parts)))?.data;
      if (wanted?.length !== parts.length * parts[0].length) continue;
      parts.forEach((part, at) => part.set(wanted.subarray(at * part.length, (at + 1) * part.length)));
    }
    return outputs;
  };
}
