/** Whether a manifest's graphs fit each other and its head, as docs/specifications/formats.md wires them. */
import { CELLS, LOCATE, QUARTERS, VERIFY } from "../finding/graphs.js";
import type { Shapes } from "../heads/protocol.js";
import { EVIDENCE, hasJudge, JUDGE } from "../naming/graphs.js";
import { givesEvidence } from "../naming/head-evidence.js";
import { LIMITS } from "../support/limits.js";
import { sizeOf } from "../support/safetensors.js";
import {
  adapterOf,
  type GraphSpec,
  headGraphs,
  headKindOf,
  type Manifest,
  shapesOf,
  type TensorSpec,
} from "./manifest.js";

const floats = (shapes: Shapes): TensorSpec[] =>
  Object.entries(shapes).map(([name, shape]) => ({ name, dtype: "float32", shape: [...shape] }));
const shapeIn = (specs: TensorSpec[], name: string): number[] => specs.find((spec) => spec.name === name)?.shape ?? [];
const describe = ({ name, dtype, shape }: TensorSpec): string => `${name} ${dtype}[${shape.join(", ")}]`;
const isAmong = (specs: TensorSpec[], spec: TensorSpec): boolean => specs.map(describe).includes(describe(spec));

/** The graph may take any of `offered`, and must give all of `wanted`. */
function fault(graph: GraphSpec, offered: TensorSpec[], wanted: TensorSpec[] = []): string | undefined {
  const huge = [...graph.inputs, ...graph.outputs].find(({ shape }) => sizeOf(shape) > LIMITS.tensorValues);
  if (huge) return `${graph.path} has ${describe(huge)}, which is too large`;
  const odd = graph.outputs.find(({ dtype, shape }) => dtype !== "float32" || sizeOf(shape) === 0);
  if (odd) return `${graph.path} gives ${describe(odd)}, which is empty or not float32`;
  const unfed = graph.inputs.find((input) => !isAmong(offered, input));
  if (unfed) return `nothing gives ${graph.path} its input ${describe(unfed)}`;
  const missing = wanted.find((output) => !isAmong(graph.outputs, output));
  return missing && `${graph.path} gives no ${describe(missing)}`;
}

function adapterFault(manifest: Manifest, film: TensorSpec[]): string | undefined {
  const { trunk, set_encoder, film_generator, set_adapter } = manifest.graphs;
  switch (adapterOf(manifest)) {
    case "film": {
      const task = shapeIn(film_generator.inputs, "task");
      return (
        fault(set_encoder, trunk.outputs, floats({ embedding: task })) ?? fault(film_generator, floats({ task }), film)
      );
    }
    case "set": {
      const [cap] = shapeIn(set_adapter.inputs, "context");
      if (!cap) return `${set_adapter.path} takes no context`;
      const context = [cap, ...shapeIn(trunk.outputs, "maps").slice(1)];
      return fault(set_adapter, floats({ context, mask: [1, cap] }), film);
    }
    case "none":
      return undefined;
  }
}

function finderFault({ graphs, photo }: Manifest): string | undefined {
  const { trunk, [CELLS]: cells, [LOCATE]: locate, [VERIFY]: verify } = graphs;
  const [, viewSize = 0] = shapeIn(cells.outputs, "subject_view");
  const [, portraitSize = 0] = shapeIn(cells.outputs, "portrait");
  const [objects = 0, views = 0] = shapeIn(locate.inputs, "shares");
  const [, places = 0] = shapeIn(locate.outputs, "heat");
  if (photo.size % 2) return "its finder needs an even photo size";
  if (views < QUARTERS || !shapeIn(locate.inputs, "views").length) return `${locate.path} takes no block of views`;
  const described = floats({
    subject: [1, 4],
    subject_view: [1, viewSize],
    quarters: [QUARTERS, viewSize],
    portrait: [1, portraitSize],
  });
  const offered = [...cells.outputs, ...floats({ views: [views, viewSize], shares: [objects, views] })];
  return (
    fault(cells, trunk.outputs, described) ??
    fault(locate, offered, floats({ heat: [objects, places], boxes: [objects, places, 4] })) ??
    fault(verify, offered, floats({ odds: [QUARTERS, objects], boxes: [QUARTERS, objects, 4] }))
  );
}

function judgeFault(manifest: Manifest): string | undefined {
  if (!manifest.finder || adapterOf(manifest) === "none" || !givesEvidence(manifest))
    return "its judge needs a finder, an adapter and the focus head";
  const { [JUDGE]: judge, [LOCATE]: locate } = manifest.graphs;
  const [rows = 0] = shapeIn(locate.inputs, "shares");
  const outputs = floats({ logits: [rows], certainty: [rows] });
  if (!judge.inputs.length) return `${judge.path} takes no evidence`;
  if (judge.outputs.length > outputs.length) return `the outputs of ${judge.path} are not those of a judge`;
  return fault(judge, floats({ evidence: [rows, EVIDENCE.length] }), outputs);
}

/** The first fault, if there is one. Every graph that the adapter, the head and the finder need must be there. */
export function wiringFault(manifest: Manifest): string | undefined {
  const { graphs, photo } = manifest;
  const { trunk, classifier } = graphs;
  const film = adapterOf(manifest) === "none" ? [] : floats({ film: shapeIn(classifier.inputs, "film") });
  const features = floats(headKindOf(manifest).reads(shapesOf(classifier.outputs)));
  const faults = [
    fault(trunk, [{ name: "photo", dtype: "uint8", shape: [1, photo.size, photo.size, 3] }]),
    fault(classifier, [...trunk.outputs, ...film], features),
    adapterFault(manifest, film),
    manifest.finder ? finderFault(manifest) : undefined,
    hasJudge(manifest) ? judgeFault(manifest) : undefined,
    ...headGraphs(manifest).map(([name, { inputs, outputs }]) => fault(graphs[name], floats(inputs), floats(outputs))),
  ];
  return faults.find(Boolean);
}
