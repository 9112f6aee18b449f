/** Runs library/finding.ts in each browser, and searches in Python with the profile that it saved. */
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";

import { expect, test } from "@playwright/test";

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
