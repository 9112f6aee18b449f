/** Runs a bundle's golden task, and says how far each step is from PyTorch. */
import type { Graph } from "../bundle/graph.js";
import { adapterOf, headGraphs, headOf, type Manifest } from "../bundle/manifest.js";
import {
  type Check,
  featuresOf,
  GRAPH_TOLERANCE,
  HOST_TOLERANCE,
  photosIn,
  relativeError,
  split,
} from "../bundle/parity.js";
import { checkFinding } from "../finding/golden.js";
import { type Answer, NONE, type RunGraph } from "../heads/protocol.js";
import { checkNaming } from "../naming/golden.js";
import { hasJudge } from "../naming/graphs.js";
import { resize } from "../photos/resize.js";
import type { Bytes } from "../support/bytes.js";
import { readTensors, type Tensor, type TensorData, type Tensors } from "../support/safetensors.js";
import type { Engine } from "./engine.js";
import { fineTune } from "./film-descent.js";

const resized = (photos: Tensor<TensorData>, size: number): Uint8Array[] =>
  photosIn(photos).map((photo) => resize(photo, size, size));

/** The golden tensors of one call of a head's graph: `names` are the graph's, and `rows` maps them to the file's. */
function goldenCall(golden: Tensors<TensorData>, rows: Record<string, string>, names: string[], call: number): Tensors {
  return Object.fromEntries(names.map((name) => [name, split(golden[rows[name]] as Tensor)[call]]));
}

/** The graphs that the head runs by itself, each fed with PyTorch's inputs. */
async function checkHeadGraphs({ manifest, graphs }: Engine, golden: Tensors<TensorData>): Promise<Check[]> {
  const checks: Check[] = [];
  for (const [graph, { inputs, outputs, golden: rows }] of headGraphs(manifest)) {
    if (!rows) continue;
    const inputNames = Object.keys(inputs);
    const results: Tensors[] = [];
    for (let call = 0; call < golden[rows[inputNames[0]]].shape[0]; call++) {
      results.push(await graphs[graph].run(goldenCall(golden, rows, inputNames, call)));
    }
    for (const name of Object.keys(outputs)) {
      const found = results.map((result) => result[name].data);
      const error = relativeError(found, golden[rows[name]].data);
      checks.push({ name: rows[name], error, allowed: GRAPH_TOLERANCE[manifest.precision] });
    }
  }
  return checks;
}

const noGraphs: RunGraph = (graph) => Promise.reject(new Error(`${graph} has no golden vectors to stand in for it.`));

/**
 * The head alone, fed with PyTorch's features.
 * Its own graphs have the bundle's precision, so their golden outputs stand in for them. `run` serves any that has none.
 */
export async function checkHead(golden: Tensors<TensorData>, manifest: Manifest, run = noGraphs): Promise<Check[]> {
  const declared = new Map(headGraphs(manifest));
  // What the head gave its graphs, call by call, under the golden tensors' names.
  const given: Record<string, number[][]> = {};
  const head = headOf(manifest, (graph, inputs) => {
    const { golden: rows, outputs = {} } = declared.get(graph) ?? {};
    if (!rows) return run(graph, inputs);
    let call = 0;
    for (const [name, { data }] of Object.entries(inputs)) {
      const calls = (given[rows[name]] ??= []);
      call = calls.length;
      calls.push([...data]);
    }
    return Promise.resolve(goldenCall(golden, rows, Object.keys(outputs), call));
  });
  const taught = featuresOf(golden, "teach", manifest);
  const parts: Record<string, number[]> = {};
  async function answer(prefix: string, photos: readonly Tensors[], labels: TensorData) {
    const state = await head.fit(photos.map((it, at) => ({ label: labels[at], features: () => Promise.resolve(it) })));
    const answers: Answer[] = [];
    for (const photo of featuresOf(golden, "ask", manifest)) answers.push(await head.score(state, photo));
    parts[`${prefix}.scores`] = answers.flatMap(({ scores }) => scores);
    parts[`${prefix}.match`] = answers.flatMap(({ match }) => match);
    parts[`${prefix}.boxes`] = answers.flatMap(({ boxes }) => boxes?.flat() ?? []);
  }
  await answer("answer", taught, golden["teach.labels"].data);
  if ("many.picks" in golden) {
    const picked = Array.from(golden["many.picks"].data, (place) => taught[place]);
    await answer("many", picked, golden["many.labels"].data);
  }
  // Left empty, and so failing, where the head never ran the graph.
  for (const { inputs, golden: rows } of declared.values()) {
    if (rows) for (const name of Object.keys(inputs)) parts[rows[name]] = given[rows[name]]?.flat() ?? [];
  }
  return Object.entries(parts)
    .filter(([name]) => name in golden)
    .map(([name, found]) => {
      const errors = Array.from(golden[name].data, (value, at) => Math.abs(value - found[at]));
      return { name, error: Math.max(...errors), allowed: HOST_TOLERANCE };
    });
}

