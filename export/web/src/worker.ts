/** Everything slow runs here, so that the page never freezes. workers/remote.ts is the other end. */
import type { BenchmarkTask } from "./bench/benchmark.js";
import { timeTeaching } from "./bench/timing.js";
import type { Download } from "./bundle/download.js";
import { configureRuntime, Graph } from "./bundle/graph.js";
import { gradientGraph } from "./bundle/manifest.js";
import { measure } from "./coaching/quality.js";
import { review } from "./coaching/review.js";
import { Finder } from "./finding/finder.js";
import { readFrame, sighted } from "./finding/frames.js";
import type { Run } from "./finding/graphs.js";
import { rowsIn } from "./finding/taught.js";
import { follow, type Stream } from "./finding/tracker.js";
import { registerHead } from "./heads/registry.js";
import { Engine } from "./learning/engine.js";
import { checkGolden } from "./learning/golden.js";
import { predict } from "./learning/predicting.js";
import { type Adaptation, readState, type StoredState, writeState } from "./learning/state.js";
import { makeCopy } from "./photos/copy.js";
import { type SentPhoto, withPicture } from "./photos/decode.js";
import { Pixels } from "./photos/pixels.js";
import { resize } from "./photos/resize.js";
import type { Bytes } from "./support/bytes.js";
import { type ErrorKind, FsmError, messageOf } from "./support/errors.js";
import type { OnProgress } from "./support/progress.js";

export interface SentTeachingPhoto {
  key: string;
  label: number;
  photo: SentPhoto;
}

export type Request = { id: number; method: keyof Methods; input: unknown } | { id: number; cancel: true };
export type Reply = { id: number } & (
  | { result: unknown }
  | { progress: [number, number] }
  | { alive: true }
  | { error: string; expected: boolean; kind?: ErrorKind }
);

interface Call {
  progress: OnProgress;
  /** Tells the page that a long step has not hung. */
  alive: () => void;
  cancelled: boolean;
}

let engine: Engine;
let adaptation: Adaptation | undefined;

function prepare(photo: SentPhoto) {
  const { size } = engine.manifest.photo;
  return withPicture(photo, (picture) => resize(picture, size, size));
}

/** Seeks the objects with these labels. */
function finderOf(labels: number[], call: Call): Finder {
  if (!adaptation?.finder) throw new Error("no finder's state was sent before the photo");
  const views = rowsIn(adaptation.finder).map((row) => row.views);
  const run: Run = (graph, offered) => {
    if (graph === "trunk") call.alive();
    return engine.run(graph, offered);
  };
  return new Finder(engine.manifest, run, views, labels);
}

/** Lets waiting messages in. A timer would do too, but timers crawl in a background tab. */
function breathe(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  }).finally(() => port1.close());
}

async function stopIfCancelled(call: Call): Promise<void> {
  await breathe();
  if (call.cancelled) throw new Error("cancelled");
}

const reporter = (call: Call) => (done: number, total: number) => {
  call.progress(done, total);
  return stopIfCancelled(call);
};

const methods = {
  copy: makeCopy,

  measure: (photo: SentPhoto) => withPicture(photo, measure),

  async open({ download, threads, heads }: { download: Download; threads: number; heads: string[] }) {
    for (const address of heads) await registerHead(address);
    configureRuntime(download.wasm, threads);
    engine = await Engine.open(download.manifest, download.graphs);
  },

  /** Learns the photos, and returns `state.safetensors`. */
  async adapt({ sent, reviewed }: { sent: SentTeachingPhoto[]; reviewed: boolean }, call: Call) {
    const photos = sent.map(({ photo, ...rest }) => ({
      ...rest,
      pixels: () => prepare(photo),
      read: () => withPicture(photo, (picture) => Pixels.of(picture)),
    }));
    const { examples, ...learned } = await engine.teach(photos, reporter(call));
    const pause = () => {
      call.alive();
      return stopIfCancelled(call);
    };
    const result = {
      state: writeState(learned),
      review: reviewed ? await review(examples, engine.head, pause) : undefined,
    };
    adaptation = learned;
    return result;
  },

  restore({ state, rows, photos }: StoredState) {
    adaptation = readState(state, engine.manifest, engine.head, rows);
    if (adaptation.finder) engine.views?.recall(photos, adaptation.finder);
  },

  predict({ photo, strictness }: { photo: SentPhoto; strictness: number }) {
    return withPicture(photo, (picture) => {
      if (!adaptation) throw new Error("no state was sent before the photo");
      return predict(engine, adaptation, picture, strictness);
    });
  },

  async find({ photo, labels }: { photo: SentPhoto; labels: number[] }, call: Call) {
    const frame = await withPicture(photo, readFrame);
    const hits = await finderOf(labels, call).find(frame.pixels);
    return hits.map((hit) => sighted(hit, frame));
  },

  async follow({ photo, labels, stream }: { photo: SentPhoto; labels: number[]; stream?: Stream }, call: Call) {
    const frame = await withPicture(photo, readFrame);
    const next = await follow(finderOf(labels, call), frame.pixels, stream);
    return { sighted: next.hits.map((hit) => sighted(hit, frame)), stream: next.stream };
  },

  async benchmark({ task, files }: { task: BenchmarkTask; files?: { graph: Bytes; golden: Bytes } }, call: Call) {
    const spec = gradientGraph(engine.manifest);
    const tuning = spec && files && { graph: await Graph.open(spec, files.graph), golden: files.golden };
    return timeTeaching(engine, tuning, task, reporter(call)).finally(() => tuning?.graph.close());
  },

  golden: (file: Bytes) => checkGolden(engine, file),

  /** The median time of a pass through the network, in ms. */
  async time(): Promise<number> {
    const blank = new Uint8Array(engine.manifest.photo.size ** 2 * 3);
    const film = await engine.uncached().filmOf([{ key: "", label: 0, pixels: () => Promise.resolve(blank) }]);
    const times: number[] = [];
    while (times.length < 5) {
      const start = performance.now();
      await engine.classify(await engine.trunk(blank), film);
      times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)[2];
  },
};

export type Methods = typeof methods;

const calls = new Map<number, Call>();
const reply = (message: Reply) => postMessage(message);

async function serve(request: Request): Promise<void> {
  const { id } = request;
  if ("cancel" in request) {
    const call = calls.get(id);
    if (call) call.cancelled = true;
    return;
  }
  const call: Call = {
    progress: (...progress) => reply({ id, progress }),
    alive: () => reply({ id, alive: true }),
    cancelled: false,
  };
  calls.set(id, call);
  try {
    reply({ id, result: await methods[request.method](request.input as never, call) });
  } catch (error) {
    const expected = error instanceof FsmError;
    reply({ id, error: messageOf(error), expected, kind: expected ? error.kind : undefined });
  } finally {
    calls.delete(id);
  }
}

// ONNX Runtime starts its threads from this same script, under another name, and speaks its own protocol to them.
if (self.name === "fewshot-mobile")
  addEventListener("message", (event: MessageEvent<Request>) => void serve(event.data));
