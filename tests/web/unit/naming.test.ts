/** The rules of naming by a closer look, on stand-in graphs. naming-exported.test.ts compares a real bundle with Python. */
import { FsmError } from "fewshot-mobile";
import { describe, expect, test } from "vitest";

import { headOf, type Manifest, neededGraphs } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import type { Corners } from "../../../export/web/src/finding/boxes.js";
import { CELLS, LOCATE, type Run, VERIFY } from "../../../export/web/src/finding/graphs.js";
import { MOST_PHOTOS } from "../../../export/web/src/finding/taught.js";
import { listed } from "../../../export/web/src/heads/shared.js";
import type { Engine } from "../../../export/web/src/learning/engine.js";
import { predict } from "../../../export/web/src/learning/predicting.js";
import { type Adaptation, readState, writeState } from "../../../export/web/src/learning/state.js";
import { EVIDENCE, JUDGE } from "../../../export/web/src/naming/graphs.js";
import { Namer } from "../../../export/web/src/naming/namer.js";
import { mostProminent, placesIn } from "../../../export/web/src/naming/places.js";
import { answerFrom, keptOf, verdictOn } from "../../../export/web/src/naming/verdicts.js";
import { Pixels } from "../../../export/web/src/photos/pixels.js";
import { logistic } from "../../../export/web/src/support/algebra.js";
import { zeros } from "../../../export/web/src/support/safetensors.js";
import { changedManifest } from "../support/conformance.js";
import { manifest, markedGraphs, markedManifest, PLACE, taught } from "../support/marked.js";

const STRANGER = 7;
const LARGE = [0.2, 0.2, 0.8, 0.8];
const SMALL = [0.4, 0.4, 0.6, 0.6];

const grey = (width: number, height: number) => new Pixels(new Uint8Array(width * height * 3).fill(200), width, height);
const photo = grey(80, 80);
const namerOf = (kind: number) => new Namer(manifest, markedGraphs(kind));
const near = (values: readonly number[]) => values.map((value) => expect.closeTo(value, 5) as unknown);

describe("the shortlist", () => {
  test("is cut to the judge's rows, and each of more objects can still be named", async () => {
    const five = await taught(5);
    for (const kind of [0, 1, 2, 3, 4]) {
      const { looks } = await namerOf(kind).examine(five, photo);
      const { scores, match, boxes } = await namerOf(kind).name(five, photo);
      const runnerUp = kind ? 0 : 1;
      expect(looks.map(({ shortlist }) => shortlist)).toEqual([[kind, runnerUp]]);
      expect(looks[0].evidence.data[EVIDENCE.indexOf("objects")]).toBe(5);
      expect(match[kind]).toBeCloseTo(logistic(6), 5);
      expect(boxes[kind]).toEqual(near([0.2275, 0.2275, 0.545, 0.545]));
      for (const passedOver of [...scores.keys()].filter((object) => object !== kind && object !== runnerUp)) {
        expect(Math.log(scores[passedOver] / scores[runnerUp])).toBeCloseTo(-10, 5);
        expect(Math.log(match[passedOver])).toBeCloseTo(-10, 2);
        expect(boxes[passedOver]).toEqual([PLACE[0], PLACE[1], 0.5, 0.5]);
      }
    }
  });

  test("keeps its order when its views fill several blocks", async () => {
    const { match } = await namerOf(2).name(await taught(3, [], 8), photo);
    expect(match).toEqual(near([-6, -10, 6].map(logistic)));
  });

  test("is padded with zeros, and what the judge says of those is passed over", async () => {
    const one = await taught(1);
    const { looks } = await namerOf(0).examine(one, photo);
    expect([...looks[0].evidence.data.subarray(EVIDENCE.length)]).toEqual(EVIDENCE.map(() => 0));
    expect(await namerOf(0).name(one, photo)).toMatchObject({ scores: [1], match: near([logistic(6)]), kept: [1] });
  });
});

describe('a photo of "none of these"', () => {
  test("vetoes only what is like it", async () => {
    const doubting = await taught(2, [STRANGER]);
    expect(Math.max(...(await namerOf(STRANGER).name(doubting, photo)).kept)).toBeLessThan(0.01);
    expect((await namerOf(1).name(doubting, photo)).kept[1]).toBeGreaterThan(0.99);
  });

  test("lowers the match and leaves the scores", async () => {
    const plain = await namerOf(1).name(await taught(2), photo);
    const doubted = await namerOf(1).name(await taught(2, [1]), photo);
    expect(doubted).toMatchObject({ scores: near(plain.scores), match: near([0, plain.match[1] / 2]) });
  });

  test("vetoes even if it has no portrait", async () => {
    const doubting = await taught(2, [...Array<number>(MOST_PHOTOS).fill(6), STRANGER]);
    expect(Math.max(...(await namerOf(STRANGER).name(doubting, photo)).kept)).toBeLessThan(0.01);
  });

  test("has the mean of two margins if it has a portrait, and the least margin counts", () => {
    expect(keptOf([-3, -2], [-1, -4], 1, 2)).toEqual(near([logistic(2 * -1)]));
    expect(keptOf([-3, -2, -4.5], [-1, -4], 1, 2)).toEqual(near([logistic(2 * -1.5)]));
  });
});

