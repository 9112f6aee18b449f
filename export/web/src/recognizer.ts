import { type BenchmarkResult, benchmarkTask, type BenchmarkTask } from "./bench/benchmark.js";
import { CREDITS, gradientGraph } from "./bundle/manifest.js";
import type { FindOptions, Follower, Found } from "./finding/found.js";
import { Search } from "./finding/search.js";
import type { Stream } from "./finding/tracker.js";
import { learnable, teachingOrder } from "./learning/order.js";
import type { StoredState } from "./learning/state.js";
import type { SentPhoto } from "./photos/decode.js";
import { copyPhoto, type Photo, withSnapshot } from "./photos/snapshot.js";
import { checkStrictness, type Prediction, toPrediction } from "./prediction.js";
import { objectName } from "./profile/names.js";
import { type AddOptions, Profile } from "./profile/profile.js";
import type { Bytes } from "./support/bytes.js";
import { FsmError } from "./support/errors.js";
import type { OnProgress } from "./support/progress.js";
import { Backend } from "./workers/backend.js";
import type { CallOptions, Remote } from "./workers/remote.js";

export interface OpenOptions {
  /** Keep the bundle in the browser's Cache Storage, so that it opens without a network. On by default. */
  offline?: boolean;
  /** Use wasm threads where they prove faster and agree with the golden vectors. On by default. */
  threads?: boolean;
  /** Bytes downloaded. */
  onProgress?: OnProgress;
}

/** A photo, by its id, that seems not to show its object, or two objects that are likely to be confused. */
export type Advice =
  | { readonly kind: "stray"; readonly object: string; readonly photo: string }
  | { readonly kind: "confusable"; readonly objects: readonly [string, string] };

export interface LearnOptions {
  /** Steps done. */
  onProgress?: OnProgress;
  /** Asks for a review of the new photos, and is called with each finding. */
  onAdvice?: (advice: Advice) => void;
  /** Stops the learning, and leaves the recogniser as it was. */
  signal?: AbortSignal;
}

interface Learned {
  bytes: Bytes;
  /** The object of each of the head's rows. */
  ids: string[];
  /** With that state in it. */
  profile: Profile;
  advice: Advice[];
}

/** Learns objects from photos and recognises and finds them, in a worker. Calls run in turn, and one that fails changes nothing. */
export class Recognizer {
  readonly #backend: Backend;
  #profile = Profile.empty();
  /** The name of each of the head's rows. */
  #names: string[] = [];

  private constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** `bundle` is the address of a folder that `fsm export --target onnx` wrote. */
  static async open(bundle: string | URL, options: OpenOptions = {}): Promise<Recognizer> {
    return new Recognizer(
      await Backend.open(bundle, options.offline ?? true, options.threads ?? true, options.onProgress),
    );
  }

  /** What has been taught. */
  get profile(): Profile {
    return this.#profile;
  }

  get model(): { readonly name: string; readonly backbone: string; readonly licence: string } {
    const { name, backbone, licence } = this.#backend.manifest.model;
    return { name, backbone, licence };
  }

