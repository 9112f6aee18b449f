/**
 * What an app needs to know to say an error in its own words. Later versions may add kinds.
 *
 * - `download`: a file did not arrive.
 * - `unsupported`: a file needs a newer version of this library, or is for another runtime.
 * - `tooLarge`: the input is past one of `LIMITS`.
 */
export type ErrorKind = "download" | "unsupported" | "tooLarge";

/** A fault in the input or the surroundings, not in the program. Its message names the cause and can be shown as it is. */
export class FsmError extends Error {
  override readonly name = "FsmError";
  readonly kind?: ErrorKind;

  constructor(message?: string, options?: ErrorOptions & { kind?: ErrorKind }) {
    super(message, options);
    this.kind = options?.kind;
  }
}

export const tooLarge = (message: string): FsmError => new FsmError(message, { kind: "tooLarge" });

export const unsupported = (message: string): FsmError => new FsmError(message, { kind: "unsupported" });

export const notFinite = (): FsmError =>
  new FsmError("The model gave numbers that are not finite. Export it in float32.");

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
