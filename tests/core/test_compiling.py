"""The workers of a first run share the compilation of the kernels."""

import importlib

import numpy as np

from fundusbench.core import compiling

KERNELS = """
from fundusbench.core.kernels import njit

@njit(cache=True)
def double(value):
    return 2 * value

@njit(cache=True)
def first(pair, step=1):
    return pair[0][0] + step
"""


def test_the_first_call_compiles_the_listed_kernels_and_passes_over_stale_ones(tmp_path, monkeypatch):
    (tmp_path / "some_kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    listed = {
        "some_kernels:renamed": [["int64"]],
        "some_kernels:double": [["float64"], ["int64", "int64"]],
        "some_kernels:first": [[{"builtins:tuple": [["uint8", 1, "C", True], "boolean"]}, {"default": 1}]],
    }
    monkeypatch.setattr(compiling, "_listed", lambda: {"some_kernels": listed})
    kernels = importlib.import_module("some_kernels")
    assert kernels.double(4) == 8
    assert len(kernels.first.signatures) == 1
    assert kernels.first((np.frombuffer(b"\x02", "uint8"), True)) == 3
    assert len(kernels.first.signatures) == 1
