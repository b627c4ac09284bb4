"""The keys of `fundusbench realism`."""

from dataclasses import dataclass, field
from typing import Any

from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.core.roles import Dataset, Generator, Segmenter
from fundusbench.metrics.judge import DEFAULT_MODEL
from fundusbench.segmenters.unet import UNet

from ...config.parts import name_of
from ...config.schema import group
from ...config.scoring import EvaluatorConfig
from ...config.settings import suggest
from ...reports.wording import atlas_name

LIKENESS = ("appearance", "noise", "detection")
LEARNING = ("foretelling", "variants", "curves", "training")
PARTS = (*LIKENESS, "judge", *LEARNING)
ATLASES = ("given", "fitted", "pixels", "builtin")
PANEL = ("log_ann", "soares", "hoover", "staal", "mf_fdog", "frangi", "line", "cosfire", "unet")
_TRUTHS = ("traced", "exact")

# What each changes in the U-Net's recipe: a number multiplies its key, and text replaces it.
VARIANTS: dict[str, dict[str, float | str]] = {
    "narrow": {"width": 0.5},
    "narrowest": {"width": 0.25},
    "shallow": {"depth": 0.5},
    "coarse": {"diameter": 0.6},
    "entropy": {"loss": "entropy"},
    "dice": {"loss": "dice"},
    "few_cases": {"share": 0.2},
    "unaugmented": {"augmentation": 0.0},
    "short": {"steps": 0.4},
    "shortest": {"steps": 0.15},
}


@dataclass
class Curves:
    blur: list[float] = knob([0.1, 0.2, 0.4], "Sigmas of the added blur.", unit="% of the field")
    noise: list[float] = knob([5.0, 10.0, 20.0], "Deviations of the added noise.", unit="grey levels")
    panel: list[str] = knob(["frangi", "soares", "unet"], "The built-in segmenters that get curves.")
    n: int | None = knob(None, "On each side; default: all.", unit="cases", bounds=(1, 10**6))


@dataclass
class JudgeKeys:
    model: str = knob(DEFAULT_MODEL, "A DINOv2 model: its name on Hugging Face, or a folder that holds it.")
    patches: int = knob(24, "From each eye, for each stage and scale.", bounds=(3, 1000))
    ceiling: bool = knob(False, "Also put the training split in the phantoms' place.")


@dataclass
class TrainingKeys:
    generator: str = knob("varied", "Makes the phantoms to train on.")
    atlases: list[str] | None = knob(None, "Its atlases; default: the first of atlases=, and builtin.")
    n: int = knob(60, "How many to train on.", unit="phantoms", bounds=(1, 10**6))
    width: int | None = knob(
        None,
        "Their width; default: the photographs', up to 1.5 unet.diameter.",
        unit="pixels",
        bounds=(64, 8192),
    )
    truth: str = knob("traced", "The labels that the U-Net learns from them.", choices=_TRUTHS)
    steps: int | None = knob(None, "Of each U-Net compared; default: unet.steps.", bounds=(1, 10**7))
    seeds: int = knob(3, "Trainings on each source of labels.", bounds=(1, 100))


