"""`fsm demo`: serves the web app."""

import contextlib
from typing import Annotated

import typer

from fewshot_mobile.cli import console
from fewshot_mobile.support.errors import FsmError

# Browsers keep what was taught for each port apart, so the default never changes or moves to a free one.
DEFAULT_PORT = 8642

app = typer.Typer()


@app.command()
def demo(
    model: Annotated[
        str | None, typer.Option(metavar="M", help="A shipped model's name, a model folder or an ONNX bundle.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = DEFAULT_PORT,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the browser, unless --lan is given.")] = True,
    lan: Annotated[bool, typer.Option("--lan", help="Serve HTTPS to a phone on this network, with a QR code.")] = False,
    address: Annotated[
        str | None, typer.Option(metavar="IP", help="With --lan, which of this machine's addresses to serve on.")
    ] = None,
) -> None:
    """Teach and recognise in the browser, on this machine or on a phone."""
    from fewshot_mobile.demo.built import app_folder
    from fewshot_mobile.demo.model import can_fine_tune, site_precision
    from fewshot_mobile.demo.server import LOOPBACK, SiteServer
    from fewshot_mobile.demo.site import site_files
    from fewshot_mobile.runtime.bundle.model_lookup import find_model, resolve_bundle

    console.set_up()
    if address and not lan:
        raise FsmError("--address goes with --lan; without it the demo serves this machine alone")
    folder = find_model(model)
    tls, fingerprint = None, ""
    if lan:
        from fewshot_mobile.demo.lan import adapters, choose_address, tls_for

        address = address or choose_address(adapters())
        tls, fingerprint = tls_for(address)
    app_folder()  # Before the model is exported, which takes longer and would be in vain without the app.
    files = site_files(resolve_bundle(folder, site_precision(folder), fine_tuning=can_fine_tune(folder)))

    with SiteServer(files, address or LOOPBACK, port, tls) as server, contextlib.suppress(KeyboardInterrupt):
        console.say(server.url)
        if lan:
            _explain_lan(server.url, fingerprint)
        elif browser:
            _open_browser(server.url)
        console.remark("Serving the app. Press Ctrl-C to stop.")
        server.serve_forever()


def _open_browser(url: str) -> None:
    import threading
    import webbrowser

    # On a thread, since some browsers' commands return only when the window closes.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _explain_lan(url: str, fingerprint: str) -> None:
    import sys

    import segno

    has_blocks = sys.stderr.encoding.lower().startswith("utf")
    segno.make_qr(url).terminal(out=sys.stderr, compact=has_blocks, border=2)
    for line in (
        "Scan this with a phone on the same network. Anyone on that network can open the app and download the model.",
        "The phone will warn that the certificate is not trusted, since it was made here. Choose to go on.",
        f"Its SHA-256 fingerprint is {fingerprint}",
        "This is a preview: browsers do not install an app, or keep it offline, from an untrusted certificate.",
        "To install it, put the site that `fsm export --target web` writes on any HTTPS host.",
    ):
        console.remark(line)
