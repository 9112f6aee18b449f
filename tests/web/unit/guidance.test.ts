/** The rules that both apps share, from tests/conformance/guidance.json, and the web app's words for them. */
import type { Box, Look, Reason, Recognizer } from "fewshot-mobile";
import { IntlMessageFormat } from "intl-messageformat";
import { describe, expect, test, vi } from "vitest";

import { CHECK, Check } from "../../../demo_app/web/src/coach/check.js";
import { COMMENTARY, Commentary, type Summary, summaryOf } from "../../../demo_app/web/src/coach/commentary.js";
import { type Cue, GUIDE, Guide, signalFor } from "../../../demo_app/web/src/coach/guide.js";
import { viewOf, watcher } from "../../../demo_app/web/src/coach/looking.js";
import { SECOND_OPINION, SecondOpinion } from "../../../demo_app/web/src/coach/second-opinion.js";
import {
  BARS,
  barsFor,
  type Seen,
  seenIn,
  STRICTNESS,
  type Tint,
  tintOf,
} from "../../../demo_app/web/src/coach/sight.js";
import { LONGEST_STEP } from "../../../demo_app/web/src/coach/trail.js";
import { cueInWords, photoInWords, summaryInWords } from "../../../demo_app/web/src/language/answers.js";
import { CATALOGUES } from "../../../demo_app/web/src/language/catalogue.js";
import { DEFAULT_STRICTNESS } from "../../../export/web/src/prediction.js";
import { conformance } from "../support/conformance.js";

interface Step {
  times: number;
  seen: Seen[];
  reason?: Reason;
  tint?: Tint;
  isFit?: boolean;
  naming?: { matches: Record<string, number>; box: Box };
  checks?: number;
  becomes?: string[];
  cue?: string;
  says?: string[];
  verdict?: string;
}

interface Case {
  why: string;
  rate?: number;
  steps: Step[];
}

const data = conformance<
  Record<"guide" | "commentary" | "opinion" | "check", Case[]> & {
    rules: object;
    photos: { why: string; seen: Seen[]; reason: Reason | null; says: string }[];
  }
>("guidance");

/** For each step, what `push` gave for each of its frames. */
function play<Result>({ steps, rate = 4 }: Case, push: (frame: Required<Step>, seconds: number) => Result): Result[][] {
  const usual = { reason: null, tint: [128, 128, 128], isFit: true };
  let frames = 0;
  return steps.map((step) =>
    Array.from({ length: step.times }, () => push({ ...usual, ...step } as Required<Step>, frames++ / rate)),
  );
}

const cueAsText = ({ state, bearing }: Cue) => [state, bearing?.direction, bearing?.distance].join(" ").trim();

function summaryAsText({ things, help }: Summary): string {
  const each = things.map(({ name, isSure, place }) => [!isSure && "maybe", name, place].filter(Boolean).join(" "));
  return [each.join(", "), help].filter(Boolean).join("; ") || "none";
}

describe("the shared rules", () => {
  test("have these constants", () =>
    expect({
      bars: BARS,
      longestStep: LONGEST_STEP,
      guide: GUIDE,
      commentary: COMMENTARY,
      opinion: SECOND_OPINION,
      check: CHECK,
    }).toEqual(data.rules));

  test.each(data.guide)("the guide: $why", (each) => {
    const guide = new Guide();
    const cues = play(each, (sight, seconds) => cueAsText(guide.push(sight, seconds)));
    expect(cues.map((step) => step.at(-1))).toEqual(each.steps.map((step) => step.cue));
  });

  test.each(data.commentary)("the commentary: $why", (each) => {
    const commentary = new Commentary();
    const comments = play(each, (sight, seconds) => commentary.push(sight, seconds));
    const said = comments.map((step) => step.filter((one) => one.isNews).map((one) => summaryAsText(one.summary!)));
    expect(said).toEqual(each.steps.map((step) => step.says));
  });

  test.each(data.photos)("a photo: $why", (each) => expect(summaryAsText(summaryOf(each))).toBe(each.says));

  test.each(data.opinion)("the second opinion: $why", (each) => {
    const opinion = new SecondOpinion();
    const steps = play(each, ({ seen, naming }, seconds) => {
      const isNew = opinion.notices(seen, seconds);
      opinion.hear(naming, seen, seconds);
      return { isNew, becomes: opinion.appliedTo(seen).map(({ name, isSure }) => (isSure ? name : `maybe ${name}`)) };
    });
    const outcomes = steps.map((step) => [step.filter(({ isNew }) => isNew).length, step.at(-1)?.becomes]);
    expect(outcomes).toEqual(each.steps.map(({ checks, becomes }) => [checks, becomes]));
  });

  test.each(data.check)("the check: $why", (each) => {
    const check = new Check();
    const verdicts = play(each, ({ seen, isFit }, seconds) => check.push(seen, isFit, seconds));
    expect(verdicts.map((step) => step.at(-1))).toEqual(each.steps.map((step) => step.verdict));
  });
});

