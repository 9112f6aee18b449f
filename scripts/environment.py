"""Makes the project's own environment in `.venv`, for the scripts beside this file. It needs only Python."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str) -> int:
    """Runs a program from the project's root, with the environment first on its PATH, and gives its status."""
    path = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    found = shutil.which(program, path=path) or sys.exit(f"error: {program} is not installed")
    try:
        return subprocess.call([found, *arguments], cwd=ROOT, env=os.environ | {"PATH": path})
    except KeyboardInterrupt:
        sys.exit(130)


def install_python(extra: str = "") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  This runs before pip can say so.
        sys.exit(f"error: this needs Python 3.11 or later, not {sys.version.split()[0]}")
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    project = f".[{extra}]" if extra else "."
    install = ("python", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--editable", project)
    _once(VENV / f".installed-{extra}", "pyproject.toml", install)


def install_node() -> None:
    if not shutil.which("npm"):
        sys.exit("error: the web app is built with Node.js 20.19 or later; install it and run this again")
    _once(ROOT / "node_modules" / ".installed", "package-lock.json", ("npm", "ci", "--no-audit", "--no-fund"))


def _once(stamp: Path, source: str, command: tuple[str, ...]) -> None:
    """Runs the command unless it has succeeded since `source` last changed."""
    digest = hashlib.sha256((ROOT / source).read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        if status := run(*command):
            sys.exit(status)
        stamp.write_text(digest)
