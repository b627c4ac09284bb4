"""Turns overrides into a command's typed config: one for each job of a sweep."""

import copy
import dataclasses
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from fundusbench.core.errors import InputError
from fundusbench.core.knobs import check_knobs
from fundusbench.core.roles import Trainable

from .files import compose_preset
from .overrides import Overrides, read_overrides
from .parts import check_choice, kind_of, options
from .saving import describe, describe_flat, escaped
from .schema import Keys
from .settings import Settings, suggest, under
from .values import Typed, anchor, bare_type, convert, is_path

C = TypeVar("C", bound=Keys)
T = TypeVar("T")

WEIGHTS = "segmenter.weights"
_CHECKPOINTS = (".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".h5", ".keras", ".bin", ".pkl", ".tar")
_type_hints: Any = cache(typing.get_type_hints)


@dataclass
class Plan(Generic[C]):
    """All that one command line asks for.

    Attributes:
        swept: For each config, the values of the swept keys that apply to it.
        sweep: Whether it is a sweep, if only of one job.
        repeats: The saved config that it repeats.
    """

    configs: list[C]
    swept: list[Settings]
    overrides: Overrides
    sweep: bool = False
    repeats: Path | None = None

    @property
    def config(self) -> C:
        """The only config, for whatever cannot sweep."""
        if self.sweep:
            raise InputError(
                f"`{self.configs[0].command}` takes one config here, and does not sweep. Leave out -m, or an "
                "experiment that sweeps. To vary a knob between cases, give it [low,high]."
            )
        return self.configs[0]


def compose(schema: type[C], words: Sequence[str] = (), saved: Path | None = None) -> C:
    """The checked config of this dataclass: its root config, then a `saved` config.yaml, then `words`."""
    return compose_plan(schema, words, saved=saved).config


def compose_plan(
    schema: type[C],
    words: Sequence[str],
    sweep: bool = False,
    saved: Path | None = None,
    values: Settings | None = None,
) -> Plan[C]:
    """A config for each combination of the swept values. A key applies to the jobs that have it."""
    overrides = read_overrides(schema.command, words, sweep, saved)
    overrides.given |= values or {}
    jobs: dict[str, tuple[C, Settings]] = {}
    unused, used = dict.fromkeys(overrides.deleted), set()
    for combination in overrides.combinations():
        settings = overrides.settings(combination)
        config, left = _build(schema(), settings)
        if _has_rivals_weights(config, overrides.swept.get("segmenter", [])):
            config.segmenter.weights, left[WEIGHTS] = None, settings[WEIGHTS]  # type: ignore[attr-defined]
        for key in left.keys() & (own := overrides.method(combination)).keys():
            raise InputError(f"In the method {settings['name']}: {_unknown_key(key, left[key], [config])}")
        unused |= left
        used |= settings.keys() - left
        shown = describe_flat(config) if combination or overrides.deleted else {}
        used |= {key for key in overrides.deleted if under(shown | overrides.from_files, key)}
        applied = {key: value for key, value in combination.items() if key not in left and key not in own}
        swept = {key: _shown(value, shown.get(key)) for key, value in applied.items()}
        jobs.setdefault(repr(swept), (config, swept))
    configs, swept_values = map(list, zip(*jobs.values(), strict=True))
    for key in unused.keys() - used:
        raise _unknown_key(key, unused[key], configs)
    _refuse_idle_generator(under(overrides.given | overrides.swept, "generator"), configs)
    _refuse_idle_measurer(under(overrides.given | overrides.swept, "measurer"), configs)
    return Plan(configs, swept_values, overrides, sweep or bool(overrides.swept), saved)


def with_settings(part: T, settings: Settings) -> T:
    """A checked copy of a config or a part, with these values by dotted key."""
    changed = _apply(part, left := dict(settings), "")
    for key, value in left.items():
        raise _unknown_key(key, value, [changed])
    check_knobs(changed)
    return changed


def choose(key: str, kind: str, name: str) -> Any:
    """A new plugin or preset of this name. `key` is where the user named it."""
    check_choice(key, kind, name)
    preset = compose_preset(kind, name)
    part = options(kind)[preset.pop(kind)].load()()
    return with_settings(part, {inner.removeprefix(f"{kind}."): value for inner, value in preset.items()})


def _build(blank: T, settings: Settings) -> tuple[T, Settings]:
    """The config, and the settings for which it has no key."""
    links = {key: value for key, value in settings.items() if "${" in repr(value) and not is_path(str(value))}
    left = {key: value for key, value in settings.items() if key not in links}
    config = _apply(blank, left, "")
    if links:
        config = _apply(config, links := _interpolate(config, links), "")
    check_knobs(config)
    return config, left | links


def _has_rivals_weights(config: Any, swept: list[Any]) -> bool:
    """Whether a built-in segmenter got the checkpoint of a network of the user's that is swept beside it."""
    return (
        isinstance(segmenter := getattr(config, "segmenter", None), Trainable)
        and type(segmenter).__module__.startswith("fundusbench.")  # A plugin may read any file.
        and (segmenter.weights or "").endswith(_CHECKPOINTS)
        and any(not isinstance(choose("segmenter", "segmenter", str(name)), Trainable) for name in swept)
    )


def _interpolate(config: Any, links: Settings) -> Settings:
    """Resolve the values that hold `${...}` against all the others."""
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    node = OmegaConf.create(escaped(describe(config)))
    try:
        for key, value in links.items():
            is_text = isinstance(value, Typed) and value[0] not in "[{"
            value = convert(key, value, str if is_text else Any)
            OmegaConf.update(node, key, str(value) if is_text else value, merge=False)
        resolved = {key: OmegaConf.select(node, key) for key in links}
        return {
            key: OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
            for key, value in resolved.items()
        }
    except OmegaConfBaseException as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{', '.join(links)}: {reason}. For the text itself, write \\${{.") from error


def _apply(part: Any, settings: Settings, prefix: str) -> Any:
    """This dataclass with its settings, which are taken out of `settings`."""
    changes = {}
    for field in filter(lambda field: field.init, dataclasses.fields(part)):
        key, value = prefix + field.name, getattr(part, field.name)
        if not under(settings, key):
            continue
        if key in settings and (kind := kind_of(part, field)):
            check_choice(key, kind, name := str(settings.pop(key)))
            # Naming the part that is there already keeps its values.
            value = value if type(value) is (chosen := options(kind)[name].load()) else chosen()
        if dataclasses.is_dataclass(value):
            if key in settings and hasattr(value, "name"):  # engine=dask is short for engine.name=dask.
                settings[f"{key}.name"] = settings.pop(key)
            value = _apply(value, settings, f"{key}.")
        else:
            hint = _type_hints(type(part))[field.name]
            value = convert(key, settings.pop(key), hint) if key in settings else value
            value = _add_entries(value, settings, key) if bare_type(hint) is dict else value
        meaning = field.metadata.get("knob")
        changes[field.name] = anchor(value) if meaning and meaning.is_path(value) else value
    return dataclasses.replace(part, **changes) if changes else part


def _add_entries(mapping: dict[str, Any] | None, settings: Settings, head: str) -> dict[str, Any] | None:
    """A mapping such as `segmenter.args` takes any key."""
    for key in under(settings, head):
        mapping = inner = copy.deepcopy(mapping or {})
        *parents, leaf = key.removeprefix(f"{head}.").split(".")
        for parent in parents:
            if not isinstance(inner := inner.setdefault(parent, {}), dict):
                raise InputError(f"{key} is set, but {parent} already holds the plain value {inner!r}.")
        inner[leaf] = convert(key, settings.pop(key), Any)
    return mapping


def _shown(asked: Any, value: Any) -> Any:
    """A swept value for tables: numbers as numbers, but presets and paths as they were named."""
    return str(asked) if isinstance(value, str) or (value is None and asked not in (None, "null")) else value


def _refuse_idle_generator(keys: Settings, configs: list[Any]) -> None:
    """A key that changed nothing would make a result, or a sweep over it, lie."""
    if keys and all(config.one_source and config.dataset.real for config in configs):
        twin = f"degrade.{max(keys).rpartition('.')[2]}"
        advice = f"For photographs, use {twin}." if twin in describe_flat(configs[0]) else "Leave it out."
        raise InputError(f"{max(keys)} shapes phantoms, but the cases come from a real set. {advice}")


def _refuse_idle_measurer(keys: Settings, configs: list[Any]) -> None:
    if keys and all(config.target != "biomarkers" for config in configs):
        raise InputError(f"{min(keys)} is set, but only target=biomarkers uses a measurer. Add that.")


def _unknown_key(key: str, value: Any, configs: list[Any]) -> InputError:
    if key == "arguments":
        return InputError(f"{value[0]!r} is not of the form key=value. Put a value with spaces in quotes.")
    known = {each: name for config in reversed(configs) for each, name in describe_flat(config).items()}
    if inner := under(known, key):
        return InputError(f"{key} is a set of keys; give one of them, such as {next(iter(inner))}.")
    head, _, rest = key.partition(".")
    kinds = {field.name: kind_of(configs[0], field) for field in dataclasses.fields(configs[0])}
    offers = options(kind) if (kind := kinds.get(head)) else {}
    if owners := ", ".join(name for name, offer in offers.items() if _has_field(offer, rest)):
        message = f"{head}={known[head]} has no key {key}; it belongs to {head}={owners}."
    else:
        message = f"There is no key {key}.{suggest(key, [*known, 'experiment'])}"
    return InputError(f"{message} --help lists the keys.")


def _has_field(offer: Any, name: str) -> bool:
    try:
        return any(field.name == name for field in dataclasses.fields(offer.load()))
    except ImportError:  # Some other plugin's missing library is not this user's error.
        return False
