"""Shares the first compilation of the kernels among the workers, who would else each compile them all.

`kernels.json` lists what a default run calls, with the arguments' types; `scripts/write_kernels.py` writes
it. A kernel that it lacks or has out of date is compiled at its first call, as usual.
"""

import gc
import itertools
import json
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).with_name("kernels.json")


def compile_together(dispatcher: Any) -> None:
    """If this kernel is listed and not in Numba's cache, help to compile those of its package."""
    listed = _listed().get(package_of(dispatcher), {})
    if address_of(dispatcher) in listed and not _is_cached(dispatcher):
        with _without_collection():
            # First those that no other process has begun, and then the wait for the rest.
            for seconds, (address, signatures) in itertools.product((0, 60), listed.items()):
                with suppress(Exception):  # It is taken, or the list is out of date.
                    _compile(pkgutil.resolve_name(address), signatures, seconds)


def package_of(dispatcher: Any) -> str:
    return ".".join(dispatcher.py_func.__module__.split(".")[:2])


def address_of(dispatcher: Any) -> str:
    return f"{dispatcher.py_func.__module__}:{dispatcher.py_func.__qualname__}"


@contextmanager
def _without_collection() -> Iterator[None]:
    """Looking for garbage would take a twelfth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@cache
def _listed() -> dict[str, dict[str, list[list[Any]]]]:
    return json.loads(KERNELS.read_bytes())


def _is_cached(dispatcher: Any) -> bool:
    source = Path(dispatcher.py_func.__code__.co_filename)
    indexes = Path(dispatcher.stats.cache_path).glob(f"{source.stem}.{dispatcher.py_func.__qualname__}-*.nbi")
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes)


def _compile(kernel: Any, signatures: list[list[Any]], seconds: float) -> None:
    from filelock import FileLock

    with FileLock(Path(kernel.stats.cache_path, f"{kernel.__name__}.lock"), seconds):
        if not _is_cached(kernel):
            for signature in signatures:
                kernel.compile(tuple(map(numba_type, signature)))


def numba_type(written: Any) -> Any:
    """From a scalar's name, or an array's scalar, dimensions, layout and whether it is read-only.

    A tuple is its members by its class, and an omitted argument is its value by the word `default`.
    """
    from numba import types

    if isinstance(written, str):
        return getattr(types, written)
    if isinstance(written, list):
        return types.Array(numba_type(written[0]), *written[1:])
    ((kind, members),) = written.items()
    if kind == "default":
        return types.Omitted(members)
    return types.BaseTuple.from_types(list(map(numba_type, members)), pkgutil.resolve_name(kind))
