"""`realism` from start to end: train, fit, measure and score both sides, compare, and write."""

import dataclasses
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from fundusbench.core.case import Cases
from fundusbench.core.errors import InputError
from fundusbench.core.file_names import name_list
from fundusbench.core.provenance import Seen
from fundusbench.core.roles import Generator, Segmenter
from fundusbench.generators.atlas import open_atlas
from fundusbench.metrics.judge import FEWEST_EYES, open_encoder
from fundusbench.metrics.realism import foretelling, judging, likeness
from fundusbench.metrics.realism.side import TRUTHS, Fault, Side

from ...config.composition import choose
from ...config.saving import digest, part_keys
from ...console import warn
from ...evaluation.evaluator import Evaluator, open_evaluator
from ...evaluation.jobs import Source
from ...execution.janitor import scratch_folder
from ...outputs import STATE
from ...tracking.recording import recording
from ...versions import code_version
from ..training import Cached, TrainingSet, train_models
from .judge_section import Pictures, take_telltales
from .keys import RealismConfig
from .panel import Panel, awaits_training, choose_panel
from .report import Findings, write_findings
from .sets import RealSets, open_real_sets, phantoms, with_atlas
from .sides import measure_side, score_side

_FEWEST_PHANTOMS = 30


def run_realism(config: RealismConfig) -> int:
    """Returns the exit status, which is 1 if a segmenter failed on any case."""
    config.check()
    panel, sets = choose_panel(config), open_real_sets(config)
    for segmenter in panel.segmenters.values():
        if not (config.retrains and awaits_training(segmenter)):
            segmenter.check(sets.test.ids + phantoms(config.generator, sets.width, 2, 0, "test").ids)
    if "training" in config.parts:
        choose("training.generator", "generator", config.training.generator)
    if "judge" in config.parts:
        _check_judge(config, sets)
    with (
        recording(config, "realism") as output,
        scratch_folder() as scratch,
    ):
        store = Path(config.store).expanduser() if config.store else output.out / STATE / "store"
        store.mkdir(parents=True, exist_ok=True)
        with open_evaluator(config, output.out, store, shared=bool(config.store)) as evaluator:
            findings = Study(config, panel, sets, evaluator, store, Path(scratch)).conduct()
        output.photos, output.failed, output.notices = True, findings.failed, findings.notices
        output.metrics = write_findings(output.out, config, findings)
        if not config.store:
            shutil.rmtree(store)  # It was only for resuming, and may hold patients' pixels.
    return int(findings.failed)


def _check_judge(config: RealismConfig, sets: RealSets) -> None:
    if min(len(sets.test), config.n or FEWEST_EYES) < FEWEST_EYES:
        raise InputError(
            f"The judge needs {FEWEST_EYES} or more photographs, and as many phantoms (n=); found "
            f"{len(sets.test)} and {config.n or _FEWEST_PHANTOMS}."
        )
    open_encoder(config.judge.model)  # One download, before the workers all ask for it.


