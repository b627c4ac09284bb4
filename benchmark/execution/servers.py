"""One process for each exclusive segmenter, which the other workers feed in turn."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from .worker import Worker

# More models than this would not fit side by side; a larger sweep takes them in rounds.
MOST_SERVERS = 8
# Until a model has worked for so long, starting a spare worker would cost more than it gains.
_SLOW_SECONDS = 2.0


@dataclass
class _Server:
    # It keeps all the threads that it would have alone, since the other workers wait for it.
    worker: Worker = field(default_factory=lambda: Worker(one_thread=False))
    turn: threading.Lock = field(default_factory=threading.Lock)
    users: int = 0
    # The time of its turns, less the first, in which the model loads.
    seconds: float | None = None


class ModelServers:
    """A task is inside `waiting` while it waits for a slow model, so that another may have its core."""

    def __init__(self, waiting: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        self._waiting = waiting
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
            with self._waiting() if (server.seconds or 0) >= _SLOW_SECONDS else nullcontext(), server.turn:
                start = time.monotonic()
                yield server.worker
                server.seconds = 0 if server.seconds is None else server.seconds + time.monotonic() - start
        finally:
            with self._lock:
                server.users -= 1

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for server in self._servers.values():
                server.worker.close()
