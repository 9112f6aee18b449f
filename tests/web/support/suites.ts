/** Runs a suite of tests/web/library in a browser, against the installed package. */
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

import { expect } from "@playwright/test";
import { build } from "esbuild";

import { type BrowserName, openIn } from "./browsers.js";
import { Host, ISOLATING_HEADERS, sending } from "./host.js";
import { installedLibrary, ROOT, TINY } from "./programs.js";

/** `folders` are served beside the library and the fixtures. */
export async function hostSuite(suite: string, folders: Record<string, string>): Promise<Host> {
  const { outputFiles } = await build({
    entryPoints: [join(ROOT, "tests/web/library", suite)],
    bundle: true,
    write: false,
    format: "esm",
    plugins: [
      {
        name: "built",
        setup: (on) => on.onResolve({ filter: /^fewshot-mobile$/ }, () => ({ path: "./index.js", external: true })),
      },
    ],
  });
  const host = await Host.start({ "/lib/": installedLibrary(), "/fixtures/": join(TINY, ".."), ...folders });
  host.headers = ISOLATING_HEADERS;
  host.handlers
    .set("/index.html", sending('<!doctype html><script type="module" src="/lib/suite.js"></script>', "text/html"))
    .set("/lib/suite.js", sending(outputFiles[0].contents, "text/javascript"));
  return host;
}

/** What the page will post there. */
export const posted = (host: Host, path: string) =>
  new Promise<Buffer>((resolve) =>
    host.handlers.set(path, (response, request) =>
      buffer(request)
        .then(resolve)
        .then(() => response.end()),
    ),
  );

/** It closes the host. */
export async function expectToPass(name: BrowserName, host: Host): Promise<void> {
  const reported = posted(host, "/results");
  const browser = await openIn(name, host.url);
  const failed = Promise.race([browser.ended, new Promise((resolve) => setTimeout(resolve, 500_000).unref())]);
  const report = await Promise.race([reported, failed.then(() => `{"the browser": "ended or hung"}`)]);
  await browser.close();
  host.close();
  const results = Object.entries(JSON.parse(String(report)) as Record<string, string>);
  expect(results.filter(([, result]) => result !== "passed")).toEqual([]);
  expect(results.length).toBeGreaterThan(10);
}
