/** Runs library/finding.ts in each browser, and searches in Python with the profile that it saved. */
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { expect, test } from "@playwright/test";

import { parseManifest } from "../../export/web/src/bundle/manifest-checks.js";
import { checkFinding } from "../../export/web/src/finding/golden.js";
import type { Run } from "../../export/web/src/finding/graphs.js";
import { readTensors, sizeOf } from "../../export/web/src/support/safetensors.js";
import { type BrowserName, BROWSERS } from "./support/browsers.js";
import { material, python } from "./support/programs.js";
import { realBundle } from "./support/real.js";
import { expectToPass, hostSuite, posted } from "./support/suites.js";

/** Prints the names that Python finds in a scene. It fails if the profile's own state could not be used. */
const FIND_IN_PYTHON = `
import sys
from fewshot_mobile import Recognizer
profile, bundle, scene = sys.argv[1:]
recognizer = Recognizer.open(profile, bundle, progress=lambda *_: sys.exit("it was relearned"))
print(*sorted(found.name for found in recognizer.find(scene)))
`;

const own = (name = "") => material(join("finding", name));
let bundle: string;

test.beforeAll(async () => {
  bundle = await realBundle();
  if (!existsSync(own("answers.json"))) await python("-m", "tests.web.support.finding_material", own(), bundle);
});

test("the golden check fails blank graphs, and fails the loop only for a wrong setting", async () => {
  const manifest = parseManifest(await readFile(join(bundle, "manifest.json")));
  const golden = readTensors(new Uint8Array(await readFile(join(bundle, manifest.golden))));
  const blank: Run = (graph) => {
    const zeros = manifest.graphs[graph].outputs.map(
      ({ name, shape }) => [name, { shape, data: new Float32Array(sizeOf(shape)) }] as const,
    );
    return Promise.resolve(Object.fromEntries(zeros));
  };
  const passed = async () =>
    (await checkFinding(manifest, blank, golden))
      .filter(({ error, allowed }) => error <= allowed)
      .map(({ name }) => name);
  const ofTeaching = ["find.level.after", "find.subjects", "find.state.counts"];
  expect(await passed()).toEqual([...ofTeaching, "find.hits.labels", "find.hits.odds", "find.hits.boxes"]);
  manifest.finder!.settings.bias += 0.1;
  expect(await passed()).not.toContain("find.hits.odds");
});

for (const name of Object.keys(BROWSERS) as BrowserName[]) {
  test(`the library finds and follows in ${name}`, async () => {
    test.skip(!BROWSERS[name] && !process.env.CI, `${name} is not installed`);
    const host = await hostSuite("finding.ts", { "/bundle/": bundle, "/material/": own() });
    const saved = posted(host, "/saved");
    await expectToPass(name, host);

    const profile = test.info().outputPath("saved.fsm");
    await writeFile(profile, await saved);
    expect((await python("-c", FIND_IN_PYTHON, profile, bundle, own("desk.png"))).trim()).toBe("keys keys mug");
  });
}
