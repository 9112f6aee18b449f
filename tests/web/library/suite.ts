/** The library's tests of teaching and naming, on the small bundles of the first release. */
import { assert } from "chai";
import {
  type Advice,
  copyPhoto,
  measurePhoto,
  type Prediction,
  Profile,
  Recognizer,
  registerHead,
} from "fewshot-mobile";

import { bytesOf } from "../../../export/web/src/support/bytes.js";
import files from "../../conformance/files.json" with { type: "json" };
import { assertGolden, file, isWebKit, photo, refuses, runAndReport, type Tests } from "./harness.js";

const NAMES = ["2", "10", "clé"];
/** How far a score may be from Python's, whichever decoder and encoder ran. */
const TOLERANCE = 0.02;
const STEPS = ["first.embedding", "film", "ask.local", "answer.boxes"];

const photos = (kind: number | string, seeds: number[]) =>
  Promise.all(seeds.map((seed) => photo(`${kind}-${seed}.png`)));
const counts = ({ objects }: Profile) => Object.fromEntries(objects.map(({ name, photos }) => [name, photos.length]));

function assertClose(
  found: Prediction,
  expected: Pick<Prediction, "label" | "scores" | "box">,
  tolerance: number,
): void {
  assert.equal(found.label, expected.label);
  assert.sameMembers(Object.keys(found.scores), Object.keys(expected.scores));
  for (const name in expected.scores) assert.closeTo(found.scores[name], expected.scores[name], tolerance, name);
  assert.equal(found.box === null, expected.box === null);
  expected.box?.forEach((value, at) => assert.closeTo(found.box![at], value, 1 + tolerance * found.width, "box"));
}

async function assertPythonAnswers(tolerance: number, asked = recognizer, file = "answers.json"): Promise<void> {
  const answers = (await (await fetch(`/material/${file}`)).json()) as Record<string, Prediction & { match: number }>;
  for (const [name, expected] of Object.entries(answers)) {
    const found = await asked.predict(await photo(name));
    const allowed = name.endsWith(".png") ? tolerance : TOLERANCE;
    assertClose(found, expected, allowed);
    assert.closeTo(found.objects[expected.best].match, expected.match, allowed, name);
  }
}

let recognizer: Recognizer;
let taught: Profile;