/** The resize and the graphs, each fed from the step before, and then the head, the finder and the judge. */
export async function checkGolden(engine: Engine, file: Bytes): Promise<Check[]> {
  const { manifest, graphs } = engine;
  const { photo, precision } = manifest;
  const golden = readTensors(file);
  const compare = (name: string, parts: ArrayLike<number>[]): Check => ({
    name,
    error: relativeError(parts, golden[name].data),
    allowed: GRAPH_TOLERANCE[precision],
  });
  const compareAll = (prefix: string, outputs: Tensors[]) =>
    Object.keys(outputs[0]).map((name) =>
      compare(
        `${prefix}.${name}`,
        outputs.map((output) => output[name].data),
      ),
    );
  const teach = resized(golden["teach.photos"], photo.size);
  const ask = resized(golden["ask.photos"], photo.size);

  const maps = await engine.trunk(teach[0]);
  const first = adapterOf(manifest) === "film" ? { ...maps, ...(await graphs.set_encoder.run(maps)) } : maps;
  const labels = golden["teach.labels"].data;
  const taught = teach.map((pixels, at) => ({
    key: `${at}`,
    label: labels[at],
    pixels: () => Promise.resolve(pixels),
  }));
  const film = await engine.uncached().filmOf(taught);
  const features: Tensors[] = [];
  for (const pixels of ask) features.push(await engine.classify(await engine.trunk(pixels), film));
  const checks = [compare("first.photo", [teach[0]]), ...compareAll("first", [first]), ...compareAll("ask", features)];
  if (film) checks.push(compare("film", [film.data]));
  checks.push(...(await checkHeadGraphs(engine, golden)));
  checks.push(...(await checkHead(golden, manifest, engine.run)));
  if (manifest.finder) checks.push(...(await checkFinding(manifest, engine.run, golden)));
  if (hasJudge(manifest)) checks.push(...(await checkNaming(manifest, engine.run, golden)));
  return checks;
}

/** The fine-tuning loop, within what docs/specifications/fine-tuning.md allows. */
export async function checkTuning(
  engine: Engine,
  graph: Graph,
  file: Bytes,
  onPass: () => Promise<void>,
): Promise<Check> {
  const { photo, precision } = engine.manifest;
  const golden = readTensors(file);
  const objects: Tensors[][] = [];
  for (const [at, pixels] of resized(golden["teach.photos"], photo.size).entries()) {
    const label = golden["teach.labels"].data[at];
    if (label !== NONE) (objects[label] ??= []).push(await engine.trunk(pixels));
  }
  const expected = golden["tuning.losses"].data;
  const { losses } = await fineTune(graph, objects, golden.film as Tensor, expected.length, onPass);
  return {
    name: "tuning.losses",
    error: relativeError([losses], expected),
    allowed: precision === "float32" ? 0.01 : 0.1,
  };
}
