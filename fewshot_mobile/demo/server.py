"""Serves a fixed table of files. A request's path is only ever a key of that table, never a path on disk."""

import errno
import functools
import gzip
import io
import json
import os
import shutil
import socket
import socketserver
import ssl
import sys
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fewshot_mobile.demo.connections import Connections, most_connections
from fewshot_mobile.support.errors import FsmError

LOOPBACK = "127.0.0.1"

# Not `mimetypes`, which on Windows believes a registry that often calls scripts plain text.
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
    ".webmanifest": "application/manifest+json",
}
_COMPRESSED = _TYPES.keys() - {".png"}
"""As on most static hosts. A graph would shrink by less than a tenth."""


class SiteServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = os.name != "nt"  # On Windows it would let two servers share the port.

    def __init__(self, files: Mapping[str, Path], address: str, port: int, tls: ssl.SSLContext | None = None) -> None:
        """`files` is what `site_files` gives. Port 0 takes any free one."""
        self.files = files
        self.headers: dict[str, str] = json.loads(files["headers.json"].read_bytes())
        self.address, self.tls = address, tls
        self.connections = Connections(most_connections())
        try:
            super().__init__((address, port), _Handler)
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:
                raise FsmError(f"{address} is not an address of this machine; give another --address") from None
            raise FsmError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.address}:{self.server_address[1]}/"

    def get_request(self) -> tuple[socket.socket, Any]:
        self.connections.make_room()
        connection, peer = super().get_request()
        if self.tls:  # The handshake waits for the connection's own thread, so a silent client holds up no other.
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.connections.add(connection)
        return connection, peer

    def close_request(self, request: Any) -> None:
        self.connections.close(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Browsers hang up all the time, and always at the first sight of the certificate."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: SiteServer
    protocol_version = "HTTP/1.1"
    timeout = 120

    def do_GET(self) -> None:
        # Another site can point its own name at this machine, and would then be let in to read the model.
        host = self.headers.get("Host", "").partition(":")[0].lower()
        if host not in (self.server.address, "localhost"):
            return self.send_error(HTTPStatus.MISDIRECTED_REQUEST, explain=f"Open {self.server.url}")
        path = self.server.files.get(unquote(self.path.partition("?")[0]).removeprefix("/") or "index.html")
        if path is None or not path.is_file():
            return self.send_error(HTTPStatus.NOT_FOUND)
        with self.server.connections.sending(self.connection), path.open("rb") as file:
            status = os.fstat(file.fileno())
            # Browsers list their encodings with no weights.
            is_packed = path.suffix in _COMPRESSED and "gzip" in self.headers.get("Accept-Encoding", "").split(", ")
            tag = f'"{status.st_mtime_ns:x}-{status.st_size:x}{"-gzip" * is_packed}"'
            body = io.BytesIO(_packed(path, tag)) if is_packed else file
            unchanged = self.headers.get("If-None-Match") == tag
            self.send_response(HTTPStatus.NOT_MODIFIED if unchanged else HTTPStatus.OK)
            about = {
                "Content-Type": _TYPES.get(path.suffix, "application/octet-stream"),
                "Content-Length": str(body.seek(0, os.SEEK_END)),
                "Cache-Control": "no-cache",
                "ETag": tag,
                "Vary": "Accept-Encoding",
                **({"Content-Encoding": "gzip"} if is_packed else {}),
            }
            for name, value in (self.server.headers | about).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET" and not unchanged:
                body.seek(0)
                shutil.copyfileobj(body, self.wfile)
        return None

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the address and the QR code on the screen."""


@functools.lru_cache
def _packed(path: Path, tag: str) -> bytes:
    """`tag` changes when the file does."""
    return gzip.compress(path.read_bytes(), compresslevel=6)
