"""The engine that uses the cores of this machine."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from fundusbench.core.roles import Mapper

from ..console import track
from .engine import Engine, Processes
from .servers import ModelServers
from .worker import Worker

R = TypeVar("R")


def usable_cores() -> int:
    """Within the affinity mask and any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


class Pool(Engine):
    """Worker processes, each driven by a thread. They start when first needed, and end with the block.

    With no `size` it takes every core, and has a spare worker for the core of one that waits for a model.
    """

    def __init__(self, size: int | None = None) -> None:
        self._size = size or usable_cores()
        self._cores = threading.Semaphore(self._size)
        self._workers = [Worker() for _ in range(size or self._size + 1)]
        self._servers = ModelServers(self._lending_core)
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(self._workers))

    def size(self) -> int:
        return self._size

    def submit(self, task: Callable[..., R], *arguments: Any) -> Future[R]:
        return self._threads.submit(self.run_here, task, *arguments)

    def run_here(self, task: Callable[..., R], *arguments: Any) -> R:
        """Run a task in the calling thread, with a worker that is idle."""
        with self._cores:
            worker = self._idle.get()
            try:
                return task(Processes(worker, self._servers), *arguments)
            finally:
                self._idle.put(worker)

    @contextmanager
    def _lending_core(self) -> Iterator[None]:
        self._cores.release()
        try:
            yield
        finally:
            self._cores.acquire()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._servers.close()


@contextmanager
def parallel(workers: int | None, label: str = "Working") -> Iterator[Mapper]:
    """`Engine.map` on a pool of this many processes. One worker is this process, which spares its start."""
    with Pool(workers) as pool:
        yield partial(pool.map, label=label) if pool.size() > 1 else partial(_map_here, label)


def _map_here(label: str, function: Callable[[Any], R], items: Iterable[Any]) -> Iterator[R]:
    from threadpoolctl import threadpool_limits

    for item in track(items, label):
        with threadpool_limits(1):  # As in a worker, so that sums round the same way.
            result = function(item)
        yield result
