/** The ports against the Python runtime, on inputs that the golden task does not reach. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "@playwright/test";

import { headOf } from "../../export/web/src/bundle/manifest.js";
import { parseManifest } from "../../export/web/src/bundle/manifest-checks.js";
import { featuresOf } from "../../export/web/src/bundle/parity.js";
import { measure } from "../../export/web/src/coaching/quality.js";
import { type Review, review } from "../../export/web/src/coaching/review.js";
import { checkHead } from "../../export/web/src/learning/golden.js";
import { Pixels } from "../../export/web/src/photos/pixels.js";
import { resize } from "../../export/web/src/photos/resize.js";
import { readTensors, type Tensor, type TensorData } from "../../export/web/src/support/safetensors.js";
import { material, TINY } from "./support/programs.js";

const tensors = () => readTensors(new Uint8Array(readFileSync(material("references.safetensors"))));
const facts = () =>
  JSON.parse(readFileSync(material("references.json"), "utf8")) as {
    looks: [string, boolean, boolean, number][];
    heads: Review[];
  };
const pictureOf = ({ data, shape }: Tensor<TensorData>) => new Pixels(data as Uint8Array, shape[1], shape[0]);

test("the resize equals Pillow's bit for bit, up and down", () => {
  const { noise, ...rest } = tensors();
  const resized = Object.entries(rest).filter(([name]) => name.startsWith("resized"));
  expect(resized).toHaveLength(4);
  for (const [name, { data, shape }] of resized) {
    expect(Buffer.from(resize(pictureOf(noise), shape[1], shape[0])).equals(data as Uint8Array), name).toBe(true);
  }
});

test("darkness and blur are judged as in Python", () => {
  const [all, { looks }] = [tensors(), facts()];
  for (const [name, dark, blurred, sharpness] of looks) {
    expect(measure(pictureOf(all[name])), name).toMatchObject({
      dark,
      blurred,
      sharpness: expect.closeTo(sharpness, 3),
    });
  }
});

test("the head and its review agree, from one photo to more photos than dimensions", async () => {
  const manifest = parseManifest(readFileSync(join(TINY, "manifest.json")));
  const head = headOf(manifest, () => Promise.reject(new Error("It has no weight generator.")));
  const { heads } = facts();
  expect(heads.at(-1)).toMatchObject({ strays: expect.arrayContaining([0]), confusable: [[2, 3]] });
  for (const [number, expected] of heads.entries()) {
    const own = Object.entries(tensors()).filter(([name]) => name.startsWith(`${number} `));
    const task = Object.fromEntries(own.map(([name, tensor]) => [name.slice(2), tensor]));
    for (const { name, error, allowed } of await checkHead(task, manifest))
      expect(error, `${number} ${name}`).toBeLessThan(allowed);
    const examples = featuresOf(task, "teach", manifest).map((photo, at) => ({
      label: task["teach.labels"].data[at],
      features: () => Promise.resolve(photo),
    }));
    expect(await review(examples, head)).toEqual(expected);
  }
});