describe("places", () => {
  const apart = [0, 1, 2, 3, 4].map((at) => [0.2 * at, 0.4, 0.2 * at + 0.15, 0.6]);
  const diagonal = apart.map((_, row) => apart.map((_, cell) => (cell === row ? row + 1 : -9)));

  // prettier-ignore
  test.each<[string, number[][], number[], { local?: number[]; boxes?: Corners[] }?]>([
    ["a cold photo still gets one look", [[-30, -20], [-25, -40]], [1]],
    ["the hottest comes first", [[3, -9], [-9, 2]], [0, 1]],
    ["unless the head is nearer another", [[3, -9], [-9, 2]], [1, 0], { local: [0, -0.5] }],
    ["a warm thing gets a look", [[5, -9], [-9, -0.9]], [0, 1]],
    ["a cold thing gets none", [[5, -9], [-9, -1.1]], [0]],
    ["one that stands out gets a look", [[5, -9], [0.9, 3]], [0, 1]],
    ["one that is nearly as warm at the first place gets none", [[5, -9], [1.1, 3]], [0]],
    ["a part of a place gets none", [[5, -9], [-9, 4]], [0], { boxes: [LARGE, SMALL] }],
    ["only the likeliest three get looks", diagonal, [4, 3, 2]],
  ])("%s", (_, heats, looked, { local = heats.map(() => 0), boxes = apart } = {}) => {
    const heatMap = heats.map((row) => row.map((heat, cell) => ({ heat, box: boxes[cell] })));
    expect(placesIn(heatMap, local)).toEqual(looked.map((cell) => near(boxes[cell])));
  });
});

describe("the answer", () => {
  test.each<[string, Corners[], number[], number]>([
    ["the larger", [SMALL, LARGE], [0.99, 0.6], 1],
    ["the more central", [SMALL.map((edge) => edge + 0.3), SMALL], [0.91, 0.9], 1],
    ["the only one that is known", [LARGE, SMALL], [0.49, 0.5], 1],
    ["the surer, if neither is known", [LARGE, SMALL], [0.1, 0.2], 1],
    ["the first of equals", [SMALL, SMALL], [0, 0], 0],
  ])("is of %s", (_, boxes, matches, chosen) => {
    expect(mostProminent(boxes.map((box, at) => ({ box, match: matches[at], at }))).at).toBe(chosen);
  });

  const hottest = [0, 0, 0.5, 0.5];
  const heatMap = [0, 1].map(() => [{ heat: 0, box: hottest }]);
  function verdict(place: Corners, odds: number[], kept = [1, 1]) {
    const look = { place, shortlist: [0, 1], evidence: zeros([0]), boxes: [place, place], kept };
    return verdictOn(look, Float32Array.from(odds), Float32Array.from(odds));
  }

  test("has the prominent thing's scores and box, and each object's best match", () => {
    const answer = answerFrom([verdict(SMALL, [5, 4], [0.9, 1]), verdict(LARGE, [-1, 1])], heatMap);
    expect(answer).toEqual({
      scores: near([logistic(-2), logistic(2)]),
      match: near([0.9 * logistic(5), logistic(4)]),
      boxes: [near([0.4, 0.4, 0.2, 0.2]), near([0.2, 0.2, 0.6, 0.6])],
      kept: [1, 1],
    });
  });

  test("scores another thing that is in view by a tenth of its match", () => {
    const { scores } = answerFrom([verdict(SMALL, [1, -9]), verdict(LARGE, [-9, 5])], heatMap);
    expect(scores[0] / scores[1]).toBeCloseTo(0.1 * logistic(1), 6);
    expect(scores[0] + scores[1]).toBeCloseTo(1, 6);
  });

  test("gives an object that is vetoed outright the box of its first look", () => {
    const vetoed = (place: Corners, sharpness: number) => verdict(place, [2, 1], keptOf([0, 0, -2], [], 2, sharpness));
    const { boxes, kept } = answerFrom([vetoed(SMALL, 30), vetoed(LARGE, 10)], heatMap);
    expect(boxes[1]).toEqual(near([0.4, 0.4, 0.2, 0.2]));
    expect(kept[1] / logistic(-12)).toBeCloseTo(1);
  });
});

