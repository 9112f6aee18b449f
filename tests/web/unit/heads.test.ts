/** Registering a head from outside the library. library/suite.ts runs one in a worker. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { registerHead } from "fewshot-mobile";
import { expect, test } from "vitest";

import type { Manifest } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { toPrediction } from "../../../export/web/src/prediction.js";
import { TINY } from "../support/programs.js";

const moduleOf = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;
const kindNamed = (name: string) =>
  moduleOf(`export default { name: "${name}", settings: ["gain"], reads: () => ({ heat: [1, 3, 5] }), create() {} }`);

test("a bundle opens once its head is registered, and is held to what that head declares", async () => {
  const manifest = JSON.parse(readFileSync(join(TINY, "manifest.json"), "utf8")) as Manifest;
  const heat = { name: "heat", dtype: "float32", shape: [1, 3, 5] };
  manifest.requires = ["adapter:film", "head:oblong"];
  manifest.head = { kind: "oblong", settings: { gain: 2 } };
  manifest.graphs.classifier.outputs = [heat];
  const parse = () => parseManifest(Buffer.from(JSON.stringify(manifest)));
  expect(parse).toThrow(/requires head:oblong/);

  await Promise.all([registerHead(kindNamed("oblong")), registerHead(kindNamed("oblong"))]);
  expect(parse().head.kind).toBe("oblong");
  heat.shape = [1, 5, 3];
  expect(parse).toThrow(/gives no heat/);
  manifest.head.settings = {};
  expect(parse).toThrow(/head.settings.gain is missing/);
});

test.each([
  [/a head called "focus" already/, kindNamed("focus")],
  [/needs name, settings, reads and create/, moduleOf('export default { name: "half" }')],
  [/could not be loaded: broken/, moduleOf('throw new Error("broken")')],
])("a module is refused: %s", async (message, module) => {
  await expect(registerHead(module)).rejects.toThrow(message);
});

test("an answer must cover every object", () => {
  const answer = { scores: [1], match: [1], boxes: null, reason: null, width: 1, height: 1 };
  expect(toPrediction(answer, ["cup"]).label).toBe("cup");
  expect(() => toPrediction(answer, ["cup", "pen"])).toThrow(/one answer for each/);
  expect(() => toPrediction({ ...answer, kept: [1, 1] }, ["cup"])).toThrow(/one answer for each/);
});
