"""Replaces a file so that a kill, a full disk or a second writer leaves the old one or the new one, whole."""

import contextlib
import logging
import os
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

log = logging.getLogger(__name__)

_PRIVATE = 0o600
_USUAL = 0o666  # less the umask
_WINDOWS_TRIES = 100


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other writers of `path` waiting. The system lets go of the lock if the process dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(_beside(path, "lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        log.info("Waiting for another program to finish writing %s.", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error. Call it with the lock held.

    The temporary name is fixed, so the next write removes what a killed one left, forgotten photos included.
    A new file is readable only by the user if it is `private`.
    """
    partial = _beside(path, "partial")
    partial.unlink(missing_ok=True)
    mode = _PRIVATE if private else _USUAL
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            _sync(file.fileno())
        with contextlib.suppress(OSError):  # There may be no old file, or no permissions on this kind of disk.
            partial.chmod(stat.S_IMODE(path.stat().st_mode))
        _replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
    # Makes the new name survive a power cut. Windows and some network disks cannot, and the file is whole either way.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There fsync stops at the drive's own cache.
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _replace(partial: Path, path: Path) -> None:
    # Windows refuses while a reader or a virus scanner has the file open.
    for _ in range(_WINDOWS_TRIES if sys.platform == "win32" else 0):
        try:
            partial.replace(path)
        except PermissionError:
            time.sleep(0.1)
        else:
            return
    partial.replace(path)
