/** Holds the web library to the data in tests/conformance. */
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";

import {
  difference,
  FsmError,
  type Head,
  isRepeat,
  LIMITS,
  objectName,
  Profile,
  Smoother,
  type TaughtPhoto,
} from "fewshot-mobile";
import { expect, test, vi } from "vitest";

import { shotOf } from "../../../demo_app/web/src/device/shots.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { measure, measurePrepared } from "../../../export/web/src/coaching/quality.js";
import { findings, type Review, review } from "../../../export/web/src/coaching/review.js";
import { COACHING } from "../../../export/web/src/coaching/thresholds.js";
import { NONE } from "../../../export/web/src/heads/protocol.js";
import { headKind } from "../../../export/web/src/heads/registry.js";
import { listed, stacked } from "../../../export/web/src/heads/shared.js";
import { teachingOrder } from "../../../export/web/src/learning/order.js";
import { COPIES, copySize } from "../../../export/web/src/photos/copy.js";
import { jpegEnding, pngEnding } from "../../../export/web/src/photos/endings.js";
import { unreadFormat } from "../../../export/web/src/photos/formats.js";
import { Pixels } from "../../../export/web/src/photos/pixels.js";
import { resize } from "../../../export/web/src/photos/resize.js";
import { DEFAULT_STRICTNESS } from "../../../export/web/src/prediction.js";
import { reasonFor, REASONS } from "../../../export/web/src/reasons.js";
import { SMOOTHING } from "../../../export/web/src/smoother.js";
import { staysInside } from "../../../export/web/src/support/document.js";
import { readTensors } from "../../../export/web/src/support/safetensors.js";
import { changedManifest, CONFORMANCE, conformance, each, type ManifestCase } from "../support/conformance.js";

test("the limits and thresholds are the shared ones", () => {
  expect({
    limits: LIMITS,
    copies: COPIES,
    coaching: COACHING,
    smoothing: SMOOTHING,
    answers: { strictness: DEFAULT_STRICTNESS },
    reasons: REASONS,
  }).toEqual(conformance("rules"));
});

type NameCase = { typed: string; stored: string | null; times?: number };
each<NameCase>("names", "names")("a name: $why", ({ typed, stored, times = 1 }) => {
  if (stored === null) expect(() => objectName(typed.repeat(times))).toThrow(FsmError);
  else expect(objectName(typed.repeat(times))).toBe(stored.repeat(times));
});

each<{ path: string; allowed: boolean }>("names", "paths")("a path: %j", ({ path, allowed }) => {
  expect(staysInside(path)).toBe(allowed);
});

each<{ photo: [number, number]; copy: number[] }>("copies", "sizes")("a copy: $why", ({ photo, copy }) => {
  expect(copySize(...photo)).toEqual(copy);
});

type PictureCase = {
  name: string;
  width: number;
  height: number;
  levels: number[];
  sharpness: number;
  dark: boolean;
  blurred: boolean;
};

function pictureOf({ width, height, levels }: PictureCase) {
  const rgb = new Uint8Array(width * height * 3).map((_, at) => {
    const x = Math.floor(at / 3) % width;
    const y = Math.floor(at / 3 / width);
    return levels[(x + 2 * y + (at % 3)) % levels.length];
  });
  return new Pixels(rgb, width, height);
}

function measured(name: string) {
  const { pictures } = conformance<{ pictures: PictureCase[] }>("quality");
  return measure(pictureOf(pictures.find((one) => one.name === name)!));
}

each<PictureCase>("quality", "pictures")("darkness and blur: $name", (picture) => {
  const look = measured(picture.name);
  expect(look).toMatchObject({ dark: picture.dark, blurred: picture.blurred });
  expect(look.sharpness).toBeCloseTo(picture.sharpness, 4);
  for (const size of [96, 224])
    expect(measurePrepared(pictureOf(picture), resize(pictureOf(picture), size, size), size)).toEqual(look);
});

type PairCase = { first: string; second: string; difference: number; repeats: boolean };
each<PairCase>("quality", "pairs")("repeats: $first and $second", (pair) => {
  const [first, second] = [pair.first, pair.second].map(measured);
  expect(difference(first, second)).toBeCloseTo(pair.difference, 4);
  expect(isRepeat(first, second)).toBe(pair.repeats);
});

