/** The page's side of a search: names go to the worker as labels, and its labels come back as names. */
import { checkStrictness } from "../prediction.js";
import { tidied } from "../profile/names.js";
import { FsmError } from "../support/errors.js";
import type { FindOptions, Found } from "./found.js";
import type { Sighted } from "./frames.js";

/** In its methods, `taught` has the name of each of the state's objects. */
export class Search {
  private readonly names?: Set<string>;
  private readonly strictness?: number;

  constructor({ names, strictness }: FindOptions) {
    checkStrictness(strictness);
    this.strictness = strictness;
    if (names !== undefined) this.names = new Set(Array.from(typeof names === "string" ? [names] : names, tidied));
    if (this.names?.size === 0)
      throw new FsmError("There is nothing to find. Name an object, or give no names to seek all.");
  }

  labels(taught: readonly string[]): number[] {
    for (const name of this.names ?? []) {
      if (!taught.includes(name)) throw new FsmError(`There is no object called "${name}" with photos to find it by.`);
    }
    return [...taught.keys()].filter((label) => this.names?.has(taught[label]) ?? true);
  }

  /** `usual` is the strictness for a search that has none of its own. */
  announced(sighted: readonly Sighted[], taught: readonly string[], usual: number): Found[] {
    return sighted
      .filter(({ match }) => match >= (this.strictness ?? usual))
      .map(({ label, match, box }) => ({ name: taught[label], match, box }));
  }
}
