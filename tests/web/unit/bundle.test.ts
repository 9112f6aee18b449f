import { readFileSync } from "node:fs";
import { join } from "node:path";

import { describe, expect, test } from "vitest";

import { headOf, type Manifest, shapesOf } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { featuresOf } from "../../../export/web/src/bundle/parity.js";
import { listed } from "../../../export/web/src/heads/shared.js";
import { Engine } from "../../../export/web/src/learning/engine.js";
import { checkHead } from "../../../export/web/src/learning/golden.js";
import { readState, writeState } from "../../../export/web/src/learning/state.js";
import { readTensors, sizeOf, type Tensors, writeTensors } from "../../../export/web/src/support/safetensors.js";
import { KINDS, TINY } from "../support/programs.js";

const folderOf = (kind: string) => (kind === "film-focus" ? TINY : join(KINDS, kind));
const textOf = (kind: string) => readFileSync(join(folderOf(kind), "manifest.json"));
const goldenOf = (kind: string) =>
  readTensors(new Uint8Array(readFileSync(join(folderOf(kind), "golden.safetensors"))));

describe.each([
  ["film-focus", "ask_focus"],
  ["film-linear", "match_distance"],
  ["set-distance", "covariance"],
  ["none-distance", "sharpness"],
])("%s", (kind, setting) => {
  const [manifest, golden] = [parseManifest(textOf(kind)), goldenOf(kind)];

  test(`the head matches the golden vectors, and would not without ${setting}`, async () => {
    const faults = async (chosen: Manifest) =>
      (await checkHead(golden, chosen)).filter(({ error, allowed }) => !(error <= allowed));
    const changed = structuredClone(manifest);
    Object.assign(changed.head.settings, { [setting]: 0 });
    expect(await faults(manifest)).toEqual([]);
    expect(await faults(changed)).not.toEqual([]);
  });

  test("a state survives its file, and is refused for another number of objects", async () => {
    const head = headOf(manifest, (_, { mean: { data } }) =>
      Promise.resolve({ column: { shape: [1, data.length + 1], data: Float32Array.of(...data, 1) } }),
    );
    const photos = featuresOf(golden, "teach", manifest).slice(0, 3);
    const shape = shapesOf(manifest.graphs.classifier.inputs).film;
    const adaptation = {
      film: shape && { shape, data: new Float32Array(sizeOf(shape)).fill(0.5) },
      head: await head.fit(photos.map((photo, at) => ({ label: at - 1, features: () => Promise.resolve(photo) }))),
    };
    const file = writeState(adaptation);
    expect(readState(file, manifest, head, { objects: 2, none: 1 })).toEqual(adaptation);
    expect(() => readState(file, manifest, head, { objects: 3, none: 0 })).toThrow(/does not fit/);
    expect(() => readState(file.slice(0, -4), manifest, head, { objects: 2, none: 1 })).toThrow(/damaged/);

    const later = writeTensors({ ...(readTensors(file) as Tensors), "finder.filters": listed([NaN]) });
    expect(readState(later, manifest, head, { objects: 2, none: 1 })).toEqual(adaptation);
    adaptation.head.counts.data[0] = 0;
    expect(() => readState(writeState(adaptation), manifest, head, { objects: 2, none: 1 })).toThrow(/damaged/);
  });
});

test("features too many for memory give the same state", async () => {
  const [manifest, golden] = [parseManifest(textOf("film-focus")), goldenOf("film-focus")];
  const photos = featuresOf(golden, "teach", manifest).slice(0, 3);
  const adapted = async (padding: number) => {
    const giving = (outputs: () => unknown) => ({ run: () => Promise.resolve(outputs()) });
    const waiting = [...photos];
    const graphs = {
      trunk: giving(() => ({})),
      set_encoder: giving(() => ({ embedding: golden.task })),
      film_generator: { ...giving(() => ({ film: golden.film })), spec: manifest.graphs.film_generator },
      classifier: giving(() => ({
        ...waiting.shift(),
        padding: { shape: [padding], data: new Float32Array(padding) },
      })),
    };
    const engine = Reflect.construct(Engine, [manifest, graphs]) as Engine;
    const lessons = [0, 1, 1].map((label, at) => ({
      key: `${at}`,
      label,
      pixels: () => Promise.resolve(new Uint8Array()),
    }));
    const { head, examples } = await engine.adapt(lessons, () => Promise.resolve());
    return { head, isHeld: (await examples[2].features()).local === photos[2].local };
  };
  const [small, large] = [await adapted(1), await adapted(2 ** 23)];
  expect([small.isHeld, large.isHeld]).toEqual([true, false]);
  expect(large.head).toEqual(small.head);
});

test.each<[RegExp, (manifest: Manifest) => unknown, string?]>([
  [/has format 2/, (manifest) => Object.assign(manifest, { format: 2 })],
  [/exported for coreml/, (manifest) => Object.assign(manifest, { target: "coreml" })],
  [
    /requires head:versa, which this version lacks/,
    (manifest) => Object.assign(manifest, { requires: ["head:versa"], head: null }),
  ],
  [/graphs.trunk.path is missing or wrong/, (manifest) => (manifest.graphs.trunk.path = "../trunk.onnx")],
  [/no hash for trunk.onnx/, (manifest) => delete manifest.files["trunk.onnx"]],
  [/head.settings.veto is missing or wrong/, (manifest) => Object.assign(manifest.head.settings, { veto: undefined })],
  [/classifier.onnx gives no balance/, (manifest) => manifest.graphs.classifier.outputs.pop()],
  [/nothing gives classifier.onnx its input maps/, (manifest) => manifest.graphs.trunk.outputs[0].shape[1]++],
  [/it requires no adapter/, (manifest) => (manifest.requires = ["head:focus"])],
  [/its head, focus, is not among/, (manifest) => (manifest.requires = ["adapter:film", "head:linear"])],
  [/nothing gives classifier.onnx its input film/, (manifest) => (manifest.requires[0] = "adapter:none")],
  [/it has no weight_generator graph/, (manifest) => delete manifest.graphs.weight_generator, "film-linear"],
  [/gives no column/, ({ graphs }) => graphs.weight_generator.outputs[0].shape[1]++, "film-linear"],
  [/its input mask/, ({ graphs }) => graphs.set_adapter.inputs[0].shape[0]++, "set-distance"],
  [/too large/, ({ graphs }) => (graphs.set_adapter.inputs[0].shape[0] = 1e6), "set-distance"],
  [
    /head.settings.sharpness is missing/,
    ({ head }) => Object.assign(head.settings, { sharpness: null }),
    "none-distance",
  ],
])("a manifest is refused: %s", (message, change, kind = "film-focus") => {
  const manifest = JSON.parse(String(textOf(kind))) as Manifest;
  expect(parseManifest(Buffer.from(JSON.stringify(manifest)))).toEqual(manifest);
  change(manifest);
  expect(() => parseManifest(Buffer.from(JSON.stringify(manifest)))).toThrow(message);
});