type ReasonCase = {
  picture: string;
  scores: number[];
  match: number[];
  kept: number[] | null;
  strictness: number;
  reason: string | null;
};
each<ReasonCase>("reasons")("a reason: $why", ({ picture, scores, match, kept, strictness, reason }) => {
  const look = vi.fn(() => measured(picture));
  expect(reasonFor({ scores, match, boxes: null, kept: kept ?? undefined }, strictness, look)).toBe(reason);
  expect(look).toHaveBeenCalledTimes(reason ? 1 : 0);
});

each<{ labels: number[]; heldOut: number[][] }>("review", "folds")("folds: $why", async ({ labels, heldOut }) => {
  const folds: { fitted: number[]; scored: number[] }[] = [];
  const zeros = labels.map(() => 0);
  const noting: Head = {
    async fit(examples) {
      const photos = await Promise.all(examples.map((example) => example.features()));
      folds.push({ fitted: photos.map(({ place }) => place.data[0]), scored: [] });
      return {};
    },
    score(_, { place }) {
      folds[folds.length - 1].scored.push(place.data[0]);
      return { scores: zeros, match: zeros, boxes: null };
    },
    stateShapes: () => ({}),
  };
  const examples = labels.map((label, place) => ({
    label,
    features: () => Promise.resolve({ place: listed([place]) }),
  }));
  await review(examples, noting);
  const taught = [...labels.keys()].filter((place) => labels[place] !== NONE);
  expect(folds).toEqual(
    heldOut.map((scored) => ({ fitted: taught.filter((place) => !scored.includes(place)), scored })),
  );
});

type FindingsCase = Review & { labels: number[]; answers: ({ scores: number[]; match: number[] } | null)[] };
each<FindingsCase>("review", "findings")("findings: $why", ({ labels, answers, strays, confusable }) => {
  const byPlace = new Map(answers.flatMap((answer, place) => (answer ? [[place, answer] as const] : [])));
  expect(findings(labels, byPlace)).toEqual({ strays, confusable });
});

type SmoothingCase = { rate: number; score: number; frames: string; states: string };
each<SmoothingCase>("smoothing")("smoothing: $why", ({ rate, score, frames, states }) => {
  const smoother = new Smoother();
  const objects = { a: { match: 1, box: null }, b: { match: 1, box: null } };
  const letters = [...frames].map((letter, at) => {
    const scores = letter === "b" ? { a: 1 - score, b: score } : { a: score, b: 1 - score };
    const sighting = smoother.push({ label: letter === "-" ? null : letter, scores, objects }, 100 + at / rate);
    return sighting.state === "object" ? sighting.label : { looking: "?", none: "-" }[sighting.state];
  });
  expect(letters.join("")).toBe(states);
});

type PoolingCase = { head: string; frames: Record<string, number[]>[]; pooled: number[] };
each<PoolingCase>("pooling")("pooling: $why", ({ head, frames, pooled }) => {
  const made = headKind(head).create({ settings: {}, outputs: {}, run: () => Promise.resolve({}) });
  const tensors = frames.map((frame) =>
    Object.fromEntries(Object.entries(frame).map(([name, values]) => [name, stacked([Float32Array.from(values)])])),
  );
  expect([...made.poolFrames!(tensors).features.data]).toEqual(
    pooled.map((value) => expect.closeTo(value, 5) as number),
  );
});

each<ManifestCase>("manifests")("a manifest: $why", (manifest) => {
  const text = changedManifest(manifest);
  if (manifest.accepted) parseManifest(text);
  else expect(() => parseManifest(text)).toThrow(FsmError);
});

type ProfileCase = { file: string; outcome: string; order: [string | null, string][] };
each<{ photo: string; other: string; same: boolean }>("files", "shots")("$photo and $other", (each) => {
  expect(shotOf(each.photo) === shotOf(each.other)).toBe(each.same);
});

each<{ file: string; format: string | null }>("files", "formats")("a format: $why", ({ file, format }) => {
  expect(unreadFormat(Buffer.from(file, "base64"), "") ?? null).toBe(format);
});