@dataclass
class RealismConfig(EvaluatorConfig):
    command = "realism"

    parts: list[str] = knob(list(LIKENESS), f"What to test: any of {', '.join(PARTS)}.")
    dataset: Dataset = group("dataset")
    photographs: int | None = knob(None, "Test on the first so many; default: all.", bounds=(2, 10**7))
    generator: Generator = group("generator")
    n: int | None = knob(
        None, "Default: one per photograph, and at least 30.", unit="phantoms", bounds=(2, 10**6)
    )
    atlases: list[str] = knob(
        ["given"],
        "Whose phantoms are tested: given (generator.atlas), builtin, fitted (on the training split) or "
        "pixels (likewise, with pixels=true). Further ones are reported beside the first.",
    )
    truth: str = knob(
        "traced", "The phantoms' labels in appearance, judge, detection and curves.", choices=_TRUTHS
    )
    segmenter: Segmenter = group("segmenter")
    checkpoints: list[str] = knob([], "Several values of segmenter.weights, each tested on its own.")
    threshold: float | None = knob(
        None, "Where its score map is cut; default: its own, else 0.5.", bounds=(0, 1)
    )
    panel: list[str] = knob(list(PANEL), "The built-in segmenters whose scores are foretold.")
    variants: list[str] = knob(list(VARIANTS), "The close variants of the U-Net whose order is foretold.")
    retrain: bool | None = knob(
        None,
        "Train built-in segmenters on the training split; default: for foretelling, variants and curves.",
    )
    fit_on: dict[str, Any] = knob({}, "Data set keys that choose other images to fit on, as {split:all}.")
    train_on: dict[str, Any] = knob({}, "Likewise, other images to train on, as {subset:glaucoma}.")
    unet: UNet = field(default_factory=lambda: UNet(steps=1000, two_sizes=False))
    judge: JudgeKeys = field(default_factory=JudgeKeys)
    curves: Curves = field(default_factory=Curves)
    training: TrainingKeys = field(default_factory=TrainingKeys)
    thesis: bool = knob(False, "Print Fiorini's Tables 4.1 to 4.3, for healthy HRF, beside the results.")
    store: str | None = knob(
        None, "A folder that keeps models, atlases and scores for later runs; default: keep none.", path=True
    )

    @property
    def retrains(self) -> bool:
        return bool(set(self.parts) & set(LEARNING)) if self.retrain is None else self.retrain

    @property
    def judges_training(self) -> bool:
        return "judge" in self.parts and self.judge.ceiling

    @property
    def fits(self) -> bool:
        used = self.atlases + (self.training_atlases if "training" in self.parts else [])
        return bool({"fitted", "pixels"} & set(used))

    @property
    def training_atlases(self) -> list[str]:
        first = self.atlases[0]
        is_built_in = first == "builtin" or (first == "given" and not getattr(self.generator, "atlas", None))
        return self.training.atlases or (["builtin"] if is_built_in else [first, "builtin"])

    def atlas_name(self, atlas: str) -> str:
        """An entry of `atlases` in words."""
        if atlas == "given" and not hasattr(self.generator, "atlas"):
            return f"the generator {name_of('generator', self.generator)}"
        fitted = {"fitted": "the fitted atlas", "pixels": "the fitted atlas with real pixels"}
        return fitted.get(atlas) or atlas_name(
            getattr(self.generator, "atlas", None) if atlas == "given" else None
        )

    def check(self) -> None:
        """Refuse what the knobs' own bounds cannot: wrong entries of lists, and keys that contradict."""
        _check_names("parts", self.parts, PARTS, least=1)
        _check_names("atlases", self.atlases, ATLASES, least=1)
        _check_names("training.atlases", self.training_atlases, ATLASES)
        _check_names("panel", self.panel, PANEL)
        _check_names("curves.panel", self.curves.panel, PANEL)
        _check_names("variants", self.variants, tuple(VARIANTS))
        for key, most in (("blur", 2), ("noise", 64)):
            if not all(0 < level <= most for level in getattr(self.curves, key)):
                raise InputError(
                    f"curves.{key} is {getattr(self.curves, key)}; expected numbers over 0, up to {most}."
                )
        if not self.dataset.real:
            raise InputError("realism needs real images: name them with dataset= and dataset.root=.")
        if getattr(self.generator, "atlas", None) and "given" not in self.atlases:
            raise InputError("generator.atlas is set, but atlases= does not use it. Add `given` to atlases=.")
        if self.unet.weights:
            raise InputError(
                "unet.* is a recipe to train by. For a model, use segmenter=unet segmenter.weights=."
            )


def _check_names(key: str, names: list[str], known: tuple[str, ...], least: int = 0) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{key} holds {name!r}.{suggest(name, list(known))} Known: {', '.join(known)}.")
    if len(set(names)) < max(len(names), least):
        raise InputError(f"{key} is {names}; expected some of {', '.join(known)}, each once.")
