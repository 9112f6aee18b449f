/** The other programs that tests and benchmarks run. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const ROOT = join(import.meta.dirname, "../../..");
export const TINY = join(ROOT, "tests/fixtures/format1/bundle");
/** Small bundles of the research models, which between them have every other adapter and head. */
export const KINDS = join(TINY, "../kinds");

/** Where set-up.ts has put the generated photos and clips. */
export const material = (name = "") => join(process.env.FSM_TEST_MATERIAL ?? "", name);

export const installedLibrary = () => material("project/node_modules/fewshot-mobile/dist");

export function onPath(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

export async function run(program: string, options: string[], cwd = ROOT): Promise<string> {
  const { stdout } = await promisify(execFile)(program, options, { cwd }).catch((error: Error & { stdout: string }) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout;
}

/** The `python` on the PATH must have this project installed. */
export const python = (...options: string[]) => run("python", options);

export const fsm = (...options: string[]) => python("-m", "fewshot_mobile", ...options);

export async function stop(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill()) await once(child, "exit");
}

export const startDemo = (...options: string[]) => startDemoIn(ROOT, ...options);

export async function startDemoIn(cwd: string, ...options: string[]): Promise<{ url: string; close(): Promise<void> }> {
  const command = ["-m", "fewshot_mobile", "demo", "--no-open", "--port", "0", ...options];
  const child = spawn("python", command, { cwd });
  let errors = "";
  child.stderr.on("data", (text) => (errors += String(text)));
  for await (const url of createInterface(child.stdout)) return { url, close: () => stop(child) };
  throw new Error(`fsm demo did not start: ${errors}`);
}
