/**
 * The host's side of `head:graph`: it cuts tensors into blocks, and runs the graphs that the manifest lists.
 * It knows nothing of what they compute. docs/specifications/heads.md has the rules.
 */
import { type Tensor, type Tensors, zeros } from "../support/safetensors.js";
import {
  ASKED,
  CheckedProgram,
  type Manifest,
  type Per,
  type Step,
  type Sweep,
  type TensorSpec,
  writtenBy,
} from "./graph-program.js";
import { ANY, type Answer, type Example, type HeadKind, NONE, type RunGraph, type Shapes } from "./protocol.js";
import { hasPhotosOfEachObject, listed, matrix } from "./shared.js";

export const GRAPH_HEAD = "graph";

/** One block. It has zeros where the tensor has no entry, and after the last place. */
function take({ data }: Tensor, places: readonly number[], shape: readonly number[]): Tensor {
  const block = zeros(shape);
  const size = block.data.length / shape[0];
  places.forEach((place, at) => block.data.set(data.subarray(place * size, (place + 1) * size), at * size));
  return block;
}

/** Several photos may add to one row. */
function add({ data }: Tensor, places: readonly number[], block: Tensor): void {
  const size = block.data.length / block.shape[0];
  for (const [at, place] of places.entries()) {
    for (let i = 0; i < size; i++) data[place * size + i] += block.data[at * size + i];
  }
}

/** The tensors of one fitting or one scoring. Only a fitting has `examples`, and for each of them its row. */
class Task {
  constructor(
    private readonly program: CheckedProgram,
    private readonly run: RunGraph,
    private readonly tensors: Map<string, Tensor>,
    private readonly sizes: Record<Per, number>,
    private readonly examples: readonly (Example & { row: number })[] = [],
  ) {
    tensors.set("objects", listed([this.tensor("counts").data.length]));
  }

  async after(steps: readonly Step[]): Promise<Tensors> {
    for (const step of steps) await this.step(step);
    return Object.fromEntries(this.tensors);
  }

  private async step({ graph, over, sweep }: Step): Promise<void> {
    const { inputs, outputs } = this.program.spec(graph);
    // The step's own calls still read these as they were.
    const written = new Map<string, Tensor>();
    for (const { name: output, shape } of outputs) {
      const name = writtenBy(output);
      const per = this.program.per(name);
      if (per) written.set(name, zeros([this.sizes[per], ...shape.slice(1)]));
      else if (!this.tensors.has(name)) this.tensors.set(name, zeros(shape));
    }

    for (const block of this.blocks(this.sizes[over])) {
      const placesOf = (name: string) =>
        this.program.per(name) === over ? block : block.map((photo) => this.examples[photo].row);
      if (sweep) await this.sweep(sweep, block, written);
      const given: [string, Tensor][] = [];
      for (const { name, shape } of inputs)
        given.push([name, this.program.per(name) ? await this.block(name, placesOf(name), shape) : this.tensor(name)]);
      for (const [output, value] of Object.entries(await this.run(graph, Object.fromEntries(given)))) {
        const name = writtenBy(output);
        const target = written.get(name);
        if (target) add(target, placesOf(name), value);
        else this.tensors.set(name, value);
      }
    }
    for (const [name, tensor] of written) this.tensors.set(name, tensor);
  }

  /** Sets `swept`. Of a tensor that the step itself writes, only the blocks before this one are met. */
  private async sweep(sweep: Sweep, block: readonly number[], written: Map<string, Tensor>): Promise<void> {
    const { inputs, outputs } = this.program.spec(sweep.graph);
    const shapes = shapesOf([...inputs, ...outputs]);
    const each = await this.block(sweep.each, block, shapes.each);
    const own = written.get(sweep.against);
    let swept = zeros(shapes.next_swept);
    for (const others of this.blocks(own ? block[0] : this.sizes.photo)) {
      const against = own ? take(own, others, shapes.against) : await this.block(sweep.against, others, shapes.against);
      swept = (await this.run(sweep.graph, { each, against, swept })).next_swept;
    }
    this.tensors.set("swept", swept);
  }

