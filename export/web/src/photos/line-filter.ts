/** The inner loop of a resize, in WebAssembly. With SIMD it sums four bytes at once, which JavaScript cannot. */
import compile from "watr/compile";

/** Weights are fixed-point numbers with this many fraction bits, which leaves room for 8-bit pixels and overshoot. */
export const BITS = 22;
/** The bytes that one step reads at each tap, and writes. */
export const LANES = 4;

const PAGE_BYTES = 2 ** 16;
/** WebAssembly's memory never shrinks, so one that a huge photo has grown past this is not used again. */
const KEPT_BYTES = 2 ** 25;

const SOURCE = `(module
  (memory (export "memory") 0)
  (func (export "filterLine")
    (param $count i32)
    (param $source i32) (param $sourceStep i32) (param $tapStep i32)
    (param $record i32) (param $recordStep i32)
    (param $target i32) (param $targetStep i32)
    (local $tap i32) (local $weight i32) (local $end i32) (local $sums v128)
    (loop $steps
      (local.set $tap (i32.add (local.get $source) (i32.mul (i32.load (local.get $record)) (local.get $tapStep))))
      (local.set $weight (i32.add (local.get $record) (i32.const 8)))
      (local.set $end (i32.add (local.get $weight) (i32.mul (i32.load offset=4 (local.get $record)) (i32.const 4))))
      (local.set $sums (i32x4.splat (i32.const ${1 << (BITS - 1)})))
      (loop $taps
        (local.set $sums (i32x4.add (local.get $sums) (i32x4.mul
          (i32x4.extend_low_i16x8_u (i16x8.extend_low_i8x16_u (v128.load32_zero (local.get $tap))))
          (v128.load32_splat (local.get $weight)))))
        (local.set $tap (i32.add (local.get $tap) (local.get $tapStep)))
        (local.set $weight (i32.add (local.get $weight) (i32.const 4)))
        (br_if $taps (i32.lt_u (local.get $weight) (local.get $end))))
      ;; Narrowing clamps to 0 to 255.
      (local.set $sums (i32x4.shr_s (local.get $sums) (i32.const ${BITS})))
      (local.set $sums (i16x8.narrow_i32x4_s (local.get $sums) (local.get $sums)))
      (local.set $sums (i8x16.narrow_i16x8_u (local.get $sums) (local.get $sums)))
      (i32.store (local.get $target) (i32x4.extract_lane 0 (local.get $sums)))
      (local.set $source (i32.add (local.get $source) (local.get $sourceStep)))
      (local.set $record (i32.add (local.get $record) (local.get $recordStep)))
      (local.set $target (i32.add (local.get $target) (local.get $targetStep)))
      (br_if $steps (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))))`;

export interface LineFilter {
  memory: WebAssembly.Memory;
  /**
   * Takes `count` steps, at least one. Each writes `LANES` weighted sums, and moves the three addresses on by their
   * steps. A record is of int32s: the number of its first tap, its count of taps, and their weights.
   */
  filterLine: (
    count: number,
    source: number,
    sourceStep: number,
    tapStep: number,
    record: number,
    recordStep: number,
    target: number,
    targetStep: number,
  ) => void;
}

let compiled: WebAssembly.Module | undefined;
let kept: LineFilter | undefined;

/** Its memory has at least so many bytes, which are the caller's until the next call. */
export function lineFilterWith(bytes: number): LineFilter {
  compiled ??= new WebAssembly.Module(compile(SOURCE) as BufferSource);
  const filter = kept ?? (new WebAssembly.Instance(compiled).exports as unknown as LineFilter);
  const lacking = bytes - filter.memory.buffer.byteLength;
  if (lacking > 0) filter.memory.grow(Math.ceil(lacking / PAGE_BYTES));
  kept = bytes <= KEPT_BYTES ? filter : undefined;
  return filter;
}
