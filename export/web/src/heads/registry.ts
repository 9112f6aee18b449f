/** Every kind of head that this page or worker can run, by name. */
import { FsmError, messageOf, unsupported } from "../support/errors.js";
import { distanceHead, linearHead } from "./class-means.js";
import { focusHead } from "./focus.js";
import { GRAPH_HEAD } from "./graph.js";
import type { HeadKind } from "./protocol.js";

const kinds = new Map<string, HeadKind>([focusHead, linearHead, distanceHead].map((kind) => [kind.name, kind]));
const modules = new Set<string>();

export const headNames = (): string[] => [GRAPH_HEAD, ...kinds.keys()];

export function headKind(name: string): HeadKind {
  const kind = kinds.get(name);
  if (!kind) throw unsupported(`This model requires head:${name}, which this version lacks. Update the app.`);
  return kind;
}

/** The addresses that `registerHead` has taken. Functions cannot be sent to a worker, so it imports these again. */
export const headModules = (): string[] => [...modules];

/** Adds the `HeadKind` that the module at this address exports as its default. Call it before `Recognizer.open`. */
export async function registerHead(module: string | URL): Promise<void> {
  const address = new URL(module, "document" in globalThis ? document.baseURI : undefined).href;
  const kind = await importKind(address);
  if (modules.has(address)) return;
  if (headNames().includes(kind.name)) throw new FsmError(`There is a head called "${kind.name}" already.`);
  kinds.set(kind.name, kind);
  modules.add(address);
}

async function importKind(address: string): Promise<HeadKind> {
  let exported: { default?: Partial<HeadKind> };
  try {
    exported = (await import(/* @vite-ignore */ /* webpackIgnore: true */ address)) as typeof exported;
  } catch (cause) {
    throw new FsmError(`The head at ${address} could not be loaded: ${messageOf(cause)}`, { cause });
  }
  const kind = exported.default;
  const isWhole =
    typeof kind?.name === "string" &&
    Array.isArray(kind.settings) &&
    typeof kind.reads === "function" &&
    typeof kind.create === "function";
  if (!isWhole) throw new FsmError(`The default export of ${address} needs name, settings, reads and create.`);
  return kind as HeadKind;
}
