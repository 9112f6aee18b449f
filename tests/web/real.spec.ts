/** The shipped model on real photos, through `fsm demo`. */
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { expect } from "@playwright/test";
import type * as Library from "fewshot-mobile";

import { PATH, test } from "./support/app.js";
import { Host, sending } from "./support/host.js";
import { installedLibrary, material, python, startDemo } from "./support/programs.js";
import { lacksSet, realBundle } from "./support/real.js";

const real = (name = "") => material(join("real", name));
let bundle: string;

test.skip(lacksSet("instre"), "needs the real photos in ../shared/data");

test.beforeAll(async () => {
  bundle = await realBundle();
  await mkdir(real(), { recursive: true });
  if (!existsSync(real("task.json"))) await python("-m", "tests.web.support.material", "real", real(), bundle);
});

test("three objects are taught by camera and recognised, an empty room is not, and so again offline", async ({
  app,
  page,
  context,
}) => {
  const names = ["first", "second", "third"];
  const demo = await startDemo("--model", bundle);
  async function recognise(kind: number | "none", expected: string): Promise<void> {
    await app.visit("Recognise", real(`ask-${kind}.y4m`));
    await (kind === "none" ? app.hears(expected) : app.hearsName(expected));
    // A name that comes after "maybe" is no claim.
    const said = (await app.announced()).flatMap((text) => text.replace(/maybe \w+/gi, "").split(/\W/));
    expect(said.filter((name) => names.includes(name) && name !== expected)).toEqual([]);
  }
  try {
    await page.goto(demo.url);
    for (const [kind, name] of names.entries()) {
      await app.visit("Teach", real(`teach-${kind}.y4m`));
      await app.press("Record");
      await app.hears(/^Recording finished/);
      await app.finishTeaching(name);
    }
    for (const [kind, name] of names.entries()) await recognise(kind, name);
    await recognise("none", "None of your things");
    await page.reload();
    await recognise(0, names[0]);
  } finally {
    await demo.close();
  }
  await context.setOffline(true);
  await page.reload();
  for (const [kind, name] of names.entries()) await recognise(kind, name);
  await recognise("none", "None of your things");
});

test("on a task of ten objects the browser gives Python's answer for 98% of photos", async ({ page }) => {
  type Answers = Record<string, Pick<Library.Prediction, "label" | "best" | "scores">>;
  const task = JSON.parse(await readFile(real("task.json"), "utf8")) as {
    taught: Record<string, string[]>;
    answers: Answers;
  };
  const host = await Host.start({ "/lib/": installedLibrary(), "/bundle/": bundle, "/": real() });
  host.handlers.set("/index.html", sending("", "text/html"));
  await page.goto(host.url);
  const found = await page
    .evaluate(async ({ taught, answers }) => {
      const { copyPhoto, Profile, Recognizer } = (await import(`${location.origin}/lib/index.js`)) as typeof Library;
      const photo = async (path: string) => (await fetch(path)).blob();
      const recognizer = await Recognizer.open("bundle/");
      let profile = Profile.empty();
      for (const [name, paths] of Object.entries(taught)) {
        for (const path of paths) profile = profile.add(name, [await copyPhoto(await photo(path))]);
      }
      await recognizer.load(profile);
      const predictions = [];
      for (const path of Object.keys(answers)) predictions.push(await recognizer.predict(await photo(path)));
      return predictions;
    }, task)
    .finally(() => host.close());
  const expected = Object.values(task.answers);
  const same = expected.filter(({ label, best }, at) => found[at].label === label && found[at].best === best).length;
  const gap = Math.max(...expected.map(({ best, scores }, at) => Math.abs(found[at].scores[best] - scores[best])));
  console.log(
    `The same label and best object for ${same} of ${expected.length} photos; scores within ${gap.toFixed(4)}.`,
  );
  expect(same / expected.length).toBeGreaterThanOrEqual(0.98);
});

test("photos as phones save them give Python's upright sRGB copy", async ({ page }) => {
  const names = (await readdir(real("copies"))).map((name) => name.slice(0, -".png".length));
  const host = await Host.start({ "/lib/": installedLibrary(), "/": real() });
  host.handlers.set("/index.html", sending("", "text/html"));
  await page.goto(host.url);
  const gaps = await page
    .evaluate(async (names) => {
      const { copyPhoto } = (await import(`${location.origin}/lib/index.js`)) as typeof Library;
      const levels = async (blob: Blob) => {
        const context = new OffscreenCanvas(64, 64).getContext("2d", { willReadFrequently: true })!;
        context.drawImage(
          await createImageBitmap(blob, { resizeWidth: 64, resizeHeight: 64, resizeQuality: "high" }),
          0,
          0,
        );
        return context.getImageData(0, 0, 64, 64).data;
      };
      const gaps: Record<string, number> = {};
      for (const name of names) {
        const [own, python] = await Promise.all(
          [`phone_files/${name}`, `copies/${name}.png`].map(async (path) => (await fetch(path)).blob()),
        );
        const [found, expected] = [await levels((await copyPhoto(own)).blob), await levels(python)];
        gaps[name] = found.reduce((sum, level, at) => sum + Math.abs(level - expected[at]), 0) / (64 * 64 * 3);
      }
      return gaps;
    }, names)
    .finally(() => host.close());
  expect(names.length).toBeGreaterThanOrEqual(9);
  expect(Object.entries(gaps).filter(([, levels]) => !(levels < 2))).toEqual([]);
});

