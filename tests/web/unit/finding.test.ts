/** The finder's teaching, its stored state and its errors, on stand-in graphs. */
import { FsmError, type PhotoCopy, Profile } from "fewshot-mobile";
import { expect, test } from "vitest";

import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { Finder } from "../../../export/web/src/finding/finder.js";
import { readFrame, sighted } from "../../../export/web/src/finding/frames.js";
import { LOCATE, type Run, VERIFY } from "../../../export/web/src/finding/graphs.js";
import { rowsIn } from "../../../export/web/src/finding/taught.js";
import { type FinderPhoto, ViewMaker } from "../../../export/web/src/finding/views.js";
import { type Head, NONE } from "../../../export/web/src/heads/protocol.js";
import { teachingOrder } from "../../../export/web/src/learning/order.js";
import { readState, writeState } from "../../../export/web/src/learning/state.js";
import { Pixels } from "../../../export/web/src/photos/pixels.js";
import { sizeOf, type Tensors } from "../../../export/web/src/support/safetensors.js";
import { changedManifest, conformance, type ManifestCase } from "../support/conformance.js";
import { painted, paintedGraphs, paintedManifest, viewsOf } from "../support/painted.js";

/** Its blocks have room for 32 views, which are 8 crops. */
const manifest = parseManifest(
  changedManifest({ bundle: "bundle", changes: conformance<{ finder: ManifestCase["changes"] }>("finding").finder }),
);

/** For each object the numbers of its photos, and then those of "none of these". A photo is of one colour, with its number in it. */
function photosOf(objects: number[][], none: number[] = []): FinderPhoto[] {
  const photo = (number: number, label: number) => ({
    key: `${number}`,
    label,
    read: () => Promise.resolve(Pixels.square(16, [number, 200, 200])),
  });
  return [
    ...objects.flatMap((own, label) => own.map((number) => photo(number, label))),
    ...none.map((number) => photo(number, NONE)),
  ];
}

const from = (first: number, count: number) => Array.from({ length: count }, (_, at) => first + at);

/** Every view and portrait of a crop holds its photo's number. `cropped` lists those numbers. */
function maker() {
  const cropped: number[] = [];
  const run: Run = (graph, offered) => {
    if (graph === "trunk") return Promise.resolve(offered as Tensors);
    const number = offered.photo?.data[3 * (24 * 96 + 24)];
    if (number !== undefined) cropped.push(number);
    const outputs = manifest.graphs[graph].outputs.map(({ name, shape }) => {
      const data = new Float32Array(sizeOf(shape)).fill(name === "heat" ? -9 : (number ?? 0));
      return [name, { shape, data: name === "subject" ? Float32Array.of(0, 0, 1, 1) : data }] as const;
    });
    return Promise.resolve(Object.fromEntries(outputs));
  };
  const views = new ViewMaker(manifest, run, () => Promise.resolve({}));
  async function teach(photos: FinderPhoto[]) {
    let steps = views.stepsFor(photos);
    cropped.length = 0;
    const state = await views.state(photos, () => Promise.resolve(void steps--));
    expect(steps, "the steps that were foretold and not taken").toBe(0);
    return state;
  }
  return { views, teach, cropped };
}

/** Of each row, the photo of each crop. Turning a crop may lower a level by one, so photos are numbered in tens. */
const cropsIn = (state: Tensors) =>
  rowsIn(state).map(({ portraits }) =>
    [...portraits.filter((_, at) => at % 20 === 0)].map((n) => Math.round(n / 10) * 10),
  );

test("an object has more crops of each photo when it has few, and no more than fit a block", async () => {
  const many = from(7, 12).map((number) => 10 * number);
  const state = await maker().teach(photosOf([[10], [20, 30], [40, 50, 60], many], [250]));
  expect(cropsIn(state)).toEqual([[10, 10, 10], [20, 20, 30, 30], [40, 50, 60], many.slice(0, 8), [250]]);
  expect([...state.counts.data]).toEqual([12, 16, 12, 32, 4]);
});

test("a photo's angle goes by its green, whatever its hash", async () => {
  const { views, teach } = maker();
  const photos = [200, 100, 150].map((green) => ({
    key: `${green}`,
    label: 0,
    read: () => Promise.resolve(Pixels.square(16, [0, green, 0])),
  }));
  await teach(photos);
  expect(await views["assignedAngles"](photos)).toEqual([[0], [0], [45]]);
});

test('the first 24 photos of "none of these" each make a row', async () => {
  const { counts } = await maker().teach(photosOf([[10]], from(100, 30)));
  expect([...counts.data]).toEqual([12, ...Array<number>(24).fill(4)]);
});

