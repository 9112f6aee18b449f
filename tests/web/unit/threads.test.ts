/** The choice between plain wasm and threads, with stand-ins for the workers and the download. */
import { afterAll, beforeEach, expect, test, vi } from "vitest";

import { BundleSource } from "../../../export/web/src/bundle/download.js";
import type { Request } from "../../../export/web/src/worker.js";
import { Backend } from "../../../export/web/src/workers/backend.js";
import { threadsToTry } from "../../../export/web/src/workers/threads.js";

const CHROME = "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/126.0 Mobile Safari/537.36";
const IPHONE = "Mozilla/5.0 (iPhone) AppleWebKit/605.1.15 CriOS/126.0 Mobile/15E148 Safari/604.1";

let threaded: { time: number; error: number; crashes: string };
let calls: string[];

class FakeWorker {
  onmessage!: (event: { data: unknown }) => void;
  onerror!: (event: unknown) => void;
  private threads = 1;

  postMessage({ id, method, input }: Extract<Request, { method: string }>): void {
    if (method === "open") this.threads = (input as { threads: number }).threads;
    calls.push(`${method} on ${this.threads}`);
    const { time, error, crashes } = this.threads > 1 ? threaded : { time: 100, error: 0, crashes: "" };
    const result = method === "time" ? time : method === "golden" ? [{ error, allowed: 1e-4 }] : this.threads;
    queueMicrotask(() =>
      method === crashes ? this.onerror({ preventDefault() {} }) : this.onmessage({ data: { id, result } }),
    );
  }

  terminate(): void {}
}

beforeEach(() => {
  [threaded, calls] = [{ time: 50, error: 0, crashes: "" }, []];
  const stored = new Map<string, Uint8Array>();
  vi.stubGlobal("Worker", FakeWorker).stubGlobal("crossOriginIsolated", true);
  vi.stubGlobal("navigator", { userAgent: CHROME, hardwareConcurrency: 8 });
  vi.spyOn(BundleSource, "at").mockResolvedValue({
    download: () => Promise.resolve({ hash: "bundle", manifest: {} }),
    file: () => Promise.resolve(new Uint8Array()),
    recall: (key: string) => Promise.resolve(stored.get(key)),
    remember: (key: string, bytes: Uint8Array) => Promise.resolve(stored.set(key, bytes)),
  } as unknown as BundleSource);
});

afterAll(() => void (vi.unstubAllGlobals(), vi.restoreAllMocks()));

async function settled(): Promise<Backend> {
  const backend = await Backend.open("bundle", true, true);
  await backend.settled;
  return backend;
}

test("threads are never tried on an iPhone, on two cores, or on a page that is not isolated", () => {
  const tried = (userAgent: string, hardwareConcurrency: number, isolated = true) =>
    threadsToTry({ userAgent, hardwareConcurrency }, isolated);
  expect([tried(CHROME, 16), tried(IPHONE, 6), tried(CHROME, 2), tried(CHROME, 8, false)]).toEqual([4, 1, 1, 1]);
});

test("threads that are faster and right are used, at once the next time", async () => {
  expect((await settled()).threads).toBe(4);
  calls = [];
  await settled();
  expect(calls).toEqual(["open on 4"]);
});

test.each([{ time: 90 }, { error: 0.01 }, { error: NaN }, { crashes: "open" }, { crashes: "golden" }])(
  "threads with %o are dropped, and not tried again",
  async (fault) => {
    Object.assign(threaded, fault);
    expect((await settled()).threads).toBe(1);
    calls = [];
    await settled();
    expect(calls).toEqual(["open on 1"]);
  },
);

test("an error of the caller's own leaves the threads in place", async () => {
  const backend = await settled();
  await expect(backend.run(() => Promise.reject(new Error("stopped by the caller")))).rejects.toThrow("by the caller");
  expect(backend.threads).toBe(4);
});

test("when threads crash later, the call is answered by plain wasm with what was taught", async () => {
  const backend = await settled();
  backend.state = { state: new Uint8Array(), rows: { objects: 1, none: 0 }, photos: [] };
  [threaded.crashes, calls] = ["predict", []];
  await backend.run((remote) => remote.call("predict", { photo: { source: new Blob(), name: "" }, strictness: 0.5 }));
  expect(calls).toEqual(["predict on 4", "open on 1", "restore on 1", "predict on 1"]);
  expect((await settled()).threads).toBe(1);
});
