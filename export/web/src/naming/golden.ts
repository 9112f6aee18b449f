/** Runs the golden task of naming by a closer look: the judge alone, and the host's loop. docs/specifications/naming.md describes it. */
import { headGraphs, headOf, type Manifest, shapesOf } from "../bundle/manifest.js";
import {
  type Check,
  featuresOf,
  type Golden,
  GRAPH_TOLERANCE,
  HOST_TOLERANCE,
  largestDifference,
  LOGIT_SIZE,
  photosIn,
  relativeError,
  split,
  under,
} from "../bundle/parity.js";
import { CELLS, LOCATE, type Run, VERIFY } from "../finding/graphs.js";
import { guided, Results } from "../finding/guiding.js";
import type { Adaptation } from "../learning/state.js";
import { Pixels } from "../photos/pixels.js";
import { joined } from "../support/algebra.js";
import { type Tensor, zeros } from "../support/safetensors.js";
import { fitGallery } from "./gallery.js";
import { EVIDENCE, JUDGE } from "./graphs.js";
import { Namer } from "./namer.js";

const DECIDED_BY_THE_HOST = /^name\.(gallery\.|thumbnails|places\.|answer\.)/;
/** Many a `basis` gives the same distances, so it is left out. */
const OF_THE_GALLERY = ["weights", "spread", "neighbour"];
const OF_THE_JUDGE = ["logits", "certainty"];
const THUMBNAIL_SIDE = 4;

/** The mean colours of a grid over a square picture, from 0 to 1. They show whether the host levels, crops and turns rightly. */
function thumbnailOf(picture: Pixels): number[] {
  const edge = (at: number) => Math.floor((at * picture.width) / THUMBNAIL_SIDE);
  return Array.from({ length: THUMBNAIL_SIDE ** 2 }, (_, cell) => {
    const [x, y] = [cell % THUMBNAIL_SIDE, Math.floor(cell / THUMBNAIL_SIDE)];
    const { data, width, height } = picture.part(edge(x), edge(y), edge(x + 1) - edge(x), edge(y + 1) - edge(y));
    const sums = [0, 0, 0];
    data.forEach((value, at) => (sums[at % 3] += value));
    return sums.map((total) => total / (255 * width * height));
  }).flat();
}

/** From PyTorch's features and portraits. */
async function goldenAdaptation(manifest: Manifest, run: Run, golden: Golden): Promise<Required<Adaptation>> {
  const examples = featuresOf(golden, "teach", manifest).map((features, at) => ({
    label: golden["teach.labels"].data[at],
    features: () => Promise.resolve(features),
  }));
  const head = await headOf(manifest, run).fit(examples);
  const finder = under(golden, "find.state.");
  return { film: golden.film as Tensor, head, finder, gallery: fitGallery(finder, head.counts.data.length) };
}

/** Only the head's graphs are run. The others give their golden outputs, and the trunk notes what it was shown. */
function standIns(manifest: Manifest, run: Run, golden: Golden, results: Results, objects: number): Run {
  const { graphs, photo } = manifest;
  const ofHead = new Set(headGraphs(manifest).map(([name]) => name));
  const blank: Run = (graph, offered) => {
    if (ofHead.has(graph)) return run(graph, offered);
    if (graph === "trunk") {
      results.note(
        "name.thumbnails",
        thumbnailOf(new Pixels(offered.photo.data as Uint8Array, photo.size, photo.size)),
      );
    }
    return Promise.resolve(Object.fromEntries(graphs[graph].outputs.map(({ name, shape }) => [name, zeros(shape)])));
  };
  return guided(blank, golden, results, {
    classifier: { prefix: "name.glance", outputs: graphs.classifier.outputs.map(({ name }) => name), used: 1 },
    [CELLS]: { prefix: "name.cells", outputs: ["portrait"], used: 1 },
    [LOCATE]: { prefix: "name.scan", outputs: ["heat", "boxes"], used: objects },
    [VERIFY]: { prefix: "name.look", outputs: ["odds", "boxes"], used: objects },
    [JUDGE]: { prefix: "name.judge", outputs: OF_THE_JUDGE, used: objects },
  });
}

async function checkLoop(manifest: Manifest, run: Run, golden: Golden): Promise<Check[]> {
  const results = new Results();
  const adaptation = await goldenAdaptation(manifest, run, golden);
  const objects = adaptation.head.counts.data.length;
  for (const part of OF_THE_GALLERY) results.note(`name.gallery.${part}`, adaptation.gallery[part].data);
  const namer = new Namer(manifest, standIns(manifest, run, golden, results, objects));
  for (const photo of photosIn(golden["name.photos"])) {
    const examined = await namer.examine(adaptation, photo);
    results.note("name.places.counts", [examined.looks.length]);
    for (const { place, shortlist, evidence } of examined.looks) {
      results.note("name.places.boxes", place);
      results.note("name.places.shortlists", shortlist);
      results.note("name.places.evidence", evidence.data.subarray(0, objects * EVIDENCE.length));
    }
    const { scores, match, boxes, kept } = await namer.decide(examined);
    for (const [part, values] of Object.entries({ scores, match, boxes: boxes.flat(), kept })) {
      results.note(`name.answer.${part}`, values);
    }
  }
  return [...results]
    .filter(([name]) => DECIDED_BY_THE_HOST.test(name))
    .map(([name, parts]) => ({
      name,
      error: largestDifference(joined(parts), golden[name].data),
      allowed: HOST_TOLERANCE,
    }));
}

/** On PyTorch's evidence. The judge is float32 in every bundle. */
async function checkJudge({ graphs }: Manifest, run: Run, golden: Golden): Promise<Check[]> {
  const results = new Results();
  for (const { shape, data } of split(golden["name.places.evidence"])) {
    const evidence = zeros(shapesOf(graphs[JUDGE].inputs).evidence);
    evidence.data.set(data);
    const outputs = await run(JUDGE, { evidence });
    for (const name of OF_THE_JUDGE) results.note(`name.judge.${name}`, outputs[name].data.subarray(0, shape[1]));
  }
  return [...results].map(([name, parts]) => ({
    name,
    error: relativeError(parts, golden[name].data, LOGIT_SIZE),
    allowed: GRAPH_TOLERANCE.float32,
  }));
}

export async function checkNaming(manifest: Manifest, run: Run, golden: Golden): Promise<Check[]> {
  return [...(await checkJudge(manifest, run, golden)), ...(await checkLoop(manifest, run, golden))];
}