  private blocks(count: number): number[][] {
    const { block } = this.program.steps;
    return Array.from({ length: Math.ceil(count / block) }, (_, number) =>
      Array.from({ length: Math.min(block, count - number * block) }, (_, at) => number * block + at),
    );
  }

  private async block(name: string, places: readonly number[], shape: readonly number[]): Promise<Tensor> {
    if (this.tensors.has(name)) return take(this.tensor(name), places, shape);
    // The classifier's outputs may be waiting outside memory, so they are read only as needed.
    const block = zeros(shape);
    for (const [at, photo] of places.entries()) {
      const { data } = (await this.examples[photo].features())[name];
      block.data.set(data, at * data.length);
    }
    return block;
  }

  private tensor(name: string): Tensor {
    return this.tensors.get(name) as Tensor;
  }
}

async function fit(program: CheckedProgram, run: RunGraph, examples: readonly Example[]): Promise<Tensors> {
  const counts: number[] = [];
  for (const { label } of examples) if (label !== NONE) counts[label] = (counts[label] ?? 0) + 1;
  let rows = counts.length;
  const placed = examples.map((example) => ({ ...example, row: example.label === NONE ? rows++ : example.label }));
  const task = new Task(
    program,
    run,
    new Map([["counts", listed(counts)]]),
    { photo: placed.length, row: rows },
    placed,
  );
  const tensors = await task.after(program.steps.fit);
  return Object.fromEntries(["counts", ...program.steps.state].map((name) => [name, tensors[name]]));
}

/** Every tensor that the steps of scoring leave. */
export function scored(program: CheckedProgram, run: RunGraph, state: Tensors, features: Tensors): Promise<Tensors> {
  const sizes = { photo: 0, row: 0 };
  for (const [name, { shape }] of Object.entries(state)) {
    const per = program.per(name);
    if (per) sizes[per] = Math.max(sizes[per], shape[0]);
  }
  const asked = Object.entries(features).map(([name, tensor]) => [ASKED + name, tensor] as const);
  const task = new Task(program, run, new Map([...Object.entries(state), ...asked]), sizes);
  return task.after(program.steps.score);
}

async function score(program: CheckedProgram, run: RunGraph, state: Tensors, features: Tensors): Promise<Answer> {
  const tensors = await scored(program, run, state, features);
  const objects = state.counts.data.length;
  const ofObjects = (name: string) => [...tensors[name].data.subarray(0, objects)];
  const boxes = "boxes" in tensors ? matrix(tensors.boxes).map((box) => [...box]) : null;
  return {
    scores: ofObjects("scores"),
    match: ofObjects("match"),
    boxes: boxes && boxes.slice(0, objects),
    kept: "kept" in tensors ? ofObjects("kept") : undefined,
  };
}

const shapesOf = (specs: readonly TensorSpec[]): Shapes => Object.fromEntries(specs.map((it) => [it.name, it.shape]));

/** The kind of head that this manifest's program makes. It throws `ProgramFault`. */
export function graphHead(manifest: Manifest): HeadKind {
  const program = new CheckedProgram(manifest);
  const graphs = [...program.graphs].map(
    ([name, { inputs, outputs }]) => [name, { inputs: shapesOf(inputs), outputs: shapesOf(outputs) }] as const,
  );
  return {
    name: GRAPH_HEAD,
    settings: [],
    reads: () => ({}),
    graphs: () => Object.fromEntries(graphs),
    create: ({ run }) => ({
      fit: (examples) => fit(program, run, examples),
      score: (state, features) => score(program, run, state, features),
      stateShapes({ objects, none }) {
        const sizes = { photo: ANY, row: objects + none };
        const shapes = [...program.state].map(([name, shape]) => {
          const per = program.per(name);
          return [name, per ? [sizes[per], ...shape.slice(1)] : shape] as const;
        });
        return { ...Object.fromEntries(shapes), counts: [objects] };
      },
      accepts: hasPhotosOfEachObject,
    }),
  };
}
