"""Reads what the user asked for, from an experiment, a saved config and the command line, in that order."""

import difflib
import itertools
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from fundusbench.core.errors import InputError

CONF = Path(str(files("fundusbench.conf")))
# In a saved config, the key under which a part's name stands among its values.
PART_NAME = "_name_"
MOST_JOBS = 10_000

_NEVER_SWEPT = ("out", "workers", "experiment", "tracking", "engine")
_SWEEP_FUNCTION = re.compile(r"(range|choice|sort|int|float|str)\(.*\)")
_TOKEN = re.compile(r"""(?:^|(?<=,))(?:'[^']*'|"[^"]*")|.""", re.DOTALL)

# Values by dotted key.
Settings = dict[str, Any]


class Typed(str):
    """A value as it was typed. Its key's type decides whether it is parsed or stays text."""


@dataclass
class Wishes:
    """What was asked for, before any key is checked.

    Attributes:
        swept: The values of each key that varies.
        defaults: Keys that came from a file, and so need not all apply.
    """

    fixed: Settings = field(default_factory=dict)
    swept: dict[str, list[Any]] = field(default_factory=dict)
    defaults: set[str] = field(default_factory=set)
    experiment: str | None = None

    def combinations(self) -> list[Settings]:
        if (count := math.prod(map(len, self.swept.values()))) > MOST_JOBS:
            raise InputError(f"This sweep has {count} jobs; the limit is {MOST_JOBS}. Sweep fewer values.")
        return [dict(zip(self.swept, each, strict=True)) for each in itertools.product(*self.swept.values())]

    def put(self, key: str, values: list[Any], sweep: bool = False) -> None:
        if key in self.defaults and self.fixed.get(key, values[0]) != values[0]:
            # The file's keys for one segmenter mean nothing to another.
            for inner in [each for each in self.defaults if each.startswith(f"{key}.")]:
                self.fixed.pop(inner, None)
        self.defaults.discard(key)
        self.fixed.pop(key, None)
        self.swept.pop(key, None)
        if sweep or len(values) > 1:
            self.swept[key] = values
        else:
            self.fixed[key] = values[0]


def read_wishes(
    words: Sequence[str], sweep: bool = False, saved: Path | None = None, command: str | None = None
) -> Wishes:
    """Gather `key=value` words, on top of any experiment and `saved` config. Others become `arguments`."""
    if isinstance(words, str):
        raise InputError(f"overrides is the text {words!r}; expected a list, as in [{words!r}].")
    pairs, arguments = [], []
    for word in words:
        key, equals, value = word.partition("=")
        if equals and not is_path(word):
            pairs.append((key.lstrip("+"), value))
        else:
            arguments.append(word)
    wishes = Wishes(experiment=dict(pairs).get("experiment"))
    if saved:
        _add_file(wishes, read_yaml(saved), str(saved))
    if wishes.experiment is not None:
        _add_experiment(wishes, wishes.experiment, command)
    wishes.defaults = {*wishes.fixed, *wishes.swept}
    sweep = sweep or bool(wishes.swept)
    for key, value in pairs:
        splits = sweep and key.partition(".")[0] not in _NEVER_SWEPT
        if key != "experiment":
            wishes.put(key, [Typed(item) for item in (_split_sweep(key, value) if splits else [value])])
    if arguments:
        wishes.fixed["arguments"] = arguments
    return wishes


def experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONF / "experiment").glob("*.yaml"))}


def _add_experiment(wishes: Wishes, name: str, command: str | None) -> None:
    known = experiments()
    if name not in known and not Path(name).expanduser().is_file():
        raise InputError(
            f"There is no experiment {name!r}.{suggest(name, list(known))} "
            f"Known: {', '.join(known)}; or give the path of your own YAML file."
        )
    content = read_yaml(known.get(name) or Path(name).expanduser())
    content.pop("about", None)
    if (meant_for := content.pop("command", command)) != command and command is not None:
        raise InputError(f"The experiment {name} belongs to `fundusbench {meant_for}`, not to `{command}`.")
    _add_file(wishes, content, f"the experiment {name}")


def _add_file(wishes: Wishes, content: dict[str, Any], name: str) -> None:
    if not isinstance(swept := content.pop("sweep", {}), dict):
        raise InputError(f"In {name}, sweep is {swept!r}; expected keys, each with a list of values.")
    for key, values in flatten(swept).items():
        if not isinstance(values, list) or not values:
            raise InputError(f"In {name}, sweep: {key} is {values!r}; expected a list.")
        wishes.put(key, values, sweep=True)
    wishes.fixed |= flatten(content)


def read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no `key: value` lines; expected a config such as config.yaml.")
    return content


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested values by dotted key. A mapping whose own keys would not survive that stays whole."""
    flat: Settings = {}
    for key, value in nested.items():
        if key == PART_NAME:
            flat[prefix[:-1]] = value
        elif isinstance(value, dict) and value and all(isinstance(k, str) and "." not in k for k in value):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _split_sweep(key: str, text: str) -> list[str]:
    if is_path(text):
        return [text]
    if (
        _SWEEP_FUNCTION.fullmatch(text)
        and (override := parse_override(text))
        and override.is_sweep_override()
    ):
        values = list(itertools.islice(override.sweep_string_iterator(), MOST_JOBS + 1))
        if not values:
            raise InputError(f"{key}={text} gives no values to sweep.")
        return values
    return list(dict.fromkeys(split_commas(text)))


def split_commas(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes. Hydra's parser would refuse many a path."""
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return items


@cache
def parse_override(text: str) -> Any:
    """Hydra's reading of a value, or None where its grammar has none."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        return OverridesParser.create().parse_overrides([f"key={text}"])[0]
    except HydraException:
        return None


def is_path(text: str) -> bool:
    # Unlike `Path.exists`, this takes any text, also one too long to be a name.
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111


def suggest(word: str, known: Sequence[str]) -> str:
    """A sentence that names the closest of `known`, also where only the dotted prefix is wrong."""
    leaf = word.rpartition(".")[2]
    alike = [each for each in known if each.rpartition(".")[2] == leaf and each != word]
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.85)
    close = close or difflib.get_close_matches(word, alike, n=3, cutoff=0)
    close = close or difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {' or '.join(close)}?" if close else ""