test("an iPhone's video is upright", async ({ app, page, host }) => {
  await page.goto(`${host.url}${PATH}#/teach`);
  await app.pick("Pick files", real("phone_files/iphone6s_portrait.mov"));
  await expect(app.strip.first()).toHaveJSProperty("naturalWidth", 512);
  await expect(app.strip.first()).toHaveJSProperty("naturalHeight", 910);
});

test.describe("HEIC", () => {
  const ARROW = "phone_files/iphone8plus_arrow.heic";
  const isDecoder = (path: string) => path.includes("libheif");

  /** The mean difference in levels between the pictures and the files, each shrunk to 64 pixels a side. */
  async function gapsFrom(images: HTMLImageElement[], files: string[]): Promise<number[]> {
    async function levels(source: ImageBitmapSource) {
      const small = await createImageBitmap(source, { resizeWidth: 64, resizeHeight: 64, resizeQuality: "high" });
      const context = new OffscreenCanvas(64, 64).getContext("2d")!;
      context.drawImage(small, 0, 0);
      return context.getImageData(0, 0, 64, 64).data;
    }
    const gaps = [];
    for (const [place, image] of images.entries()) {
      image.loading = "eager";
      await image.decode();
      const expected = await levels(new Blob([Uint8Array.from(atob(files[place]), (byte) => byte.charCodeAt(0))]));
      const found = await levels(image);
      gaps.push(found.reduce((sum, level, at) => sum + Math.abs(level - expected[at]), 0) / (64 * 64 * 3));
    }
    return gaps;
  }

  test("gives Python's upright sRGB copy, with a decoder that is fetched only then", async ({ app, page, host }) => {
    const names = (await readdir(real("heic-copies"))).map((name) => name.slice(0, -".png".length));
    expect(names).toHaveLength(4);
    await page.goto(`${host.url}${PATH}#/settings`);
    await expect(page.getByRole("definition").first()).toHaveText("Yes.");
    await app.teach("keys", "0-0");
    expect(host.requested.filter(isDecoder)).toEqual([]);

    await app.pick("Pick files", ...names.map((name) => real(`phone_files/${name}`)));
    await app.hears(/^Added 4 photos\./);
    const copies = await Promise.all(names.map((name) => readFile(real(`heic-copies/${name}.png`), "base64")));
    for (const gap of await app.strip.evaluateAll(gapsFrom, copies)) expect(gap).toBeLessThan(2);
    await app.finishTeaching("sign");

    host.close();
    await page.reload();
    await app.visit("Recognise");
    await app.pick("Pick a photo", real(ARROW));
    await expect(page.getByRole("img", { name: "The photo that you picked" })).toBeVisible();
  });

  test("says so when its decoder does not download, or the file is cut short", async ({ app, page, host }, info) => {
    const [decoder] = (await readdir(material("site/assets"))).filter(isDecoder);
    host.handlers.set(`${PATH}assets/${decoder}`, (response) => response.writeHead(503).end());
    await page.goto(`${host.url}${PATH}#/teach`);
    await app.pick("Pick files", real(ARROW));
    await app.hears(/iphone8plus_arrow.heic needs the HEIC reader, which did not download\./);

    host.handlers.clear();
    await writeFile(info.outputPath("short.heic"), (await readFile(real(ARROW))).subarray(0, 20_000));
    await app.pick("Pick files", info.outputPath("short.heic"), real(ARROW));
    await app.hears(/^Added 1 photo\. short.heic cannot be read\./);
  });
});

test("the model is under 30 MB", async () => {
  const { files } = JSON.parse(await readFile(join(bundle, "manifest.json"), "utf8")) as {
    files: Record<string, { bytes: number }>;
  };
  const graphs = Object.entries(files).filter(([name]) => name.endsWith(".onnx"));
  expect(graphs.reduce((sum, [, { bytes }]) => sum + bytes, 0)).toBeLessThan(30e6);
});
