/**
 * An app from the first release meets this one and the shipped model. first-release-storage.json is all that the app of
 * commit 553a6d0 left in IndexedDB and localStorage, once taught through its own screens. It never changes.
 */
import { expect, type Page } from "@playwright/test";

import left from "./first-release-storage.json" with { type: "json" };
import { App, PATH, test } from "./support/app.js";
import { Host, sending } from "./support/host.js";
import { material } from "./support/programs.js";
import { realBundle } from "./support/real.js";

async function restore({ name, version, stores, localStorage: settings }: typeof left): Promise<void> {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const [storeName, records] of Object.entries(stores)) {
      const store = opening.result.createObjectStore(storeName);
      for (const [key, value] of Object.entries<string | { base64: string }>(records)) {
        const bytes = (text: string) => Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0)).buffer;
        store.put(typeof value === "string" ? value : bytes(value.base64), key);
      }
    }
  };
  await new Promise((resolve) => (opening.onsuccess = resolve));
  Object.assign(localStorage, settings);
}

/** The entries of the stored profile, as the fixture writes them. */
const entriesIn = (page: Page) =>
  page.evaluate(async (name) => {
    const done = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) => (request.onsuccess = () => resolve(request.result)));
    const store = (await done(indexedDB.open(name))).transaction("entries").objectStore("entries");
    const [keys, values] = await Promise.all([
      done(store.getAllKeys()),
      done(store.getAll() as IDBRequest<ArrayBuffer[]>),
    ]);
    const text = (bytes: ArrayBuffer) =>
      btoa([...new Uint8Array(bytes)].map((byte) => String.fromCharCode(byte)).join(""));
    return Object.fromEntries(keys.map((key, at) => [key as string, { base64: text(values[at]) }]));
  }, left.name);

/** The page hears nothing more of a piece of work that is a third done. */
const STALL = `
  window.Worker = class extends Worker {
    constructor(...options) {
      super(...options);
      let stalled;
      this.addEventListener("message", (event) => {
        const { id, progress } = event.data;
        if (id === stalled) event.stopImmediatePropagation();
        else if (progress && progress[0] >= progress[1] / 3) stalled = id;
      });
    }
  };
`;

test("it relearns aloud, loses nothing when it is closed midway, and relearns only once", async ({
  app,
  page,
  context,
  cameraFile,
}) => {
  const started = /^The model has changed, so I am learning your things again\./;
  const host = await Host.start({ [`${PATH}model/`]: await realBundle(), [PATH]: material("site") });
  try {
    host.handlers.set("/plain.html", sending("", "text/html"));
    await page.goto(`${host.url}/plain.html`);
    await page.evaluate(restore, left);

    await page.addInitScript(STALL);
    await page.goto(`${host.url}${PATH}#/things`);
    await app.hears(started);
    await app.hears(/^Learning your things again, [1-9]\d%$/);
    await page.close();

    const again = new App(await context.newPage(), cameraFile);
    await again.page.goto(`${host.url}/plain.html`);
    expect(await entriesIn(again.page)).toEqual(left.stores.entries);
    await again.page.goto(`${host.url}${PATH}#/things`);
    await again.hears(started);
    await again.hears("Ready.");
    await again.expectThings("keys 2 photos", "mug 3 photos", "None of your things 1 photo");
    const { "state.safetensors": oldState, "index.json": oldIndex, ...photos } = left.stores.entries;
    await expect.poll(async () => (await entriesIn(again.page))["state.safetensors"]).not.toEqual(oldState);
    expect(await entriesIn(again.page)).toMatchObject(photos);
    expect((await entriesIn(again.page))["index.json"]).not.toEqual(oldIndex);

    await again.page.reload();
    await again.settles();
    expect(await again.announced()).not.toContainEqual(expect.stringMatching(started));
    await again.visit("Settings");
    await expect(again.page.getByLabel("Careful")).toBeChecked();
    await again.visit("Recognise");
    await again.pick("Pick a photo", material("1-0.png"));
    await again.hearsName("mug");
  } finally {
    host.close();
  }
});
