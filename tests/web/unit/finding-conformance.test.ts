/** Holds the web library to tests/conformance/finding.json. */
import { FsmError } from "fewshot-mobile";
import { expect, test } from "vitest";

import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { candidatesIn, heatAt, placesToLook } from "../../../export/web/src/finding/candidates.js";
import { squareRound, tilesOf, turnedCrop } from "../../../export/web/src/finding/cutting.js";
import { Finder } from "../../../export/web/src/finding/finder.js";
import { readFrame, sighted } from "../../../export/web/src/finding/frames.js";
import type { Run } from "../../../export/web/src/finding/graphs.js";
import { withClaims } from "../../../export/web/src/finding/looks.js";
import { cameraMotion, type EarlierFrames } from "../../../export/web/src/finding/motion.js";
import { Search } from "../../../export/web/src/finding/search.js";
import { follow, type Stream } from "../../../export/web/src/finding/tracker.js";
import { levelled } from "../../../export/web/src/photos/levelling.js";
import { Pixels, type Size } from "../../../export/web/src/photos/pixels.js";
import { changedManifest, conformance, each, type ManifestCase } from "../support/conformance.js";
import { painted, paintedGraphs, paintedManifest, type Scene, viewsOf } from "../support/painted.js";

type Table = number[][];

/** Matches lists, however deep, whose numbers are each within the tolerance. */
function near(expected: unknown, tolerance = 1e-3): unknown {
  if (Array.isArray(expected)) return expected.map((each) => near(each, tolerance));
  return typeof expected === "number" ? expect.closeTo(expected, -Math.log10(2 * tolerance)) : expected;
}

each<{ colours: Table; levelled: Table }>("finding", "levelling")(
  "levelling: $why",
  ({ colours, levelled: wanted }) => {
    const rows = colours.flatMap(([red, green, blue, count]) => Array<number[]>(count).fill([red, green, blue, 255]));
    for (const channels of [3, 4]) {
      const data = Uint8Array.from(rows.flatMap((pixel) => pixel.slice(0, channels)));
      const after = levelled(new Pixels(data, 1, rows.length, channels));
      let end = 0;
      expect(colours.map(([, , , count]) => [...after.rows((end += count) - 1, 1).subarray(0, 3)])).toEqual(wanted);
    }
  },
);

each<{ size: Size; side: number; regions: Table }>("finding", "tiles")("tiles: $why", ({ size, side, regions }) => {
  expect(tilesOf(new Pixels(new Uint8Array(), ...size), side).map(({ region }) => region)).toEqual(near(regions, 0.01));
});

type SquareCase = { box: number[]; margin: number; square: number[] };
each<SquareCase>("finding", "squares")("a square: $why", ({ box, margin, square }) => {
  expect(squareRound(box, margin)).toEqual(near(square));
});

type CropCase = { square: number[]; degrees: number; crop: number[] };
each<CropCase>("finding", "crops")("a crop: $why", ({ square, degrees, crop }) => {
  const data = new Uint8Array(40 * 30 * 3).map((_, at) => {
    const [x, y] = [Math.floor(at / 3) % 40, Math.floor(at / 120)];
    return x * x + 7 * y + 3 * x * y + 80 * (at % 3);
  });
  expect([...turnedCrop(new Pixels(data, 40, 30), square, 8, degrees).data]).toEqual(near(crop, degrees ? 1.1 : 0.1));
});

type PeaksCase = { cells: Table[]; turns: number; candidates: Table; places: Table; heats: Table };
each<PeaksCase>("finding", "peaks")("peaks: $why", ({ cells, turns, ...wanted }) => {
  const heatMap = cells.map((own) => own.map(([heat, ...box]) => ({ heat, box })));
  const candidates = candidatesIn(heatMap);
  const places = placesToLook(candidates, 4 / turns);
  expect(candidates.map(({ row, heat, box }) => [row, heat, ...box])).toEqual(near(wanted.candidates));
  expect(places).toEqual(near(wanted.places));
  expect(places.map((place) => heatAt(heatMap, place))).toEqual(near(wanted.heats));
});

type ClaimsCase = { looks: { odds: number[]; box: number[] }[]; claims: (number | null)[] };
each<ClaimsCase>("finding", "claims")("claims: $why", ({ looks, claims }) => {
  const claimed = withClaims(looks.map(({ odds, box }) => ({ odds, boxes: odds.map(() => box) })));
  expect(claimed.map(({ claim }) => (claim === -Infinity ? null : claim))).toEqual(near(claims));
});

each<{ size: Size; frames: Scene[]; shifts: Table }>("finding", "motion")(
  "motion: $why",
  ({ size, frames, shifts }) => {
    let earlier: EarlierFrames = [];
    const found = frames.map((scene) => {
      const motion = cameraMotion(earlier, painted(scene, size));
      earlier = motion.earlier;
      return motion.shift;
    });
    expect(found.slice(1)).toEqual(near(shifts));
  },
);

interface StreamCase {
  size: Size;
  taught: string[];
  sought: string[] | null;
  none: string[];
  strictness: number;
  turns: 1 | 4;
  frames: Scene[];
  found: [string, number, ...number[]][][];
  calls: number[];
}

each<StreamCase>("finding", "streams")("a stream: $why", async ({ size, taught, sought, none, ...given }) => {
  const calls = given.frames.map(() => 0);
  const search = new Search({ names: sought ?? undefined });
  let stream: Stream | undefined;
  for (const [at, scene] of given.frames.entries()) {
    const run: Run = (graph, offered) => {
      if (graph === "trunk") calls[at]++;
      return paintedGraphs(graph, offered);
    };
    const finder = new Finder(
      paintedManifest(given.turns),
      run,
      [...taught, ...none].map(viewsOf),
      search.labels(taught),
    );
    const frame = readFrame(painted(scene, size));
    // As it crosses between the page and the worker.
    const next = await follow(finder, frame.pixels, structuredClone(stream));
    stream = next.stream;
    const found = search.announced(
      next.hits.map((hit) => sighted(hit, frame)),
      taught,
      given.strictness,
    );
    const wanted = given.found[at].map(([name, match, ...box]) => ({ name, match: near(match), box: near(box, 2.1) }));
    expect(found, `frame ${at}`).toHaveLength(wanted.length);
    expect(found, `frame ${at}`).toEqual(expect.arrayContaining(wanted));
  }
  expect(calls).toEqual(given.calls);
});

each<ManifestCase>("finding", "manifests")("a manifest with a finder: $why", ({ accepted, ...given }) => {
  const changes = [...conformance<{ finder: ManifestCase["changes"] }>("finding").finder, ...given.changes];
  const parse = () => parseManifest(changedManifest({ bundle: "bundle", changes }));
  if (accepted) expect(parse).not.toThrow();
  else expect(parse).toThrow(FsmError);
});

test("a tile that is cut alone equals the one that is cut from the whole", () => {
  const photo = painted({ camera: [0, 0], squares: [["red", 100, 90, 77]] }, [333, 251]);
  const [, ...alone] = tilesOf(photo, 96).map((_, at) => tilesOf(photo, 96)[at].pixels());
  const [, ...together] = tilesOf(photo, 96).map((tile) => tile.pixels());
  expect(alone).toHaveLength(6);
  for (const [at, tile] of alone.entries()) expect(Buffer.from(tile).equals(together[at])).toBe(true);
});
