/** The app as `fsm export --target web` writes it, on a plain host under a deep path, with the tiny model. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { App, PATH, test, THREE } from "./support/app.js";
import { Host, sending } from "./support/host.js";
import { fsm, KINDS, material, TINY } from "./support/programs.js";

test.beforeEach(({ page, host }) => page.goto(host.url + PATH));

test("photos are picked, taken and recorded, then recognised, also offline", async ({ app, page, host }) => {
  await app.visit("Teach");
  await app.pick("Pick files", ...[0, 1, 2, 3].map((seed) => material(`0-${seed}.png`)));
  await app.hears("Added 4 photos.");
  await app.finishTeaching("keys");
  await app.hears(/^Learned keys from 4 photos in \d+\.\d seconds\./);

  await app.visit("Teach", material("teach-1.y4m"));
  await app.press("Take photo");
  await app.hears("Photo 1. Good.");
  await app.press("Record");
  await app.hears(/^Recording finished, with \d photos/);
  await app.finishTeaching("mug");

  await app.visit("Recognise", material("ask-0.y4m"));
  await expect(app.answer).toHaveText("keys");
  await expect(page.locator(".answer span")).toHaveText("in the middle");
  await expect(page.locator(".outline")).toBeVisible();
  await app.hearsName("keys");

  await app.visit("Settings");
  await expect(page.getByRole("definition").first()).toHaveText("Yes.");
  host.close();
  await page.reload();
  expect(await page.evaluate(() => crossOriginIsolated)).toBe(true);
  await app.visit("Recognise", material("ask-1.y4m"));
  await expect(app.answer).toHaveText("mug");
  await app.visit("Recognise", material("ask-none.y4m"));
  await app.hears("None of your things");
});

test("a recording is coached aloud, and keeps no dark or repeated frame", async ({ app }) => {
  const cases = [
    ["dark", "Too dark. Add some light.", "Recording stopped, with no photos. Too dark. Add some light."],
    ["blurred", "Blurred. Hold still."],
    ["far", "Move closer."],
    ["sharp", "Show another side.", /^The recording got only \d of 8 views, too few/],
  ] as const;
  for (const [clip, hint, end] of cases) {
    await app.visit("Teach", material(`${clip}.y4m`));
    await app.press("Record");
    await app.hears(hint);
    await app.press("Stop");
    if (end) await app.hears(end);
  }
});

test("a recording that starts the moment the camera is on keeps going", async ({ app, page }) => {
  await app.showCamera(material("sharp.y4m"));
  await page.evaluate(() => {
    new MutationObserver((_, observer) => {
      const record = [...document.querySelectorAll("button")].find((each) => each.textContent === "Record");
      if (!record || record.ariaDisabled) return;
      observer.disconnect();
      record.click();
    }).observe(document.body, { subtree: true, attributes: true });
  });
  await app.visit("Teach");
  await app.hears("Show another side.");
});

test("a video gives its sharp and varied frames, and a file that cannot be read is named", async ({ app }) => {
  await app.visit("Teach");
  // Of its six views one is blurred and two are repeats.
  await app.pick("Pick files", material("video.webm"), material("answers.json"));
  await expect(app.notice).toHaveText(
    "Added 3 photos. answers.json cannot be read. It is damaged, or not a photo or a video that this browser knows.",
  );
  await app.pick("Pick files", material("dark.png"));
  await expect(app.notice).toHaveText("Added 1 photo. Photo 4 is dark.");
  await app.press(/^Remove photo 4/);
  await expect(app.notice).toContainText("Removed 1 photo to Recently deleted.");
  await app.finishTeaching("mug");
  await app.hears(/^Learned mug from 3 photos/);
});

test("that's wrong adds the frame to the right object", async ({ app, page }) => {
  await app.importThree();
  await app.visit("Recognise", material("ask-0.y4m"));
  await expect(app.answer).toHaveText("2");
  await app.press("That's wrong");
  await app.press(page.getByRole("dialog").getByRole("button", { name: "clé" }));
  await app.hears("Added the photo to clé.");

  await app.pick("Pick a photo", material("1-7.png"));
  await app.hearsName("10");
  await app.press("That's wrong");
  await app.press("None of your things");
  await app.visit("Things");
  await app.expectThings("10 4 photos", "2 4 photos", "clé 5 photos 1 to check", "None of your things 1 photo");
});

test("a frame in doubt is offered for labelling", async ({ app }) => {
  // Two objects taught from the same photos leave even odds between them.
  for (const name of ["left glove", "right glove"]) {
    await app.visit("Teach");
    await app.pick("Pick files", ...[0, 1, 2, 3].map((seed) => material(`0-${seed}.png`)));
    await app.hears("Added 4 photos.");
    await app.finishTeaching(name);
  }
  await expect(app.notice).toContainText("left glove and right glove look alike.");
  await app.visit("Recognise", material("ask-0.y4m"));
  await app.press("Label 1 unsure photo");
  await expect(app.dialog).toHaveAccessibleDescription(/whether this recent view shows (left|right) glove/);
  await app.press("right glove");
  await app.visit("Things");
  await app.expectThings("left glove 4 photos", "right glove 5 photos");
});

test("find guides by words, tones and vibration, and only while the thing is in view", async ({ app, page }) => {
  const signals: string[] = [];
  await page.exposeFunction("note", (signal: string) => signals.push(signal));
  await page.evaluate(`
    navigator.vibrate = () => note("vibration");
    const { start } = OscillatorNode.prototype;
    OscillatorNode.prototype.start = function (when) { note("tone"); start.call(this, when); };
  `);
  await app.importThree();
  await app.visit("Find", material("ask-none.y4m"));
  await app.press(app.link(/^2 /));
  await app.hears("Not in view. Sweep slowly.");
  expect(signals).toEqual([]);
  await app.visit("Find", material("ask-0.y4m"));
  await app.press(app.link(/^2 /));
  await app.hears(/^(Straight ahead|Right in front of you)/);
  await expect.poll(() => new Set(signals)).toEqual(new Set(["tone", "vibration"]));
});

test("a research model, which does not locate, names and finds with no outline", async ({ app, page }) => {
  const host = await Host.start({ "/model/": join(KINDS, "film-linear"), "/": material("site") });
  try {
    await page.goto(host.url);
    await app.visit("Teach", material("ask-0.y4m"));
    await app.press("Take photo");
    await app.finishTeaching("keys");
    await app.visit("Recognise");
    await app.hearsName("keys");
    await expect(page.locator(".outline")).toHaveCount(0);
    await app.visit("Find");
    await app.press(app.link(/^keys/));
    await app.hears("In view.");
    await expect(page.locator(".outline")).toHaveCount(0);
  } finally {
    host.close();
  }
});

test("things are renamed, deleted and brought back, and names stay text", async ({ app, page }) => {
  const name = '<img src=x onerror="document.title=1">';
  await app.importThree();
  await app.press(app.link(/^2 /));
  await page.getByLabel("Name").fill("cle\u0301");
  await app.press("Rename");
  await expect(app.notice).toHaveText('There is a thing called "clé" already.');
  await page.getByLabel("Name").fill(name);
  await app.press("Rename");
  await expect(app.heading).toHaveText(name);

  await app.press(/^Delete photo 2/);
  await expect(page.locator(".photos img")).toHaveCount(3);
  await app.press("Undo");
  await expect(page.locator(".photos img")).toHaveCount(4);
  await app.press("Delete thing");
  await app.expectThings("10 4 photos", "clé 4 photos");
  await app.press("Undo");
  await app.hears(`Restored ${name}.`);
  await page.reload();
  await app.expectThings("10 4 photos", `${name} 4 photos`, "clé 4 photos");
  await expect(page.locator("img[src=x]")).toHaveCount(0);
});

test("an exported profile opens in Python, and deleting everything leaves nothing", async ({ app, page }, info) => {
  await app.importThree();
  await app.visit("Teach");
  await app.addPhotos("2-5");
  await app.finishTeaching("clé");
  await app.pick("Pick files", material("2-6.png"));
  await app.hears(/^Added 1 photo/);
  await page.getByLabel("Name").fill("unfinished");
  await app.visit("Things");
  const [download] = await Promise.all([page.waitForEvent("download"), app.press("Export")]);
  const file = info.outputPath(download.suggestedFilename());
  await download.saveAs(file);
  expect(JSON.parse(await fsm("objects", "--profile", file, "--json"))).toEqual({ 2: 4, 10: 4, clé: 5 });
  const answer = await fsm("predict", material("2-7.png"), "--profile", file, "--model", TINY, "--json");
  expect(JSON.parse(answer)).toMatchObject({ label: "clé" });

  await app.press("Delete everything");
  await app.press("Keep my things");
  await expect(page.locator(".things a")).toHaveCount(3);
  await app.press("Delete everything");
  await app.press("Delete for good");
  await app.hears("Everything has been deleted.");
  const left = await page.evaluate(async () => {
    const done = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) => (request.onsuccess = () => resolve(request.result)));
    const db = await done(indexedDB.open((await indexedDB.databases())[0].name as string));
    const counts = [...db.objectStoreNames].map((name) => done(db.transaction(name).objectStore(name).count()));
    return [...(await Promise.all(counts)), localStorage.length];
  });
  expect(left).toEqual([0, 0, 0, 0]);
});

test("a new version is offered, and keeps the things and the offline copy", async ({ app, page, host }) => {
  await app.importThree();
  await app.visit("Settings");
  await expect(page.getByRole("definition").first()).toHaveText("Yes.");
  const [worker, index] = await Promise.all(
    ["service-worker.js", "index.html"].map((name) => readFile(material(`site/${name}`), "utf8")),
  );
  host.handlers.set(
    `${PATH}service-worker.js`,
    sending(worker.replace(/\b[0-9a-f]{16}\b/, "newer"), "text/javascript"),
  );
  host.handlers.set(`${PATH}index.html`, sending(index.replace("<body", '<body id="newer"'), "text/html"));
  await expect.poll(() => page.evaluate(() => navigator.serviceWorker.controller?.state)).toBe("activated");
  await page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await expect(app.button("Update")).toBeVisible();
  host.close();
  await app.press("Update");
  await expect(page.locator("#newer")).toBeVisible();
  expect((await page.evaluate(() => caches.keys())).filter((name) => name.startsWith("app "))).toHaveLength(1);
  await app.visit("Recognise", material("ask-1.y4m"));
  await expect(app.answer).toHaveText("10");
});

test("where threads are faster, the app moves to them with what it was taught", async ({ app, page }) => {
  await app.importThree();
  await app.visit("Settings");
  await expect(page.getByRole("definition").first()).toHaveText("Yes.");
  // The threads and their golden check are real. The cores and the timings, which a test cannot count on, are not.
  await page.addInitScript(`
    Object.defineProperty(navigator, "hardwareConcurrency", { value: 4 });
    const times = [1, 100];
    window.Worker = class extends Worker {
      constructor(...options) {
        super(...options);
        this.addEventListener("message", ({ data }) => typeof data.result === "number" && (data.result = times.shift()));
      }
    };
  `);
  await page.reload();
  await expect(async () => {
    await app.visit("Things");
    await app.visit("Settings");
    expect(await page.getByRole("definition").last().textContent()).toContain("on 2 threads");
  }).toPass({ timeout: 300_000 });
  await app.visit("Recognise", material("ask-2.y4m"));
  await expect(app.answer).toHaveText("clé");
});

test("two tabs keep each other's work", async ({ app, context, host, cameraFile }) => {
  // A tab that was still starting would take up the other's unfinished teaching.
  await app.settles();
  const other = new App(await context.newPage(), cameraFile);
  await other.page.goto(`${host.url}${PATH}#/teach`);
  await other.pick("Pick files", material("none-0.png"));
  await app.importThree();
  await other.finishTeaching("wall");
  await app.expectThings(...THREE, "wall 1 photo");
  await app.press("Undo");
  await expect(app.notice).toContainText("That cannot be undone");
  await app.expectThings(...THREE, "wall 1 photo");
});
