/** The library's tests of finding, on the shipped model and generated toys. */
import { assert } from "chai";
import { type Found, FsmError, type Prediction, type Profile, Recognizer } from "fewshot-mobile";

import { bytesOf } from "../../../export/web/src/support/bytes.js";
import { assertGolden, file, photo, refuses, runAndReport, type Tests } from "./harness.js";

const answers = (await (await fetch("/material/answers.json")).json()) as {
  found: Record<string, Found[]>;
  followed: Found[][];
  dimMug: Prediction;
  placed: [name: string, left: number, top: number, side: number][];
};
const PAN_STEP = 40;
/** Under this match, a tiny error may decide whether a place is listed at all. */
const DOUBTFUL = 0.2;

/** Each instance in one list is in the other. `slack` is for the match, and `pixels` for the box. */
function assertSame(found: Found[], expected: Found[], slack = 0.02, pixels = 2): void {
  const isLike = (one: Found, other: Found) =>
    one.name === other.name &&
    Math.abs(one.match - other.match) <= slack &&
    one.box.every((value, at) => Math.abs(value - other.box[at]) <= pixels);
  const lacking = (some: Found[], others: Found[]) =>
    some.filter((one) => one.match > DOUBTFUL + slack && !others.some((other) => isLike(one, other)));
  assert.isEmpty([...lacking(found, expected), ...lacking(expected, found)], JSON.stringify({ found, expected }));
}

/** For each box, the thing on the desk that its middle lies on, if that has its name. */
const pointedAt = (found: Found[]) =>
  found.map(({ name, box: [x, y, width, height] }) =>
    answers.placed.findIndex(([own, left, top, side]) => {
      const offsets = [x + width / 2 - left, y + height / 2 - top];
      return own === name && offsets.every((offset) => offset > 0 && offset < side);
    }),
  );

const neverRelearned = { onProgress: () => assert.fail("it was relearned") };
const desk = await createImageBitmap(await photo("desk.png"));

/** One canvas serves every frame, as a camera's video element does. */
function camera(): (left: number) => HTMLCanvasElement {
  const canvas = Object.assign(document.createElement("canvas"), { width: 400, height: 300 });
  return (left) => {
    canvas.getContext("2d")?.drawImage(desk, -left, 0);
    return canvas;
  };
}

let recognizer: Recognizer;
let pythons: Profile;
let onDesk: Found[];