  /** Whether the bundle has a finder. One without can name things, but `find` and `follow` refuse. */
  get canFind(): boolean {
    return Boolean(this.#backend.manifest.finder);
  }

  /** What answers use when they are given none: the one that `fsm calibrate` stored for this model, or else 0.5. */
  get strictness(): number {
    return this.#profile.strictnessFor(this.model.name);
  }

  /** How many threads run the network now. */
  get threads(): number {
    return this.#backend.threads;
  }

  /** The most that `benchmark` fetches to time fine-tuning, or null if the bundle has no graph for that. */
  get fineTuningBytes(): number | null {
    const { manifest } = this.#backend;
    const graph = gradientGraph(manifest);
    return graph ? manifest.files[graph.path].bytes + manifest.files[manifest.golden].bytes : null;
  }

  /** The works that the model was trained on, whose licences ask to be credited, or null if the bundle names none. */
  async credits(): Promise<string | null> {
    if (!(CREDITS in this.#backend.manifest.files)) return null;
    return new TextDecoder().decode(await this.#backend.file(CREDITS));
  }

  /** Adds photos to an object, new or known, or with `null` to "none of these". */
  async teach(name: string | null, photos: Iterable<Photo>, options: LearnOptions & AddOptions = {}): Promise<void> {
    const stored = name === null ? null : objectName(name);
    const copies = copyAll(photos);
    copies.catch(() => undefined); // reported below, in its turn
    await this.#become(async () => this.#profile.add(stored, await copies, options), options);
  }

  forget(name: string, options: LearnOptions = {}): Promise<void> {
    return this.#become(() => this.#profile.forget(name), options);
  }

  /** Replaces what has been taught. A profile from another model is relearned from its photos. */
  load(profile: Profile | Blob, options: LearnOptions = {}): Promise<void> {
    return this.#become(() => (profile instanceof Profile ? profile : Profile.read(profile)), options);
  }

  /** The `.fsm` file. */
  save(): Promise<Blob> {
    return this.#backend.run(() => this.#profile.write());
  }

  /** `label` is null unless the best object's match reaches `strictness`, from 0 to 1 and by default the profile's. */
  async predict(photo: Photo, { strictness }: { strictness?: number } = {}): Promise<Prediction> {
    checkStrictness(strictness);
    return this.#answer(photo, async (remote, sent, handing) => {
      const answer = await remote.call("predict", { photo: sent, strictness: strictness ?? this.strictness }, handing);
      return toPrediction(answer, this.#names);
    });
  }

  /** Every instance of a taught object in a scene whose match reaches the strictness, best first. */
  async find(photo: Photo, options: FindOptions = {}): Promise<Found[]> {
    const search = this.#search(options);
    return this.#answer(photo, async (remote, sent, handing) => {
      const sighted = await remote.call("find", { photo: sent, labels: search.labels(this.#names) }, handing);
      return search.announced(sighted, this.#names, this.strictness);
    });
  }

  /** As `find`, for a camera's frames. It seeks what is taught when it sees each frame. */
  follow(options: FindOptions = {}): Follower {
    const search = this.#search(options);
    // What is remembered of a stream holds only for the state that it was followed under.
    const streams = new WeakMap<StoredState, Stream>();
    const see = (frame: Photo) =>
      this.#answer(frame, async (remote, sent, handing) => {
        const state = this.#backend.state as StoredState;
        const input = { photo: sent, labels: search.labels(this.#names), stream: streams.get(state) };
        const { sighted, stream } = await remote.call("follow", input, handing);
        streams.set(state, stream);
        return search.announced(sighted, this.#names, this.strictness);
      });
    return { see };
  }

  /** Times teaching against fine-tuning on generated photos. What has been taught is not touched. */
  async benchmark(options: Partial<BenchmarkTask> & Omit<LearnOptions, "onAdvice"> = {}): Promise<BenchmarkResult> {
    const task = benchmarkTask(options);
    const backend = this.#backend;
    const { model, precision, golden } = backend.manifest;
    const gradient = gradientGraph(backend.manifest);
    const files = gradient && { graph: await backend.file(gradient.path), golden: await backend.file(golden) };
    await backend.settled; // A trial of threads would disturb the times.
    const timings = await backend.run((remote) => remote.call("benchmark", { task, files }, options));
    return {
      kind: "fsm-benchmark",
      format: 1,
      date: new Date().toISOString().replace(/\.\d+/, ""),
      hardware: { device: navigator.userAgent, system: null, cores: navigator.hardwareConcurrency },
      runtime: { name: "onnxruntime-web", backend: "wasm", threads: backend.threads, throttle: 1 },
      bundle: { model: model.name, backbone: model.backbone, target: "onnx", precision, hash: backend.hash },
      task: { objects: task.objects, photos: task.objects * task.shots },
      ...timings,
    };
  }

  /** Ends the worker and frees the model's memory. */
  close(): void {
    this.#backend.close();
  }

  #search(options: FindOptions): Search {
    if (this.canFind) return new Search(options);
    throw new FsmError(
      `This copy of the model ${this.model.name} can name things, but has no finder. Export a new bundle of the model fast.`,
    );
  }

  /** Runs the job in its turn, on the photo as it is now. */
  #answer<Result>(
    photo: Photo,
    job: (remote: Remote, sent: SentPhoto, handing: CallOptions) => Promise<Result>,
  ): Promise<Result> {
    return withSnapshot(photo, (sent) =>
      this.#backend.run((remote) => {
        if (!this.#names.length) throw new FsmError("Nothing is taught yet. Teach an object first.");
        return job(remote, sent, this.#backend.handing(sent));
      }),
    );
  }

  async #become(next: () => Profile | Promise<Profile>, options: LearnOptions): Promise<void> {
    const advice = await this.#backend.run(async (remote) => {
      const profile = await next();
      options.signal?.throwIfAborted();
      const objects = learnable(profile);
      const learned = objects.length
        ? ((await this.#restore(remote, profile)) ?? (await this.#learn(remote, profile, options)))
        : undefined;
      // The worker may have finished before it heard of the abort.
      if (options.signal?.aborted && this.#backend.state) await remote.call("restore", this.#backend.state);
      options.signal?.throwIfAborted();
      const names = new Map(objects.map((object) => [object.id, object.name]));
      this.#backend.state = learned && storedState(profile, learned);
      this.#names = learned?.ids.map((id) => names.get(id) as string) ?? [];
      this.#profile = learned?.profile ?? profile;
      return learned?.advice;
    });
    for (const each of advice ?? []) options.onAdvice?.(each);
  }

  async #restore(remote: Remote, profile: Profile): Promise<Learned | undefined> {
    const stored = await profile.stateFor(this.#backend.hash);
    try {
      if (stored) await remote.call("restore", storedState(profile, stored));
      return stored && { ...stored, profile, advice: [] };
    } catch (error) {
      if (error instanceof FsmError) return undefined;
      throw error;
    }
  }

  async #learn(remote: Remote, profile: Profile, { onProgress, onAdvice, signal }: LearnOptions): Promise<Learned> {
    const objects = learnable(profile);
    const ordered = teachingOrder(profile);
    const sent = ordered.map(({ name, photo, label }) => ({
      key: photo.sha256,
      label,
      photo: { source: photo.blob, name: `A photo of "${name}"` },
    }));

    // Only what has just been added is remarked on.
    const known = new Set(this.#profile.objects.flatMap((object) => object.photos.map((photo) => photo.id)));
    const isTouched = (row: number) => objects[row].photos.some((photo) => !known.has(photo.id));
    const reviewed = onAdvice !== undefined && objects.some((_, row) => isTouched(row));
    const { state, review } = await remote.call("adapt", { sent, reviewed }, { onProgress, signal });
    const strays = review?.strays.map((place) => ordered[place]).filter(({ photo }) => !known.has(photo.id)) ?? [];
    const pairs = review?.confusable.filter((pair) => pair.some(isTouched)) ?? [];
    const advice = [
      ...strays.map(({ name, photo }): Advice => ({ kind: "stray", object: name, photo: photo.id })),
      ...pairs.map(([a, b]): Advice => ({ kind: "confusable", objects: [objects[a].name, objects[b].name] })),
    ];
    const ids = objects.map((object) => object.id);
    return {
      bytes: state,
      ids,
      advice,
      profile: await profile.withState(state, ids, this.#backend.hash, this.model.name),
    };
  }
}

const storedState = (profile: Profile, { bytes, ids }: Pick<Learned, "bytes" | "ids">): StoredState => ({
  state: bytes,
  rows: { objects: ids.length, none: profile.none.length },
  photos: teachingOrder(profile, ids).map(({ photo, label }) => ({ key: photo.sha256, label })),
});

/** One at a time, so that a hundred large photos are never decoded at once. */
async function copyAll(photos: Iterable<Photo>) {
  const copies = [];
  for (const photo of Array.from(photos)) copies.push(await copyPhoto(photo));
  return copies;
}
