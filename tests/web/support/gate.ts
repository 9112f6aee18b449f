/** Holds back one kind of the page's calls to its workers, so that a test meets a moment that would pass too quickly. */
import { expect, type Page } from "@playwright/test";

declare global {
  interface Window {
    gate: { held: (() => void)[]; isOpen: boolean };
  }
}

function install(method: string): void {
  const gate: Window["gate"] = (window.gate = { held: [], isOpen: false });
  // eslint-disable-next-line @typescript-eslint/unbound-method -- called with its own `this` below
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (request: { method?: string }) {
    const send = () => postMessage.call(this, request);
    if (request.method === method && !gate.isOpen) gate.held.push(send);
    else send();
  };
}

export async function holdBack(page: Page, method: "copy" | "adapt" | "predict" | "follow") {
  await page.evaluate(install, method);
  const reached = () => expect.poll(() => page.evaluate(() => window.gate.held.length)).toBeGreaterThan(0);
  return {
    reached,
    /** Lets one call through, and waits until the next is held. */
    async step(): Promise<void> {
      await reached();
      await page.evaluate(() => window.gate.held.shift()?.());
      await reached();
    },
    open: () =>
      page.evaluate(() => {
        window.gate.isOpen = true;
        for (const send of window.gate.held.splice(0)) send();
      }),
  };
}
