/** Runs library/suite.ts in each browser, and opens in Python the profiles that it saved. */
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { expect, test } from "@playwright/test";
import { transform } from "esbuild";

import { type BrowserName, BROWSERS } from "./support/browsers.js";
import { guideSamples } from "./support/guide.js";
import { type Host, sending } from "./support/host.js";
import { KINDS, material, python, TINY } from "./support/programs.js";
import { expectToPass, hostSuite, posted } from "./support/suites.js";

/** For each profile and bundle, prints Python's answer for a photo. It fails if a profile's own state could not be used. */
const READ_IN_PYTHON = `
import json, sys
from fewshot_mobile import Recognizer
for profile, bundle in zip(sys.argv[2::2], sys.argv[3::2]):
    recognizer = Recognizer.open(profile, bundle, progress=lambda *_: sys.exit(f"{profile} was relearned"))
    answer = recognizer.predict(sys.argv[1])
    print(json.dumps({"objects": recognizer.objects, "label": answer.label, "scores": answer.scores}))
`;

async function hostNaming(): Promise<Host> {
  const host = await hostSuite("suite.ts", {
    "/bundle/": TINY,
    "/misshapen/": TINY,
    "/nearest/": TINY,
    "/material/": material(),
  });
  const manifest = JSON.parse(await readFile(join(TINY, "manifest.json"), "utf8")) as {
    graphs: Record<string, Record<"inputs" | "outputs", { name: string; shape: number[] }[]>>;
  };
  const nearest = JSON.stringify({
    ...manifest,
    requires: ["adapter:film", "head:nearest"],
    head: { kind: "nearest", settings: { sharpness: 20 } },
  });
  const head = await transform(guideSamples().head, { loader: "ts" });
  for (const { inputs, outputs } of Object.values(manifest.graphs))
    for (const { name, shape } of [...inputs, ...outputs]) if (name === "maps") shape[1]++;
  host.handlers
    .set("/nearest/manifest.json", sending(nearest))
    .set("/nearest-head.js", sending(head.code, "text/javascript"))
    .set("/misshapen/manifest.json", sending(JSON.stringify(manifest)));
  return host;
}

for (const name of Object.keys(BROWSERS) as BrowserName[]) {
  test(`the library's tests pass in ${name}`, async () => {
    test.skip(!BROWSERS[name] && !process.env.CI, `${name} is not installed`);
    const host = await hostNaming();
    const kinds = await readdir(KINDS);
    const saved = ["tiny", ...kinds].map((kind) => posted(host, `/saved/${kind}`));
    await expectToPass(name, host);
    expect(host.requested).toContain("/material/later/trunk.onnx");
    expect(host.requested.filter((path) => path.includes("later_"))).toEqual([]);

    const pairs = [];
    for (const [at, bundle] of [TINY, ...kinds.map((kind) => join(KINDS, kind))].entries()) {
      const profile = test.info().outputPath(`${at}.fsm`);
      await writeFile(profile, await saved[at]);
      pairs.push(profile, bundle);
    }
    const printed = await python("-c", READ_IN_PYTHON, material("1-7.png"), ...pairs);
    type Answer = { scores: Record<string, number> };
    const [tiny, ...others] = printed
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line) as Answer);
    expect(tiny).toMatchObject({ objects: { 10: 4, 2: 4, clé: 4 }, label: "10" });
    for (const [at, kind] of kinds.entries()) {
      const answers = JSON.parse(await readFile(material(`${kind}.json`), "utf8")) as Record<string, Answer>;
      for (const [object, score] of Object.entries(answers["1-7.png"].scores))
        expect(others[at].scores[object], kind).toBeCloseTo(score, 3);
    }
  });
}
