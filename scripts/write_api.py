"""Writes docs/api.md from the docstrings: `python scripts/write_api.py`."""

import dataclasses
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fundusbench
from fundusbench import testing

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
_INTRODUCTION = """# The Python interface

`scripts/write_api.py` writes this page from the docstrings. [Scoring](score.md#python) shows these names
in use, and [Plugins](plugins.md) the rest."""
_FOR_PLUGINS = {
    "core.roles": ("Segmenter", "Trainable", "Tool", "Generator", "Dataset", "Request"),
    "core.measurer": ("Measurer", "SegmentedPhoto"),
    "core.metric": ("Metric", "Pair"),
    "core.case": ("Photo", "Landmarks"),
    "core.provenance": ("Provenance",),
    "core.knobs": ("knob", "Knob", "draw"),
    "generators.stage": ("Stage", "Eye", "Canvas"),
    "testing": tuple(testing.__all__),
}


def page() -> str:
    parts = [_INTRODUCTION, "## For users"]
    for name in sorted(set(fundusbench.__all__) - {"metrics"}, key=lambda name: (name[0].isupper(), name)):
        parts += _entry(f"fundusbench.{name}", getattr(fundusbench, name))
    parts.append("## For plugin authors")
    for module, names in _FOR_PLUGINS.items():
        for name in names:
            parts += _entry(
                f"fundusbench.{module}.{name}", pkgutil.resolve_name(f"fundusbench.{module}:{name}")
            )
    return "\n\n".join(parts) + "\n"


def _entry(path: str, thing: Any) -> Iterator[str]:
    is_plain_class = inspect.isclass(thing) and (
        dataclasses.is_dataclass(thing) or issubclass(thing, Exception)
    )
    yield f"### `{path}{'' if is_plain_class else _parameters(thing)}`"
    yield from _sections(thing)
    for name, member in vars(thing).items() if inspect.isclass(thing) else ():
        if not name.startswith("_") and hasattr(member, "__get__") and inspect.getdoc(member):
            member = getattr(thing, name)
            yield f"#### `{thing.__name__}.{name}{_parameters(member) if callable(member) else ''}`"
            yield from _sections(member)


def _parameters(function: Any) -> str:
    """Without types, which the docstring gives in words, and without defaults that have no short form."""
    signature = inspect.signature(function)
    shown = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self" and " at 0x" not in repr(each.default)
    ]
    return str(signature.replace(parameters=shown, return_annotation=signature.empty))


def _sections(thing: Any) -> Iterator[str]:
    text, *sections = re.split(
        r"^(Args|Attributes|Returns|Raises|Example):\n", inspect.getdoc(thing) or "", flags=re.M
    )
    yield text.strip()
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            yield f"```pycon\n{re.sub(r' +# doctest:.*', '', body)}\n```"
        elif title == "Returns":
            yield f"**Returns.** {body}"
        else:
            items = (" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=\S)", body))
            lead = "Raises " * (title == "Raises")
            yield "\n".join(f"- {lead}`{name}`: {meaning}" for name, _, meaning in items)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
