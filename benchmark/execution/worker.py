"""A child process that runs one call at a time, and may die or be killed without harm to any other.

Pools such as joblib's give up their whole batch when one process dies, and cannot stop one call that hangs.
"""

import contextlib
import gc
import hashlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, Self, TypeVar

import cloudpickle

from fundusbench.core.errors import InputError

from .errors import CallFailed, WorkerLost
from .janitor import OWN_GROUP, kill_worker, scratch_folder, watch

R = TypeVar("R")

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)
# Each case needs the same large arrays. By default glibc hands them back to the system and asks for them
# again, which takes a tenth of the time at full size.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**29)}
_MOST_KEPT = 64
# It gets the parent's import path, and not the working folder, which may hold a `random.py`.
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"


@dataclass(frozen=True)
class Pickled:
    """An argument that each process is sent once, and keeps, with whatever state it builds."""

    token: str
    content: bytes

    @classmethod
    def of(cls, value: Any) -> Self:
        content = cloudpickle.dumps(value)
        return cls(hashlib.sha256(content).hexdigest(), content)


class Worker:
    """The parent's handle. With `one_thread`, numerical libraries in the child keep to one core."""

    def __init__(self, one_thread: bool = True) -> None:
        self._environment = dict.fromkeys(THREAD_VARIABLES, "1") | _KEEP_MEMORY if one_thread else {}
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: list[str] = []
        self._closed = False
        self._starting = threading.Lock()

    def call(self, function: Callable[..., R], *arguments: Any, timeout: float | None = None) -> R:
        """Run `function(*arguments)` in the child, where each `Pickled` is replaced by its value."""
        process = self._running()
        assert process.stdin and process.stdout
        request = cloudpickle.dumps((function, [self._wrap(each) for each in arguments], self._sent))
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            kill_worker(process.pid)

        timer = threading.Timer(timeout or 0, expire)
        try:
            if timeout:
                timer.start()
            _send(process.stdin, request)
            reply = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            ending = self._reap(process)
            raise WorkerLost(f"timed out after {timeout:g} s" if expired.is_set() else ending) from None
        finally:
            timer.cancel()
        if expired.is_set():
            self._reap(process)
        value, error = pickle.loads(reply)
        if error:
            self._sent = []
            raise error
        return value

    def close(self) -> None:
        """End the process, from any thread, and start no other."""
        with self._starting:
            self._closed = True
            if self._process:
                kill_worker(self._process.pid)
                self._reap(self._process)

    def _running(self) -> subprocess.Popen[bytes]:
        with self._starting:
            if self._closed:
                raise WorkerLost("was stopped")
            if self._process is None:
                self._sent, self._scratch = [], scratch_folder()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, self._scratch.name, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={**os.environ, **self._environment},
                    **OWN_GROUP,
                )
                watch(self._process.pid)
            return self._process

    def _wrap(self, argument: Any) -> Any:
        if not isinstance(argument, Pickled):
            return argument
        known = argument.token in self._sent
        self._sent = [*(token for token in self._sent if token != argument.token), argument.token]
        del self._sent[:-_MOST_KEPT]
        return Pickled(argument.token, b"") if known else argument

    def _reap(self, process: subprocess.Popen[bytes]) -> str:
        """Clear away a process that has ended, and say how it did."""
        self._process = None
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
        kill_worker(process.pid)
        status = process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        watch(process.pid, alive=False)
        self._scratch.cleanup()
        if status >= 0:
            return f"ended its process with status {status}"
        return f"died of {signal.Signals(-status).name}" + (" (out of memory?)" if status == -9 else "")


def serve(scratch: str) -> None:
    """The child's loop. Its temporary files go in `scratch`, so that killing it leaves none behind."""
    tempfile.tempdir = scratch
    del sys.argv[1:]
    gc.set_threshold(50_000)  # Imports make many objects and no garbage; this takes a fifth off their time.
    # The pipes move aside, so that a segmenter's `print` cannot garble them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    kept_values: dict[str, Any] = {}
    with contextlib.suppress(EOFError, BrokenPipeError):  # The parent is gone.
        while True:
            reply = _answer(pickle.load(requests), kept_values)
            sys.stdout.flush()
            _send(replies, reply)
            gc.collect(1)


def _answer(request: bytes, kept_values: dict[str, Any]) -> bytes:
    try:
        function, arguments, kept = pickle.loads(request)
        for token in kept_values.keys() - set(kept):
            del kept_values[token]
        for each in arguments:
            if isinstance(each, Pickled) and each.token not in kept_values:
                kept_values[each.token] = pickle.loads(each.content)
        value = function(
            *(kept_values[each.token] if isinstance(each, Pickled) else each for each in arguments)
        )
        return cloudpickle.dumps((value, None))
    except (InputError, OSError) as error:
        return pickle.dumps((None, (InputError if isinstance(error, InputError) else OSError)(str(error))))
    except Exception:
        return pickle.dumps((None, CallFailed(traceback.format_exc())))


def _send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
