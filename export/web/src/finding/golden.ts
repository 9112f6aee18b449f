/** Runs the golden task of finding, which docs/specifications/finder.md describes. */
import { type Manifest, shapesOf } from "../bundle/manifest.js";
import {
  type Check,
  type Golden,
  GRAPH_TOLERANCE,
  HOST_TOLERANCE,
  largestDifference,
  LOGIT_SIZE,
  photosIn,
  relativeError,
  under,
} from "../bundle/parity.js";
import { levelled } from "../photos/levelling.js";
import { Pixels } from "../photos/pixels.js";
import { resize } from "../photos/resize.js";
import { joined } from "../support/algebra.js";
import type { Tensor, Tensors } from "../support/safetensors.js";
import { blocksOf } from "./blocks.js";
import { Finder } from "./finder.js";
import { CELLS, LOCATE, type Run, VERIFY } from "./graphs.js";
import { guided, inUse, Results } from "./guiding.js";
import { type Described, rowsIn, stateOf } from "./taught.js";
import { type FinderPhoto, ViewMaker } from "./views.js";

const DECIDED_BY_THE_HOST = /^find\.(level\.|subjects|state\.counts|hits\.)/;
const LOGITS = ["find.seek.heat", "find.scan.heat", "find.look.odds"];

/** Each graph, fed with PyTorch's inputs. */
async function runAlone(manifest: Manifest, run: Run, golden: Golden, results: Results): Promise<void> {
  for (const [name, { data }] of Object.entries(await run(CELLS, under(golden, "first.")))) {
    results.note(`find.cells.${name}`, data);
  }
  const views = rowsIn(under(golden, "find.state.")).map((row) => row.views);
  const [block] = blocksOf(views, shapesOf(manifest.graphs[LOCATE].inputs));
  for (const [prefix, graph] of Object.entries({ "find.locate": LOCATE, "find.verify": VERIFY })) {
    const outputs = await run(graph, { ...under(golden, "find.cells."), ...block.tensors });
    for (const [name, tensor] of Object.entries(outputs)) {
      results.note(`${prefix}.${name}`, joined(inUse(graph, tensor, block.objects)));
    }
  }
}

async function teach(manifest: Manifest, run: Run, golden: Golden, results: Results): Promise<Described[]> {
  const { size } = manifest.photo;
  const photos = photosIn(golden["find.photos"]).map((pixels, at) => ({
    key: `${at}`,
    label: golden["teach.labels"].data[at],
    read: () => Promise.resolve(pixels),
  }));
  async function trunkOf({ read }: FinderPhoto): Promise<Tensors> {
    const { data } = levelled(new Pixels(resize(await read(), size, size), size, size));
    return run("trunk", { photo: { shape: [1, size, size, 3], data } });
  }
  const stages = {
    [CELLS]: { prefix: "find.guess", outputs: ["subject", "subject_view"], used: 1 },
    [LOCATE]: { prefix: "find.seek", outputs: ["heat", "boxes"], used: 1 },
  };
  const seeker = new ViewMaker(manifest, guided(run, golden, results, stages), trunkOf);
  const maker = new ViewMaker(manifest, run, trunkOf);
  const rows: Described[] = [];
  for (const row of maker.rowsOf(photos)) {
    const subjects = await seeker.subjectsOf(row);
    results.note("find.subjects", subjects.flat());
    rows.push(await maker.describe(row, subjects));
  }
  for (const [name, { data }] of Object.entries(stateOf(manifest, rows))) results.note(`find.state.${name}`, data);
  return rows;
}

async function search(
  manifest: Manifest,
  run: Run,
  golden: Golden,
  results: Results,
  rows: Described[],
): Promise<void> {
  const labels = [...Array(Math.max(...golden["teach.labels"].data) + 1).keys()];
  const stages = {
    [LOCATE]: { prefix: "find.scan", outputs: ["heat", "boxes"], used: labels.length },
    [VERIFY]: { prefix: "find.look", outputs: ["odds", "boxes"], used: rows.length },
  };
  const { shape, data } = golden["find.scene"] as Tensor<Uint8Array>;
  const views = rows.map((row) => row.views);
  const finder = new Finder(manifest, guided(run, golden, results, stages), views, labels);
  for (const { label, odds, box } of await finder.find(levelled(new Pixels(data, shape[1], shape[0])))) {
    results.note("find.hits.labels", [label]);
    results.note("find.hits.odds", [odds]);
    results.note("find.hits.boxes", box);
  }
}

function precisionOf(name: string, { precision }: Manifest): Manifest["precision"] {
  if (/^find\.(locate|verify)\./.test(name)) return "float32";
  return name.startsWith("find.cells.") && precision !== "float32" ? "float16" : precision;
}

export async function checkFinding(manifest: Manifest, run: Run, golden: Golden): Promise<Check[]> {
  const results = new Results();
  for (const picture of photosIn(golden["find.level.before"])) results.note("find.level.after", levelled(picture).data);
  await runAlone(manifest, run, golden, results);
  await search(manifest, run, golden, results, await teach(manifest, run, golden, results));
  return [...results].map(([name, parts]) => {
    const expected = golden[name].data;
    if (DECIDED_BY_THE_HOST.test(name)) {
      return { name, error: largestDifference(joined(parts), expected), allowed: HOST_TOLERANCE };
    }
    const error = relativeError(parts, expected, LOGITS.includes(name) ? LOGIT_SIZE : 0);
    return { name, error, allowed: GRAPH_TOLERANCE[precisionOf(name, manifest)] };
  });
}
