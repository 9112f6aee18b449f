/** A bundle's graphs and its head. Adapting returns a value; answering is a pure function of that value and a photo. */
import { Graph } from "../bundle/graph.js";
import { adapterOf, headOf, type Manifest, neededGraphs, shapesOf } from "../bundle/manifest.js";
import type { Run } from "../finding/graphs.js";
import { type FinderPhoto, ViewMaker } from "../finding/views.js";
import { type Answer, type Example, type Head, NONE } from "../heads/protocol.js";
import { fitGallery } from "../naming/gallery.js";
import { hasJudge } from "../naming/graphs.js";
import { Namer } from "../naming/namer.js";
import { levelled } from "../photos/levelling.js";
import { Pixels } from "../photos/pixels.js";
import { dot } from "../support/algebra.js";
import { type Bytes, bytesOf } from "../support/bytes.js";
import { notFinite } from "../support/errors.js";
import { readTensors, sizeOf, type Tensor, type Tensors, writeTensors } from "../support/safetensors.js";
import type { Adaptation } from "./state.js";

export interface TeachingPhoto {
  /** The photo's hash. */
  key: string;
  /** Its object's row, or `NONE`. */
  label: number;
  /** Its pixels at the bundle's size; not called when its trunk outputs are at hand. */
  pixels: () => Promise<Uint8Array>;
}

type Report = (done: number, total: number) => Promise<void>;
type Step = (count: number) => Promise<void>;

/** What the trunk outputs of taught photos may take up, so that the next teaching need not repeat them. */
const TRUNK_CACHE_BYTES = 64 * 2 ** 20;
/** Features past this go into blobs, which a browser keeps outside the worker and may page to disk. */
const FEATURES_IN_MEMORY = 64 * 2 ** 20;

const bytesIn = (tensors: Tensors): number =>
  Object.values(tensors).reduce((sum, { data }) => sum + data.byteLength, 0);

const inMemory = (features: Tensors) => () => Promise.resolve(features);

function inBlob(features: Tensors): Example["features"] {
  const blob = new Blob([writeTensors(features)]);
  return async () => readTensors(await bytesOf(blob)) as Tensors;
}

export class Engine {
  readonly head: Head;
  /** A bundle that cannot find has none. */
  readonly views?: ViewMaker<TeachingPhoto & FinderPhoto>;
  /** A bundle with no judge has none. */
  readonly namer?: Namer;
  readonly run: Run = (name, offered) => this.graphs[name].run(offered);
  private readonly trunkCache = new Map<string, Tensors>();
  private readonly embeddings = new Map<string, Float32Array>();

  /** `graphs` holds just those that the bundle's adapter, head, finder and judge need. */
  private constructor(
    readonly manifest: Manifest,
    readonly graphs: Record<string, Graph>,
  ) {
    this.head = headOf(manifest, this.run);
    if (manifest.finder) this.views = new ViewMaker(manifest, this.run, (photo) => this.trunkOf(photo));
    if (hasJudge(manifest)) this.namer = new Namer(manifest, this.run);
  }

  static async open(manifest: Manifest, files: Record<string, Bytes>): Promise<Engine> {
    const graphs: Record<string, Graph> = {};
    for (const [name, spec] of neededGraphs(manifest)) graphs[name] = await Graph.open(spec, files[spec.path]);
    return new Engine(manifest, graphs);
  }

  /** The same graphs, with nothing remembered of any photo. */
  uncached(): Engine {
    return new Engine(this.manifest, this.graphs);
  }

  trunk(pixels: Uint8Array): Promise<Tensors> {
    const { size } = this.manifest.photo;
    return this.graphs.trunk.run({ photo: { shape: [1, size, size, 3], data: pixels } });
  }

  async classify(maps: Tensors, film: Tensor | undefined): Promise<Tensors> {
    const features = await this.graphs.classifier.run(film ? { ...maps, film } : maps);
    if (!Object.values(features).every(({ data }) => Number.isFinite(dot(data, data)))) throw notFinite();
    return features;
  }

  /** All that naming and finding need. `step` is awaited after each piece of work, and stops the teaching by throwing. */
  async teach(
    photos: readonly (TeachingPhoto & FinderPhoto)[],
    step: Report,
  ): Promise<Adaptation & { examples: Example[] }> {
    const ofFinder = this.views?.stepsFor(photos) ?? 0;
    let [done, total] = [0, 0];
    const adapted = await this.adapt(photos, (_, ofHead) => step(++done, (total = ofHead + ofFinder)));
    const finder = await this.views?.state(photos, () => step(++done, total));
    const gallery = finder && this.namer && fitGallery(finder, adapted.head.counts.data.length);
    return { ...adapted, finder, gallery };
  }

