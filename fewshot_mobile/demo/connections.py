"""Keeps a server's open connections within the files that a process may have open."""

import contextlib
import socket
import sys
import threading
from collections.abc import Iterator

_MOST = 200  # A browser opens six.
_OTHER_FILES = 32  # what the process needs for itself


def most_connections() -> int:
    if sys.platform == "win32":
        return _MOST
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return _MOST
    return max(min(_MOST, (files - _OTHER_FILES) // 2), 1)  # Each has a socket, and the file that it is sending.


class Connections:
    def __init__(self, most: int) -> None:
        self._most = most
        self._is_sending: dict[socket.socket, bool] = {}  # the one that was last used comes last
        self._changed = threading.Condition()

    def make_room(self) -> None:
        """Hangs up on the one that has been idle longest. A browser connects again when it needs to."""
        with self._changed:
            if len(self._is_sending) < self._most:
                return
            oldest = min(self._is_sending, key=self._is_sending.__getitem__)
            with contextlib.suppress(OSError):
                # Beneath any TLS, which belongs to the connection's own thread. That wakes, and closes it.
                socket.socket.shutdown(oldest, socket.SHUT_RDWR)
            self._changed.wait_for(lambda: len(self._is_sending) < self._most)

    def add(self, connection: socket.socket) -> None:
        self._mark(connection, is_sending=False)

    def close(self, connection: socket.socket) -> None:
        with self._changed:
            connection.close()
            self._is_sending.pop(connection, None)
            self._changed.notify()

    @contextlib.contextmanager
    def sending(self, connection: socket.socket) -> Iterator[None]:
        self._mark(connection, is_sending=True)
        try:
            yield
        finally:
            self._mark(connection, is_sending=False)

    def _mark(self, connection: socket.socket, is_sending: bool) -> None:
        with self._changed:
            self._is_sending.pop(connection, None)
            self._is_sending[connection] = is_sending