each<{ file: string; ending: string }>("files", "endings")("an ending: $why", ({ file, ending }) => {
  const bytes = Buffer.from(file, "base64");
  expect((bytes.includes("PNG") ? pngEnding : jpegEnding)(bytes)).toBe(ending);
});

each<ProfileCase>("profiles")("a profile: $file is $outcome", async ({ file, outcome, order }) => {
  const reading = Profile.read(new Blob([readFileSync(join(CONFORMANCE, "profiles", file))]));
  if (outcome === "refused" || outcome === "tooLarge") {
    await expect(reading).rejects.toThrow(FsmError);
    return expect(await reading.catch((error: FsmError) => error.kind === "tooLarge")).toBe(outcome === "tooLarge");
  }
  const read = await reading;
  const size = (profile: Profile) => [...profile.entries().values()].reduce((sum, blob) => sum + blob.size, 0);
  const most = 2 * statSync(join(CONFORMANCE, "profiles", file)).size;
  expect(Math.max(size(read), (await read.write()).size)).toBeLessThan(most);
  for (const profile of [read, await Profile.read(await read.write())]) {
    const taught = teachingOrder(profile).map(({ name, label, photo }) => [label === NONE ? null : name, photo.sha256]);
    expect(taught).toEqual(order);
    const state = await profile.stateFor(conformance<{ bundle: string }>("profiles").bundle);
    expect(state ? "restored" : "relearned").toBe(outcome);
    if (state) expect(readTensors(state.bytes)["head.counts"].shape).toEqual([2]);
  }
  for (const { name } of read.objects) {
    expect(read.rename(name, "another").find(name)).toBeUndefined();
    expect(read.forget(name).find(name)).toBeUndefined();
  }
});

type Taught = { objects: Record<string, string>; none: string; ids?: Record<string, string> };

/** A photo is one letter, and its hash is that letter's code. */
function photoOf(letter: string) {
  const sha256 = letter.charCodeAt(0).toString(16).padStart(64, "0");
  return { blob: new Blob([letter]), sha256, width: 1, height: 1 };
}

async function profileOf({ objects, none, ids = {} }: Taught): Promise<Profile> {
  let profile = Profile.empty();
  for (const [name, letters] of [...Object.entries(objects), [null, none] as const]) {
    const copies = [...letters].map(photoOf);
    if (copies.length) profile = profile.add(name, copies);
  }
  const entries = profile.entries();
  let index = await entries.get("index.json")!.text();
  for (const [name, digit] of Object.entries(ids)) index = index.replace(profile.find(name)!.id, digit.repeat(32));
  return Profile.fromEntries(entries.set("index.json", new Blob([index])));
}

each<Record<"ours" | "theirs" | "merged", Taught>>("merging")("merging: $why", async ({ ours, theirs, merged }) => {
  const letters = (photos: readonly TaughtPhoto[]) =>
    photos
      .map((photo) => String.fromCharCode(parseInt(photo.sha256, 16)))
      .sort()
      .join("");
  const other = await profileOf(theirs);
  const profile = (await profileOf(ours)).merge(other);
  expect(profile.merge(other).objects).toEqual(profile.objects);
  const objects = Object.fromEntries(profile.objects.map(({ name, photos }) => [name, letters(photos)]));
  expect({ objects, none: letters(profile.none) }).toEqual(merged);
});

function profileWith(fields: object): Promise<Profile> {
  const index = { kind: "fsm-profile", format: 1, objects: [], ...fields };
  return Profile.fromEntries(new Map([["index.json", new Blob([JSON.stringify(index)])]]));
}

each<{ fields: object; strictness: number }>("strictness", "stored")(
  "strictness: $why",
  async ({ fields, strictness }) => {
    const profile = (await profileWith(fields)).add("cup", [photoOf("a")]);
    expect(profile.strictnessFor("fast")).toBe(strictness);
    expect(JSON.parse(await profile.entries().get("index.json")!.text())).toMatchObject(fields);
  },
);

type StrictnessCase = { ours: object; theirs: object; strictness: number };
each<StrictnessCase>("strictness", "merging")("merged strictness: $why", async ({ ours, theirs, strictness }) => {
  expect((await profileWith(ours)).merge(await profileWith(theirs)).strictnessFor("fast")).toBe(strictness);
});
