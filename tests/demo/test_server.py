import contextlib
import gzip
import hashlib
import http.client
import os
import socket
import ssl
import threading

import pytest
from typer.testing import CliRunner

from fewshot_mobile import FsmError
from fewshot_mobile.cli.main import app
from fewshot_mobile.demo import lan
from fewshot_mobile.demo.server import LOOPBACK, SiteServer
from fewshot_mobile.demo.site import site_files
from fewshot_mobile.support.user_folders import cache_folder

pytestmark = pytest.mark.usefixtures("small_app")


@contextlib.contextmanager
def serving(bundle, tls=None):
    with SiteServer(site_files(bundle), LOOPBACK, 0, tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ask(server, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection(*server.server_address, timeout=60)) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_the_app_and_the_bundle_are_served_with_their_types_and_the_policy(bundle):
    with serving(bundle) as server:
        status, headers, body = ask(server, "/?from=home")
        assert (status, body, headers["Content-Type"]) == (200, b"index.html", "text/html; charset=utf-8")
        assert headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert ask(server, "/assets/runtime.wasm")[1]["Content-Type"] == "application/wasm"
        assert ask(server, "/model/trunk.onnx")[2] == (bundle / "trunk.onnx").read_bytes()
        assert ask(server, "/", If_None_Match=headers["ETag"])[::2] == (304, b"")
        assert ask(server, "/", "HEAD")[::2] == (200, b"")


def test_a_browser_gets_the_runtime_compressed_and_the_graphs_as_they_are(bundle):
    browser = {"Accept_Encoding": "gzip, deflate, br"}
    with serving(bundle) as server:
        _, plain, expected = ask(server, "/assets/runtime.wasm")
        _, headers, body = ask(server, "/assets/runtime.wasm", If_None_Match=plain["ETag"], **browser)
        assert (plain["Content-Encoding"], headers["Content-Encoding"]) == (None, "gzip")
        assert gzip.decompress(body) == expected
        assert ask(server, "/assets/runtime.wasm", If_None_Match=headers["ETag"], **browser)[0] == 304
        assert ask(server, "/model/trunk.onnx", **browser)[2] == (bundle / "trunk.onnx").read_bytes()


def test_nothing_else_is_given_out(bundle):
    paths = ["/model/private.fsm", "/model/../private.fsm", "/../private.fsm", "/%2e%2e/private.fsm", "/%00"]
    paths += ["/model/..%5cprivate.fsm", "/model/", "/assets", (bundle / "private.fsm").as_posix()]
    with serving(bundle) as server:
        assert {path: ask(server, path)[0] for path in paths} == dict.fromkeys(paths, 404)
        assert ask(server, "/index.html", "PUT")[0] == 501
        assert ask(server, "/model/manifest.json", Host="another-site.test")[0] == 421
        assert ask(server, "/model/manifest.json", Host="localhost:8642")[0] == 200


def test_idle_connections_make_way_for_new_ones_before_the_descriptors_run_out(bundle, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda which: (48, 48))  # leaves room for 8
    with serving(bundle) as server, contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(server.server_address, 10)) for _ in range(20)]
        assert ask(server, "/")[0] == 200
        assert [each.recv(1) for each in idle[:13]] == [b""] * 13
        idle[13].sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert idle[13].recv(12) == b"HTTP/1.1 200"


def test_a_busy_port_is_named(bundle):
    with serving(bundle) as server, pytest.raises(FsmError, match=rf"port {server.server_address[1]}.*--port"):
        SiteServer(server.files, *server.server_address)


def test_https_has_a_certificate_for_the_address_and_outlasts_bad_clients(bundle, capfd):
    tls, fingerprint = lan.tls_for(LOOPBACK)
    pem = cache_folder() / "certificates" / f"{LOOPBACK}.pem"
    assert os.name == "nt" or pem.stat().st_mode & 0o077 == 0
    with serving(bundle, tls) as server, socket.create_connection(server.server_address):  # which stays silent
        with pytest.raises(ssl.SSLCertVerificationError):
            http.client.HTTPSConnection(*server.server_address, timeout=60).connect()
        trusting = ssl.create_default_context(cafile=pem)
        with contextlib.closing(http.client.HTTPSConnection(*server.server_address, context=trusting)) as connection:
            connection.request("GET", "/")
            assert connection.getresponse().read() == b"index.html"
            assert hashlib.sha256(connection.sock.getpeercert(True)).digest().hex(":").upper() == fingerprint
    assert capfd.readouterr().err == ""


def test_the_certificate_is_kept_and_a_damaged_one_is_replaced():
    first = lan.tls_for(LOOPBACK)[1]
    assert lan.tls_for(LOOPBACK)[1] == first
    (cache_folder() / "certificates" / f"{LOOPBACK}.pem").write_text("damaged")
    assert lan.tls_for(LOOPBACK)[1] != first


def test_the_address_is_the_private_one_that_a_phone_can_reach():
    assert LOOPBACK in [address for _, address in lan.adapters()]
    offered = [("lo", LOOPBACK), ("docker0", "172.17.0.1"), ("vboxnet0", "192.168.56.1"), ("en0", "10.0.0.7")]
    assert lan.choose_address(offered) == "10.0.0.7"
    assert lan.choose_address([*offered, ("wlan0", "192.168.1.20")]) == "192.168.1.20"
    with pytest.raises(FsmError, match="no private network"):
        lan.choose_address(offered[:1])


@pytest.fixture
def run_demo(bundle, monkeypatch):
    """Runs the command up to the moment of serving, and then presses Ctrl-C."""
    opened = threading.Event()

    def interrupt(server):
        assert server.socket.getsockname()[0] == LOOPBACK
        raise KeyboardInterrupt

    monkeypatch.setattr(SiteServer, "serve_forever", interrupt)
    monkeypatch.setattr("webbrowser.open", lambda url: opened.set())
    return lambda *options: (CliRunner().invoke(app, ["demo", "--model", str(bundle), "--port", "0", *options]), opened)


def test_the_command_binds_loopback_and_opens_the_browser_unless_told_not_to(run_demo):
    result, opened = run_demo("--no-open")
    assert (result.exit_code, opened.is_set()) == (0, False)
    assert result.stdout.startswith("http://127.0.0.1:")
    assert run_demo()[1].wait(60)


def test_lan_prints_a_qr_code_and_says_that_it_is_a_preview(run_demo):
    result, _ = run_demo("--lan", "--address", LOOPBACK)
    assert result.stdout.startswith("https://127.0.0.1:")
    assert sum("█" in line for line in result.stderr.splitlines()) >= 12
    assert "browsers do not install an app" in result.stderr
    assert "fsm export --target web" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--address", LOOPBACK], "--address goes with --lan"),
        (["--lan", "--address", "my phone"], "give an IPv4 address"),
        (["--model", "no-such-model"], "there is no model no-such-model"),
    ],
)
def test_a_mistake_gets_one_message(run_demo, options, message):
    error = run_demo(*options)[0].exception
    assert isinstance(error, FsmError)
    assert message in str(error)
