"""One process for each exclusive segmenter, which the other workers feed in turn."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .worker import Worker

# More models than this would not fit side by side; a larger sweep takes them in rounds.
MOST_SERVERS = 8


@dataclass
class _Server:
    # It keeps all the threads that it would have alone, since the other workers wait for it.
    worker: Worker = field(default_factory=lambda: Worker(one_thread=False))
    turn: threading.Lock = field(default_factory=threading.Lock)
    users: int = 0


class ModelServers:
    def __init__(self) -> None:
        self._servers: dict[str, _Server] = {}
        self._lock = threading.Lock()
        self._closed = False

    def is_new(self, token: str) -> bool:
        return token not in self._servers

    @contextmanager
    def turn(self, token: str) -> Iterator[Worker]:
        """Wait for this segmenter's process, and have it alone."""
        with self._lock:
            server = self._servers[token] = self._servers.pop(token) if token in self._servers else _Server()
            server.users += 1
            for old in [old for old in list(self._servers)[:-MOST_SERVERS] if not self._servers[old].users]:
                self._servers.pop(old).worker.close()
            if self._closed:
                server.worker.close()
        try:
            with server.turn:
                yield server.worker
        finally:
            with self._lock:
                server.users -= 1

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for server in self._servers.values():
                server.worker.close()
