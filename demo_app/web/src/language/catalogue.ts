/** The app's words, as ICU messages, in the first of the browser's languages that it has. */
import { IntlMessageFormat } from "intl-messageformat";

import en from "./en.json" with { type: "json" };
// Translated by a language model. No person has reviewed it.
import es from "./es.json" with { type: "json" };

export type Key = keyof typeof en;

export const CATALOGUES: Record<string, Record<Key, string>> = { en, es };

export const languageOf = (tag: string): string => tag.toLowerCase().split(/[-_]/)[0];

/** Some browsers on Linux add a system's modifier, as in "en-US@posix", which `Intl` refuses. */
export function localeFor(wanted: readonly string[]): string {
  const tags = wanted.map((tag) => tag.replace("_", "-").split(/[@.]/)[0]);
  return tags.find((tag) => languageOf(tag) in CATALOGUES) ?? "en";
}

/** With its region, which decides how numbers and dates are written, and which voice speaks. */
export const locale = localeFor(globalThis.navigator?.languages ?? []);

const formats = new Map<Key, IntlMessageFormat>();

/** Without the marks that would reverse a name, and the rest of the sentence with it. */
export const inOrder = (text: string): string => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "");

/** Values are only ever text: no markup or message syntax in a name has an effect. */
export function t(key: Key, values?: Record<string, string | number>): string {
  let format = formats.get(key);
  if (!format) {
    format = new IntlMessageFormat(CATALOGUES[languageOf(locale)][key], locale, undefined, { ignoreTag: true });
    formats.set(key, format);
  }
  return inOrder(format.format(values) as string);
}
