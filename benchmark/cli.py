"""The `fundusbench` program: finds the command, composes its config, and turns errors into messages."""

import argparse
import ast
import atexit
import gc
import importlib
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType

from fundusbench.core.errors import InputError

from .completion import complete
from .config.composition import compose_plan
from .config.files import add_to_search_path, search_path
from .config.reference import default_config, format_keys, summary_line
from .config.saving import describe, to_yaml
from .config.settings import suggest
from .console import outlive_readers
from .execution.errors import CallFailed

_BAD_INPUT, _INTERRUPTED = 2, 130


def commands() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("commands").glob("[a-z]*.py"))}


def load_command(name: str) -> ModuleType:
    if name not in (known := commands()):
        raise InputError(
            f"There is no command {name!r}.{suggest(name, list(known))} Known: {', '.join(known)}."
        )
    return importlib.import_module(f"fundusbench.benchmark.commands.{name}")


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line. The status is 1 if cases failed, 2 for wrong input and 130 if interrupted."""
    if words is None:
        words = sys.argv[1:]
        outlive_readers()
        gc.set_threshold(50_000)  # Imports make many objects and no garbage.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        atexit.register(gc.freeze)  # Else Python spends half a second tidying what is about to go anyway.
    try:
        return _dispatch(list(words)) or 0
    except (InputError, OSError) as error:
        print(f"fundusbench: {error}", file=sys.stderr)
        return _BAD_INPUT
    except CallFailed as error:
        print(f"fundusbench: a worker failed.\n{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("fundusbench: interrupted.", *getattr(interrupt, "__notes__", []), file=sys.stderr)
        return _INTERRUPTED


def _dispatch(words: list[str]) -> int | None:
    if words[:1] in (["-m"], ["--multirun"]) and words[1:]:
        words[:2] = words[1], words[0]
    if words[:1] in ([], ["-h"], ["--help"], ["help"]):
        print(_overview())
        return None
    if words == ["--version"]:
        print(importlib.import_module("fundusbench").__version__)
        return None
    if words[0] in ("-sc", "--shell-completion"):
        print(complete(words[1:], {name: partial(load_command, name) for name in commands()}))
        return None
    command, line = load_command(words[0]), _parse(words[0], words[1:])
    plain_help = line.help and not line.overrides and not line.config
    plan = None if plain_help else compose_plan(command.Config, line.overrides, line.multirun, line.config)
    if line.help or not plan:
        print(f"fundusbench {words[0]}: {(command.__doc__ or '').strip()}\n\nKeys, with their defaults:")
        print(format_keys(plan.configs[0] if plan else default_config(command.Config)))
    elif line.cfg:
        print("---\n".join(to_yaml(describe(config)) for config in plan.configs), end="")
    else:
        return command.main_plan(plan) if hasattr(command, "main_plan") else command.main(plan.config)
    return None


def _parse(name: str, words: list[str]) -> argparse.Namespace:
    """The flags, most of which are Hydra's. `config` is the file that any of them names."""
    parser = argparse.ArgumentParser(f"fundusbench {name}", add_help=False, allow_abbrev=False)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("-cd", "--config-dir", "-cp", "--config-path", type=Path, action="append", default=[])
    parser.add_argument("--config", "-cn", "--config-name", type=lambda path: Path(path).expanduser())
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    line = parser.parse_intermixed_args(words)
    for folder in line.config_dir:
        add_to_search_path(folder)
    if line.config:
        named = (folder / name for folder in search_path for name in (line.config, f"{line.config}.yaml"))
        line.config = next(
            filter(Path.is_file, [line.config / "config.yaml", line.config, *named]), line.config
        )
    return line


def _overview() -> str:
    # The docstrings are read, not imported, so that this answers at once.
    docstrings = {name: ast.get_docstring(ast.parse(path.read_bytes())) for name, path in commands().items()}
    rows = "\n".join(f"  {name:<10}{summary_line(text)}" for name, text in docstrings.items())
    return (
        "Test retinal vessel segmenters on synthetic fundus photographs with exact truth.\n\n"
        f"Usage: fundusbench COMMAND [key=value ...]\n\n{rows}\n\n"
        "`fundusbench COMMAND --help` lists a command's keys; with segmenter=NAME, also that segmenter's."
    )
