"""Finds and hashes the files that decide what the user's code does, without running any of it."""

import ast
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fundusbench.core.errors import InputError
from fundusbench.core.roles import hash_file

# A file of these kinds that the code names is taken to be one that it reads.
_INPUT_SUFFIXES = {
    *(".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".h5", ".keras", ".pkl", ".joblib", ".npz", ".npy"),
    *(".yaml", ".yml", ".toml"),
}
# An argument that names a file of these kinds is taken to be a log, which every run changes.
_LOG_SUFFIXES = {".log", ".out", ".err"}


def hash_files(paths: Iterable[Path]) -> str:
    """One hash of the names and contents of these files, wherever they lie."""
    entries = sorted(f"{path.name}:{hash_file(path)}" for path in set(paths))
    return hashlib.sha256(os.fsencode("\n".join(entries))).hexdigest()


def existing_weights(weights: str) -> Path:
    path = Path(weights).expanduser().absolute()
    if not path.exists():
        raise InputError(f"segmenter.weights is {weights}, but there is no such file or folder.")
    return path


def hash_weights(weights: str) -> str:
    """A checkpoint is one file, or a folder of them."""
    path = existing_weights(weights)
    return hash_file(path) if path.is_file() else hash_files(filter(Path.is_file, path.rglob("*")))


def named_files(values: Iterable[Any]) -> list[Path]:
    """The files that these arguments name."""
    paths = [Path(os.path.expanduser(value)) for value in values if isinstance(value, str)]  # noqa: PTH111
    return [path for path in paths if path.suffix not in _LOG_SUFFIXES and _is_file(path)]


def code_files(start: Path, roots: list[Path]) -> set[Path]:
    """`start`, the user's modules that it imports, however indirectly, and the checkpoints that they name.

    Args:
        roots: The folders that come first on her import path.
    """
    found: set[Path] = set()
    followed: set[str] = set()
    waiting = [start]
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        found.add(path)
        for node in _syntax_nodes(path):
            for name in _imported_names(node) - followed:
                followed.add(name)
                waiting += _own_module_files(name, roots)
            if isinstance(node, ast.ImportFrom) and node.level:
                waiting += path.parents[min(node.level, len(path.parents)) - 1].rglob("*.py")
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                named = [folder / node.value for folder in (path.parent, *roots)]
                found.update(file for file in named if file.suffix in _INPUT_SUFFIXES and _is_file(file))
    return found


def _is_file(path: Path) -> bool:
    # Unlike `Path.is_file`, this takes any text, also one too long to be a name.
    return os.path.isfile(path)  # noqa: PTH113


def _syntax_nodes(path: Path) -> Iterator[ast.AST]:
    try:
        return ast.walk(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError):
        return iter(())  # Importing it will show her the error.


def _imported_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Import):
        return {alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return {node.module.partition(".")[0]}
    return set()


def _own_module_files(name: str, roots: list[Path]) -> list[Path]:
    """The files of a top-level module or package, unless it is an installed library."""
    if name in sys.stdlib_module_names or name in ("fundusbench", "__main__"):
        return []
    spec = PathFinder.find_spec(name, [*map(str, roots), *sys.path])
    if spec is None and name not in sys.modules:
        spec = importlib.util.find_spec(name)  # An editable install has its own finder.
    if spec is None:
        # Research code often puts a nearby folder on `sys.path` just before it imports.
        nearby = (f"*/{name}.py", f"../{name}.py")
        return [path.resolve() for root in roots for pattern in nearby for path in root.glob(pattern)]
    places = [Path(place) for place in spec.submodule_search_locations or filter(None, [spec.origin])]
    own = [place for place in places if not {"site-packages", "dist-packages"} & set(place.parts)]
    return [path for place in own for path in ([place] if place.is_file() else place.rglob("*.py"))]