  /** As `teach`, with only what `answer` needs. */
  async adapt(photos: readonly TeachingPhoto[], step: Report): Promise<Adaptation & { examples: Example[] }> {
    const keys = new Set(photos.map((photo) => photo.key));
    for (const cache of [this.trunkCache, this.embeddings])
      for (const key of cache.keys()) if (!keys.has(key)) cache.delete(key);

    let done = 0;
    let total = photos.length + 1;
    const film = await this.filmOf(photos, (readByAdapter) => {
      total = readByAdapter + photos.length + 1;
      return step(++done, total);
    });
    const examples: Example[] = [];
    for (const photo of photos) {
      const features = await this.classify(await this.trunkOf(photo), film);
      const keep = examples.length * bytesIn(features) < FEATURES_IN_MEMORY ? inMemory : inBlob;
      examples.push({ label: photo.label, features: keep(features) });
      await step(++done, total);
    }
    const head = await this.head.fit(examples);
    await step(total, total);
    return { film, head, examples };
  }

  /** The head's own answer, with no closer look. */
  async answer({ film, head }: Adaptation, pixels: Uint8Array): Promise<Answer> {
    return this.head.score(head, await this.classify(await this.trunk(this.asSeen(pixels)), film));
  }

  /** What the adapter makes of the objects' photos. `step` is awaited after each photo that it reads, of `count`. */
  async filmOf(photos: readonly TeachingPhoto[], step?: Step): Promise<Tensor | undefined> {
    const adapter = adapterOf(this.manifest);
    const ofObjects = photos.filter((photo) => photo.label !== NONE);
    if (adapter === "none") return undefined;
    const outputs =
      adapter === "set"
        ? this.graphs.set_adapter.run(await this.wholeSet(ofObjects, step))
        : this.graphs.film_generator.run({ task: await this.meanEmbedding(ofObjects, step) });
    return (await outputs).film;
  }

  private async meanEmbedding(photos: readonly TeachingPhoto[], step?: Step): Promise<Tensor> {
    const unseen = photos.filter((photo) => !this.embeddings.has(photo.key));
    for (const photo of unseen) {
      const { embedding } = await this.graphs.set_encoder.run(await this.trunkOf(photo));
      this.embeddings.set(photo.key, embedding.data);
      await step?.(unseen.length);
    }
    const shape = shapesOf(this.graphs.film_generator.spec.inputs).task;
    const sum = new Float64Array(sizeOf(shape));
    for (const { key } of photos) this.embeddings.get(key)?.forEach((value, index) => (sum[index] += value));
    return { shape, data: Float32Array.from(sum, (value) => value / photos.length) };
  }

  /** All the photos and then padding, or as many as fit, evenly spaced. */
  private async wholeSet(photos: readonly TeachingPhoto[], step?: Step): Promise<Tensors> {
    const shape = shapesOf(this.graphs.set_adapter.spec.inputs).context;
    const context = new Float32Array(sizeOf(shape));
    const cap = shape[0];
    const taken = Math.min(photos.length, cap);
    for (let row = 0; row < taken; row++) {
      const { maps } = await this.trunkOf(photos[Math.floor((row * photos.length) / taken)]);
      context.set(maps.data, row * maps.data.length);
      await step?.(taken);
    }
    return {
      context: { shape, data: context },
      mask: { shape: [1, cap], data: new Float32Array(cap).fill(1, 0, taken) },
    };
  }

  /** A bundle that has a finder sees every whole photo levelled. */
  private asSeen(pixels: Uint8Array): Uint8Array {
    const { finder, photo } = this.manifest;
    return finder ? levelled(new Pixels(pixels, photo.size, photo.size)).data : pixels;
  }

  private async trunkOf(photo: TeachingPhoto): Promise<Tensors> {
    const outputs = this.trunkCache.get(photo.key) ?? (await this.trunk(this.asSeen(await photo.pixels())));
    // A full cache takes no more. Teaching scans the photos in order, so evicting the oldest would miss every time.
    if ((this.trunkCache.size + 1) * bytesIn(outputs) <= TRUNK_CACHE_BYTES) this.trunkCache.set(photo.key, outputs);
    return outputs;
  }
}
