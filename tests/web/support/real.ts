/** The shipped model, and whether the real photos are there. FSM_TEST_MODEL names another model or a bundle. */
import { existsSync } from "node:fs";
import { join } from "node:path";

import { python, ROOT } from "./programs.js";

/** CI never skips for want of data. */
export const lacksSet = (name: string) => !existsSync(join(ROOT, `../shared/data/${name}.zip`)) && !process.env.CI;

export async function realBundle(): Promise<string> {
  const resolve =
    "import sys, fewshot_mobile.runtime.bundle.model_lookup as l, fewshot_mobile.demo.model as m; " +
    "print(l.resolve_bundle(sys.argv[1], m.site_precision(l.find_model(sys.argv[1]))))";
  return (await python("-c", resolve, process.env.FSM_TEST_MODEL ?? "fast")).trim();
}
