/** A profile's `state.safetensors`. */
import type { Manifest } from "../bundle/manifest.js";
import { isSound, stateShapes } from "../finding/taught.js";
import type { Labelled } from "../finding/views.js";
import { ANY, type Head, type Rows, type Shapes } from "../heads/protocol.js";
import { galleryShapes } from "../naming/gallery.js";
import { hasJudge } from "../naming/graphs.js";
import type { Bytes } from "../support/bytes.js";
import { FsmError } from "../support/errors.js";
import { readTensors, type Tensor, type Tensors, writeTensors } from "../support/safetensors.js";

/** All that is learned from the teaching photos. */
export interface Adaptation {
  /** A bundle with no adapter has none. */
  film?: Tensor;
  head: Tensors;
  /** A bundle that cannot find has none. */
  finder?: Tensors;
  /** A bundle with no judge has none. */
  gallery?: Tensors;
}

/** A state file, with what it was learned from. */
export interface StoredState {
  state: Bytes;
  rows: Rows;
  /** In the order of teaching, labelled by the state's rows. */
  photos: Labelled[];
}

/** Far past any true value, and short of what overflows in the head. */
const LARGEST_STATE = 1e7;

const prefixed = (part: string, tensors: Tensors): Tensors =>
  Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [`${part}.${name}`, tensor]));

export function writeState({ film, head, finder = {}, gallery = {} }: Adaptation): Bytes {
  const parts = { ...prefixed("head", head), ...prefixed("finder", finder), ...prefixed("gallery", gallery) };
  return writeTensors({ ...(film && { film }), ...parts });
}

/** Throws unless it fits this bundle and that many rows. Tensors that this bundle does not read are passed over. */
export function readState(bytes: Bytes, manifest: Manifest, head: Head, rows: Rows): Adaptation {
  const stored = readTensors(bytes);
  function take(name: string, wanted: readonly number[]): Tensor {
    const { shape, data } = Object.hasOwn(stored, name) ? stored[name] : { shape: [], data: null };
    if (shape.length !== wanted.length || wanted.some((side, axis) => side !== ANY && side !== shape[axis]))
      throw new FsmError(`The state's ${name} does not fit this model.`);
    if (!(data instanceof Float32Array) || !data.every((value) => Math.abs(value) < LARGEST_STATE))
      throw new FsmError(`The state's ${name} is damaged.`);
    return { shape, data };
  }
  const takePart = (part: string, shapes: Shapes): Tensors =>
    Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, take(`${part}.${name}`, shape)]));
  const state = takePart("head", head.stateShapes(rows));
  const ofFinder = manifest.finder ? stateShapes(manifest, rows) : undefined;
  const finder = ofFinder && takePart("finder", ofFinder);
  const gallery =
    ofFinder && hasJudge(manifest) ? takePart("gallery", galleryShapes(ofFinder, rows.objects)) : undefined;
  if (head.accepts?.(state) === false || (finder && !isSound(manifest, finder)))
    throw new FsmError("The state is damaged.");
  const film = manifest.graphs.classifier.inputs.find(({ name }) => name === "film");
  return { film: film && take("film", film.shape), head: state, finder, gallery };
}
