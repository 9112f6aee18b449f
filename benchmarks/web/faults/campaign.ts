/** The page that opens tabs, makes their edits go wrong, and judges what each fault left. */
import type { Edit, Places, Tab } from "./tab.js";

export type Fault = "closed tab" | "aborted write" | "refused request" | "killed browser";

export interface Trial {
  edit: Edit;
  before: Places;
  after: Places;
}

/** More than this, and the things are cleared away, so that each trial stays quick. */
const MOST_PHOTOS = 14;

let state = 1;
/** Park and Miller's generator. */
const below = (count: number) => (state = (state * 48271) % 2147483647) % count;
const word = () => below(2 ** 30).toString(36);

let open: { frame: HTMLIFrameElement; tab: Tab } | undefined;

async function openTab(): Promise<Tab> {
  open?.frame.remove();
  const frame = Object.assign(document.createElement("iframe"), { src: "tab.html" });
  await new Promise((resolve) => (document.body.appendChild(frame).onload = resolve));
  open = { frame, tab: (frame.contentWindow as unknown as { tab: Tab }).tab };
  return open.tab;
}

const sorted = (places: Places) => JSON.stringify(Object.entries(places).sort());
const moved = (places: Places, to: (place: string) => string): Places =>
  Object.fromEntries(Object.entries(places).map(([photo, place]) => [photo, to(place)]));

/** An edit that can be made now, and where it must leave the photos. */
function draw(before: Places): Trial {
  const used = [...new Set(Object.values(before))].sort();
  const things = used.filter((place) => place.startsWith("thing ")).map((place) => place.slice("thing ".length));
  const [name, fresh] = [things[below(things.length || 1)], word()];
  const move = (from: string, to: string) => moved(before, (place) => (place === from ? to : place));
  const photos = Array.from({ length: 1 + below(3) }, word);
  const taken = { ...before, ...Object.fromEntries(photos.map((photo) => [photo, "draft"])) };
  const choices: [Edit, Places][] = [[{ kind: "take", photos }, taken]];
  if (used.includes("draft")) choices.push([{ kind: "teach", name: fresh }, move("draft", `thing ${fresh}`)]);
  if (used.some((place) => place.startsWith("bin ")))
    choices.push([{ kind: "restore" }, moved(before, (place) => place.replace(/^bin /, "thing "))]);
  if (name) {
    choices.push([{ kind: "delete", name }, move(`thing ${name}`, `bin ${name}`)]);
    choices.push([{ kind: "rename", name, to: fresh }, move(`thing ${name}`, `thing ${fresh}`)]);
  }
  const [edit, after] = choices[below(choices.length)];
  return { edit, before, after };
}

async function reset(): Promise<void> {
  open?.frame.remove();
  open = undefined;
  for (const { name = "" } of await indexedDB.databases())
    await new Promise((resolve) => (indexedDB.deleteDatabase(name).onsuccess = resolve));
}

/** A new tab reads the store, as the app does when it is opened again. */
async function judge({ before, after }: Trial): Promise<"old" | "new"> {
  const found = sorted(await (await openTab()).places());
  if (found !== sorted(before) && found !== sorted(after)) throw new Error(`It left neither: ${found}`);
  return found === sorted(before) ? "old" : "new";
}

async function next(): Promise<Trial> {
  const before = await (open?.tab ?? (await openTab())).places();
  if (Object.keys(before).length <= MOST_PHOTOS) return draw(before);
  await reset();
  return next();
}

/** Gives what the fault left, or nothing if the edit was over before the fault's turn. */
async function strike(fault: Fault, trial: Trial): Promise<"old" | "new" | undefined> {
  const { frame, tab } = open as NonNullable<typeof open>;
  let turnsLeft = below(fault === "refused request" ? 5 : 10);
  const outcome = await new Promise<"saved" | "failed" | "closed">((resolve) => {
    tab.watch((transaction, isBeforeRequest) => {
      if ((fault === "refused request" && !isBeforeRequest) || turnsLeft-- !== 0) return;
      if (fault === "refused request") throw new DOMException("The disk is full.", "QuotaExceededError");
      if (fault === "aborted write") return transaction.abort();
      frame.remove();
      resolve("closed");
    });
    tab.apply(trial.edit).then(
      () => resolve("saved"),
      () => resolve("failed"),
    );
  });
  tab.watch();
  if (turnsLeft >= 0) {
    if (outcome !== "saved") throw new Error("It failed with no fault.");
    return undefined;
  }
  if (outcome === "failed" && sorted(await tab.places()) !== sorted(trial.before))
    throw new Error("It reported a failure, and the tab shows a change.");
  const left = await judge(trial);
  if (outcome !== "closed" && left !== (outcome === "saved" ? "new" : "old"))
    throw new Error(`It was reported as ${outcome}, and left the ${left}.`);
  return left;
}

/** Starts an edit, and returns at its first request, so that the browser can be killed while it is being written. */
function begin({ edit }: Trial): Promise<void> {
  const { tab } = open as NonNullable<typeof open>;
  return new Promise((resolve, reject) => {
    tab.watch(() => resolve());
    tab.apply(edit).catch(reject);
  });
}

const campaign = { seed: (seed: number) => void (state = seed + 1), next, strike, begin, judge, reset };
export type Campaign = typeof campaign;
Object.assign(window, { campaign });
