/** A bundle with a judge whose graphs know things by a mark, so that the loop of naming runs with no weights. */
import { headOf, type Manifest } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { CELLS, LOCATE, QUARTERS, type Run, VERIFY } from "../../../export/web/src/finding/graphs.js";
import { MOST_PHOTOS, stateOf } from "../../../export/web/src/finding/taught.js";
import { NONE } from "../../../export/web/src/heads/protocol.js";
import { matrix } from "../../../export/web/src/heads/shared.js";
import type { Adaptation } from "../../../export/web/src/learning/state.js";
import { fitGallery } from "../../../export/web/src/naming/gallery.js";
import { EVIDENCE, JUDGE } from "../../../export/web/src/naming/graphs.js";
import { joined, weightedSum } from "../../../export/web/src/support/algebra.js";
import { type Tensor, type Tensors, zeros } from "../../../export/web/src/support/safetensors.js";
import { changedManifest, conformance, type ManifestCase } from "./conformance.js";

/** As many as a block of the finder has objects. It has room for 8 crops. */
const JUDGE_ROWS = 2;
/** Where the finder puts whatever is shown. */
export const PLACE = [0.25, 0.25, 0.75, 0.75];
const SURE = 6;
const [VIEW_SIZE, PORTRAIT_SIZE] = [8, 20];

const spec = (name: string, ...shape: number[]) => ({ name, dtype: "float32", shape });

const JUDGE_CHANGES: ManifestCase["changes"] = [
  {
    at: ["graphs", JUDGE],
    to: {
      path: "judge.onnx",
      inputs: [spec("evidence", JUDGE_ROWS, EVIDENCE.length)],
      outputs: [spec("logits", JUDGE_ROWS), spec("certainty", JUDGE_ROWS)],
    },
  },
  { at: ["files", "judge.onnx"], to: { sha256: "0".repeat(64), bytes: 1 } },
];
const { finder: FINDER_CHANGES } = conformance<{ finder: ManifestCase["changes"] }>("finding");

export const markedManifest = (): Buffer =>
  changedManifest({ bundle: "bundle", changes: [...FINDER_CHANGES, ...JUDGE_CHANGES] });

export const manifest: Manifest = parseManifest(markedManifest());

const tensor = (shape: number[], values: ArrayLike<number>): Tensor => ({ shape, data: Float32Array.from(values) });
const mark = (kind: number, size: number) => Array.from({ length: size }, (_, at) => Number(at === kind));

function featuresOf(kind: number): Tensors {
  const [whole, local] = manifest.graphs.classifier.outputs.map(({ shape }) => shape);
  return {
    whole: tensor(whole, mark(kind, whole[1])),
    local: tensor([1, 1, local[2]], mark(kind, local[2])),
    saliency: zeros([1, 1]),
    balance: tensor([1, 1], [0.25]),
  };
}

/** Object n is of the kind n. `none` has the kind of each photo of "none of these". A kind is from 0 to 7. */
export async function taught(objects: number, none: number[] = [], crops = 1): Promise<Required<Adaptation>> {
  const kinds = [...Array(objects).keys(), ...none];
  const head = await headOf(manifest, markedGraphs(0)).fit(
    kinds.map((kind, at) => ({ label: at < objects ? at : NONE, features: () => Promise.resolve(featuresOf(kind)) })),
  );
  const rows = kinds.slice(0, objects + MOST_PHOTOS).map((kind) => ({
    views: joined(Array<number[]>(QUARTERS * crops).fill(mark(kind, VIEW_SIZE))),
    portraits: joined(Array<number[]>(crops).fill(mark(kind, PORTRAIT_SIZE))),
  }));
  const finder = stateOf(manifest, rows);
  const film = zeros(manifest.graphs.classifier.inputs.find(({ name }) => name === "film")!.shape);
  return { film, head, finder, gallery: fitGallery(finder, objects) };
}

/** They see a thing of this kind in every picture. The judge's outputs for padding are wild. */
export function markedGraphs(kind: number): Run {
  const oddsIn = ({ views, shares }: Tensors) =>
    matrix(shares).map((row) => SURE * (2 * weightedSum(row, matrix(views))[kind] - 1));
  const repeated = (values: number[], times: number) => Array<number[]>(times).fill(values).flat();
  const column = (evidence: Tensor, name: (typeof EVIDENCE)[number], sign: number) =>
    matrix(evidence).map((row) => (row[0] ? sign * row[EVIDENCE.indexOf(name)] : NaN));
  const graphs: Record<string, (offered: Tensors) => Tensors> = {
    trunk: () => ({}),
    classifier: () => featuresOf(kind),
    [CELLS]: () => ({ portrait: tensor([1, PORTRAIT_SIZE], mark(kind, PORTRAIT_SIZE)) }),
    [LOCATE]: (block) => ({
      heat: tensor([JUDGE_ROWS, 1], oddsIn(block)),
      boxes: tensor([JUDGE_ROWS, 1, 4], repeated(PLACE, JUDGE_ROWS)),
    }),
    [VERIFY]: (block) => ({
      odds: tensor([QUARTERS, JUDGE_ROWS], repeated(oddsIn(block), QUARTERS)),
      boxes: tensor([QUARTERS, JUDGE_ROWS, 4], repeated([0, 0, 1, 1], QUARTERS * JUDGE_ROWS)),
    }),
    [JUDGE]: ({ evidence }) => ({
      logits: tensor([JUDGE_ROWS], column(evidence, "portrait", -1)),
      certainty: tensor([JUDGE_ROWS], column(evidence, "odds", 1)),
    }),
  };
  return (graph, offered) => Promise.resolve(graphs[graph](offered as Tensors));
}
