"""Numba's `njit`, put off until a kernel is first called.

Importing Numba takes half a second. `--help`, `list` and the process that only directs workers need the
dataclasses that stand beside the kernels, and never the kernels.
"""

import os
import tempfile
from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any

from .compiling import compile_together


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        # No kernel is called from C, and compiling an entry for that takes time.
        self._function, self._options = function, {"no_cfunc_wrapper": True, **options}

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        try:
            return numba.njit(**self._options)(self._function)
        except RuntimeError:  # It can cache neither beside the code nor at home, as in a read-only container.
            numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = _private_cache()
            return numba.njit(**self._options)(self._function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._compiled(*arguments, **keywords)

    @cached_property
    def _compiled(self) -> Any:
        compile_together(self._dispatcher)
        return self._dispatcher

    @cached_property
    def _callee(self) -> Any:
        """What another kernel calls. It needs no entry from Python, and is cached as part of its caller."""
        import numba

        return numba.njit(**self._options | {"cache": False, "no_cpython_wrapper": True})(self._function)

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_

    def __getattr__(self, name: str) -> Any:
        # Numba inlines a kernel through its `targetoptions` and `py_func`.
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._dispatcher, name)

    def __reduce__(self) -> str:
        return self._function.__qualname__


def _private_cache() -> str:
    """A folder under the temporary one. A cache holds code, so one that another user made is not used."""
    with tempfile.TemporaryFile() as own:
        user = os.fstat(own.fileno()).st_uid
    (folder := Path(tempfile.gettempdir(), f"fundusbench-numba-{user}")).mkdir(mode=0o700, exist_ok=True)
    return str(folder) if folder.lstat().st_uid == user else tempfile.mkdtemp(prefix="fundusbench-numba-")


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Takes the options of `numba.njit`."""
    return lambda function: _Kernel(function, options)