test("none of your things is not even shown once a frame is dark", () => {
  const commentary = new Commentary();
  const steps = [{ times: 8, seen: [] } as Step, { times: 8, seen: [], reason: "dark" } as Step];
  const [lit, dark] = play({ why: "", steps }, (sight, seconds) => commentary.push(sight, seconds).summary);
  expect(lit.at(-1)).toEqual({ things: [], help: null });
  expect(new Set(dark.map((summary) => summary && summaryAsText(summary)))).toEqual(new Set([null, "dark"]));
});

test.each([
  [DEFAULT_STRICTNESS, true],
  [DEFAULT_STRICTNESS - 0.01, false],
])("by default a picked photo is sure where the library names it: %f", async (match, isSure) => {
  const prediction = { best: "a", objects: { a: { match, box: null } }, reason: null, width: 1, height: 1 };
  const model = { canFind: true, predict: () => Promise.resolve(prediction), find: () => Promise.resolve([]) };
  const look = { dark: false, thumbnail: new Float32Array() } as Look;
  const { seen } = await viewOf(model as unknown as Recognizer, new Blob(), look, STRICTNESS.balanced);
  expect(seen).toMatchObject([{ name: "a", isSure }]);
});

describe("a can that the finder takes for a box", () => {
  const [place, size] = [[10, 10, 60, 60], { width: 100, height: 100 }] as const;
  const look = { dark: false, thumbnail: new Float32Array() } as Look;

  function modelThatNames(best: "box" | "can") {
    const objects = {
      box: { match: 0, box: place },
      can: { match: 0, box: place },
      [best]: { match: 0.9, box: place },
    };
    const predict = vi.fn(() => Promise.resolve({ best, objects, box: place, reason: null, ...size }));
    const find = () => Promise.resolve([{ name: "box", match: 0.99, box: place }]);
    return { canFind: true, predict, find, follow: () => ({ see: find }) };
  }

  async function saidOver(frames: number, model: object): Promise<string[]> {
    const watch = watcher(model as Recognizer, STRICTNESS.balanced);
    const said = new Set<string>();
    for (let at = 0; at < frames; at++)
      said.add(summaryAsText(summaryOf(await watch(size as ImageBitmap, look, at / 4))));
    return [...said];
  }

  test("is said as the can, from the camera and in a photo", async () => {
    const model = modelThatNames("can");
    expect(await saidOver(12, model)).toEqual(["can middle"]);
    const view = await viewOf(model as unknown as Recognizer, new Blob(), look, STRICTNESS.balanced);
    expect(summaryAsText(summaryOf(view))).toBe("can middle");
    expect(view.seen.find(({ name }) => name === "box")?.isSure).toBe(false);
  });

  test("while a true box costs one check", async () => {
    const model = modelThatNames("box");
    expect(await saidOver(12, model)).toEqual(["box middle"]);
    expect(model.predict).toHaveBeenCalledTimes(1);
  });
});

test("matches are sorted by the person's setting, and boxes become shares", () => {
  const found = [0.9, 0.6, 0.25].map((match) => ({ name: "a", match, box: [100, 50, 50, 25] as const }));
  const sure = (strictness: number, hasFinder: boolean) =>
    seenIn(found, { width: 200, height: 100 }, barsFor(strictness, hasFinder)).map((each) => each.isSure);
  expect([0.1, 0.2, 0.5].map((strictness) => sure(strictness, true))).toEqual([
    [true, true, false],
    [true, false],
    [true, false],
  ]);
  expect([sure(0.2, false), sure(0.5, false)]).toEqual([
    [true, true, true],
    [true, true],
  ]);
  expect(seenIn(found, { width: 200, height: 100 }, BARS.careful)[0].box).toEqual([0.5, 0.5, 0.25, 0.25]);
});

