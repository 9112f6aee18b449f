/** The program of `head:graph`, and the check that its steps fit their graphs and each other. */
import * as v from "valibot";

import { Count } from "../support/document.js";

/** Before the name of each of the classifier's outputs, for the photo that is scored. */
export const ASKED = "asked_";

const Names = v.array(v.string());
const Sweep = v.object({ graph: v.string(), each: v.string(), against: v.string() });
const Step = v.object({ graph: v.string(), over: v.picklist(["photo", "row"]), sweep: v.nullish(Sweep) });

export const Program = v.object({
  block: Count,
  per_photo: Names,
  per_row: Names,
  state: Names,
  fit: v.array(Step),
  score: v.array(Step),
});

export type Program = v.InferInput<typeof Program>;
export type Step = v.InferInput<typeof Step>;
export type Sweep = v.InferInput<typeof Sweep>;
export type Per = Step["over"];

export interface TensorSpec {
  name: string;
  dtype: string;
  shape: number[];
}

/** What a program reads of its manifest. The manifest's own type depends on this file. */
export interface Manifest {
  head: { program?: Program | null };
  graphs: Record<string, { path: string; inputs: TensorSpec[]; outputs: TensorSpec[] }>;
}

type Shape = readonly number[];
type Known = ReadonlyMap<string, Shape>;

/** What is wrong with a program, in words that follow "is damaged:". */
export class ProgramFault extends Error {}

/** A graph's input and output cannot share a name, so the output `next_<name>` writes the tensor `<name>`. */
export const writtenBy = (output: string): string => output.replace(/^next_/, "");

const same = (one: Shape | undefined, other: Shape): boolean => one?.join() === other.join();
const known = (specs: readonly TensorSpec[], name = (each: string) => each): Known =>
  new Map(specs.map((spec) => [name(spec.name), spec.shape]));

/** A program that has passed its check. The constructor throws `ProgramFault`. */
export class CheckedProgram {
  readonly steps: Program;
  readonly graphs = new Map<string, Manifest["graphs"][string]>();
  /** A tensor that is per photo or per row has a block's shape here. */
  readonly state: Known;
  /** What there is after the steps of scoring. */
  private readonly scored: Known;

  constructor(private readonly manifest: Manifest) {
    if (!manifest.head.program) throw new ProgramFault("its head has no program");
    this.steps = manifest.head.program;
    const { block, state, fit, score } = this.steps;
    if (this.per("counts") !== "row") throw new ProgramFault("its head's counts are not per row");
    const given = Object.entries({ counts: [block], objects: [1] });
    const { outputs } = this.spec("classifier");

    const ofPhotos = outputs.filter(({ name, shape }) => shape[0] === 1 && this.per(name) === "photo");
    const taught = new Map(ofPhotos.map(({ name, shape }) => [name, [block, ...shape.slice(1)]]));
    const fitted = this.walk(fit, new Map([...taught, ...given]), true);
    const missing = state.find((name) => !fitted.has(name) || taught.has(name));
    if (missing !== undefined) throw new ProgramFault(`nothing gives its head's state ${missing}`);
    this.state = new Map([...fitted].filter(([name]) => state.includes(name)));

    const asked = [...known(outputs, (name) => ASKED + name)].filter(([name]) => !this.per(name));
    this.scored = this.walk(score, new Map([...this.state, ...asked, ...given]), false);
    for (const [name, shape] of Object.entries({ scores: [block], match: [block], boxes: [block, 4], kept: [block] })) {
      const isLeftOut = (name === "boxes" || name === "kept") && !this.scored.has(name);
      if (!isLeftOut && !(this.per(name) === "row" && same(this.scored.get(name), shape)))
        throw new ProgramFault(`its head gives no ${name} for each row`);
    }
  }

  /** Undefined for a tensor of the whole task. */
  per(tensor: string): Per | undefined {
    if (this.steps.per_photo.includes(tensor)) return "photo";
    return this.steps.per_row.includes(tensor) ? "row" : undefined;
  }

  /** Whether scoring leaves that tensor, with one number for each row. */
  hasNumberPerRow(tensor: string): boolean {
    return this.per(tensor) === "row" && same(this.scored.get(tensor), [this.steps.block]);
  }

  spec(graph: string): Manifest["graphs"][string] {
    if (!Object.hasOwn(this.manifest.graphs, graph)) throw new ProgramFault(`it has no ${graph} graph`);
    return this.manifest.graphs[graph];
  }

  /** `tensors`, with what the steps write. */
  private walk(steps: readonly Step[], tensors: Known, hasLabels: boolean): Known {
    for (const step of steps) {
      const { path, inputs, outputs } = this.spec(step.graph);
      const written = known(outputs, writtenBy);
      if (written.has("counts")) throw new ProgramFault(`${path} writes the counts`);
      for (const [name, shape] of [...known(inputs), ...written]) {
        const per = this.per(name);
        const isWithinReach = per === step.over || (per === "row" && hasLabels);
        if (per && !(isWithinReach && shape[0] === this.steps.block))
          throw new ProgramFault(`${path} cannot have ${name} [${shape.join(", ")}] in a step over each ${step.over}`);
      }
      const fromZeros = [...written].filter(([name]) => !this.per(name));
      const offered = new Map([...fromZeros, ...tensors, ...this.swept(step, tensors, written)]);
      const changed = fromZeros.find(([name, shape]) => !same(offered.get(name), shape));
      if (changed) throw new ProgramFault(`${path} changes the shape of ${changed[0]}`);
      this.feed(step.graph, offered);
      tensors = new Map([...tensors, ...written]);
    }
    return tensors;
  }

  /** What the step's sweep gives its graph. */
  private swept({ sweep, over }: Step, tensors: Known, written: Known): Known {
    if (!sweep) return new Map();
    const { path, inputs, outputs } = this.spec(sweep.graph);
    const each = tensors.get(sweep.each);
    const against = written.get(sweep.against) ?? tensors.get(sweep.against);
    if (!each || !against || this.per(sweep.each) !== over || this.per(sweep.against) !== "photo" || this.per("swept"))
      throw new ProgramFault(`nothing gives ${path} the tensors that it sweeps`);
    const swept = known(outputs).get("next_swept");
    if (!swept) throw new ProgramFault(`${path} gives no next_swept`);
    if (known(inputs).size !== 3) throw new ProgramFault(`${path} does not take what it sweeps`);
    this.feed(sweep.graph, new Map(Object.entries({ each, against, swept })));
    return new Map([["swept", swept]]);
  }

  private feed(graph: string, offered: Known): void {
    const spec = this.spec(graph);
    const unfed = spec.inputs.find(({ name, shape }) => !same(offered.get(name), shape));
    if (unfed) throw new ProgramFault(`nothing gives ${spec.path} its input ${unfed.name} [${unfed.shape.join(", ")}]`);
    this.graphs.set(graph, spec);
  }
}
