/** What a kind of head provides. docs/specifications/heads.md gives the equations of those that are built in. */
import type { Tensors } from "../support/safetensors.js";

/** The label of a "none of these" photo. */
export const NONE = -1;
/** In the shape of a state's tensor, a side of any size. */
export const ANY = -1;

/** By the tensor's name. */
export type Shapes = Record<string, readonly number[]>;

export interface Example {
  /** Its object's row, or -1 for "none of these". Rows run from 0 without gaps. */
  label: number;
  /** The classifier's outputs. Fitting reads them one photo at a time, so they need not all be in memory. */
  features: () => Promise<Tensors>;
}

/** One photo's answer for each object. */
export interface Answer {
  scores: number[];
  match: number[];
  /** x, y, width and height as shares of the photo, if the head locates. */
  boxes: number[][] | null;
  /** The share of each match that photos of "none of these" have left, if the head says. */
  kept?: number[];
}

/** How many objects are taught, and how many photos of "none of these". */
export interface Rows {
  objects: number;
  none: number;
}

/** A head with one bundle's settings. It holds nothing of any task. */
export interface Head {
  /** Gives the state, which a profile stores. */
  fit(examples: readonly Example[]): Promise<Tensors>;
  score(state: Tensors, features: Tensors): Answer | Promise<Answer>;
  /** A stored state with other shapes is relearned. -1 is any size. */
  stateShapes(rows: Rows): Shapes;
  /** Whatever else a stored state must satisfy. */
  accepts?(state: Tensors): boolean;
  /** Several frames' features as those of one photo. Without it, a head judges each frame alone. */
  poolFrames?(frames: readonly Tensors[]): Tensors;
}

/** A graph of the bundle that a head runs by itself. */
export interface HeadGraph {
  inputs: Shapes;
  outputs: Shapes;
  /** For each input and output, the golden tensor that has a row for each call of the golden task. */
  golden?: Record<string, string>;
}

export type RunGraph = (graph: string, inputs: Tensors) => Promise<Tensors>;

export interface HeadContext<Setting extends string = string> {
  settings: Readonly<Record<Setting, number>>;
  /** Of the classifier's outputs. */
  outputs: Shapes;
  /** Runs one of the kind's own graphs. */
  run: RunGraph;
}

/** A bundle that lacks any of the settings, outputs or graphs that its kind of head declares is refused. */
export interface HeadKind<Setting extends string = string> {
  /** As in the manifest's `head.kind`. */
  name: string;
  settings: readonly Setting[];
  /** The classifier's outputs that it reads, given those that the manifest states, which may be any. */
  reads(outputs: Partial<Shapes>): Shapes;
  graphs?(outputs: Partial<Shapes>): Record<string, HeadGraph>;
  create(context: HeadContext<Setting>): Head;
}
