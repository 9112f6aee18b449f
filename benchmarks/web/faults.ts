/**
 * Closes tabs, fails writes and kills Chromium while the app's storage is being written, and checks that each photo is
 * then in exactly one place: `tsx faults.ts [SHARE] [RESULT.json]`. Linux and macOS only.
 */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { chromium } from "@playwright/test";
import { build } from "esbuild";

import { BROWSERS, CHROMIUM_OPTIONS } from "../../tests/web/support/browsers.js";
import { Host, sending } from "../../tests/web/support/host.js";
import type { Campaign, Fault } from "./faults/campaign.js";

declare const campaign: Campaign;

const FAULTS: Record<Fault, number> = {
  "refused request": 600,
  "aborted write": 600,
  "closed tab": 760,
  "killed browser": 40,
};
const LONGEST_WAIT_MS = 40;
const [share = "1", out] = process.argv.slice(2);

const host = await Host.start({});
for (const name of ["campaign", "tab"]) {
  const entryPoints = [join(import.meta.dirname, `faults/${name}.ts`)];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: "esm", minify: true, write: false });
  host.handlers.set(`/${name}.html`, sending(`<body><script type="module" src="${name}.js"></script>`, "text/html"));
  host.handlers.set(`/${name}.js`, sending(outputFiles[0].contents, "text/javascript"));
}

const home = await mkdtemp(join(tmpdir(), "fsm-faults-"));
let starts = 0;

async function start() {
  const options = { executablePath: BROWSERS.Chromium, args: CHROMIUM_OPTIONS };
  const context = await chromium.launchPersistentContext(home, options);
  const [page] = context.pages();
  await page.goto(`${host.url}/campaign.html`);
  await page.evaluate((seed) => campaign.seed(seed), starts++);
  const devTools = await context.browser()!.newBrowserCDPSession();
  const { processInfo } = await devTools.send("SystemInfo.getProcessInfo");
  // Playwright makes the browser the leader of a group, which holds its other processes.
  return { context, page, group: processInfo.find(({ type }) => type === "browser")!.id };
}

let browser = await start();

async function attempt(fault: Fault, turn: number): Promise<string | undefined> {
  if (fault !== "killed browser")
    return browser.page.evaluate(async (fault) => campaign.strike(fault, await campaign.next()), fault);
  const trial = await browser.page.evaluate(() => campaign.next());
  await browser.page.evaluate((trial) => campaign.begin(trial), trial);
  await setTimeout((LONGEST_WAIT_MS * turn) / FAULTS[fault]);
  const closed = browser.context.waitForEvent("close");
  process.kill(-browser.group, "SIGKILL");
  await closed;
  browser = await start();
  return browser.page.evaluate((trial) => campaign.judge(trial), trial);
}

interface Tally {
  faults: number;
  left: Record<string, number>;
  failures: string[];
}

const tallies: Record<string, Tally> = {};
for (const fault of Object.keys(FAULTS) as Fault[]) {
  const tally: Tally = { faults: 0, left: {}, failures: [] };
  tallies[fault] = tally;
  while (tally.faults < Math.ceil(Number(share) * FAULTS[fault])) {
    try {
      const left = await attempt(fault, tally.faults);
      if (!left) continue;
      tally.left[left] = (tally.left[left] ?? 0) + 1;
    } catch (error) {
      tally.failures.push(String(error).split("\n")[0]);
      await browser.page.evaluate(() => campaign.reset());
    }
    tally.faults++;
  }
  console.log(fault, JSON.stringify(tally));
}
const version = browser.context.browser()!.version();
await browser.context.close();
host.close();
await rm(home, { recursive: true, force: true, maxRetries: 10 });
if (out) await writeFile(out, `${JSON.stringify({ browser: `Chromium ${version}`, faults: tallies }, null, 2)}\n`);
process.exitCode = Number(Object.values(tallies).some(({ failures }) => failures.length));
