/** Use without sight, and without a pointer. */
import { expect, type Locator } from "@playwright/test";

import { PATH, test } from "./support/app.js";
import { audit } from "./support/audit.js";
import { material } from "./support/programs.js";
import { giveVoices } from "./support/voices.js";

test("axe finds no violation on any screen, light or dark, and targets are large", async ({ app, page, host }) => {
  const auditSettled = () => app.settles().then(() => audit(page));
  await page.setViewportSize({ width: 320, height: 640 });
  await page.goto(host.url + PATH);
  await expect(app.link("Teach your first thing")).toBeVisible();
  await auditSettled();
  await app.importThree();
  await auditSettled();
  await app.press("Delete everything");
  await expect(page.getByRole("dialog")).toBeVisible();
  await auditSettled();
  await page.keyboard.press("Escape");
  await app.press(app.link(/^2 /));
  await expect(app.button("Rename")).toBeVisible();
  await auditSettled();
  await app.visit("Teach", material("dark.y4m"));
  await app.pick("Pick files", material("0-5.png"), material("answers.json"));
  await expect(page.locator(".hint")).toBeVisible();
  await expect(app.notice).toBeVisible();
  await auditSettled();
  await app.visit("Recognise", material("ask-0.y4m"));
  await expect(app.answer).toHaveText("2");
  await auditSettled();
  await app.press("That's wrong");
  await expect(page.getByRole("dialog")).toBeVisible();
  await auditSettled();
  await page.keyboard.press("Escape");
  await app.visit("Find");
  await expect(app.link(/^2 /)).toBeVisible();
  await auditSettled();
  await app.press(app.link(/^2 /));
  await expect(page.locator(".answer.found")).toBeVisible();
  await auditSettled();
  await app.visit("Settings");
  await expect(page.getByLabel("Tones")).toBeVisible();
  await auditSettled();
});

test("the keyboard alone teaches, corrects, deletes and undoes", async ({ app, page, host }) => {
  const tabTo = async (target: Locator) => {
    await expect(target).toBeEnabled();
    for (let presses = 0; presses < 40 && !(await target.evaluate((one) => one.matches(":focus"))); presses++) {
      await page.keyboard.press("Tab");
    }
    await expect(target).toBeFocused();
  };
  const use = (target: Locator) => tabTo(target).then(() => app.pressKey("Enter"));
  await page.goto(host.url + PATH);
  await app.visit("Recognise", material("ask-0.y4m"));

  await use(app.link("Teach your first thing"));
  await expect(page.getByRole("heading", { name: "Teach" })).toBeFocused();
  await use(app.button("Take photo"));
  await app.hears(/^Photo 1/);
  await use(app.button("Teach from 1 photo"));
  await app.hears("Give it a name first.");
  await page.keyboard.type("keys");
  // News of a teaching that had to wait for the model takes no focus.
  await app.settles();
  await use(app.button("Teach from 1 photo"));
  await expect(app.button("Try it")).toBeFocused();
  await app.pressKey("Enter");
  await app.hearsName("keys");

  await use(app.button("That's wrong"));
  await expect(page.getByRole("dialog")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(app.button("That's wrong")).toBeFocused();

  await use(app.link("Things"));
  await use(app.link(/^keys/));
  await use(app.button("Delete thing"));
  await expect(app.button("Undo")).toBeFocused();
  await app.pressKey("Enter");
  await app.expectThings("keys 1 photo");
});

test("an answer goes to the app's voice or to the screen reader, never both", async ({ app, page, host }) => {
  const onAServer = { name: "on a server", lang: "en-US", localService: false, default: true };
  const all = await giveVoices(page, onAServer, { name: "on the device", lang: "en-GB" });
  const spoken = async () => (await all()).filter((text) => text !== "cancelled");
  await page.goto(host.url + PATH);
  await app.importThree();
  await app.visit("Recognise", material("ask-0.y4m"));
  await app.hearsName("2");
  expect(await spoken()).toEqual([]);

  await app.press("Speak aloud");
  await app.visit("Recognise", material("ask-1.y4m"));
  await expect
    .poll(spoken)
    .toEqual(["on the device: Speaking aloud.", expect.stringMatching(/^on the device: 10 (on|in) the \w+\.$/)]);
  expect(await app.announced()).toEqual([]);
});

test("the site can be installed, and asks for lasting storage", async ({ app, page, context, host }) => {
  await page.addInitScript("navigator.storage.persist = async () => true");
  await page.goto(`${host.url}${PATH}#/settings`);
  await expect(page.getByRole("definition").nth(1)).toContainText("The browser may clear it.");
  const { installabilityErrors } = await (await context.newCDPSession(page)).send("Page.getInstallabilityErrors");
  // A test's profile is a private one, from which nothing installs.
  expect(installabilityErrors.filter((error) => error.errorId !== "in-incognito")).toEqual([]);
  await app.importThree();
  await app.visit("Settings");
  await expect(page.getByRole("definition").nth(1)).toHaveText("Kept until you delete it.");
});