test.each([
  ["classifier", "local"],
  [LOCATE, "heat"],
  [CELLS, "portrait"],
  [VERIFY, "odds"],
  [VERIFY, "boxes"],
  [JUDGE, "logits"],
  [JUDGE, "certainty"],
])("an overflow in %s's %s is an error", async (spoilt, output) => {
  const run: Run = async (graph, offered) => {
    const outputs = await markedGraphs(0)(graph, offered);
    if (graph === spoilt) outputs[output].data[0] = NaN;
    return outputs;
  };
  await expect(new Namer(manifest, run).name(await taught(2), photo)).rejects.toThrow(/not finite/);
});

test.each([
  [1, 1, [1, 1]],
  [5000, 2, [5000, 2]],
  [1280, 960, [1280, 960]],
  [1100, 1024, [550, 512]],
])("a photo of %i by %i is named at %j", async (width, height, size) => {
  const sizes: unknown[] = [];
  function name(adaptation: Adaptation, seen: Pixels) {
    sizes.push(seen.size);
    return namerOf(1).name(adaptation, seen);
  }
  const answer = await predict({ namer: { name } } as Engine, await taught(2), grey(width, height), 0.5);
  expect(sizes).toEqual([size]);
  expect(answer).toMatchObject({ width, height, reason: null });
});

test("a state is read back only if its gallery is whole and fits, or the bundle has no judge", async () => {
  const adaptation = await taught(2, [STRANGER]);
  const { gallery } = adaptation;
  const head = headOf(manifest, markedGraphs(0));
  const read = (stored: Adaptation["gallery"], under = manifest) =>
    readState(writeState({ ...adaptation, gallery: stored }), under, head, { objects: 2, none: 1 });
  expect(read(gallery)).toEqual(adaptation);
  for (const damaged of [
    undefined,
    { ...gallery, basis: zeros([2, 19]) },
    { ...gallery, weights: zeros([2, 20]) },
    { ...gallery, spread: listed([0, NaN]) },
    { ...gallery, neighbour: zeros([3]) },
  ]) {
    expect(() => read(damaged)).toThrow(FsmError);
  }
  const noJudge = structuredClone(manifest);
  delete noJudge.graphs[JUDGE];
  expect(read(undefined, noJudge)).toEqual({ ...adaptation, gallery: undefined });
});

describe("a manifest with a judge", () => {
  const NEEDS = /its judge needs a finder, an adapter and the focus head/;

  test("has it downloaded with the model", () => {
    expect(neededGraphs(manifest).map(([name]) => name)).toContain(JUDGE);
  });

  function dropAdapter(changed: Manifest): void {
    const { classifier } = changed.graphs;
    changed.requires = ["adapter:none", "head:focus"];
    classifier.inputs = classifier.inputs.filter(({ name }) => name !== "film");
  }

  function takeDistanceHead(changed: Manifest): void {
    const { head, graphs } = parseManifest(changedManifest({ bundle: "kinds/set-distance", changes: [] }));
    Object.assign(changed, { head, requires: ["adapter:film", "head:distance"] });
    changed.graphs.classifier.outputs = graphs.classifier.outputs;
  }

  test.each<[RegExp, (changed: Manifest) => unknown]>([
    [NEEDS, (changed) => delete changed.finder],
    [NEEDS, dropAdapter],
    [NEEDS, takeDistanceHead],
    [/no hash for judge.onnx/, ({ files }) => delete files["judge.onnx"]],
    [/its input evidence float32\[3, 16\]/, ({ graphs }) => graphs[JUDGE].inputs[0].shape[0]++],
    [/its input evidence float32\[2, 17\]/, ({ graphs }) => graphs[JUDGE].inputs[0].shape[1]++],
    [/judge.onnx takes no evidence/, ({ graphs }) => graphs[JUDGE].inputs.pop()],
    [/gives no logits/, ({ graphs }) => graphs[JUDGE].outputs[0].shape[0]++],
    [/gives no certainty/, ({ graphs }) => graphs[JUDGE].outputs.pop()],
    [/are not those of a judge/, ({ graphs }) => graphs[JUDGE].outputs.push(graphs[JUDGE].inputs[0])],
  ])("is refused: %s", (message, change) => {
    const changed = JSON.parse(String(markedManifest())) as Manifest;
    change(changed);
    expect(() => parseManifest(Buffer.from(JSON.stringify(changed)))).toThrow(message);
  });
});
