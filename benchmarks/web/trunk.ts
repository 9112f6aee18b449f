/** Times the trunk of `compact` against that of `float16`, in each of the machine's browsers: `tsx trunk.ts [MODEL]`. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { type BrowserName, BROWSERS, openIn } from "../../tests/web/support/browsers.js";
import { Host, ISOLATING_HEADERS, sending } from "../../tests/web/support/host.js";
import { fsm, ROOT } from "../../tests/web/support/programs.js";
import { posted } from "../../tests/web/support/suites.js";

type Report = { medians: number[]; error: number } | { failure: string };

const FORMS = ["float16", "compact"];
/** The library never starts threads in WebKit. */
const THREADS: Record<BrowserName, number[]> = { Chromium: [1, 2], Firefox: [1, 2], WebKitGTK: [1] };

async function timeIn(host: Host, name: BrowserName, threads: number) {
  const reported = posted(host, "/report").then((body) => JSON.parse(String(body)) as Report);
  const browser = await openIn(name, `${host.url}/?threads=${threads}&form=${FORMS.join("&form=")}`);
  const report = await Promise.race([reported, browser.ended.then(() => ({ failure: "it ended early" }))]);
  await browser.close();
  if ("failure" in report) throw new Error(`${name}: ${report.failure}`);
  const [plain, compact] = report.medians;
  return {
    browser: name,
    threads,
    "float16, ms": +plain.toFixed(1),
    "compact, ms": +compact.toFixed(1),
    ratio: +(plain / compact).toFixed(2),
    "relative difference": +report.error.toPrecision(1),
  };
}

const folder = await mkdtemp(join(tmpdir(), "fsm-trunk-"));
const runtime = join(ROOT, "node_modules/onnxruntime-web/dist");
const host = await Host.start({ "/runtime/": runtime, "/benchmark/": import.meta.dirname, "/": folder });
host.headers = ISOLATING_HEADERS;
host.handlers.set(
  "/index.html",
  sending('<script type="module" src="/benchmark/trunk-page.js"></script>', "text/html"),
);
try {
  for (const form of FORMS)
    await fsm("export", process.argv[2] ?? "fast", "--precision", form, "--out", join(folder, form));
  const rows = [];
  for (const name of (Object.keys(BROWSERS) as BrowserName[]).filter((each) => BROWSERS[each]))
    for (const threads of THREADS[name]) rows.push(await timeIn(host, name, threads));
  console.table(rows);
} finally {
  host.close();
  await rm(folder, { recursive: true });
}
