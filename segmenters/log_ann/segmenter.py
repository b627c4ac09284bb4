"""The stages of LoG-ANN in order, and its training."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.archive import Arrays
from fundusbench.core.case import Cases, Floats, Mask, Photo, Point
from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.core.landmarks import locate
from fundusbench.core.model import Model
from fundusbench.core.roles import Trainable, Training
from fundusbench.core.scale import Scale, extend_border
from fundusbench.segmenters.log_ann.candidates import Candidates, calibre, find_candidates
from fundusbench.segmenters.log_ann.features import measure
from fundusbench.segmenters.log_ann.filling import fill_trees, label_trees
from fundusbench.segmenters.log_ann.network import classify, fit_network
from fundusbench.segmenters.log_ann.tracking import Branch, track
from fundusbench.segmenters.thresholds import best_threshold, tally_scores

# The paper's sizes suit STARE, whose field of view is about this many pixels across. A sharper photograph
# with narrower vessels is worked on at up to the second size.
_DIAMETER, _LARGEST_DIAMETER = 650, 950
_UNIT = "px at the working size"


@dataclass(frozen=True, eq=False)
class Vessels:
    """All that LoG-ANN finds in a photograph, in the photograph's pixels.

    Attributes:
        scores: (height, width) in [0, 1].
        trees: (height, width) the tree of each vessel pixel, and 0 elsewhere.
        branches: The trees' segments, each after its parent.
        disc: Where tracking began.
    """

    scores: Floats
    trees: NDArray[np.int32]
    branches: list[Branch]
    disc: Point


@dataclass(frozen=True, eq=False)
class _Measured:
    """A photograph just before the network."""

    scale: Scale
    candidates: Candidates
    disc: Point
    features: Floats


@dataclass
class LogAnn(Trainable):
    """Baroni's LoG-ANN: Laplacian signs at two scales, a network on their segments, and tracking."""

    name = "log_ann"
    shipped = Path(__file__).parents[1] / "weights" / "log_ann.model"

    fine_sigma: float = knob(1.0, "The Laplacian that places the edges.", unit=_UNIT, bounds=(0.5, 5))
    coarse_sigma: float = knob(3.0, "The Laplacian that confirms a vessel.", unit=_UNIT, bounds=(1, 10))
    gap: float = knob(20.0, "Tracking joins vessels across gaps up to this.", unit=_UNIT, bounds=(0, 100))
    diameter: int | None = knob(
        None,
        f"The field of view's working size; default: {_DIAMETER} to {_LARGEST_DIAMETER}, by vessel width.",
        unit="px",
        bounds=(200, 4000),
    )
    specificity: float = knob(
        0.987, "`train` sets a threshold that keeps at least this on its cases.", bounds=(0, 0.999)
    )

    def segment(self, photo: Photo) -> Floats:
        return self._score(self.model.arrays, photo)

    def analyse(self, photo: Photo) -> Vessels:
        """The score map together with the numbered vessel trees."""
        measured = self._measure(photo)
        scale = measured.scale
        working, branches = self._track(self.model.arrays, measured)
        scores = scale.to_photo(working) * photo.fov
        for branch in branches:
            branch.points = scale.points_to_photo(branch.points)
        x, y = scale.points_to_photo(measured.disc).tolist()
        return Vessels(scores, label_trees(scores >= self.threshold(), branches), branches, (x, y))

    def train(self, cases: Cases, training: Training) -> Model:
        indices = range(len(cases))
        seen, *columns = zip(
            *training.map(partial(self._examples, cases, training.truth), indices), strict=True
        )
        features, vessel, other = map(np.concatenate, columns)
        if not vessel.any() or not other.any():
            raise InputError(
                f"The {training.truth} labels cover {'all' if vessel.any() else 'none'} of the dark lines in "
                "the training photographs; expected both vessels and background. Check the label files."
            )
        network = fit_network(features, vessel, other, training.seed)
        tallies = list(training.map(partial(self._tally, network, cases, training.truth), indices))
        threshold = max(best_threshold(tallies), _specific_threshold(tallies, self.specificity))
        return Model(self.name, threshold, list(seen), arrays=network)

    def _measure(self, photo: Photo) -> _Measured:
        green = photo.image[..., 1].astype(np.float32)
        scale = Scale.of(photo.fov, self.diameter or _DIAMETER, tolerance=0.08)
        channel = _log_channel(green, scale)
        if self.diameter is None and scale.factor < 1:
            suited = min(_DIAMETER / calibre(channel, scale.fov), _DIAMETER / scale.factor, _LARGEST_DIAMETER)
            if suited > _DIAMETER:
                scale = Scale.of(photo.fov, suited, tolerance=0.08)
                channel = _log_channel(green, scale)
        candidates = find_candidates(channel, scale.fov, self.fine_sigma, self.coarse_sigma)
        landmarks = locate(scale.to_working(photo.image), scale.fov)
        disc = landmarks.disc if landmarks else _brightest_blob(channel, scale.fov)
        return _Measured(scale, candidates, disc, measure(channel, candidates, disc))

    def _track(self, network: Arrays, measured: _Measured) -> tuple[Floats, list[Branch]]:
        candidates = measured.candidates
        chances = classify(network, measured.features)
        branches = track(candidates.segments, chances >= 0.5, measured.disc, self.gap)
        return fill_trees(candidates, chances, branches), branches

    def _score(self, network: Arrays, photo: Photo) -> Floats:
        measured = self._measure(photo)
        return measured.scale.to_photo(self._track(network, measured)[0]) * photo.fov

    def _examples(self, cases: Cases, truth: str, index: int) -> tuple[str, Floats, Floats, Floats]:
        """A case's fingerprint, and its segments' features with their vessel and other areas."""
        case = cases[index]
        measured = self._measure(case.photo)
        candidates = measured.candidates
        covered = measured.scale.to_working(case.masks[truth].astype(np.float32))[candidates.mask]
        vessel, other = (
            np.bincount(candidates.owners, share * candidates.inside, len(candidates.segments))
            for share in (covered, 1 - covered)
        )
        return case.fingerprint, measured.features, vessel, other

    def _tally(self, network: Arrays, cases: Cases, truth: str, index: int) -> Floats:
        case = cases[index]
        return tally_scores(self._score(network, case.photo), case.masks[truth], case.fov)


def _specific_threshold(tallies: list[Floats], specificity: float) -> float:
    """The lowest cut that leaves this share of the background below it."""
    background = np.sum(tallies, axis=0)[0]
    level = np.searchsorted(background.cumsum(), specificity * background.sum()) + 1
    return min(float(level / (len(background) - 1)), 1.0)


def _log_channel(green: Floats, scale: Scale) -> Floats:
    """In the logarithm a vessel is as deep in shade as in light. The offset calms the noise near black."""
    return np.log(extend_border(scale.to_working(green), scale.fov, trim=3) + 4)


def _brightest_blob(channel: Floats, fov: Mask) -> Point:
    """The paper's locator, a match with a Gaussian. It gives tracking a start where no disc is found."""
    blob = channel
    # Three box filters make a Gaussian about as wide as a disc.
    for _ in range(3):
        blob = cv2.blur(blob, (41, 41))
    x, y = cv2.minMaxLoc(blob, fov.view(np.uint8))[3]
    return float(x), float(y)
