/**
 * Naming by a closer look against Python, on an exported bundle under each kind of head. Its weights are random, so any change shows.
 * The export is slow. FSM_TEST_NAMER names a folder that `naming_material.py export` has written already.
 */
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { Prediction } from "fewshot-mobile";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

import { configureRuntime } from "../../../export/web/src/bundle/graph.js";
import { type Manifest, neededGraphs } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { type Check, type Golden, photosIn, under } from "../../../export/web/src/bundle/parity.js";
import type { Run } from "../../../export/web/src/finding/graphs.js";
import { Engine } from "../../../export/web/src/learning/engine.js";
import { checkGolden } from "../../../export/web/src/learning/golden.js";
import { predict } from "../../../export/web/src/learning/predicting.js";
import { type Adaptation, readState, writeState } from "../../../export/web/src/learning/state.js";
import { checkNaming } from "../../../export/web/src/naming/golden.js";
import { JUDGE } from "../../../export/web/src/naming/graphs.js";
import { resize } from "../../../export/web/src/photos/resize.js";
import { toPrediction } from "../../../export/web/src/prediction.js";
import { readTensors } from "../../../export/web/src/support/safetensors.js";
import { python, ROOT } from "../support/programs.js";

const HEADS = ["graph", "focus"];
const ROWS = { objects: 12, none: 2 };
const NAMES = Array.from({ length: ROWS.objects }, (_, row) => `${row}`);
const SLACK = 0.002;
const EXPORT_MS = 600_000;

type Predictions = Record<string, Prediction>;

const given = process.env.FSM_TEST_NAMER;
const engines: Record<string, Engine> = {};
let folder: string;
let photos: Golden;

const bytesAt = async (path: string) => new Uint8Array(await readFile(path));
const read = (...path: string[]) => bytesAt(join(folder, ...path));
const inPython = (step: string) => python("-m", "tests.web.support.naming_material", step, folder);
const writtenByPython = async (name: string) => JSON.parse(await readFile(join(folder, name), "utf8")) as Predictions;
const failed = (checks: Check[]) => checks.filter(({ error, allowed }) => !(error <= allowed)).map(({ name }) => name);

beforeAll(async () => {
  folder = given ?? (await mkdtemp(join(tmpdir(), "fsm-naming-")));
  if (!given) await inPython("export");
  await inPython("answer");
  photos = readTensors(await read("photos.safetensors"));
  configureRuntime(await bytesAt(join(ROOT, "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm")), 1);
  for (const head of HEADS) {
    const manifest = parseManifest(await read(head, "manifest.json"));
    const files = neededGraphs(manifest).map(async ([, { path }]) => [path, await read(head, path)] as const);
    engines[head] = await Engine.open(manifest, Object.fromEntries(await Promise.all(files)));
  }
}, EXPORT_MS);

afterAll(async () => {
  if (!given) await rm(folder, { recursive: true, force: true });
});

async function predictions(engine: Engine, adaptation: Adaptation): Promise<Predictions> {
  const found: Predictions = {};
  for (const [name, tensor] of Object.entries(under(photos, "asked."))) {
    found[name] = toPrediction(await predict(engine, adaptation, photosIn(tensor)[0], 1), NAMES);
  }
  return found;
}

function expectSame(found: Predictions, expected: Predictions): void {
  expect(Object.keys(found).sort()).toEqual(Object.keys(expected).sort());
  for (const [photo, { best, reason, scores, objects }] of Object.entries(expected)) {
    expect(found[photo], photo).toMatchObject({ best, reason });
    for (const name of NAMES) {
      const [own, what] = [found[photo].objects[name], `${name} in ${photo}`];
      expect(Math.abs(found[photo].scores[name] - scores[name]), `the score of ${what}`).toBeLessThan(SLACK);
      expect(Math.abs(own.match - objects[name].match), `the match of ${what}`).toBeLessThan(SLACK);
      const gaps = own.box!.map((value, at) => Math.abs(value - objects[name].box![at]));
      expect(Math.max(...gaps), `the box of ${what}`).toBeLessThanOrEqual(1);
    }
  }
}

