"""Ctrl-C ends the program quietly, whatever it was doing."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from types import FrameType

_STATUS = 128 + signal.SIGINT


@contextlib.contextmanager
def ending_quietly() -> Iterator[None]:
    """A library may turn the interrupt into an error of its own, as ONNX Runtime does while it loads."""
    was_pressed = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    if before != signal.SIG_IGN:  # as a shell leaves it for a job in the background
        signal.signal(signal.SIGINT, note)
    try:
        yield
    except (KeyboardInterrupt, Exception):
        if not was_pressed:
            raise
        sys.exit(_STATUS)
    finally:
        signal.signal(signal.SIGINT, before)
