/** The person is told what has happened, truly, and is left where they were. */
import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";

import { expect } from "@playwright/test";

import { PATH, test } from "./support/app.js";
import { holdBack } from "./support/gate.js";
import { holdCamera } from "./support/hand.js";
import { sending } from "./support/host.js";
import { material } from "./support/programs.js";
import { giveVoices } from "./support/voices.js";

test("Delete everything is spoken to the end, and so is its question", async ({ app, page, host }) => {
  const spoken = await giveVoices(page, { name: "voice", lang: "en-GB" });
  await page.goto(host.url + PATH);
  await app.importThree();
  await app.settles();
  await app.press("Speak aloud");
  await app.press("Delete everything");
  await expect.poll(spoken).toContainEqual(expect.stringMatching(/^voice: Delete everything\?\nAll your things/));
  await app.press("Delete for good");
  await expect(app.notice).toHaveText("Everything has been deleted. Speak aloud stays on.");
  expect((await spoken()).at(-1)).toBe("voice: Everything has been deleted. Speak aloud stays on.");
  await expect(app.button("Speak aloud")).toHaveAttribute("aria-pressed", "true");
});

test("a camera that freezes stops Find's guidance, and its recovery is heard", async ({ app, page, host }) => {
  await page.goto(host.url + PATH);
  const camera = await holdCamera(page);
  await camera.pointAt("0-7");
  await page.evaluate("window.pulses = 0; navigator.vibrate = () => ++pulses; 0");
  await app.importThree();
  await app.visit("Find");
  await app.press(app.link(/^2 /));
  await app.hears(/^(Straight ahead|Right in front of you|To the|Higher|Lower)/);

  await camera.setMuted(true);
  await app.hears("The camera has frozen, so I can't see anything for now. You can pick a photo instead.");
  await expect(page.locator(".no-camera")).toContainText("The camera has frozen");
  await expect(page.locator(".answer, .outline")).toHaveCount(0);
  const pulses = await page.evaluate("pulses");
  // Longer than the slowest pulses are apart.
  await page.waitForTimeout(1500);
  expect(await page.evaluate("pulses")).toBe(pulses);

  await camera.pointAt("none-7");
  await camera.setMuted(false);
  await app.hears("The camera is working again.");
  await app.hears("Not in view. Sweep slowly.");
});

test("Try the camera again keeps the focus while it fails, and passes it on", async ({ app, page, context, host }) => {
  await context.clearPermissions();
  await context.grantPermissions([], { origin: host.url });
  await page.goto(`${host.url}${PATH}#/teach`);
  await app.hears(/^The camera is not allowed/);
  await app.press("Try the camera again");
  await app.hears(/^The camera is not allowed/);
  await expect(app.button("Try the camera again")).toBeFocused();
  await context.grantPermissions(["camera"], { origin: host.url });
  await app.press("Try the camera again");
  await app.hears("The camera is working again.");
  await expect(app.heading).toBeFocused();
});

test("a picked photo is answered afresh once it has been corrected", async ({ app, page, host }) => {
  await page.goto(host.url + PATH);
  await app.importThree();
  await app.visit("Recognise");
  await app.pick("Pick a photo", material("1-7.png"));
  await app.hearsName("10");
  await app.press("That's wrong");
  await expect(app.dialog).toHaveAccessibleDescription(/^I said "10"\./);
  await app.press("None of your things");
  await app.hears("None of your things");
  await expect(app.answer).toHaveText("None of your things");
});

