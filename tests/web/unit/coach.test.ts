import { type Box, type Look, Smoother } from "fewshot-mobile";
import { describe, expect, test } from "vitest";

import { type Doubt, doubtOf, isWanted, withDoubt } from "../../../demo_app/web/src/coach/doubts.js";
import { Pacer } from "../../../demo_app/web/src/coach/pacer.js";
import { Recording } from "../../../demo_app/web/src/coach/recording.js";

const frame = (label: string | null, match = 0.95, box: Box | null = [0, 0, 100, 100]) => ({
  label,
  best: label ?? "a",
  scores: { [label ?? "a"]: 1 },
  objects: { [label ?? "a"]: { match: label ? match : 0, box } },
  width: 100,
  height: 100,
});

const look = (view: number, rest: Partial<Look> = {}): Look => ({
  dark: false,
  blurred: false,
  sharpness: 0.8,
  extent: 0.8,
  thumbnail: Float32Array.from({ length: 768 }, (_, at) => 100 * Math.sin(at * (view + 1))),
  ...rest,
});

describe("announcements", () => {
  /** A letter is a frame's label and a dot is a frame with none. */
  function announced(frames: string, rate = 4): string[] {
    const smoother = new Smoother();
    const sightings = [...frames].map((label, at) => smoother.push(frame(label === "." ? null : label), at / rate));
    return sightings
      .filter((each) => each.state !== "looking")
      .map((each) => (each.state === "object" ? each.label : each.state))
      .filter((answer, at, all) => answer !== all[at - 1]);
  }

  test.each([
    ["a steady object is announced once", "aaaaaaaaaaaa", ["a"]],
    ["a stray frame is not", "aaaaaabaaaaa.aaa", ["a"]],
    ["nor is flicker", "a.b.a.b.a.b.a.b.", ["none"]],
    ["a short gap does not repeat the name", "aaaaaa......aaaaaa", ["a"]],
    ["a change is followed", "aaaaaabbbbbb................", ["a", "b", "none"]],
  ])("%s", (_, frames, expected) => expect(announced(frames)).toEqual(expected));

  test("one frame is never enough, however slow the phone, and a fast one is no hastier", () => {
    expect(announced(".a..", 0.2)).toEqual(["none"]);
    // About 0.4 seconds of frames are needed at any rate.
    expect([9, 12].map((count) => announced("." + "a".repeat(count), 30))).toEqual([[], ["a"]]);
    expect(announced("aaaa", 0.2)).toEqual(["a"]);
  });

  test("confidence is that of the frames that showed the object, whatever came between", () => {
    const smoother = new Smoother();
    const last = [..."aaaa."].map((label, at) => smoother.push(frame(label === "." ? null : label, 0.3), at / 4))[4];
    expect(last).toEqual({ state: "object", label: "a", confidence: expect.closeTo(0.3) as number });
  });

  test("a hint is said once it holds, and repeated only after a while", () => {
    const pacer = new Pacer();
    const said = [..."abbbbbbbbbbbbbbbcc"].flatMap((hint, at) =>
      pacer.isDue(hint, at / 2) ? [`${hint} at ${at / 2}`] : [],
    );
    expect(said).toEqual(["b at 1", "b at 7", "c at 8.5"]);
  });

  test.each([
    ["Lower.", 0.75],
    ["To the left, close.", 1.25],
    ["Lost it. It was to the left.", 1.5],
  ])("after %s the end of a turn is said in %f seconds", (first, expected) => {
    const pacer = Pacer.forGuidance();
    expect([-0.25, 0].map((seconds) => pacer.isDue(first, seconds))).toEqual([false, true]);
    const ticks = [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75];
    expect(ticks.find((seconds) => pacer.isDue("Straight ahead.", seconds))).toBe(expected);
  });
});

describe("a recording", () => {
  const steps = (looks: Look[]) => {
    const recording = new Recording();
    return looks.map((each, at) => recording.push(each, at / 4));
  };
  const places = (looks: Look[], key: "hold" | "keep" | "finished") =>
    steps(looks).flatMap((step, at) => (step[key] ? [at] : []));

  test("keeps the sharpest frame of a span, and no dark one", () => {
    const looks = [
      look(0, { sharpness: 0.5 }),
      look(1, { sharpness: 0.9 }),
      look(2, { sharpness: 1, dark: true }),
      look(3),
    ];
    expect([places(looks, "hold"), places(looks, "keep")]).toEqual([[0, 1], [3]]);
  });

  test("keeps a still view once, and asks for another side", () => {
    const looks = Array<Look>(20).fill(look(0));
    expect(places(looks, "keep")).toEqual([3]);
    expect(steps(looks).at(-1)?.hint).toBe("hint.same");
  });

  test("settles for a blurred frame only when no sharp one comes", () => {
    expect(places(Array<Look>(14).fill(look(0, { blurred: true, sharpness: 0.3 })), "keep")).toEqual([12]);
  });

  test("ends with eight views, or after half a minute", () => {
    expect(
      places(
        Array.from({ length: 30 }, (_, view) => look(view)),
        "finished",
      )[0],
    ).toBe(24);
    expect(places(Array<Look>(130).fill(look(0)), "finished")[0]).toBe(120);
  });
});

test("the four most doubtful views are kept, one frame of each", () => {
  expect([0.5, 1, 0].map((match) => doubtOf(frame("a", match)))).toEqual([1, 0, 0]);
  const offered = [
    [0, 0.6],
    [0, 0.9],
    [0, 0.7],
    [1, 0.65],
    [2, 0.8],
    [3, 0.55],
    [4, 0.75],
  ];
  const held = offered.reduce<readonly Doubt[]>(
    (sum, [view, doubt]) => withDoubt(sum, { doubt, look: look(view) } as Doubt),
    [],
  );
  expect(held.map((each) => each.doubt)).toEqual([0.9, 0.8, 0.75, 0.65]);
  expect([isWanted(held, 0.6), isWanted(held, 0.7), isWanted([], 0.4)]).toEqual([false, true, false]);
});