const tests: Tests = {
  async "a bundle opens with progress, and says that nothing is taught"() {
    const shares: number[] = [];
    recognizer = await Recognizer.open("/bundle/", {
      threads: false,
      onProgress: (done, total) => shares.push(done / total),
    });
    assert.deepEqual(
      shares,
      [...shares].sort((a, b) => a - b),
    );
    assert.equal(shares.at(-1), 1);
    await refuses(recognizer.predict(await photo("0-7.png")), /Nothing is taught/);
  },

  async "teaching gives Python's answers, for a 12-megapixel photo too"() {
    for (const [kind, name] of NAMES.entries()) await recognizer.teach(name, await photos(kind, [0, 1, 2, 3]));
    taught = recognizer.profile;
    await assertPythonAnswers(0.002);
    await fetch("/saved/tiny", { method: "POST", body: await bytesOf(await recognizer.save()) });
  },

  "every step matches the golden vectors": () => assertGolden(1, "/bundle", STEPS),

  async "threads match them too, where they may be used"() {
    assert.isTrue(crossOriginIsolated);
    if (!isWebKit) await assertGolden(2, "/bundle", STEPS);
  },

  async "Python's profile opens with no relearning"() {
    await recognizer.load(await photo("python.fsm"), { onProgress: () => assert.fail("it was relearned") });
    assert.deepEqual(counts(recognizer.profile), { 2: 4, 10: 4, clé: 4 });
    await assertPythonAnswers(0.002);
  },

  async "the profile of format 1 is relearned from its photos"() {
    await recognizer.load(await file("/fixtures/profile.fsm"));
    assert.deepEqual(counts(recognizer.profile), { 2: 3, 10: 3, clé: 2 });
    for (const { name, photos } of recognizer.profile.objects)
      assert.equal((await recognizer.predict(photos[0].blob)).best, name);
  },

  async "the order of teaching changes nothing, and both forms of an accent are one name"() {
    const expected = await recognizer.predict(await photo("2-7.png"));
    await recognizer.load(Profile.empty());
    for (const [name, kind, seeds] of [
      ["cle\u0301", 2, [3, 1]],
      ["10", 1, [2, 0, 3, 1]],
      [" clé ", 2, [0, 2, 1]],
      ["2", 0, [3, 2, 1, 0]],
    ] as const) {
      await recognizer.teach(name, await photos(kind, [...seeds]));
    }
    assert.deepEqual(await recognizer.predict(await photo("2-7.png")), expected);
  },

  async "every EXIF rotation gives the upright photo's answer and box"() {
    const upright = await recognizer.predict(await photo("turned-1.jpg"));
    for (let orientation = 2; orientation <= 8; orientation++) {
      const found = await recognizer.predict(await photo(`turned-${orientation}.jpg`));
      assert.deepEqual([found.width, found.height], [320, 240]);
      assertClose(found, upright, TOLERANCE);
    }
  },

  async "an empty room is none of three objects, or of one"() {
    assert.isNull((await recognizer.predict(await photo("none-7.png"))).label);
    await recognizer.load(taught.forget("2").forget("10"));
    assert.isNull((await recognizer.predict(await photo("none-7.png"))).label);
    assert.equal((await recognizer.predict(await photo("2-7.png"))).label, "clé");
    assert.equal((await recognizer.predict(await photo("none-7.png"), { strictness: 0 })).label, "clé");
  },

  async "a withheld name has a reason"() {
    const reason = async (name: string, strictness?: number) =>
      (await recognizer.predict(await photo(name), { strictness })).reason;
    assert.isNull(await reason("2-7.png"));
    assert.equal(await reason("black.png", 1), "dark");
    await recognizer.teach(null, [await photo("2-7.png")]);
    assert.equal(await reason("2-7.png"), "vetoed");
  },

  async "the profile's strictness holds for its model, unless one is given"() {
    async function calibrated(model: string) {
      const entries = taught.entries();
      const index = JSON.parse(await entries.get("index.json")!.text()) as object;
      const text = JSON.stringify({ ...index, calibration: { strictness: 0, model } });
      return Profile.fromEntries(entries.set("index.json", new Blob([text])));
    }
    const [room, profile] = [await photo("none-7.png"), await calibrated(recognizer.model.name)];
    await recognizer.load(await calibrated("another"));
    assert.equal(recognizer.strictness, 0.5);
    const [, inTurn] = await Promise.all([recognizer.load(profile), recognizer.predict(room)]);
    assert.isNotNull(inTurn.label);
    assert.isNull((await recognizer.predict(room, { strictness: 0.5 })).label);
    await recognizer.forget("10");
    assert.equal(recognizer.strictness, 0);
  },

  async "forgetting shifts no names, and forgetting all leaves nothing taught"() {
    await recognizer.forget("10");
    const { best, scores } = await recognizer.predict(await photo("2-7.png"));
    assert.equal(best, "clé");
    assert.closeTo(scores[2] + scores.clé, 1, 1e-6);
    for (const name of ["2", "clé"]) await recognizer.forget(name);
    await refuses(recognizer.predict(await photo("2-7.png")), /Nothing is taught/);
  },

  async "a black photo has finite scores, and a clear one is white"() {
    await recognizer.teach("__proto__", [await photo("black.png")]);
    const { scores, objects } = await recognizer.predict(await photo("black.png"));
    assert.sameMembers(Object.keys(scores), [...NAMES, "__proto__"]);
    assert.isTrue(
      [...Object.values(scores), ...Object.values(objects).map((object) => object.match)].every(Number.isFinite),
    );
    assert.deepEqual(
      await recognizer.predict(await photo("clear.png")),
      await recognizer.predict(await photo("white.png")),
    );
  },

  async "a canvas gives the answer that its file gives"() {
    const [source, canvas] = [
      await photo("1-7.png"),
      Object.assign(document.createElement("canvas"), { width: 96, height: 72 }),
    ];
    canvas.getContext("2d")?.drawImage(await createImageBitmap(source), 0, 0);
    assertClose(await recognizer.predict(canvas), await recognizer.predict(source), 1e-6);
  },

  async "two objects in one frame both rank above the third"() {
    const canvas = Object.assign(document.createElement("canvas"), { width: 128, height: 72 });
    for (const [place, name] of ["0-7.png", "2-7.png"].entries()) {
      canvas
        .getContext("2d")
        ?.drawImage(await createImageBitmap(await photo(name)), 16, 0, 64, 72, 64 * place, 0, 64, 72);
    }
    const { objects } = await recognizer.predict(canvas);
    assert.isAbove(Math.min(objects[2].match, objects.clé.match), objects[10].match);
    assert.isBelow(objects[2].box![0], objects.clé.box![0]);
  },

  async "a copy is 512 pixels on its short side, with no metadata"() {
    const { blob, width, height } = await copyPhoto(await photo("tagged.jpg"));
    assert.deepEqual([width, height, blob.type], [683, 512, "image/jpeg"]);
    assert.notMatch(await blob.text(), /SecretCameraMaker|Exif|ICC_PROFILE/);
    assert.include(await measurePhoto(blob), { dark: false, blurred: false });
  },

  async "a photo is read only if all of its picture is there, and a format that is not read is named"() {
    const fileOf = (base64: string) => new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], "a\nb");
    for (const { why, file, read } of files.endings) {
      const copying = copyPhoto(fileOf(file));
      if (read) assert.include(await copying, { width: 16, height: 32 }, why);
      else await refuses(copying, /^a\\u000ab cannot be read/);
    }
    for (const { file, format } of files.formats)
      if (format) await refuses(recognizer.predict(fileOf(file)), format === "jpegXl" ? /JPEG XL/ : /raw file/);
    const thin = await bytesOf(await photo("1-7.png"));
    new DataView(thin.buffer).setUint32(20, 2_000_000);
    await refuses(copyPhoto(new Blob([thin])), /the limit is 100,000 a side/);
  },

  async "bad input and a cancelled teaching change nothing"() {
    const before = await recognizer.predict(await photo("0-7.png"));
    await refuses(
      recognizer.teach("hat", [await photo("0-5.png"), await photo("answers.json")]),
      /^answers.json cannot be read/,
    );
    await refuses(recognizer.teach(" ", [await photo("0-5.png")]), /needs a name/);
    await refuses(recognizer.teach("hat", []), /at least one photo/);
    await refuses(recognizer.forget("hat"), /no object called "hat"/);
    await refuses(recognizer.load(await photo("0-5.png")), /not a profile/);
    await refuses(recognizer.predict(document.createElement("video")), /no picture yet/);
    const huge = await bytesOf(await photo("0-5.png"));
    [16, 20].forEach((at) => new DataView(huge.buffer).setUint32(at, 30_000));
    await refuses(recognizer.predict(new Blob([huge])), /30000 x 30000 pixels; the limit/);

    // At the last step it is too late for the worker to hear of it, unless a review follows.
    for (const { share, onAdvice } of [{ share: 0 }, { share: 1 }, { share: 1, onAdvice: () => undefined }]) {
      const stop = new AbortController();
      const teaching = recognizer.teach("hat", await photos("none", [0, 1, 2]), {
        signal: stop.signal,
        onAdvice,
        onProgress: (done, total) => done / total >= share && stop.abort(),
      });
      assert.propertyVal(await teaching.catch((error: unknown) => error), "name", "AbortError");
      assert.deepEqual(await recognizer.predict(await photo("0-7.png")), before);
      assert.deepEqual(counts(recognizer.profile), counts(taught));
    }
  },

  async "a later version's graphs and tensors are passed over"() {
    await assertGolden(1, "/material/later", STEPS);
    const later = await Recognizer.open("/material/later/", { threads: false, offline: false });
    try {
      await later.load(await photo("later.fsm"), { onProgress: () => assert.fail("it was relearned") });
      await assertPythonAnswers(0.002, later);
    } finally {
      later.close();
    }
  },

  async "the guide's own head teaches, reviews and restores in the worker, once it is registered"() {
    const open = () => Recognizer.open("/nearest/", { threads: false, offline: false });
    await refuses(open(), /requires head:nearest/);
    await registerHead("/nearest-head.js");
    const own = await open();
    try {
      await own.load(taught, { onAdvice: () => undefined });
      const file = await own.save();
      await own.load(Profile.empty());
      await own.load(file, { onProgress: () => assert.fail("it was relearned") });
      for (const { name, photos } of taught.objects)
        assert.include(await own.predict(photos[0].blob), { label: name, box: null });
    } finally {
      own.close();
    }
  },

  async "a graph that differs from its manifest is refused by name"() {
    await refuses(
      Recognizer.open("/misshapen/", { threads: false, offline: false }),
      /^trunk.onnx does not match its manifest/,
    );
    await refuses(Recognizer.open("/nowhere/"), /^manifest.json could not be downloaded: the server answered 404/);
  },
};

