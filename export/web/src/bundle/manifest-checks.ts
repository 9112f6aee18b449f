/** Reads a manifest without trusting it. Keys and graphs that this version does not use are passed over. */
import * as v from "valibot";

import { ProgramFault } from "../heads/graph-program.js";
import { headNames } from "../heads/registry.js";
import { parseDocument } from "../support/document.js";
import { FsmError, unsupported } from "../support/errors.js";
import { LIMITS } from "../support/limits.js";
import { ADAPTER_GRAPHS, adapterOf, gradientGraph, headKindOf, Manifest, neededGraphs } from "./manifest.js";
import { wiringFault } from "./wiring.js";

/** What must be looked at first: a bundle for another runtime may differ in everything else. */
const Needs = v.object({ target: v.string(), requires: v.array(v.string()) });

const abilities = (): string[] => [
  ...Object.keys(ADAPTER_GRAPHS).map((kind) => `adapter:${kind}`),
  ...headNames().map((kind) => `head:${kind}`),
];

function headFault(manifest: Manifest): string | undefined {
  const { requires, head } = manifest;
  if (!requires.includes(`head:${head.kind}`)) return `its head, ${head.kind}, is not among what it requires`;
  const isSound = (name: string) => Math.abs(head.settings[name]) <= LIMITS.headSetting;
  try {
    const unsound = headKindOf(manifest).settings.find((name) => !isSound(name));
    return unsound && `head.settings.${unsound} is missing or wrong`;
  } catch (error) {
    if (error instanceof ProgramFault) return error.message;
    throw error;
  }
}

function filesFault(manifest: Manifest): string | undefined {
  // Before the others, since the head's graphs follow from it.
  if (!manifest.graphs.classifier) return "it has no classifier graph";
  const needed = neededGraphs(manifest);
  const missing = needed.find(([, graph]) => !graph);
  if (missing) return `it has no ${missing[0]} graph`;
  const paths = [...needed.map(([, graph]) => graph.path), gradientGraph(manifest)?.path, manifest.golden];
  const unlisted = paths.find((path) => path && !Object.hasOwn(manifest.files, path));
  return unlisted && `it has no hash for ${unlisted}`;
}

function faultOf(manifest: Manifest): string | undefined {
  if (!adapterOf(manifest)) return "it requires no adapter";
  return headFault(manifest) ?? filesFault(manifest) ?? wiringFault(manifest);
}

export function parseManifest(bytes: Uint8Array): Manifest {
  const subject = "The model's manifest.json";
  const { target, requires } = parseDocument(bytes, "bundle", Needs, subject);
  if (target !== "onnx") throw unsupported(`This model was exported for ${target}. Export it with --target onnx.`);
  const lacking = requires.filter((need) => !abilities().includes(need));
  if (lacking.length)
    throw unsupported(`This model requires ${lacking.join(" and ")}, which this version lacks. Update the app.`);
  const manifest = parseDocument(bytes, "bundle", Manifest, subject);
  const fault = faultOf(manifest);
  if (fault) throw new FsmError(`${subject} is damaged: ${fault}.`);
  return manifest;
}
