"""Finds the built web app: inside the package in a wheel, and built on demand in a checkout.

The wheel's build hook uses this too, so it imports nothing outside the standard library.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from fewshot_mobile.support.errors import FsmError

PACKAGED = Path(__file__).parent / "app"
CHECKOUT = Path(__file__).parents[2]
LAST_FILE = "service-worker.js"
"""The build writes this last, so a folder that has it is whole."""

_SOURCES = ("export/web", "demo_app/web")
_NEEDS_NODE = "Node.js 20.19, 22.12 or newer (https://nodejs.org)"


class NoNodeError(FsmError):
    """The app has to be built, and this machine cannot."""


def app_folder() -> Path:
    if (PACKAGED / LAST_FILE).is_file():
        return PACKAGED
    if not (CHECKOUT / "demo_app" / "web" / "package.json").is_file():
        raise FsmError(f"this copy was installed without the web app; install {_NEEDS_NODE}, then install it again")
    return build_app(CHECKOUT)


def build_app(checkout: Path) -> Path:
    """The app's built folder, which is built first if it is missing or older than its sources."""
    built = checkout / "demo_app" / "web" / "dist"
    lock = checkout / "package-lock.json"
    if _is_newer(built / LAST_FILE, [lock, *_sources(checkout)]):
        return built
    npm = _npm()
    print("Building the web app. This happens once.", file=sys.stderr, flush=True)
    if not _is_newer(checkout / "node_modules" / ".package-lock.json", [lock]):
        # The workspaces alone: the tools for tests and linting belong to the root.
        _run(npm, ["ci", "--workspaces", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], checkout)
    _run(npm, ["run", "build"], checkout)
    return built


def _sources(checkout: Path) -> list[Path]:
    tops = [top for folder in _SOURCES for top in (checkout / folder).iterdir()]
    kept = [top for top in tops if top.name not in ("dist", "node_modules") and top.suffix != ".tgz"]
    return [path for top in kept for path in (top, *top.rglob("*"))]


def _is_newer(made: Path, sources: list[Path]) -> bool:
    return made.is_file() and all(source.stat().st_mtime <= made.stat().st_mtime for source in sources)


def _npm() -> str:
    node, npm = shutil.which("node"), shutil.which("npm")
    if not node or not npm:
        raise NoNodeError(f"the web app is not built yet, and building it needs {_NEEDS_NODE}; install that first")
    found = subprocess.run([node, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    version = tuple(map(int, re.findall(r"\d+", found)))
    if version < (20, 19) or (21,) <= version < (22, 12):
        raise NoNodeError(f"building the web app needs {_NEEDS_NODE}, and this machine has {found}; upgrade it")
    return npm


def _run(npm: str, arguments: list[str], checkout: Path) -> None:
    done = subprocess.run([npm, *arguments], cwd=checkout, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        command = " ".join(["npm", *arguments])
        last = " ".join(done.stderr.decode(errors="replace").split())[-400:]
        raise FsmError(f"the web app could not be built; `{command}` failed in {checkout}: {last}")
