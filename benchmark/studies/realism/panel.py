"""The segmenters that are scored on both sides."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fundusbench.core.errors import InputError
from fundusbench.core.roles import Segmenter, Trainable
from fundusbench.segmenters.unet import UNet

from ...config.composition import choose, with_settings
from ...config.parts import name_of
from .keys import VARIANTS, RealismConfig


@dataclass
class Panel:
    """Segmenters by name, the names that each part scores, and the thresholds that the user has set."""

    segmenters: dict[str, Segmenter]
    parts: dict[str, list[str]]
    thresholds: dict[str, float | None]


def choose_panel(config: RealismConfig) -> Panel:
    def built_in(names: list[str]) -> dict[str, Segmenter]:
        return {
            name: _unet(config) if name == "unet" else choose("panel", "segmenter", name) for name in names
        }

    chosen = _chosen(config)
    # The default segmenter is there for the thesis's test, and is not the user's own.
    own = {} if list(chosen) == ["soares"] else chosen
    variants = {f"unet ({name})": _vary(config.unet, VARIANTS[name]) for name in config.variants}
    parts = {
        "detection": chosen,
        "foretelling": built_in(config.panel) | own,
        "variants": (built_in(["unet"]) | variants if variants else {}) | (own if len(own) > 1 else {}),
        "curves": built_in(config.curves.panel) | own,
    }
    parts = {part: members for part, members in parts.items() if part in config.parts}
    for part, least, key in (
        ("foretelling", 1, "panel"),
        ("variants", 2, "variants"),
        ("curves", 1, "curves.panel"),
    ):
        if part in parts and len(parts[part]) < least:
            raise InputError(
                f"The part {part} needs {least} or more segmenters. Add to {key}= or checkpoints=."
            )
    if "variants" in parts and variants and not config.retrains:
        raise InputError("The U-Net's variants must be trained. Set retrain=true, or variants=[].")
    segmenters = {name: member for members in parts.values() for name, member in members.items()}
    names = {part: list(members) for part, members in parts.items()}
    return Panel(segmenters, names, dict.fromkeys(own, config.threshold))


def _unet(config: RealismConfig) -> UNet:
    """The shipped weights were not trained by the panel's quick recipe, and would refuse its keys."""
    usual: dict[str, Any] = {"steps": UNet.steps, "two_sizes": UNet.two_sizes}
    return config.unet if config.retrains else dataclasses.replace(config.unet, **usual)


def _chosen(config: RealismConfig) -> dict[str, Segmenter]:
    """What `segmenter=` and `checkpoints=` name. A built-in one with its defaults is the panel's own."""
    name, segmenter = name_of("segmenter", config.segmenter), config.segmenter
    if not config.checkpoints:
        if is_built_in(segmenter) and segmenter == type(segmenter)() and config.threshold is None:
            return {name: _unet(config) if name == "unet" else segmenter}
        return {f"{name} (yours)": segmenter}
    if not hasattr(segmenter, "weights"):
        raise InputError(f"checkpoints= needs a segmenter with the key segmenter.weights; {name} has none.")
    short = [Path(path).name for path in config.checkpoints]
    labels = short if len(set(short)) == len(short) else config.checkpoints
    return {
        f"{name} ({label})": with_settings(segmenter, {"weights": path})
        for label, path in zip(labels, config.checkpoints, strict=True)
    }


def _vary(unet: UNet, changes: dict[str, float | str]) -> Segmenter:
    values: dict[str, Any] = {}
    for key, change in changes.items():
        usual = getattr(unet, key)
        value = change if isinstance(change, str) else usual * change
        values[key] = max(1, round(float(value))) if isinstance(usual, int) else value
    return dataclasses.replace(unet, **values)


def is_built_in(segmenter: Segmenter) -> bool:
    return isinstance(segmenter, Trainable) and type(segmenter).__module__.startswith("fundusbench.")


def awaits_training(segmenter: Segmenter) -> bool:
    return is_built_in(segmenter) and not getattr(segmenter, "weights", None)
