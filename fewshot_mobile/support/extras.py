"""Tells a user how to add one of the package's extras to the environment that is running."""

import shlex
import subprocess
import sys
from importlib import metadata

_PACKAGE = "fewshot-mobile"
_EXTRA_OF = {
    **dict.fromkeys(["torch", "torchvision", "timm", "onnx", "onnxscript"], "train"),
    **dict.fromkeys(["google_crc32c", "matplotlib", "scipy", "skimage", "sklearn"], "train"),
    "coremltools": "coreml",
    "playwright": "bench",
}


def missing_extra(error: ModuleNotFoundError) -> str | None:
    """What to tell the user, or None if no extra has that module."""
    module = (error.name or "").partition(".")[0]
    if module not in _EXTRA_OF:
        return None
    extra = _EXTRA_OF[module]
    return f"this needs the {extra} extra ({module} is not installed). Add it with: {install_command(extra)}"


def install_command(extra: str) -> str:
    """An installer keeps the copy that it finds, from a wheel, a git URL or a folder, and adds what is missing."""
    installer = metadata.distribution(_PACKAGE).read_text("INSTALLER") or ""
    python = subprocess.list2cmdline([sys.executable]) if sys.platform == "win32" else shlex.quote(sys.executable)
    # The environments that uv makes have no pip.
    program = f"uv pip install --python {python}" if installer.strip() == "uv" else f"{python} -m pip install"
    return f'{program} "{_PACKAGE}[{extra}]"'
