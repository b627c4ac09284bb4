"""The steps of one case, as a worker process takes them: load, degrade, segment, score.

They are separate calls, so that the parent knows whose fault a crash or a hang is.
"""

import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Case, Cases, Image, Mask, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.measurer import Measurer
from fundusbench.core.metric import Measurement, Pair
from fundusbench.core.roles import Segmenter
from fundusbench.core.targets import BIOMARKERS
from fundusbench.metrics.biomarker_columns import SCALE
from fundusbench.metrics.kinds import predicted_labels
from fundusbench.metrics.ranking import curve_counts
from fundusbench.metrics.scoring import Scoring
from fundusbench.metrics.two_maps import Output, checked_for
from fundusbench.segmenters.truth import Truth

from ..datasets.content import hash_case
from ..overlays import encode, pair_overlay, zone_overlay
from .jobs import Keep
from .measuring import Measuring

_DETAIL_WIDTH = 300
_LONGEST_REASON = 500


@dataclass
class Prediction:
    """What a segmenter made of a photograph: an output, or the reason for none and the user's traceback."""

    output: Output | None = None
    seconds: float = float("nan")
    error: str = ""
    traceback: str = ""
    libraries: list[str] = field(default_factory=list)


@dataclass
class ScoredCase:
    """All that is kept of one case in one job.

    Attributes:
        content: The hash of the case.
        marks, real_pixels, labelled_by: As in `Case` and its `Provenance`.
        libraries: The installed modules that the segmenter's process had imported.
        observer: The second observer's scores, where there is one.
        curves: Counts for ROC and precision-recall curves, if the output was a score map.
        pictures: `mask` as PNG, the error `overlay` as JPEG, and for the first case its `photo` and `detail`.
    """

    case: str
    content: str
    fingerprint: str
    patient: str | None
    parameters: dict[str, float | str]
    seconds: float
    error: str = ""
    traceback: str = ""
    libraries: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    real_pixels: bool = True
    labelled_by: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    observer: dict[str, float] | None = None
    curves: list[list[int]] | None = None
    pictures: dict[str, bytes] = field(default_factory=dict)


@dataclass
class OwnTruth:
    """What a method made of the undegraded photograph, which `truth=self` scores it against."""

    masks: dict[str, Mask]
    biomarkers: dict[str, float]
    failure: Prediction | None = None


class _Loaded:
    """The case that this worker holds between steps, with the work on it that its jobs share."""

    original: Case
    marks: list[str]
    degraded: Case
    case: Case
    content: str
    prediction: Prediction
    measuring: Measuring
    own_biomarkers: dict[str, float]
    measurement: Measurement
    reference_results: dict[Any, dict[Any, Any]]
    observer: dict[Any, dict[str, float]]


_loaded = _Loaded()
# The cases of a batch, by its name and their numbers, so that each is made once.
_gathered: dict[tuple[str, int], Case] = {}


def gather(
    cases: Cases, indices: list[int], change: Callable[[Case], Case] | None, batch: str
) -> list[Photo]:
    """The photographs of a batch, degraded."""
    for key in [key for key in _gathered if key[0] != batch]:
        del _gathered[key]
    _gathered.update({(batch, index): cases[index] for index in indices if (batch, index) not in _gathered})
    originals = [_gathered[batch, index] for index in indices]
    return [(change(case) if change else case).photo for case in originals]


def load(cases: Cases, index: int, batch: str = "") -> None:
    vars(_loaded).clear()
    _loaded.original = _gathered.get((batch, index)) or cases[index]
    _loaded.reference_results, _loaded.observer = {}, {}
    _loaded.marks, _loaded.measuring = _loaded.original.marks, Measuring(_loaded.original)


def degrade(change: Callable[[Case], Case] | None, real: bool) -> str:
    """Settle the case that the next jobs see, and return its hash."""
    _loaded.case = _loaded.degraded = change(_loaded.original) if change else _loaded.original
    _loaded.content = hash_case(_loaded.case, real)
    return _loaded.content


def photo() -> Photo:
    return _loaded.case.photo


def prepare(segmenter: Segmenter | Measurer) -> Prediction | None:
    """Build the user's model, which is no part of any case's time. Returns the failure, if any."""
    try:
        segmenter.prepare()
    except BaseException as error:
        return _failure(error)
    return None


