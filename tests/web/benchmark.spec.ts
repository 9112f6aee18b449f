/** The benchmark screen, on a site that `fsm export --target web` wrote. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";

import { expect } from "@playwright/test";
import type { BenchmarkResult } from "fewshot-mobile";

import { PATH, test } from "./support/app.js";
import { audit } from "./support/audit.js";
import { Host } from "./support/host.js";
import { fsm, material, startDemo, TINY } from "./support/programs.js";

test("teaching and fine-tuning are timed, and the result is saved", async ({ app, page }) => {
  await fsm("export", join(TINY, "../model"), "--target", "web", "--out", material("tuning-site"));
  const host = await Host.start({ "/": material("tuning-site") });
  try {
    await page.goto(host.url);
    await app.importThree();
    // The "Ready" that ends relearning would replace the remark that is awaited below.
    await app.settles();
    await app.visit("Settings");
    await app.visit("Benchmark");
    await expect(app.button("Run")).toBeEnabled();
    await app.hears(/^The first run downloads up to [\d.]+ MB for fine-tuning\.$/);
    expect(host.requested.filter((path) => path.includes("gradient"))).toEqual([]);
    for (const [label, value] of Object.entries({
      Objects: 3,
      "Shots of each": 2,
      "Fine-tuning steps": 3,
      Repeats: 2,
    })) {
      await page.getByLabel(label).fill(`${value}`);
    }
    await app.press("Run");
    await app.hears(
      /^Task\. 3 objects, 6 photos\. Teaching\. [\d.]+ seconds\. Fine-tuning\. [\d.]+ seconds for 3 steps/,
    );
    await audit(page);
    const [download] = await Promise.all([page.waitForEvent("download"), app.press("Save the result")]);
    await app.hears("Saved benchmark.json.");
    const result = JSON.parse(await readFile(await download.path(), "utf8")) as BenchmarkResult;
    const twice = [expect.any(Number), expect.any(Number)];
    expect(result).toMatchObject({
      kind: "fsm-benchmark",
      task: { objects: 3, photos: 6 },
      amortized: { seconds: twice },
      fine_tuning: [{ steps: 3, learning_rate: 0.005, seconds: twice }],
    });
    expect(result.fine_tuning[0].last_loss).toBeLessThan(result.fine_tuning[0].first_loss);

    await app.visit("Recognise", material("ask-1.y4m"));
    await expect(app.answer).toHaveText("10");
    await page.reload();
    await app.visit("Settings");
    await app.visit("Benchmark");
    await expect(page.getByRole("definition")).toHaveText(["3 objects, 6 photos", /seconds$/, /for 3 steps/]);
  } finally {
    host.close();
  }
});

test("a model with no gradient graph has its teaching timed, and says so beforehand", async ({ app, page, host }) => {
  await page.goto(`${host.url}${PATH}#/benchmark`);
  await app.hears("This site's model cannot be fine-tuned, so only teaching will be timed.");
  await expect(page.getByText("cannot be fine-tuned").first()).toBeVisible();
  await page.getByLabel("Objects").fill("1");
  await app.press("Run");
  await expect(app.notice).toHaveText("Objects must be a whole number from 2 to 20.");
  await page.getByLabel("Objects").fill("2");
  await app.press("Run");
  await expect(page.getByRole("definition")).toHaveText(["2 objects, 10 photos", /^[\d.]+ seconds$/]);
});

test("the app that fsm demo starts times fine-tuning, with no option given", async ({ app, page }) => {
  const demo = await startDemo("--model", join(TINY, "../model"));
  try {
    await page.goto(`${demo.url}#/benchmark`);
    await page.getByLabel("Objects").fill("2");
    await page.getByLabel("Repeats").fill("1");
    await app.press("Run");
    await app.hears(/Fine-tuning\. [\d.]+ seconds for 5 steps, [\d.]+ times as long$/);
  } finally {
    await demo.close();
  }
});