@dataclasses.dataclass
class Study:
    config: RealismConfig
    panel: Panel
    sets: RealSets
    evaluator: Evaluator
    store: Path
    scratch: Path
    notices: list[str] = dataclasses.field(default_factory=list)
    generators: dict[str, Generator] = dataclasses.field(default_factory=dict)

    def conduct(self) -> Findings:
        config, panel = self.config, self._trained_panel()
        tested = config.atlases if set(config.parts) - {"training"} else []
        generators = {atlas: self._with_atlas(config.generator, atlas) for atlas in tested}
        arms = self._trained_arms() if "training" in config.parts else {}
        everyone = panel.segmenters | {name: unet for arm in arms.values() for name, unet in arm.items()}

        cases = {"real": self._cached(self.sets.test)}
        everyones = dataclasses.replace(panel, segmenters=everyone)
        sides = {"real": self._side("the photographs", self._real(cases["real"]), everyones)}
        sides["training"] = self._ceiling(panel)
        count = config.n or max(len(self.sets.test), _FEWEST_PHANTOMS)
        for atlas, generator in generators.items():
            source = phantoms(generator, self.sets.width, count, config.seed, "test")
            cases[atlas] = self._cached(source.cases)
            source = dataclasses.replace(source, cases=cases[atlas])
            sides[atlas] = self._side(f"{count} phantoms from {config.atlas_name(atlas)}", source, panel)

        real, train = sides["real"], sides["training"] if sides["training"].cases else None
        results = {atlas: self._compare(real, sides[atlas], train) for atlas in generators}
        training = (
            foretelling.compare_training(real, {arm: list(arms[arm]) for arm in arms}) if arms else None
        )
        failures = _failures(sides)
        notices = [*self.sets.notices, *dict.fromkeys(self.notices), *self._leaks(real, everyone), *failures]
        telltales = {
            atlas: self._telltales(parts["judge"], cases["real"], cases[atlas])
            for atlas, parts in results.items()
            if "judge" in parts
        }
        familiar = [name for name, each in panel.segmenters.items() if _seen_by(each, sides["training"])]
        return Findings(
            results, training, sides, self.sets.width, notices, bool(failures), telltales, familiar
        )

    @cached_property
    def train(self) -> TrainingSet:
        assert self.sets.train is not None
        return TrainingSet(self._cached(self.sets.train), self.evaluator.engine)

    @cached_property
    def fit(self) -> TrainingSet:
        assert self.sets.fit is not None
        same = self.sets.fit == self.sets.train
        return self.train if same else TrainingSet(self._cached(self.sets.fit), self.evaluator.engine)

    @cached_property
    def faults(self) -> list[Fault]:
        curves = self.config.curves
        levels = {"blur": curves.blur, "noise": curves.noise} if "curves" in self.config.parts else {}
        return [Fault(kind, float(level)) for kind in levels for level in sorted(set(levels[kind]))]

    def _cached(self, cases: Cases) -> Cases:
        return cases if isinstance(cases, Cached) else Cached(cases, Path(tempfile.mkdtemp(dir=self.scratch)))

    def _real(self, cases: Cases) -> Source:
        return Source(cases, digest([part_keys(self.config.dataset), self.sets.width]))

    def _trained_panel(self) -> Panel:
        trainings: dict[str, Any] = {
            name: (segmenter, self.train, self.config.seed)
            for name, segmenter in self.panel.segmenters.items()
            if self.config.retrains and awaits_training(segmenter)
        }
        trained = train_models(trainings, self.store / "models")
        return dataclasses.replace(self.panel, segmenters=self.panel.segmenters | trained)

    def _with_atlas(self, generator: Generator, atlas: str) -> Generator:
        if atlas != "given":
            generator = with_atlas(generator, None if atlas == "builtin" else self._fitted(atlas == "pixels"))
        elif given := getattr(self.config.generator, "atlas", None):
            generator = with_atlas(generator, given)
        self.generators[atlas] = generator
        self.notices += [f"With {self.config.atlas_name(atlas)}: {notice}" for notice in generator.notices()]
        return generator

    def _fitted(self, pixels: bool) -> Path:
        from fundusbench.generators.fitting.fit import Fitting, fit_atlas

        fitting = Fitting(pixels=pixels, seed=self.config.seed)
        path = (
            self.store
            / "atlases"
            / f"{digest([self.fit.key, fitting, code_version('generators', 'metrics')])}.atlas"
        )
        if not path.exists():
            warn("Fitting the atlas…")
            fit_atlas(self.fit.cases, fitting, partial(self.evaluator.engine.map, label="Fitting")).save(path)
        skipped = open_atlas(path).notes.get("skipped", {})
        self.notices += [f"The fit skipped {case}: {reason}" for case, reason in skipped.items()]
        return path

    def _trained_arms(self) -> dict[str, dict[str, Segmenter]]:
        """For each source of labels, the same U-Net trained with each seed."""
        config, keys = self.config, self.config.training
        width = keys.width or min(self.sets.width, round(1.5 * config.unet.diameter))
        sets = {foretelling.REAL_LABELS: self.train}
        for atlas in config.training_atlases:
            generator = self._with_atlas(choose("training.generator", "generator", keys.generator), atlas)
            cases = self._cached(phantoms(generator, width, keys.n, config.seed, "train").cases)
            sets[f"phantoms, {atlas} atlas"] = TrainingSet(cases, self.evaluator.engine, TRUTHS[keys.truth])
        unet = dataclasses.replace(config.unet, steps=keys.steps or config.unet.steps)
        seeds = range(config.seed, config.seed + keys.seeds)
        names = {(arm, seed): f"unet on {arm}, seed {seed}" for arm in sets for seed in seeds}
        trained = train_models(
            {name: (unet, sets[arm], seed) for (arm, seed), name in names.items()}, self.store / "models"
        )
        return {arm: {names[arm, seed]: trained[names[arm, seed]] for seed in seeds} for arm in sets}

    def _side(self, what: str, source: Source, panel: Panel, parts: list[str] | None = None) -> Side:
        warn(f"Measuring and scoring {what}…")
        side = measure_side(
            source, self.config.parts if parts is None else parts, self.config, self.evaluator, self.store
        )
        score_side(side, source, panel, self.faults, self.config, self.evaluator)
        return side

    def _ceiling(self, panel: Panel) -> Side:
        """The training images in the phantoms' place, if they are not the test images."""
        names = [name for part in ("foretelling", "variants") for name in panel.parts.get(part, [])]
        if not (names or self.config.judges_training) or self.sets.train == self.sets.test:
            return Side([], real=True)
        members = Panel({name: panel.segmenters[name] for name in names}, {}, panel.thresholds)
        parts = [part for part in self.config.parts if part == "appearance"]
        parts += ["judge"] * self.config.judges_training
        return self._side("the training images", self._real(self.train.cases), members, parts)

    def _compare(self, real: Side, made: Side, train: Side | None) -> dict[str, Any]:
        config, names = self.config, self.panel.parts
        actual, forecasts = foretelling.Forecast(real, "real"), foretelling.list_forecasts(made, train)
        parts: dict[str, Callable[[], dict[str, Any]]] = {
            "appearance": lambda: likeness.compare_appearance(real, made, config.seed, train),
            "noise": lambda: likeness.compare_noise(real, made, config.seed),
            "judge": lambda: judging.compare_features(real, made, config.seed, train),
            "detection": lambda: likeness.compare_detection(
                real, made, names["detection"], config.truth, config.seed
            ),
            "foretelling": lambda: foretelling.foretell(actual, forecasts, names["foretelling"]),
            "variants": lambda: foretelling.agree_in_sign(actual, forecasts, names["variants"]),
            "curves": lambda: foretelling.compare_curves(
                real, made, names["curves"], self.faults, config.truth
            ),
        }
        return {part: compare() for part, compare in parts.items() if part in config.parts}

    def _telltales(self, result: dict[str, Any], real: Cases, made: Cases) -> Pictures:
        take = partial(take_telltales, result, count=self.config.judge.patches, seed=self.config.seed)
        return take("real", real, "vessels") | take("phantoms", made, TRUTHS[self.config.truth])

    def _leaks(self, real: Side, segmenters: dict[str, Segmenter]) -> list[str]:
        atlases = {self.config.atlas_name(atlas): generator for atlas, generator in self.generators.items()}
        by_cases: dict[tuple[str, ...], list[str]] = {}
        for name, learner in (atlases | segmenters).items():
            by_cases.setdefault(_seen_by(learner, real), []).append(name)
        return [
            f"{len(ids)} of the {len(real.cases)} photographs ({name_list(ids)}) were already seen by "
            f"{name_list(names)}, so these figures are no held-out test."
            for ids, names in by_cases.items()
            if ids
        ]


def _seen_by(learner: Generator | Segmenter, side: Side) -> tuple[str, ...]:
    seen = Seen(learner.seen())
    return tuple(each.id for each in side.cases if seen.any_of(each.marks))


def _failures(sides: dict[str, Side]) -> list[str]:
    failed: dict[str, dict[str, str]] = {}
    for label, side in sides.items():
        for (name, _, _), rows in side.scores.items():
            for case, reason in rows[["case", "error"]].dropna().to_numpy():
                failed.setdefault(name, {})[f"{case} ({label})"] = reason
    return [
        f"{name} failed on {name_list(reasons)}, and has the worst scores there. "
        f"The first reason: {next(iter(reasons.values()))}"
        for name, reasons in failed.items()
    ]