def segment(segmenter: Segmenter, shown: Photo, target: str = "vessels") -> Prediction:
    copy, start = _copy(shown), time.perf_counter()
    try:
        output = segmenter.segment(copy)
        return _checked(
            output, segmenter.seconds_per_case() or time.perf_counter() - start, copy, shown, target
        )
    except BaseException as error:  # Her code may also call sys.exit.
        return _failure(error, time.perf_counter() - start)


def segment_batch(segmenter: Segmenter, shown: Sequence[Photo], target: str) -> list[Prediction]:
    """A prediction for each, or none at all: whose fault a failure is shows only when each is tried alone."""
    copies, start = list(map(_copy, shown)), time.perf_counter()
    try:
        outputs = segmenter.segment_batch(copies)
        seconds = (time.perf_counter() - start) / len(shown)
        return [
            _checked(output, seconds, copy, original, target)
            for output, copy, original in zip(outputs, copies, shown, strict=True)
        ]
    except BaseException:
        return []


def _copy(shown: Photo) -> Photo:
    return replace(shown, image=shown.image.copy(), fov=shown.fov.copy())


def _checked(output: Any, seconds: float, given: Photo, shown: Photo, target: str) -> Prediction:
    for name in ("image", "fov"):
        if not np.array_equal(getattr(given, name), getattr(shown, name)):
            raise InputError(f"The segmenter changed its input. Work on a copy: {name} = {name}.copy().")
    return Prediction(checked_for(target, output, shown.fov.shape), seconds, libraries=_libraries())


def segment_loaded(segmenter: Segmenter, target: str) -> None:
    if isinstance(segmenter, Truth):
        _loaded.prediction = Prediction(Scoring(target=target).exact_output(_loaded.case), 0.0)
    else:
        _loaded.prediction = segment(segmenter, photo(), target)


def measure(measurer: Measurer, scoring: Scoring) -> Prediction | None:
    """Turn the prediction into biomarkers. Returns the measurer's failure, if any."""
    case, output, exact = _loaded.case, _loaded.prediction.output, scoring.exact_output(_loaded.case)
    _loaded.measurement = _loaded.measuring.blank(measurer.definitions)
    if output is None:
        return None
    if not isinstance(output, dict) and output.dtype != bool:
        output = output >= scoring.threshold
    try:
        _loaded.measurement = _loaded.measuring.measure(measurer, case, output, exact)
    except BaseException as error:
        failure = _failure(error, _loaded.prediction.seconds)
        return replace(failure, error=f"The measurer failed. {failure.error}")
    return None


def receive(prediction: Prediction) -> None:
    """Take the prediction that another process made."""
    _loaded.prediction = prediction


def measure_own(measurer: Measurer, scoring: Scoring) -> Prediction | None:
    """Measure the prediction, with the disc that its own vessels lead to. Returns the failure, if any."""
    if (output := _loaded.prediction.output) is None:
        return None
    case = _as_labelled(_loaded.original, own_truth(scoring))
    try:
        read = output if isinstance(output, dict) else scoring.exact_output(case)
        _loaded.own_biomarkers = Measuring(case).read(measurer, case, read)
    except BaseException as error:
        return replace(failure := _failure(error), error=f"The measurer failed. {failure.error}")
    return None


def own_truth(scoring: Scoring) -> OwnTruth:
    prediction, biomarkers = _loaded.prediction, vars(_loaded).pop("own_biomarkers", {})
    failure = replace(prediction, error=f"On the undegraded photograph: {prediction.error}")
    masks = scoring.as_masks(prediction.output, _loaded.original.fov)
    return OwnTruth(masks, biomarkers, failure if prediction.error else None)


def take_as_truth(truth: OwnTruth | None) -> None:
    """Score against the method's own output from now on, or with None against the case's labels again."""
    _loaded.case, _loaded.reference_results = _as_labelled(_loaded.degraded, truth), {}
    _loaded.measuring = Measuring(_as_labelled(_loaded.original, truth), truth.biomarkers if truth else None)


def _as_labelled(case: Case, truth: OwnTruth | None) -> Case:
    """The case with these masks in the place of its truth. A labelled disc stays, as a landmark."""
    if truth is None:
        return case
    disc = {"disc": case.masks["disc"]} if "disc" in case.masks else {}
    labelled = replace(case, masks=disc | truth.masks, maps={})
    labelled.fingerprint = case.fingerprint
    return labelled