for (const [kind, steps] of Object.entries({
  "film-linear": ["first.embedding", "film", "ask.weight", "answer.means", "answer.columns"],
  "set-distance": ["film", "ask.features"],
  "none-distance": ["ask.features"],
})) {
  tests[`a ${kind} bundle matches its golden vectors and Python, and learns and forgets`] = async () => {
    await assertGolden(1, `/fixtures/kinds/${kind}`, steps);
    const own = await Recognizer.open(`/fixtures/kinds/${kind}/`, { threads: false, offline: false });
    try {
      await own.load(await photo(`${kind}.fsm`), { onProgress: () => assert.fail("it was relearned") });
      await assertPythonAnswers(1e-4, own, `${kind}.json`);

      const [advice, shares]: [Advice[], number[]] = [[], []];
      await own.teach(
        "twin",
        own.profile.find("2")!.photos.map(({ blob }) => blob),
        {
          onAdvice: (each) => advice.push(each),
          onProgress: (done, total) => shares.push(done / total),
        },
      );
      assert.deepInclude(advice, { kind: "confusable", objects: ["2", "twin"] });
      assert.deepEqual(
        shares,
        shares.map((_, at) => (at + 1) / shares.length),
      );

      // This learns again from Python's copies.
      await own.forget("twin");
      await assertPythonAnswers(1e-4, own, `${kind}.json`);
      await fetch(`/saved/${kind}`, { method: "POST", body: await bytesOf(await own.save()) });
    } finally {
      own.close();
    }
  };
}

await runAndReport(tests, () => recognizer.load(taught));
