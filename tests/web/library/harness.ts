/** What the library's suites share. They run inside each browser, on the built package, and post their results back. */
import { assert } from "chai";
import { FsmError } from "fewshot-mobile";

import { neededGraphs } from "../../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../../export/web/src/bundle/manifest-checks.js";
import { bytesOf } from "../../../export/web/src/support/bytes.js";
import { startWorker } from "../../../export/web/src/workers/threads.js";

export type Tests = Record<string, () => Promise<void>>;

export const isWebKit = !/Chrome|Firefox/.test(navigator.userAgent);

export const file = async (path: string) =>
  new File([await (await fetch(path)).blob()], path.split("/").at(-1) as string);
export const photo = (name: string) => file(`/material/${name}`);

export async function refuses(attempt: Promise<unknown>, message: RegExp): Promise<void> {
  const error = await attempt.then(
    () => "no error",
    (thrown: unknown) => thrown,
  );
  assert.instanceOf(error, FsmError);
  assert.match(error.message, message);
}

/** `steps` are some of the checks that must have been made. */
export async function assertGolden(threads: number, bundle: string, steps: string[]): Promise<void> {
  const read = async (path: string) => bytesOf(await file(path));
  const manifest = parseManifest(await read(`${bundle}/manifest.json`));
  const graphs = neededGraphs(manifest).map(async ([, { path }]) => [path, await read(`${bundle}/${path}`)] as const);
  const wasm = await read("/lib/ort-wasm-simd-threaded.wasm");
  const remote = await startWorker(
    { manifest, hash: "", wasm, graphs: Object.fromEntries(await Promise.all(graphs)) },
    threads,
  );
  const checks = await remote.call("golden", await read(`${bundle}/golden.safetensors`)).finally(() => remote.end());
  assert.includeMembers(
    checks.map((check) => check.name),
    ["first.photo", "answer.scores", ...steps],
  );
  for (const { name, error, allowed } of checks) assert.isAtMost(error, allowed, name);
}

/** In order. The first two make what the rest start from, and `reset` comes before each of the rest. */
export async function runAndReport(tests: Tests, reset: () => Promise<void>): Promise<void> {
  const results: Record<string, string> = {};
  for (const [name, test] of Object.entries(tests)) {
    try {
      if (Object.keys(results).length >= 2) await reset();
      await test();
      results[name] = "passed";
    } catch (error) {
      results[name] = String(error);
    }
  }
  await fetch("/results", { method: "POST", body: JSON.stringify(results) });
}