def score(scoring: Scoring, keep: Keep, is_first: bool) -> ScoredCase:
    case, prediction = _loaded.case, _loaded.prediction
    facts = case.id, _loaded.content, case.fingerprint, case.patient, case.parameters
    scored = ScoredCase(
        *facts, prediction.seconds, prediction.error, prediction.traceback, prediction.libraries
    )
    scored.marks, scored.real_pixels = _loaded.marks, case.provenance.real_pixels
    scored.labelled_by = case.provenance.labelled_by
    measurement = _loaded.measurement if scoring.target == BIOMARKERS else None
    if prediction.output is None:
        scored.scores = scoring.worst(case, measurement)
    elif isinstance(prediction.output, dict):
        scored.scores = scoring.measure(scoring.pair(case, prediction.output, measurement))
    else:
        scored.scores = scoring.measure(pair := _pair(scoring, prediction.output, measurement))
        if keep in ("curves", "report") and prediction.output.dtype != bool:
            scored.curves = curve_counts(pair).tolist()
        if keep in ("report", "overlay"):
            scored.pictures = _pictures(pair, lossless=keep == "overlay")
        if keep == "report" and is_first and measurement:
            masks = {kind: part.prediction for kind, part in pair.parts.items()}
            zone = zone_overlay(case.image, masks, case.fov, _loaded.measuring.disc)
            scored.pictures["zone"] = encode(zone)
    if measurement and _loaded.measuring.scale:
        scored.scores[SCALE] = _loaded.measuring.scale
    if keep == "report" and is_first:
        scored.pictures["photo"] = encode(case.image, case.fov.shape[1])
        scored.pictures["detail"] = encode(_detail(case), _DETAIL_WIDTH, lossless=True)
    if "other_observer" in case.masks and scoring.target == "vessels":
        if (key := (scoring.metrics, scoring.truth, scoring.region)) not in _loaded.observer:
            _loaded.observer[key] = scoring.measure(_pair(scoring, case.masks["other_observer"]))
        scored.observer = _loaded.observer[key]
    return scored


def _pair(scoring: Scoring, output: NDArray[Any], measurement: Measurement | None = None) -> Pair:
    pair = scoring.pair(_loaded.case, output, measurement)
    pair.reference_results = _loaded.reference_results.setdefault(
        (scoring.target, scoring.truth, scoring.region), {}
    )
    return pair


def _pictures(pair: Pair, lossless: bool) -> dict[str, bytes]:
    own_width = pair.region.shape[1]
    mask = 85 * pair.shared(predicted_labels) if pair.parts else pair.prediction
    overlay = encode(pair_overlay(pair, own_width), own_width, lossless)
    return {"overlay": overlay, "mask": encode(mask, own_width, True)}


def _libraries() -> list[str]:
    names = {name for name in list(sys.modules) if "." not in name and not name.startswith("_")}
    return sorted(names - sys.stdlib_module_names)


def _detail(case: Case) -> Image:
    """A sixth of the width, beside the disc where that is known: noise and blur show only this close."""
    height, width = case.fov.shape
    x, y = case.landmarks.disc if case.landmarks else (width / 2, height / 2)
    across, down = max(width // 6, 1), max(width // 9, 1)
    left, top = np.clip(x - across / 2, 0, width - across), np.clip(y - down, 0, max(height - down, 0))
    crop = case.image[int(top) : int(top) + down, int(left) : int(left) + across]
    return crop.repeat(2, axis=0).repeat(2, axis=1)


def _failure(error: BaseException, seconds: float = float("nan")) -> Prediction:
    if isinstance(error, InputError):
        return Prediction(None, seconds, " ".join(str(error).split()))
    report = traceback.TracebackException.from_exception(error)
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    theirs = [
        frame
        for frame, module in zip(report.stack, modules, strict=False)
        if str(module).partition(".")[0] not in ("fundusbench", "importlib", "functools")
    ]
    report.stack = traceback.StackSummary.from_list(theirs or report.stack)
    reason = " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_REASON]
    return Prediction(None, seconds, reason, "".join(report.format()))
