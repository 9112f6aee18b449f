/** https://github.com/huggingface/safetensors, for the three types that bundles and profiles hold. */
import * as v from "valibot";

import { type Bytes, utf8 } from "./bytes.js";
import { Count } from "./document.js";
import { FsmError } from "./errors.js";

export type TensorData = Float32Array | Int32Array | Uint8Array;

export interface Tensor<Data extends TensorData = Float32Array> {
  readonly shape: readonly number[];
  readonly data: Data;
}

export type Tensors<Data extends TensorData = Float32Array> = Record<string, Tensor<Data>>;

const TYPES = { F32: Float32Array, I32: Int32Array, U8: Uint8Array } as const;

const Typed = v.object({ dtype: v.string() });
const Entry = v.object({
  dtype: v.picklist(["F32", "I32", "U8"]),
  shape: v.array(Count),
  data_offsets: v.tuple([Count, Count]),
});

export const sizeOf = (shape: readonly number[]): number => shape.reduce((product, side) => product * side, 1);

export const zeros = (shape: readonly number[]): Tensor => ({ shape, data: new Float32Array(sizeOf(shape)) });

/** Tensors of other types are left out: they are a later version's, and nothing here reads them. */
export function readTensors(bytes: Bytes): Tensors<TensorData> {
  try {
    const start = 8 + Number(new DataView(bytes.buffer, bytes.byteOffset, bytes.length).getBigUint64(0, true));
    if (start > bytes.length) throw new RangeError("the header runs past the end");
    const header = v.parse(
      v.record(v.string(), v.unknown()),
      JSON.parse(new TextDecoder().decode(bytes.subarray(8, start))),
    );
    const tensors: Tensors<TensorData> = {};
    let total = start;
    for (const [name, entry] of Object.entries(header)) {
      if (name === "__metadata__") continue;
      if (!Object.hasOwn(TYPES, v.parse(Typed, entry).dtype)) continue;
      const { dtype, shape, data_offsets: offsets } = v.parse(Entry, entry);
      const [from, to] = offsets.map((offset) => start + offset);
      total += to - from;
      if (Math.max(to, total) > bytes.length || to - from !== sizeOf(shape) * TYPES[dtype].BYTES_PER_ELEMENT) {
        throw new RangeError(`${name} does not fit its shape`);
      }
      // A copy, since a typed array must start on a multiple of its element's size.
      tensors[name] = { shape, data: new TYPES[dtype](new Uint8Array(bytes.subarray(from, to)).buffer) };
    }
    return tensors;
  } catch (cause) {
    throw new FsmError("The tensors are damaged.", { cause });
  }
}

export function writeTensors(tensors: Tensors): Bytes {
  const header: Record<string, v.InferInput<typeof Entry>> = {};
  let size = 0;
  for (const [name, { shape, data }] of Object.entries(tensors)) {
    header[name] = { dtype: "F32", shape: [...shape], data_offsets: [size, (size += data.byteLength)] };
  }
  const json = utf8(JSON.stringify(header));
  const start = 8 + Math.ceil(json.length / 8) * 8;
  const bytes = new Uint8Array(start + size).fill(" ".charCodeAt(0), 8, start);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(start - 8), true);
  bytes.set(json, 8);
  for (const [name, { data }] of Object.entries(tensors)) {
    bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), start + header[name].data_offsets[0]);
  }
  return bytes;
}
