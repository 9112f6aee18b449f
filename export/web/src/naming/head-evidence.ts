/** What the judge reads of the focus head, whether that runs in the host or as graphs. */
import { type Manifest, shapesOf } from "../bundle/manifest.js";
import { focusHead } from "../heads/focus.js";
import { compare } from "../heads/focus-score.js";
import type { Settings } from "../heads/focus-settings.js";
import { GRAPH_HEAD, scored } from "../heads/graph.js";
import { CheckedProgram } from "../heads/graph-program.js";
import type { RunGraph } from "../heads/protocol.js";
import type { Tensors } from "../support/safetensors.js";

export interface HeadEvidence {
  whole: number;
  local: number;
  peak: number;
}

/** For each row of the head's state: the objects, and then each photo of "none of these". */
export type CompareByHead = (state: Tensors, features: Tensors) => HeadEvidence[] | Promise<HeadEvidence[]>;

const PER_ROW = ["whole_distance", "local_distance", "peak", "spread"];

/** Whether its head, which has passed its own check, gives all that naming by a closer look reads. */
export function givesEvidence(manifest: Manifest): boolean {
  const { head, graphs } = manifest;
  if (head.kind !== GRAPH_HEAD) return head.kind === focusHead.name;
  const program = new CheckedProgram(manifest);
  const hasRows = PER_ROW.every((name) => program.hasNumberPerRow(name));
  const hasBalance = shapesOf(graphs.classifier.outputs).balance?.join() === "1,1";
  return hasRows && hasBalance && program.state.has("spread") && Object.hasOwn(head.settings, "veto");
}

export function comparerOf(manifest: Manifest, run: RunGraph): CompareByHead {
  const { kind, settings } = manifest.head;
  if (kind !== GRAPH_HEAD) return (state, features) => compare(state, features, settings as Settings);
  const program = new CheckedProgram(manifest);
  return async (state, features) => {
    const { whole_distance, local_distance, peak } = await scored(program, run, state, features);
    return Array.from(peak.data, (value, row) => ({
      whole: whole_distance.data[row],
      local: local_distance.data[row],
      peak: value,
    }));
  };
}
