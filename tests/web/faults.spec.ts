/** What goes wrong on a real phone gets a clear message, and loses nothing. */
import { readFile, writeFile } from "node:fs/promises";

import { expect } from "@playwright/test";

import { App, PATH, test, THREE } from "./support/app.js";
import { audit } from "./support/audit.js";
import { holdBack } from "./support/gate.js";
import { Host, sending } from "./support/host.js";
import { material, run, startDemo, TINY } from "./support/programs.js";

test("with the camera denied, photos can still be picked", async ({ app, page, context, host }) => {
  await context.clearPermissions();
  await context.grantPermissions([], { origin: host.url });
  await page.goto(host.url + PATH);
  await app.importThree();
  await app.visit("Recognise");
  await expect(page.locator(".no-camera")).toContainText(/The camera is not allowed\..*You can pick a photo instead\./);
  await app.hears(/^The camera is not allowed/);
  await app.pick("Pick a photo", material("2-7.png"));
  await expect(app.answer).toHaveText("clé");
  // The old refusal is not shown again while the browser has yet to answer.
  await page.evaluate(`navigator.mediaDevices.getUserMedia = async function (wanted) {
    delete this.getUserMedia;
    window.wasShown = !!document.querySelector(".no-camera");
    return this.getUserMedia(wanted);
  }; 0`);
  await app.press("Back to the camera");
  await app.hears(/^The camera is not allowed/);
  expect(await page.evaluate("wasShown")).toBe(false);

  await context.grantPermissions(["camera"], { origin: host.url });
  await app.press("Try the camera again");
  await expect(app.button("That's wrong")).toBeEnabled();
});

test("a raw file and a short clip are passed over for their photo, and a raw file alone is named", async ({
  app,
  page,
  host,
}) => {
  const raw = Buffer.from("FUJIFILMCCD-RAW 0201");
  const contents = {
    "PXL_1.MP.png": await readFile(material("2-7.png")),
    "PXL_1.MP": await readFile(material("night.webm")),
    "PXL_1.RAW-02.ORIGINAL.dng": raw,
    "PXL_2.dng": raw,
  };
  for (const [name, bytes] of Object.entries(contents)) await writeFile(test.info().outputPath(name), bytes);
  await page.goto(`${host.url}${PATH}#/teach`);
  await app.pick("Pick files", ...Object.keys(contents).map((name) => test.info().outputPath(name)));
  await expect(app.notice).toContainText(
    "Added 1 photo. I passed over PXL_1.MP and PXL_1.RAW-02.ORIGINAL.dng, since you picked the photo of the same shot. " +
      "PXL_2.dng is a raw file, such as a DNG.",
  );
});

test("the rear camera plays inline and muted, and stops when its screen is left", async ({ app, page, host }) => {
  await page.addInitScript(`
    const { getUserMedia } = MediaDevices.prototype, { play } = HTMLMediaElement.prototype;
    MediaDevices.prototype.getUserMedia = async function (wanted) {
      return (window.stream = await getUserMedia.call(this, (window.wanted = wanted)));
    };
    HTMLMediaElement.prototype.play = function () {
      window.atPlay = [this.muted, this.hasAttribute("playsinline")];
      return play.call(this);
    };
  `);
  await page.goto(`${host.url}${PATH}#/teach`);
  await expect(app.button("Record")).toBeEnabled();
  expect(await page.evaluate("[atPlay, wanted.audio, wanted.video.facingMode]")).toEqual([
    [true, true],
    false,
    { ideal: "environment" },
  ]);
  await app.visit("Things");
  await expect.poll(() => page.evaluate("stream.active")).toBe(false);
});

test("full storage keeps what was taught, and the new photo for another try", async ({ app, page, context, host }) => {
  // Room for the three things and the graphs, whichever come first, and never for the wasm or the photo of noise.
  const devTools = await context.newCDPSession(page);
  await devTools.send("Storage.overrideQuotaForOrigin", { origin: host.url, quotaSize: 750_000 });
  host.handlers.set(`${PATH}service-worker.js`, (response) => response.writeHead(404).end());
  await page.goto(`${host.url}${PATH}#/things`);
  await app.importThree();
  await app.visit("Teach");
  await app.pick("Pick files", material("noise.png"));
  await expect(app.notice).toContainText("This device's storage is full, so that was not saved.");
  await app.press("Dismiss");
  await page.getByLabel("Name").fill("hat");
  await app.press("Teach from 1 photo");
  await expect(app.notice).toContainText("This device's storage is full, so that was not saved.");

  const other = await context.newPage();
  await other.goto(`${host.url}${PATH}#/things`);
  await expect(other.locator(".things a")).toHaveText(THREE);
  await other.close();
  await devTools.send("Storage.overrideQuotaForOrigin", { origin: host.url });
  await app.finishTeaching("hat");
});

