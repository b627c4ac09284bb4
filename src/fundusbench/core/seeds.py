"""Random streams derived from names, so that no stream depends on what another has drawn."""

import hashlib

import numpy as np


def stream(*names: int | str) -> np.random.Generator:
    """The generator for, say, a seed, a split, a case number and a stage's name."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))