test("more teaching crops only what is new, and gives what teaching at once gives", async () => {
  const { teach, cropped } = maker();
  await teach(photosOf([[10, 20, 30], [40]]));
  const more = photosOf([[50], [10, 20, 30, 60], [40]], [40]);
  const state = await teach(more);
  expect(cropped).toHaveLength(3 + 1);
  expect(state).toEqual(await maker().teach(more));
});

test("a forgotten photo leaves nothing behind", async () => {
  const { teach, cropped } = maker();
  await teach(photosOf([[10], [20]]));
  await teach(photosOf([[10]]));
  await teach(photosOf([[10], [20]]));
  expect(cropped).toHaveLength(3);
});

test("a stored state spares the rows that it holds, whatever their order", async () => {
  const copy = (number: number): PhotoCopy => ({
    blob: new Blob([], { type: "image/png" }),
    sha256: `${number}`.repeat(32),
    width: 1,
    height: 1,
  });
  const profile = Profile.empty()
    .add("a", [copy(10)])
    .add("b", [copy(30), copy(20)]);
  const backwards = profile.objects.map(({ id }) => id).reverse();
  const stored = teachingOrder(profile, backwards).map(({ photo, label }) => ({
    key: photo.sha256.slice(0, 2),
    label,
  }));
  const { views, teach, cropped } = maker();
  views.recall(stored, await maker().teach(photosOf([[20, 30], [10]])));
  const state = await teach(photosOf([[10], [20, 30]], [40]));
  expect(cropped).toEqual([40]);
  expect(cropsIn(state)).toEqual([[10, 10, 10], [20, 20, 30, 30], [40]]);
});

test("the finder's state is read back only if it is whole and fits", async () => {
  const finder = await maker().teach(photosOf([[10], [20, 30]], [40]));
  const { shape } = manifest.graphs.classifier.inputs.find(({ name }) => name === "film")!;
  const film = { shape, data: new Float32Array(sizeOf(shape)) };
  const head = { stateShapes: () => ({}) } as unknown as Head;
  const read = (stored?: Tensors, none = 1) =>
    readState(writeState({ film, head: {}, finder: stored }), manifest, head, { objects: 2, none });
  const withCounts = (...counts: number[]) => ({ ...finder, counts: { shape: [3], data: Float32Array.from(counts) } });
  expect(read(finder).finder).toEqual(finder);
  expect(() => read(finder, 2)).toThrow(FsmError);
  for (const damaged of [
    undefined,
    withCounts(12, 16, 8),
    withCounts(14, 14, 4),
    withCounts(28, 4, 0),
    { ...finder, portraits: { shape: [1, 20], data: new Float32Array(20) } },
    { ...finder, views: { ...finder.views, data: finder.views.data.map(() => NaN) } },
  ]) {
    expect(() => read(damaged)).toThrow(FsmError);
  }
});

test.each([
  [LOCATE, "heat"],
  [LOCATE, "boxes"],
  [VERIFY, "odds"],
  [VERIFY, "boxes"],
])("an overflow in %s's %s is an error, and not an empty answer", async (spoilt, output) => {
  const run: Run = async (graph, offered) => {
    const outputs = await paintedGraphs(graph, offered);
    if (graph === spoilt) outputs[output].data[0] = NaN;
    return outputs;
  };
  const scene = painted({ camera: [0, 0], squares: [["red", 30, 30, 40]] }, [120, 120]);
  await expect(new Finder(paintedManifest(), run, [viewsOf("red")], [0]).find(scene)).rejects.toThrow(/not finite/);
});

test.each([
  [1, 1],
  [3000, 2],
  [2, 900],
])("a photo of %i by %i gives each object a box inside it", async (width, height) => {
  const frame = readFrame(painted(null, [width, height]));
  const hits = await new Finder(paintedManifest(), paintedGraphs, ["red", "blue"].map(viewsOf), [0, 1]).find(
    frame.pixels,
  );
  expect(hits.map(({ label }) => label)).toEqual([0, 1]);
  for (const { box } of hits.map((hit) => sighted(hit, frame))) {
    expect(Math.min(box[0], box[1], box[2] - 1, box[3] - 1, width - box[0] - box[2], height - box[1] - box[3])).toBe(0);
  }
});

test("a camera's frame is read with no copy, and a larger photo at a whole fraction of its size", () => {
  const bright = (width: number, height: number) =>
    new Pixels(new Uint8Array(width * height * 4).fill(200), width, height, 4);
  const frame = bright(1920, 1080);
  expect(readFrame(frame).pixels.data.buffer === frame.data.buffer).toBe(true);
  const large = readFrame(bright(1441, 1500));
  expect([large.pixels.size, large.size]).toEqual([
    [721, 750],
    [1441, 1500],
  ]);
});