test("a broken download is told, and teaching waits for another try", async ({ app, page, host }) => {
  const [path, graph] = [`${PATH}model/classifier.onnx`, await readFile(`${TINY}/classifier.onnx`)];
  let cut = () => {};
  host.handlers.set(path, (response) => {
    response.writeHead(200, { "Content-Length": graph.length }).write(graph.subarray(0, 100));
    cut = () => response.destroy();
  });
  await page.goto(host.url + PATH);
  await expect.poll(() => host.requested).toContain(path);
  await expect(page.locator(".work")).toContainText(/Loading the model\d+ of \d+ MB/);
  await audit(page);
  cut();
  await expect(app.notice).toContainText("The model did not download. Your things are safe.");

  await app.visit("Teach");
  await app.pick("Pick files", ...[0, 1, 2].map((seed) => material(`0-${seed}.png`)));
  await page.getByLabel("Name").fill("keys");
  await app.press("Teach from 3 photos");
  await app.hears("Saved keys. It will be learned as soon as the model is ready.");

  host.handlers.set(path, sending(graph.map((byte, at) => (at === 200 ? byte ^ 1 : byte))));
  await app.press("Try again");
  await app.hears(/^The model arrived damaged/);
  host.handlers.clear();
  await app.press("Try again");
  await app.visit("Recognise", material("ask-0.y4m"));
  await expect(app.answer).toHaveText("keys");
  expect(host.requested.filter((each) => each.endsWith("trunk.onnx"))).toHaveLength(1);
});

test("a tab closed in mid-teaching loses neither the photos nor the name", async ({
  app,
  page,
  context,
  host,
  cameraFile,
}) => {
  await page.goto(host.url + PATH);
  await app.importThree();
  await app.visit("Teach");
  await page.getByLabel("Name").fill("hat");
  await app.pick("Pick files", material("none-0.png"), material("none-1.png"));
  await app.hears(/^Added 2 photos/);
  await page.close();

  const again = new App(await context.newPage(), cameraFile);
  await again.page.goto(host.url + PATH);
  await expect(again.notice).toContainText("The app closed before teaching was finished. It kept your 2 photos");
  await expect(again.page.getByLabel("Name")).toHaveValue("hat");
  // This time it is closed after the photos are stored, while the model is still to learn them.
  await again.settles();
  const learning = await holdBack(again.page, "adapt");
  await again.press("Teach from 2 photos");
  await learning.reached();
  await again.page.close();

  const last = new App(await context.newPage(), cameraFile);
  await last.page.goto(host.url + PATH);
  await expect(last.heading).toHaveText("Recognise");
  await last.visit("Things");
  await last.expectThings(...THREE, "hat 2 photos");
  await last.visit("Recognise", material("ask-1.y4m"));
  await expect(last.answer).toHaveText("10");
});

test("a corrupt import changes nothing", async ({ app, page, host }, info) => {
  await page.goto(host.url + PATH);
  await app.importThree();
  const whole = await readFile(material("python.fsm"));
  const inPhoto = whole.indexOf("IDAT") + 20;
  const cause = "It is damaged, or is not a file that this app exported.";
  for (const [name, bytes] of [
    ["short.fsm", whole.subarray(0, whole.length / 2)],
    ["flipped.fsm", whole.map((byte, at) => (at === inPhoto ? byte ^ 1 : byte))],
  ] as const) {
    await writeFile(info.outputPath(name), bytes);
    await app.pick("Import", info.outputPath(name));
    await expect(app.notice).toContainText(`${name} was not imported, and your things are unchanged. ${cause}`);
  }
  await page.reload();
  await app.expectThings(...THREE);
});

test("the policy stops the page and its workers from reaching another origin", async ({ app, page, host }) => {
  const other = await Host.start({});
  other.headers = { "Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin" };
  const reach = (url: string) =>
    fetch(url).then(
      () => "reached",
      () => "stopped",
    );
  try {
    await page.goto(`${host.url}${PATH}#/settings`);
    expect(await page.evaluate(reach, other.url)).toBe("stopped");
    await expect(page.getByRole("definition").first()).toHaveText("Yes.");
    await page.reload();
    await app.importThree();
    await app.settles();
    expect(await page.workers()[0].evaluate(reach, other.url)).toBe("stopped");
    expect(other.requested).toEqual([]);
    expect(host.requested.filter((path) => !path.startsWith(PATH))).toEqual([]);

    host.handlers.set("/plain.html", sending("", "text/html"));
    await page.goto(`${host.url}/plain.html`);
    expect(await page.evaluate(reach, other.url)).toBe("reached");
  } finally {
    other.close();
  }
});

test.describe("fsm demo --lan", () => {
  test.use({ ignoreHTTPSErrors: true });

  test("gives the camera to a browser that accepts its certificate, and says that it is not offline", async ({
    app,
    page,
  }) => {
    const demo = await startDemo("--model", TINY, "--lan", "--address", "127.0.0.1");
    try {
      expect(demo.url).toMatch(/^https:/);
      await page.goto(demo.url);
      await app.importThree();
      await app.visit("Recognise", material("ask-2.y4m"));
      await expect(app.answer).toHaveText("clé");
      await app.visit("Settings");
      await expect(page.getByRole("definition").first()).toContainText("No.");
    } finally {
      await demo.close();
    }
  });
});

test("a closed tab, a failed write or a killed browser leaves each photo in exactly one place", async () => {
  const printed = await run("npx", ["tsx", "benchmarks/web/faults.ts", "0.02"]);
  expect(printed.match(/"failures":\[\]/g)).toHaveLength(4);
});