test("the tint is the middle's alone", () => {
  const isMiddle = (cell: number) => [cell % 16, cell >> 4].every((place) => place >= 4 && place < 12);
  const thumbnail = Float32Array.from({ length: 768 }, (_, at) => (isMiddle(Math.floor(at / 3)) ? at % 3 : 255));
  expect(tintOf({ thumbnail })).toEqual([0, 1, 2]);
});

test("tones come from the thing's side, higher and faster as it nears, slower in doubt, and not without it", () => {
  const boxes: Box[] = [
    [0, 0.4, 0.2, 0.2],
    [0.4, 0.4, 0.2, 0.2],
    [0.15, 0.15, 0.7, 0.7],
  ];
  const [aside, ahead, near] = boxes.map((box) => signalFor({ state: "sure", box })!);
  expect(aside.pulse.pan).toBeCloseTo(-0.8);
  expect(aside.pulse.pitch < ahead.pulse.pitch && ahead.pulse.pitch < near.pulse.pitch).toBe(true);
  expect(aside.period > ahead.period && ahead.period > near.period).toBe(true);
  expect(signalFor({ state: "maybe", box: boxes[2] })!.period).toBe(2 * near.period);
  expect(signalFor({ state: "lost" })).toBeUndefined();
});

describe("the words", () => {
  test.each([
    ["sure left far", "To the left, far off."],
    ["sure up midway", "Higher."],
    ["sure right near", "To the right, close."],
    ["sure ahead far", "Straight ahead, far off. Move closer."],
    ["sure ahead midway", "Straight ahead. Move closer."],
    ["sure ahead near", "Right in front of you."],
    ["maybe down far", "Maybe lower."],
    ["maybe ahead midway", "Maybe straight ahead. Move closer to check."],
    ["maybe ahead near", "Maybe right in front of you. Try another angle."],
    ["lost left far", "Lost it. It was to the left."],
    ["lost ahead near", "Lost it. It was very close. Move back a little."],
    ["sure", "In view."],
    ["absent", "Not in view. Sweep slowly."],
  ])("for the cue %s are %s", (text, words) => {
    const [state, direction, distance] = text.split(" ");
    expect(cueInWords({ state, bearing: direction && { direction, distance } } as Cue)).toBe(words);
  });

  const thing = (name: string, x: number, isSure = true): Seen => ({ name, isSure, box: [x, 0.1, 0.1, 0.1] });

  test.each<[Seen[], Reason | null, string]>([
    [[thing("mug", 0.8), thing("keys", 0.2), thing("pen", 0)], null, "pen and keys on the left, mug on the right."],
    [[thing("the teapot", 0.45, false)], "unfamiliar", "Maybe the teapot in the middle. Move closer."],
    [[thing("mug", 0), thing("{pen}", 0.8, false)], null, "mug on the left, maybe {pen} on the right."],
    [[..."abcde"].map((name, at) => thing(name, at / 20)), null, "a, b, and 3 more on the left."],
    [[{ name: "mug", isSure: true, box: null }], null, "mug."],
    [[], "vetoed", "None of your things"],
    [[], "dark", "Too dark. Add some light."],
  ])("for view %# are one sentence", (seen, reason, words) =>
    expect(summaryInWords(summaryOf({ seen, reason }))).toBe(words),
  );

  test("for a picked photo ask for no move of the camera", () => {
    const said = (seen: Seen[], reason: Reason) => summaryInWords(summaryOf({ seen, reason }), true);
    expect(said([], "blurred")).toBe("The photo is too blurred to tell.");
    expect(said([thing("mug", 0, false)], "unfamiliar")).toBe("Maybe mug on the left.");
    expect(photoInWords({ seen: [thing("mug", 0.8)], reason: null })).toBe("It is at the top right.");
    expect(photoInWords({ seen: [], reason: "dark" })).toBe("The photo is too dark to tell.");
  });

  test("give the distance in Spanish too", () => {
    const left = new IntlMessageFormat(CATALOGUES.es["find.left"], "es");
    expect(["far", "midway", "near"].map((distance) => left.format({ distance }))).toEqual([
      "A la izquierda, lejos.",
      "A la izquierda.",
      "A la izquierda, cerca.",
    ]);
  });
});
