"""Drives the web app's benchmark screen in this machine's Chromium, at full speed and slowed."""

import contextlib
import logging
import os
import shutil
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from fewshot_mobile.bench.hardware import hardware
from fewshot_mobile.bench.rows import Results, Row, read_shared
from fewshot_mobile.demo.server import LOOPBACK, SiteServer
from fewshot_mobile.demo.site import site_files
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.bundle.opening import read_manifest
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.prefetch import usable_cores

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

log = logging.getLogger(__name__)

PLACE = "desktop CPU, in Chromium"
SLOWDOWN = 4
TURN_SECONDS = 0.01
_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
)
_OPTIONS = ("--disable-gpu", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}")


def browser_benchmark(
    model: str | None,
    objects: Sequence[int],
    shots: Sequence[int],
    steps: Sequence[int],
    repeats: int,
    report: Report,
) -> Iterator[Results]:
    """Yields the results so far, after each run of the screen."""
    from playwright.sync_api import Error, sync_playwright

    program = find_chromium()
    bundle = resolve_bundle(model, fine_tuning=True)
    name = read_manifest(bundle).model.name
    slowdowns = [1, SLOWDOWN] if hasattr(signal, "SIGSTOP") else [1]
    if SLOWDOWN not in slowdowns:
        log.warning("This system cannot pause a browser, so it is timed at full speed alone.")
    runs = list(product(objects, shots, steps, slowdowns))
    with _served(bundle) as url, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=program, args=_OPTIONS)
            machine = hardware() | {"browser": f"Chromium {browser.version}"}
            results = Results(model=name, hardware=machine, threads=usable_cores(), sets=[], rates_tuned=False, rows=[])
            for done, (*task, slowdown) in enumerate(runs):
                place = PLACE + (f", slowed {slowdown} times" if slowdown > 1 else "")
                report(place, done / len(runs))
                # A new page has no earlier result to mistake for this run's. Its controls are found by English names.
                with browser.new_page(locale="en") as page:
                    page.set_default_timeout(0)
                    page.goto(f"{url}#/benchmark")
                    rows = _run_screen(page, (*task, repeats), paused(_renderers(browser), slowdown))
                results = results.with_rows([structs.replace(row, place=place) for row in rows])
                yield results
        except Error as error:
            raise FsmError(f"cannot drive {program}: {error.message.splitlines()[0]}") from None


def find_chromium() -> str:
    chosen = os.environ.get("CHROMIUM")
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else _PROGRAMS)), None):
        return found
    raise FsmError(f"cannot find {chosen or 'Chromium'}; install Chromium or Chrome, or set CHROMIUM to its program")


@contextlib.contextmanager
def paused(processes: Sequence[int], slowdown: int) -> Iterator[None]:
    """Lets these processes run for one part of the time in `slowdown`.

    Chromium's own throttle slows only a page's main thread, and the app works in a worker.
    """
    finished = threading.Event()

    def send(number: int) -> float:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, number)
        return time.monotonic()

    def take_turns() -> None:
        # Each pause makes up for all the running so far, so that sleeps that overrun do not add up.
        began = resumed = time.monotonic()
        running = 0.0
        while slowdown > 1 and not finished.wait(TURN_SECONDS):
            running += send(signal.SIGSTOP) - resumed
            finished.wait(began + slowdown * running - time.monotonic())
            resumed = send(signal.SIGCONT)

    thread = threading.Thread(target=take_turns)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextlib.contextmanager
def _served(bundle: Path) -> Iterator[str]:
    with SiteServer(site_files(bundle), LOOPBACK, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def _renderers(browser: "Browser") -> list[int]:
    """The processes that hold this browser's pages and their workers."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return [process["id"] for process in processes if process["type"] == "renderer"]


def _run_screen(page: "Page", values: Sequence[int], pace: contextlib.AbstractContextManager[None]) -> list[Row]:
    run, save = (page.get_by_role("button", name=name, exact=True) for name in ("Run", "Save the result"))
    problem = page.locator(".notice.problem")

    def check() -> None:
        if problem.count():
            raise FsmError(f"the web app's benchmark stopped: {problem.first.inner_text()}")

    page.get_by_role("button", name="Run", exact=True, disabled=False).or_(problem).first.wait_for()
    check()
    for label, value in zip(("Objects", "Shots of each", "Fine-tuning steps", "Repeats"), values, strict=True):
        page.get_by_label(label).fill(str(value))
    run.click()
    with pace:
        save.or_(problem).first.wait_for()
    check()
    with page.expect_download() as download:
        save.click()
    return read_shared(download.value.path())
