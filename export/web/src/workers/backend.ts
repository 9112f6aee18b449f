/** The worker that runs a bundle. It takes one job at a time, moves to threads where they win, and back if they fail. */
import { BundleSource, type Download } from "../bundle/download.js";
import type { Manifest } from "../bundle/manifest.js";
import type { StoredState } from "../learning/state.js";
import type { SentPhoto } from "../photos/decode.js";
import { type Bytes, sha256, utf8 } from "../support/bytes.js";
import { FsmError } from "../support/errors.js";
import type { OnProgress } from "../support/progress.js";
import { type CallOptions, type Remote, WorkerError } from "./remote.js";
import { agreesWithGolden, isFaster, startWorker, threadsToTry } from "./threads.js";

export class Backend {
  /** What the worker answers from, to hand to the one that replaces it. */
  state?: StoredState;
  /** Resolves when the trial of threads, if there is one, is over. */
  settled: Promise<void> = Promise.resolve();
  private queue: Promise<unknown> = Promise.resolve();
  private closed = false;

  private constructor(
    private readonly source: BundleSource,
    readonly manifest: Manifest,
    readonly hash: string,
    private remote: Remote,
    public threads: number,
  ) {}

  static async open(
    address: string | URL,
    offline: boolean,
    allowThreads: boolean,
    onProgress?: OnProgress,
  ): Promise<Backend> {
    const source = await BundleSource.at(address, offline);
    const download = await source.download(onProgress);
    const threads = allowThreads ? threadsToTry(navigator, crossOriginIsolated) : 1;
    const start = async (count: number) =>
      new Backend(source, download.manifest, download.hash, await startWorker(download, count), count);
    if (threads === 1) return start(1);

    const verdict = await source.recall(await verdictKey(download.hash));
    if (verdict?.[0] === threads) return start(threads).catch(() => start(1));
    const backend = await start(1);
    if (!verdict) backend.settled = backend.tryThreads(download, threads);
    return backend;
  }

  /** Runs the job after those before it. */
  run<Result>(job: (remote: Remote) => Promise<Result>): Promise<Result> {
    return this.inTurn(async () => {
      try {
        return await job(this.remote);
      } catch (error) {
        const workerFailed = this.remote.ended || error instanceof WorkerError;
        if (this.threads === 1 || this.closed || !workerFailed) throw error;
        await this.record(1);
        const download = await this.source.download();
        if (download.hash !== this.hash)
          throw new FsmError("The model has changed. Reload the page.", { cause: error });
        await this.moveTo(await startWorker(download, 1), 1);
        return job(this.remote);
      }
    });
  }

  /** Within a job: hands a bitmap to the worker with no copy. Threads may fail, and the job then needs it a second time. */
  handing({ source }: SentPhoto): CallOptions {
    return { transfer: this.threads === 1 && !(source instanceof Blob) ? [source] : [] };
  }

  /** A file of the bundle that opening did not fetch. */
  file(path: string): Promise<Bytes> {
    return this.source.file(this.manifest, path);
  }

  close(): void {
    this.closed = true;
    this.remote.end();
  }

  private inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.queue.then(job);
    this.queue = result.catch(() => undefined);
    return result;
  }

  private async record(threads: number): Promise<void> {
    await this.source.remember(await verdictKey(this.hash), Uint8Array.of(threads));
  }

  private async moveTo(remote: Remote, threads: number): Promise<void> {
    if (this.state) await remote.call("restore", this.state);
    this.remote.end();
    [this.remote, this.threads] = [remote, threads];
    if (this.closed) remote.end();
  }

  private async tryThreads(download: Download, threads: number): Promise<void> {
    let candidate: Remote | undefined;
    try {
      const golden = await this.file(this.manifest.golden);
      // Recorded first, so that a trial that brings the tab down is not repeated at every start.
      await this.record(1);
      const remote = (candidate = await startWorker(download, threads));
      if (!(await agreesWithGolden(remote, golden))) return;
      // In turn with the other jobs, which would disturb the timing.
      await this.inTurn(async () => {
        if (!(await isFaster(remote, this.remote))) return;
        await this.moveTo(remote, threads);
        await this.record(threads);
      });
    } catch {
      // Whatever went wrong, plain wasm carries on.
    } finally {
      if (candidate !== this.remote) candidate?.end();
    }
  }
}

/** A new model or a new browser version gets a new trial. */
async function verdictKey(bundle: string): Promise<string> {
  return `threads/${await sha256(utf8(`${bundle} ${navigator.userAgent}`))}`;
}
