/** A bundle's `manifest.json`, as docs/specifications/formats.md describes it, and what follows from it. */
import * as v from "valibot";

import { CELLS, LOCATE, QUARTERS, VERIFY } from "../finding/graphs.js";
import { GRAPH_HEAD, graphHead } from "../heads/graph.js";
import { Program } from "../heads/graph-program.js";
import type { Head, HeadGraph, HeadKind, RunGraph, Shapes } from "../heads/protocol.js";
import { headKind } from "../heads/registry.js";
import { hasJudge, JUDGE } from "../naming/graphs.js";
import { Count, Path, Sha256 } from "../support/document.js";
import { LIMITS } from "../support/limits.js";

export const ADAPTER_GRAPHS = { film: ["set_encoder", "film_generator"], set: ["set_adapter"], none: [] } as const;

const Side = v.pipe(Count, v.minValue(1));
const TensorSpec = v.object({ name: v.string(), dtype: v.string(), shape: v.array(Count) });
const GraphSpec = v.object({ path: Path, inputs: v.array(TensorSpec), outputs: v.array(TensorSpec) });

const FinderSetting = v.pipe(v.number(), v.gtValue(-1000), v.ltValue(1000));
const FinderSettings = v.object({
  bias: FinderSetting,
  closer_look: FinderSetting,
  scan: FinderSetting,
  rivalry: FinderSetting,
  /** At how many right angles a closer look sees its crop. */
  turns: v.optional(v.picklist([1, QUARTERS])),
});

export const Manifest = v.object({
  requires: v.array(v.string()),
  precision: v.picklist(["float32", "float16", "compact", "int8"]),
  model: v.object({ name: v.string(), backbone: v.string(), licence: v.string() }),
  photo: v.object({ size: v.pipe(Side, v.maxValue(LIMITS.copySide)), resize: v.literal("bicubic") }),
  graphs: v.record(v.string(), GraphSpec),
  head: v.object({ kind: v.string(), settings: v.record(v.string(), v.number()), program: v.nullish(Program) }),
  finder: v.nullish(v.object({ settings: FinderSettings })),
  golden: Path,
  files: v.record(Path, v.object({ sha256: Sha256, bytes: v.pipe(Count, v.maxValue(2 ** 31 - 1)) })),
});

export type Manifest = v.InferInput<typeof Manifest>;
export type GraphSpec = v.InferInput<typeof GraphSpec>;
export type TensorSpec = v.InferInput<typeof TensorSpec>;
export type FinderSettings = v.InferInput<typeof FinderSettings>;
export type Adapter = keyof typeof ADAPTER_GRAPHS;

export const shapesOf = (specs: readonly TensorSpec[]): Shapes =>
  Object.fromEntries(specs.map(({ name, shape }) => [name, shape]));

export const adapterOf = ({ requires }: Manifest): Adapter =>
  requires.find((need) => need.startsWith("adapter:"))?.slice("adapter:".length) as Adapter;

/** That of `head:graph` is made from the manifest's own program. */
export const headKindOf = (manifest: Manifest): HeadKind =>
  manifest.head.kind === GRAPH_HEAD ? graphHead(manifest) : headKind(manifest.head.kind);

export function headOf(manifest: Manifest, run: RunGraph): Head {
  const { head, graphs } = manifest;
  return headKindOf(manifest).create({ settings: head.settings, outputs: shapesOf(graphs.classifier.outputs), run });
}

/** The graphs that the head runs by itself, as its kind declares them. */
export function headGraphs(manifest: Manifest): [string, HeadGraph][] {
  return Object.entries(headKindOf(manifest).graphs?.(shapesOf(manifest.graphs.classifier.outputs)) ?? {});
}

/** The graphs that teach, recognise and find. Any other is fetched only when it is wanted. */
export function neededGraphs(manifest: Manifest): [string, GraphSpec][] {
  const ofHead = headGraphs(manifest).map(([name]) => name);
  const ofFinder = manifest.finder ? [CELLS, LOCATE, VERIFY] : [];
  const judge = hasJudge(manifest) ? [JUDGE] : [];
  const names = ["trunk", ...ADAPTER_GRAPHS[adapterOf(manifest)], "classifier", ...ofHead, ...ofFinder, ...judge];
  return names.map((name) => [name, manifest.graphs[name]]);
}

/** The file that credits the training data, which a bundle may lack. */
export const CREDITS = "CREDITS.txt";

/** The graph for fine-tuning, which a bundle may lack. */
export const gradientGraph = ({ graphs }: Manifest): GraphSpec | undefined => graphs.film_gradient;
