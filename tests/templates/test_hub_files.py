"""Downloading a backbone, from a stand-in for the hub on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.slow

WEIGHTS = bytes(range(256)) * 1000
REVISION = "a" * 40
PROGRAM = f"""
import sys
from fewshot_mobile import FsmError
from fewshot_mobile.runtime.bundle.hub_files import hub_file
try:
    print(hub_file("maker/net", "model.safetensors", "{REVISION}", "{hashlib.sha256(WEIGHTS).hexdigest()}"))
except FsmError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(200)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": '"1"', "Content-Length": len(WEIGHTS)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)
        self.wfile.flush()
        self.server.sent.set()
        self.server.go_on.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.body, server.requests = WEIGHTS, 0
        server.sent, server.go_on = threading.Event(), threading.Event()
        server.go_on.set()
        server.environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "FSM_HOME": str(tmp_path / "home"),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.go_on.set()
        server.shutdown()


def fetch(hub):
    return subprocess.run([sys.executable, "-c", PROGRAM], env=hub.environment, capture_output=True, text=True)


def fetched(hub, tmp_path):
    done = fetch(hub)
    assert done.returncode == 0, done.stderr
    path = tmp_path / done.stdout.strip()
    assert path.read_bytes() == WEIGHTS
    return path


def test_the_hub_is_asked_once_and_again_only_if_the_copy_is_damaged(hub, tmp_path):
    path = fetched(hub, tmp_path)
    hub.requests = 0
    assert (fetched(hub, tmp_path), hub.requests) == (path, 0)
    path.write_bytes(WEIGHTS[:100])
    assert fetched(hub, tmp_path) == path


def test_a_download_that_was_killed_starts_again(hub, tmp_path):
    hub.body = WEIGHTS[:100_000]
    hub.go_on.clear()
    with subprocess.Popen([sys.executable, "-c", PROGRAM], env=hub.environment) as first:
        assert hub.sent.wait(60)
        first.kill()
    hub.body = WEIGHTS
    hub.go_on.set()
    fetched(hub, tmp_path)


def test_other_bytes_are_refused_and_not_kept_for_the_next_try(hub, tmp_path):
    hub.body = WEIGHTS[::-1]
    assert "arrived with another SHA-256" in fetch(hub).stderr
    hub.body = WEIGHTS
    fetched(hub, tmp_path)


def test_with_no_network_the_message_says_which_file_to_put_where(hub, tmp_path):
    hub.environment["HF_HUB_OFFLINE"] = "1"
    (message,) = fetch(hub).stderr.splitlines()
    place = tmp_path / "home/cache/backbones/maker/net/model.safetensors"
    assert message.endswith(f"/maker/net/resolve/{REVISION}/model.safetensors elsewhere, and save it as {place}")

    place.parent.mkdir(parents=True)
    place.write_bytes(WEIGHTS[:-1])
    assert f"{place} is cut short or is another file" in fetch(hub).stderr
    place.write_bytes(WEIGHTS)
    assert (fetched(hub, tmp_path), hub.requests) == (place, 0)
