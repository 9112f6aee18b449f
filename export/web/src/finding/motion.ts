/** How far the whole picture has moved between frames, by phase correlation. It takes no network. */
import { greysOf, type Pixels } from "../photos/pixels.js";
import { BILINEAR, resize } from "../photos/resize.js";
import { largest } from "../support/algebra.js";
import { type Complex, fourier } from "../support/fourier.js";

const SIDE = 96;
/** Hann's, so that the frame's own edges do not match. */
const WINDOW = Array.from({ length: SIDE }, (_, at) => 0.5 - 0.5 * Math.cos((2 * Math.PI * at) / (SIDE - 1)));
/** Equal pictures peak at 1. Three in four unrelated ones peak below this. */
const LEAST_PEAK = 0.08;
const TINY = 1e-6;

/** Small grey copies of the frames to compare the next one with, newest first. */
export type EarlierFrames = readonly Uint8Array[];

/** `shift` is across and down, in pixels: what carries a box on to this frame. It is zeros where that cannot be told. */
export function cameraMotion(earlier: EarlierFrames, frame: Pixels): { shift: number[]; earlier: EarlierFrames } {
  const now = greysOf(resize(frame, SIDE, SIDE, BILINEAR));
  const spectrum = spectrumOf(now);
  for (const before of earlier) {
    const shares = shiftBetween(spectrumOf(before), spectrum);
    if (shares) return { shift: shares.map((share, axis) => share * frame.size[axis]), earlier: [now] };
  }
  // This frame may be a bad one, so the next is also compared with the one before it.
  return { shift: [0, 0], earlier: [now, ...earlier.slice(0, 1)] };
}

function spectrumOf(greys: Uint8Array): Complex {
  const mean = greys.reduce((sum, grey) => sum + grey, 0) / greys.length;
  const windowed = new Float64Array(2 * greys.length);
  greys.forEach((grey, at) => (windowed[2 * at] = (grey - mean) * WINDOW[at % SIDE] * WINDOW[Math.floor(at / SIDE)]));
  return fourier(windowed, SIDE);
}

/** Across and down, as shares of the frame. */
function shiftBetween(earlier: Complex, later: Complex): number[] | undefined {
  // This is the conjugate of the usual product, so that a forward transform stands in for the inverse.
  const phases = new Float64Array(earlier.length);
  for (let at = 0; at < phases.length; at += 2) {
    const real = earlier[at] * later[at] + earlier[at + 1] * later[at + 1];
    const imaginary = earlier[at + 1] * later[at] - earlier[at] * later[at + 1];
    const size = Math.sqrt(real * real + imaginary * imaginary) + TINY;
    phases[at] = real / size;
    phases[at + 1] = imaginary / size;
  }
  const agreement = fourier(phases, SIDE).filter((_, at) => at % 2 === 0);
  const peak = largest(agreement);
  if (peak / SIDE ** 2 < LEAST_PEAK) return undefined;
  const at = agreement.indexOf(peak);
  return [at % SIDE, Math.floor(at / SIDE)].map((steps) => (steps < SIDE / 2 ? steps : steps - SIDE) / SIDE);
}