const tests: Tests = {
  async "a bundle that can find says that nothing is taught"() {
    recognizer = await Recognizer.open("/bundle/", { threads: false, offline: false });
    assert.isTrue(recognizer.canFind);
    await refuses(recognizer.find(desk), /Nothing is taught/);
    await refuses(recognizer.follow().see(desk), /Nothing is taught/);
  },

  async "Python's profile opens with no relearning, and each thing on the desk is found once"() {
    await recognizer.load(await photo("python.fsm"), neverRelearned);
    pythons = recognizer.profile;
    onDesk = await recognizer.find(desk, { strictness: 0 });
    assertSame(onDesk, answers.found["desk.png"]);
    assert.sameMembers(pointedAt(onDesk.filter(({ match }) => match >= 0.5)), [0, 1, 2]);
    assert.include(
      onDesk.map(({ name }) => name),
      "hat",
    );
    assert.sameOrderedMembers(
      onDesk,
      [...onDesk].sort((a, b) => b.match - a.match),
    );
    assert.equal(desk.width, 640, "the caller's bitmap was closed");
  },

  "every step of finding matches the golden vectors": () =>
    assertGolden(1, "/bundle", [
      "find.level.after",
      "find.subjects",
      "find.state.views",
      "find.look.odds",
      "find.hits.boxes",
    ]),

  async "a dim photo is levelled as in Python, to find and to name"() {
    assertSame(await recognizer.find(await photo("dim.png"), { strictness: 0 }), answers.found["dim.png"]);
    const { objects } = await recognizer.predict(await photo("things/mug/30.png"));
    for (const name in objects) assert.closeTo(objects[name].match, answers.dimMug.objects[name].match, 0.005, name);
  },

  async "a large photo that is stored sideways has boxes in its upright pixels"() {
    // Each side reduces it with its own code, so the pixels differ a little.
    assertSame(await recognizer.find(await photo("large.jpg"), { strictness: 0 }), answers.found["large.jpg"], 0.2, 60);
  },

  async "only the named are listed, and an empty desk has nothing"() {
    const found = await recognizer.find(desk, { names: " mug " });
    assert.deepEqual(pointedAt(found), [1]);
    assert.isEmpty(await recognizer.find(await photo("empty.png"), { names: new Set(["keys", "hat"]) }));
  },

  async "a follower gives Python's answers as the camera pans"() {
    const [follower, frameAt] = [recognizer.follow({ strictness: 0 }), camera()];
    for (const [at, expected] of answers.followed.entries()) {
      assertSame(await follower.see(frameAt(at * PAN_STEP)), expected, 0.05, 4);
    }
    const seen = answers.followed.map((found) => found.filter(({ match }) => match >= 0.5).map(({ name }) => name));
    assert.includeMembers(seen.flat(), ["keys", "mug"]);
  },

  async "a follower outlasts a frame that cannot be read, and starts again when what is taught changes"() {
    const [follower, ofMug] = [recognizer.follow({ strictness: 0 }), recognizer.follow({ names: "mug" })];
    assert.deepEqual(await follower.see(desk), onDesk);
    await refuses(follower.see(await photo("answers.json")), /^answers.json cannot be read/);
    // One frame without them drops nothing.
    assert.isAtLeast((await follower.see(await photo("empty.png")))[0].match, 0.5);
    await recognizer.load(pythons.rename("mug", "beaker"));
    assert.isBelow((await follower.see(await photo("empty.png")))[0].match, 0.5);
    await refuses(ofMug.see(desk), /no object called "mug"/);
  },

  async "a state with no finder is relearned with steady progress, into what Python learns"() {
    const own = await Recognizer.open("/bundle/", { threads: false, offline: false });
    try {
      const shares: number[] = [];
      await own.load(await photo("no-finder.fsm"), { onProgress: (done, total) => shares.push(done / total) });
      assert.deepEqual(
        shares,
        shares.map((_, at) => (at + 1) / shares.length),
      );
      assertSame(await own.find(desk, { strictness: 0 }), onDesk, 0.05, 4);
      await fetch("/saved", { method: "POST", body: await bytesOf(await own.save()) });
    } finally {
      own.close();
    }
  },

  async "stopping the finder's teaching changes nothing, and finishing it makes a thing findable"() {
    await recognizer.forget("mug");
    const [mug, stop] = [[await photo("things/mug/0.png"), await photo("things/mug/60.png")], new AbortController()];
    const onProgress = (done: number, total: number) => done === total - 2 && stop.abort();
    const stopped = recognizer.teach("mug", mug, { signal: stop.signal, onProgress });
    assert.propertyVal(await stopped.catch((error: unknown) => error), "name", "AbortError");
    assert.sameMembers(pointedAt(await recognizer.find(desk, { names: "keys" })), [0, 2]);
    await refuses(recognizer.find(desk, { names: "mug" }), /no object called "mug"/);
    await recognizer.teach("mug", mug);
    assert.deepEqual(pointedAt(await recognizer.find(desk, { names: "mug" })), [1]);
  },

  async "a senseless search is refused, and so is a bundle with no finder"() {
    await refuses(recognizer.find(desk, { names: [] }), /nothing to find/);
    await refuses(recognizer.find(desk, { strictness: NaN }), /between 0 and 1/);
    assert.throws(() => recognizer.follow({ strictness: 2 }), FsmError, /between 0 and 1/);
    const first = await Recognizer.open("/fixtures/bundle/", { threads: false, offline: false });
    try {
      await first.load(await file("/fixtures/profile.fsm"));
      assert.isFalse(first.canFind);
      await refuses(first.find(desk), /has no finder/);
      assert.throws(() => first.follow(), FsmError, /has no finder/);
    } finally {
      first.close();
    }
  },
};

await runAndReport(tests, () => recognizer.load(pythons));
