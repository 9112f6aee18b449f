/** Times amortized teaching against fine-tuning, by the protocol of docs/specifications/fine-tuning.md. */
import type { Graph } from "../bundle/graph.js";
import { shapesOf } from "../bundle/manifest.js";
import type { Example } from "../heads/protocol.js";
import type { Engine } from "../learning/engine.js";
import { fineTune, LEARNING_RATE } from "../learning/film-descent.js";
import { checkTuning } from "../learning/golden.js";
import { Pixels } from "../photos/pixels.js";
import type { Bytes } from "../support/bytes.js";
import { FsmError } from "../support/errors.js";
import { sizeOf, type Tensors } from "../support/safetensors.js";
import type { BenchmarkTask, Timings } from "./benchmark.js";

/** Stripes of the object's own colour and width, under noise. What a photo shows does not change the time. */
function drawn(size: number, object: number, shot: number): Uint8Array {
  let seed = 1 + 100 * object + shot;
  return new Uint8Array(size * size * 3).map((_, at) => {
    seed = (seed * 48_271) % 2_147_483_647;
    const stripe = Math.floor(((Math.floor(at / 3) % size) + 5 * shot) / (4 + object)) % 2;
    return stripe * ((object * (37 + 50 * (at % 3))) % 160) + (seed % 96);
  });
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return Math.round(performance.now() - start) / 1000;
}

export async function timeTeaching(
  engine: Engine,
  tuning: { graph: Graph; golden: Bytes } | undefined,
  { objects, shots, steps, repeats }: BenchmarkTask,
  report: (done: number, total: number) => Promise<void>,
): Promise<Timings> {
  const { photo, graphs } = engine.manifest;
  const photos = Array.from({ length: objects }, (_, object) =>
    Array.from({ length: shots }, (_, shot) => drawn(photo.size, object, shot)),
  );
  const taught = photos.flatMap((own, label) =>
    own.map((pixels, shot) => ({
      key: `${label} ${shot}`,
      label,
      pixels: () => Promise.resolve(pixels),
      read: () => Promise.resolve(new Pixels(pixels, photo.size, photo.size)),
    })),
  );
  const ofFinder = engine.uncached().views?.stepsFor(taught) ?? 0;
  const total = repeats * (2 * taught.length + 1 + ofFinder + (tuning ? taught.length * (steps + 3) : 0));
  let done = 0;
  const tick = () => report(++done, total);

  let losses: number[] = [];
  async function tune(graph: Graph): Promise<void> {
    const trunks: Tensors[][] = photos.map(() => []);
    for (const [label, own] of photos.entries()) {
      for (const pixels of own) trunks[label].push(await engine.trunk(pixels).finally(tick));
    }
    const shape = shapesOf(graphs.classifier.inputs).film;
    const tuned = await fineTune(graph, trunks, { shape, data: new Float32Array(sizeOf(shape)) }, steps, tick);
    const examples: Example[] = [];
    for (const [label, own] of trunks.entries()) {
      for (const maps of own) {
        const features = await engine.classify(maps, tuned.film).finally(tick);
        examples.push({ label, features: () => Promise.resolve(features) });
      }
    }
    await engine.head.fit(examples);
    losses = tuned.losses;
  }

  // These run every graph before anything is timed.
  const wait = () => report(0, total);
  await engine.uncached().teach(taught.slice(0, shots), wait);
  const check = tuning && (await checkTuning(engine, tuning.graph, tuning.golden, wait));
  if (check && !(check.error <= check.allowed)) {
    throw new FsmError("Fine-tuning in this browser does not match the bundle's golden vectors, so it was not timed.");
  }

  const [amortized, seconds]: number[][] = [[], []];
  while (amortized.length < repeats) {
    amortized.push(await timed(() => engine.uncached().teach(taught, tick)));
    if (tuning) seconds.push(await timed(() => tune(tuning.graph)));
  }
  const tuned = { steps, learning_rate: LEARNING_RATE, seconds, first_loss: losses[0], last_loss: losses[steps - 1] };
  return { amortized: { seconds: amortized }, fine_tuning: tuning ? [tuned] : [] };
}
