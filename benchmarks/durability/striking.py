"""Makes one thing go wrong at a chosen point of a call. Each runs in a forked process, which it may end."""

import contextlib
import errno
import os
import resource
import signal
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import filelock

import fewshot_mobile

Visit = Callable[[str], None]
"""Called with the name of each point at which a fault could strike."""

_WATCHED = (str(Path(fewshot_mobile.__file__).parent), str(Path(filelock.__file__).parent), zipfile.__file__)
_FILE_CALLS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.utime", "os.fsync"}


@contextlib.contextmanager
def at_each_line(visit: Visit) -> Iterator[None]:
    """Of this project, of its lock and of zipfile."""

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if not frame.f_code.co_filename.startswith(_WATCHED):
            return None
        if event == "line":
            visit(f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}")
        return trace

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)


@contextlib.contextmanager
def at_each_file_call(visit: Visit) -> Iterator[None]:
    is_watching, fsync = True, os.fsync

    def audit(event: str, _: object) -> None:
        if is_watching and event in _FILE_CALLS:
            visit(event)

    def audited_fsync(descriptor: Any) -> None:
        sys.audit("os.fsync")
        fsync(descriptor)

    sys.addaudithook(audit)
    os.fsync = audited_fsync  # type: ignore[assignment]
    try:
        yield
    finally:
        is_watching, os.fsync = False, fsync


@contextlib.contextmanager
def disk_full_at(size: int, on_refusal: Callable[[], None]) -> Iterator[None]:
    """The system itself refuses to let any file grow past `size`, and says so with a signal."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, lambda *_: on_refusal())
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def kill() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt() -> None:
    raise KeyboardInterrupt


def fail() -> None:
    raise OSError(errno.EIO, os.strerror(errno.EIO))