test("Enter in Name goes on, progress shows at once, and its end takes no focus from typing", async ({
  app,
  page,
  host,
}) => {
  const name = page.getByLabel("Name");
  await page.goto(`${host.url}${PATH}#/teach`);
  await app.settles();
  await expect(app.button("Record")).toBeEnabled();
  await name.fill("keys");
  await name.press("Enter");
  await app.hears("Record, take or pick some photos of it first.");
  await expect(app.button("Record")).toBeFocused();

  await app.addPhotos("0-0", "0-1");
  const learning = await holdBack(page, "adapt");
  // While the store is held, nothing has been saved and the model has not been asked.
  await page.evaluate(
    (lock) =>
      new Promise<void>((held) => {
        const hold = () => new Promise((release) => held(void Object.assign(window, { release })));
        void navigator.locks.request(lock, hold);
      }),
    `my-things ${PATH}`,
  );
  const top = () => name.evaluate((field) => field.closest("main")!.offsetTop);
  const before = await top();
  await name.press("Enter");
  await expect(page.getByRole("progressbar", { name: "Learning" })).toBeVisible();
  expect(await top()).toBe(before);
  await page.evaluate("release()");

  await learning.reached();
  await expect(name).toHaveValue("");
  await page.keyboard.type("my m");
  await learning.open();
  await expect(app.button("Try it")).toBeVisible();
  await page.keyboard.type("ug");
  await expect(name).toHaveValue("my mug");
});

test("ten unreadable files make one short message, which covers no control", async ({ app, page, host }, info) => {
  const files = Array.from({ length: 10 }, (_, number) => info.outputPath(`${number}.jpg`));
  await Promise.all(files.map((file) => writeFile(file, "not a photo")));
  await page.goto(`${host.url}${PATH}#/teach`);
  await app.pick("Pick files", ...files);
  await app.hears(/^No photos were added\. 0\.jpg, 1\.jpg, and 8 more cannot be read\. They are damaged/);
  await expect(app.notice).toHaveCount(1);
  for (const name of ["Pick files", "Record", "Take photo"])
    await expect(app.button(name)).toBeInViewport({ ratio: 1 });
});

test("a model that is missing or damaged is told in plain words", async ({ app, page, host }) => {
  const manifest = `${PATH}model/manifest.json`;
  host.handlers.set(manifest, (response) => response.writeHead(404).end());
  await page.goto(host.url + PATH);
  await app.hears("The model did not download. Your things are safe. Check the connection and try again.");
  host.handlers.set(manifest, (response) => response.end("{"));
  await app.press("Try again");
  await app.hears("The model arrived damaged, or did not start. Your things are safe. Try again.");
  await expect(page.locator("body")).not.toContainText("manifest");
});

test("the licences name the HEIC decoder's, and have a way back", async ({ app, page, host }) => {
  await page.goto(`${host.url}${PATH}#/settings`);
  await app.visit("Open-source licences");
  await expect(page.locator(".licences")).toContainText(
    /libheif.*GNU LESSER GENERAL PUBLIC LICENSE.*GNU GENERAL PUBLIC/s,
  );
  await app.press(app.link("Back"));
  await expect(app.heading).toHaveText("Settings");
});

test("the licences credit the model's training data, also offline", async ({ app, page, host }) => {
  const credits = "Fruits, by Horea Mureșan. CC BY 4.0.";
  const manifest = JSON.parse(await readFile(material("site/model/manifest.json"), "utf8")) as { files: object };
  const listed = { sha256: createHash("sha256").update(credits).digest("hex"), bytes: Buffer.byteLength(credits) };
  manifest.files = { ...manifest.files, "CREDITS.txt": listed };
  host.handlers.set(`${PATH}model/manifest.json`, sending(JSON.stringify(manifest), "application/json"));
  host.handlers.set(`${PATH}model/CREDITS.txt`, sending(credits, "text/plain"));
  await page.goto(`${host.url}${PATH}#/settings`);
  await expect(page.getByRole("definition").first()).toHaveText("Yes.");
  const isKept = async (hash: string) => Boolean(await caches.match(`model/sha256/${hash}`));
  await expect.poll(() => page.evaluate(isKept, listed.sha256)).toBe(true);

  host.close();
  await page.reload();
  await app.visit("Open-source licences");
  await expect(page.getByRole("heading", { level: 2 })).toHaveText(["The model's training data", "Software"]);
  await expect(page.locator(".licences").first()).toHaveText(credits);
});
