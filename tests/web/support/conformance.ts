/** Reads the data of tests/conformance. Its README gives the form. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { test } from "vitest";

import { ROOT, TINY } from "./programs.js";

export const CONFORMANCE = join(ROOT, "tests/conformance");

type Json = Record<string, unknown>;

export const conformance = <Data>(name: string): Data =>
  JSON.parse(readFileSync(join(CONFORMANCE, `${name}.json`), "utf8")) as Data;

export function each<Case>(name: string, key = "cases") {
  const cases = conformance<Record<string, Case[]>>(name)[key];
  if (!cases.length) throw new Error(`${name}.json has no ${key}`);
  return test.each(cases);
}

export interface ManifestCase {
  why: string;
  bundle: string;
  accepted: boolean;
  changes: { at: string[]; to?: unknown }[];
}

export function changedManifest({ bundle, changes }: Pick<ManifestCase, "bundle" | "changes">): Buffer {
  const manifest = JSON.parse(readFileSync(join(TINY, "..", bundle, "manifest.json"), "utf8")) as Json;
  for (const { at, to } of changes) {
    const holder = at.slice(0, -1).reduce((parent, key) => parent[key] as Json, manifest);
    // JSON leaves out a key whose value is undefined.
    holder[at[at.length - 1]] = to;
  }
  return Buffer.from(JSON.stringify(manifest));
}