describe.each(HEADS)("under head:%s", (head) => {
  test("the self-check passes, and covers the judge and the loop of naming", async () => {
    const checks = await checkGolden(engines[head], await read(head, "golden.safetensors"));
    expect(failed(checks)).toEqual([]);
    expect(checks.map(({ name }) => name).filter((name) => name.startsWith("name."))).toEqual([
      ...["logits", "certainty"].map((part) => `name.judge.${part}`),
      ...["weights", "spread", "neighbour"].map((part) => `name.gallery.${part}`),
      "name.thumbnails",
      ...["counts", "boxes", "shortlists", "evidence"].map((part) => `name.places.${part}`),
      ...["scores", "match", "boxes", "kept"].map((part) => `name.answer.${part}`),
    ]);
  });

  test("Python's state gives Python's answers", async () => {
    const engine = engines[head];
    const adaptation = readState(await read(`${head}-python.safetensors`), engine.manifest, engine.head, ROWS);
    const expected = await writtenByPython(`${head}-python.json`);
    expect([expected.dim.reason, expected.vetoed.reason]).toEqual(["dark", "vetoed"]);
    expectSame(await predictions(engine, adaptation), expected);
  });
});

test("teaching gives Python's answers, and a state from which Python gives them too", async () => {
  for (const [head, engine] of Object.entries(engines)) {
    const { size } = engine.manifest.photo;
    const taught = photosIn(photos.taught).map((photo, at) => ({
      key: `${at}`,
      label: photos.labels.data[at],
      pixels: () => Promise.resolve(resize(photo, size, size)),
      read: () => Promise.resolve(photo),
    }));
    const adaptation = await engine.teach(taught, () => Promise.resolve());
    expectSame(await predictions(engine, adaptation), await writtenByPython(`${head}-python.json`));
    await writeFile(join(folder, `${head}-port.safetensors`), writeState(adaptation));
  }
  await inPython("answer_from_port");
  for (const head of HEADS) {
    expectSame(await writtenByPython(`${head}-port.json`), await writtenByPython(`${head}-python.json`));
  }
});

test("the golden check fails a wrong judge, a wrong setting, other boxes and a turned photo, each in its own part", async () => {
  const { manifest, run } = engines.graph;
  const golden = readTensors(await read("graph", "golden.safetensors"));
  const wrongJudge: Run = async (graph, offered) => {
    const outputs = await run(graph, offered);
    if (graph === JUDGE) outputs.certainty.data[0] += 0.01;
    return outputs;
  };
  expect(failed(await checkNaming(manifest, wrongJudge, golden))).toEqual(["name.judge.certainty"]);

  const lenient: Manifest = { ...manifest, head: { ...manifest.head, settings: { veto: 1 } } };
  expect(failed(await checkNaming(lenient, run, golden))).toContain("name.answer.kept");

  const moved = structuredClone(golden);
  moved["name.look.boxes"].data.fill(0.5);
  expect(failed(await checkNaming(manifest, run, moved))).toEqual(["name.answer.boxes"]);

  golden["name.photos"].data.reverse();
  expect(failed(await checkNaming(manifest, run, golden))).toEqual(["name.thumbnails"]);
});

test.each<[string, (manifest: Manifest) => unknown]>([
  ["has no setting veto", ({ head }) => (head.settings = {})],
  ["leaves no peak", (manifest) => Object.assign(manifest, renamed(manifest, "peak"))],
  ["has no spread", (manifest) => Object.assign(manifest, renamed(manifest, "spread"))],
  ["is given no balance", (manifest) => Object.assign(manifest, renamed(manifest, "balance"))],
])("a head:graph that %s serves a bundle only if it has no judge", (_, change) => {
  const manifest = { ...structuredClone(engines.graph.manifest), kind: "fsm-bundle", format: 1, target: "onnx" };
  const parse = () => parseManifest(Buffer.from(JSON.stringify(manifest)));
  change(manifest);
  expect(parse).toThrow(/its judge needs a finder, an adapter and the focus head/);
  delete manifest.graphs[JUDGE];
  expect(parse).not.toThrow();
});

const renamed = (manifest: Manifest, tensor: string) =>
  JSON.parse(JSON.stringify(manifest).replaceAll(`${tensor}"`, `${tensor}_of_old"`)) as Manifest;
