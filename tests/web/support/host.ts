/** A plain static host on loopback, which sends no special headers and can be made to misbehave. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

const TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".svg": "image/svg+xml",
};

/** A page needs these for threads. */
export const ISOLATING_HEADERS = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

export type Handler = (response: ServerResponse, request: IncomingMessage) => unknown;

export const sending =
  (body: string | Uint8Array, type = "application/octet-stream"): Handler =>
  (response) =>
    response.setHeader("Content-Type", type).end(body);

export class Host {
  readonly requested: string[] = [];
  /** By path. These come before the folders. */
  readonly handlers = new Map<string, Handler>();
  headers: Record<string, string> = {};
  url = "";
  private readonly server = createServer((request, response) => void this.answer(request, response));

  /** `folders` maps the start of a path, ending in a slash, to a folder. */
  private constructor(private readonly folders: Record<string, string>) {}

  static async start(folders: Record<string, string>): Promise<Host> {
    const host = new Host(folders);
    await once(host.server.listen(0, "127.0.0.1"), "listening");
    host.url = `http://127.0.0.1:${(host.server.address() as AddressInfo).port}`;
    return host;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const path = new URL(request.url ?? "", this.url).pathname.replace(/\/$/, "/index.html");
    this.requested.push(path);
    for (const [name, value] of Object.entries(this.headers)) response.setHeader(name, value);
    const handler = this.handlers.get(path);
    if (handler) return handler(response, request);
    const start = Object.keys(this.folders).find((prefix) => path.startsWith(prefix));
    const body = start && (await readFile(join(this.folders[start], path.slice(start.length))).catch(() => null));
    return body ? sending(body, TYPES[extname(path)])(response, request) : response.writeHead(404).end();
  }
}
