/** The loops of `head:graph`, held to the calls that Python makes. tests/conformance/README.md gives the data's form. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "vitest";

import { headOf, neededGraphs, type TensorSpec } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { featuresOf } from "../../../export/web/src/bundle/parity.js";
import type { RunGraph } from "../../../export/web/src/heads/protocol.js";
import { checkHead } from "../../../export/web/src/learning/golden.js";
import { readTensors, sizeOf } from "../../../export/web/src/support/safetensors.js";
import { CONFORMANCE } from "../support/conformance.js";

const read = (name: string) => new Uint8Array(readFileSync(join(CONFORMANCE, "graph_head", name)));
const manifest = parseManifest(read("manifest.json"));
const golden = readTensors(read("golden.safetensors"));

function replay() {
  const left = { inputs: golden["calls.inputs"].data, outputs: golden["calls.outputs"].data };
  function next(stream: keyof typeof left, { shape }: TensorSpec) {
    const data = Float32Array.from(left[stream].subarray(0, sizeOf(shape)));
    left[stream] = left[stream].subarray(data.length);
    return { shape, data };
  }
  const run: RunGraph = (graph, given) => {
    const { inputs, outputs } = manifest.graphs[graph];
    for (const spec of inputs) {
      const wanted = [...next("inputs", spec).data].map((value) => expect.closeTo(value, 5) as unknown);
      expect([...given[spec.name].data], `${spec.name} of ${graph}`).toEqual(wanted);
    }
    return Promise.resolve(Object.fromEntries(outputs.map((spec) => [spec.name, next("outputs", spec)])));
  };
  return { run, left };
}

test("it makes Python's calls, and gives the focus head's answers", async () => {
  const { run, left } = replay();
  const checks = await checkHead(golden, manifest, run);
  const names = ["answer", "many"].flatMap((task) => ["scores", "match", "boxes"].map((part) => `${task}.${part}`));
  expect(checks.filter(({ error }) => error < 1e-5).map(({ name }) => name)).toEqual(names);
  expect([left.inputs.length, left.outputs.length]).toEqual([0, 0]);
});

test("its state has the shapes that it declares, and its answer says what is kept", async () => {
  const head = headOf(manifest, replay().run);
  const examples = featuresOf(golden, "teach", manifest).map((photo, at) => ({
    label: golden["teach.labels"].data[at],
    features: () => Promise.resolve(photo),
  }));
  const state = await head.fit(examples);
  const shapes = Object.fromEntries(Object.entries(state).map(([name, { shape }]) => [name, shape]));
  expect(head.stateShapes({ objects: 2, none: 1 })).toEqual({ ...shapes, whole_basis: [-1, 7] });
  expect([shapes.counts, shapes.templates, shapes.whole_basis]).toEqual([[2], [3, 5], [6, 7]]);
  const { kept } = await head.score(state, featuresOf(golden, "ask", manifest)[0]);
  expect(kept?.map((share) => share > 0 && share < 1)).toEqual([true, true]);
  expect(head.accepts?.({ ...state, counts: { shape: [2], data: Float32Array.of(2, 0) } })).toBe(false);
});

test("each of its graphs is downloaded with the model", () => {
  expect(new Set(neededGraphs(manifest).map(([name]) => name))).toEqual(new Set(Object.keys(manifest.graphs)));
});
