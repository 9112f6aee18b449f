/** Typed calls into a worker. */
import { FsmError } from "../support/errors.js";
import type { OnProgress } from "../support/progress.js";
import type { Methods, Reply, Request } from "../worker.js";

export interface CallOptions {
  onProgress?: OnProgress;
  signal?: AbortSignal;
  /** Parts of the input that move to the worker, and are not copied. */
  transfer?: Transferable[];
}

interface Waiting extends CallOptions {
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

/** An error in the worker that its input does not explain. */
export class WorkerError extends Error {}

export class Remote {
  // Bundlers find the worker by this exact form. It lies beside the built module.
  private readonly worker = new Worker(new URL("./worker.js", import.meta.url), {
    type: "module",
    name: "fewshot-mobile",
  });
  private readonly waiting = new Map<number, Waiting>();
  private lastId = 0;
  private ending?: Error;
  private watchdog?: ReturnType<typeof setTimeout>;

  /** A worker that is silent for `patience` ms during a call is taken to hang, and is ended. */
  constructor(private readonly patience?: number) {
    this.worker.onmessage = ({ data }: MessageEvent<Reply>) => this.receive(data);
    this.worker.onerror = (event) => {
      event.preventDefault();
      this.end(
        new FsmError(`The recogniser stopped: ${event.message || "its worker could not be loaded"}. Reload the page.`),
      );
    };
  }

  get ended(): boolean {
    return this.ending !== undefined;
  }

  call<Name extends keyof Methods>(
    method: Name,
    input: Parameters<Methods[Name]>[0],
    options: CallOptions = {},
  ): Promise<Awaited<ReturnType<Methods[Name]>>> {
    const id = ++this.lastId;
    const cancel = () => this.worker.postMessage({ id, cancel: true } satisfies Request);
    options.signal?.addEventListener("abort", cancel);
    return new Promise<never>((resolve, reject) => {
      if (this.ending) throw this.ending;
      options.signal?.throwIfAborted();
      this.worker.postMessage({ id, method, input } satisfies Request, options.transfer ?? []);
      this.waiting.set(id, { ...options, resolve, reject });
      this.watch();
    }).finally(() => options.signal?.removeEventListener("abort", cancel));
  }

  end(reason: Error = new FsmError("The recogniser is closed.")): void {
    this.ending ??= reason;
    this.worker.terminate();
    for (const call of this.waiting.values()) call.reject(this.ending);
    this.waiting.clear();
    this.watch();
  }

  private watch(): void {
    clearTimeout(this.watchdog);
    if (this.patience && this.waiting.size)
      this.watchdog = setTimeout(() => this.end(new Error("The worker hangs.")), this.patience);
  }

  private receive(reply: Reply): void {
    const call = this.waiting.get(reply.id);
    if ("result" in reply || "error" in reply) this.waiting.delete(reply.id);
    this.watch();
    if ("alive" in reply) return;
    if ("progress" in reply) call?.onProgress?.(...reply.progress);
    else if ("result" in reply) call?.resolve(reply.result as never);
    else if (call?.signal?.aborted) call.reject(call.signal.reason);
    else call?.reject(reply.expected ? new FsmError(reply.error, { kind: reply.kind }) : new WorkerError(reply.error));
  }
}
