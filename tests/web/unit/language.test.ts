import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { IntlMessageFormat } from "intl-messageformat";
import { expect, test } from "vitest";

import { chooseVoice } from "../../../demo_app/web/src/device/voice-choice.js";
import { CATALOGUES, localeFor, t } from "../../../demo_app/web/src/language/catalogue.js";
import { ROOT } from "../support/programs.js";

/** The names of the values that a message takes, at any depth. */
function valuesOf(message: string, locale: string): string[] {
  const names = new Set<string>();
  JSON.stringify(new IntlMessageFormat(message, locale).getAst(), (_, node: { type?: number; value?: unknown }) => {
    if (node?.type && typeof node.value === "string") names.add(node.value);
    return node;
  });
  return [...names].sort();
}

test.each(Object.keys(CATALOGUES))("%s has every message, with the values that the English takes", (language) => {
  const values = (locale: string) =>
    Object.entries(CATALOGUES[locale]).map(([key, message]) => [key, valuesOf(message, locale)]);
  expect(values(language)).toEqual(values("en"));
  expect(values(language)).toContainEqual(["teach.learned", ["count", "name", "seconds"]]);
});

test("every message is used", () => {
  const folder = join(ROOT, "demo_app/web/src");
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => /\.tsx?$/.test(file));
  const source = files.map((file) => readFileSync(join(folder, file), "utf8")).join("\n");
  const families = [...source.matchAll(/`([a-z.]+\.)\$\{/g)].map(([, start]) => start);
  const isUsed = (key: string) => source.includes(`"${key}"`) || families.some((start) => key.startsWith(start));
  expect(Object.keys(CATALOGUES.en).filter((key) => !isUsed(key))).toEqual([]);
});

test.each([
  [["fr-FR", "es-AR", "en"], "es-AR"],
  [["ja"], "en"],
  [["en-US@posix"], "en-US"],
  [[], "en"],
])("a browser that wants %j gets %s", (wanted, locale) => expect(localeFor(wanted)).toBe(locale));

test("the voice is on the device, in the language, and the person's own choice where that is known", () => {
  const voice = (lang: string, rest = {}) => ({ lang, voiceURI: lang, localService: true, default: false, ...rest });
  const [british, american] = [voice("en-GB", { default: true }), voice("en_US")];
  expect(chooseVoice([american, british], "en-US")).toBe(british);
  expect(chooseVoice([voice("en-AU"), american], "en-US")).toBe(american);
  expect(chooseVoice([british, voice("es-ES", { localService: false })], "es-ES")).toBeUndefined();
});

test("a name cannot reverse the sentence that it is in", () => {
  expect(t("files.repeated", { files: "\u202ekeys" })).toBe(t("files.repeated", { files: "keys" }));
});
