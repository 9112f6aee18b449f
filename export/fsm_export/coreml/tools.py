"""Imports coremltools, which only Core ML bundles need."""

from typing import Any

from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.extras import install_command
from fsm_export.quiet import quiet


def coremltools() -> Any:
    try:
        with quiet():
            import coremltools

            # Without a wheel for this Python, pip installs it with no compiled part, and it cannot store weights.
            import coremltools.libmilstoragepython
    except ImportError as error:
        raise FsmError(
            f"Core ML bundles need coremltools ({error}). It runs on macOS and Linux, or in WSL, under a version of "
            f"Python that it has a wheel for. Add it with: {install_command('coreml')}"
        ) from None
    return coremltools
