"""All that a model's networks find in one photograph."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from fundusbench.core.biomarkers.definitions import Disc
from fundusbench.core.case import Floats, Landmarks, Photo, Point
from fundusbench.core.model import Model
from fundusbench.core.scale import Scale

from ..inference import open_session, run_padded
from . import landmarks
from .kinds import kind_chances
from .pieces import Pieces
from .planes import with_rough_kinds
from .views import View, run_mirrored

# Where a model's arrays keep each network. The kinds' weights are several arrays with this prefix.
VESSELS, KINDS, CROSSINGS, LANDMARKS = "onnx", "kinds/", "crossings", "landmarks"
# The fovea lies about five disc radii from the disc's centre.
_FOVEA_RADII = (3.0, 9.0)

# `realism` runs up to 20 models on each photograph in turn.
_session = lru_cache(maxsize=32)(open_session)


@dataclass(frozen=True)
class Anatomy:
    """Each part is worked out when it is first asked for. Score maps have the photograph's size.

    `kinds` needs a model trained with `target=av` or `all`, and the disc, cup and fovea need `all`.
    """

    model: Model
    photo: Photo
    flips: bool = False

    @cached_property
    def vessels(self) -> Floats:
        """The score map of the vessels, or of whichever one mask the model has learnt."""
        scores = self.view.scale.to_photo(self.working_scores)
        if self.model.settings.get("two_sizes"):
            scores = (scores + self.view.second.scale.to_photo(self._vessels_in(self.view.second))) / 2
        return scores * self.photo.fov

    @cached_property
    def kinds(self) -> Floats:
        """(2, height, width) the vessels' scores where they are arteries, and where they are veins."""
        chances = self.rough_kinds.transpose(2, 0, 1)
        if CROSSINGS in self.model.arrays:  # Older models end with the graph network.
            planes = with_rough_kinds(self.view.planes, self.rough_kinds).transpose(2, 0, 1)
            chances = self._run(CROSSINGS, planes)
        arteries, veins = map(self.view.scale.to_photo, chances)
        # A pixel has the likelier kind, and both if both are likely.
        return self.vessels * np.stack([arteries >= veins.clip(max=0.5), veins >= arteries.clip(max=0.5)])

    @cached_property
    def disc_cup(self) -> Floats:
        """(2, height, width) the score maps of the disc and of its cup."""
        scale, disc, cup, _ = self._overview
        return np.stack([scale.to_photo(disc), scale.to_photo(cup)]) * self.photo.fov

    @cached_property
    def disc(self) -> Disc | None:
        scale, disc, _, _ = self._overview
        return landmarks.disc_circle(disc, scale)

    @cached_property
    def fovea(self) -> Point | None:
        scale, _, _, fovea = self._overview
        return landmarks.fovea_point(fovea, scale)

    @property
    def landmarks(self) -> Landmarks | None:
        """The disc and the fovea, if both were found and lie as far apart as an eye's can."""
        if self.disc is None or self.fovea is None:
            return None
        centre, radius = (self.disc.x, self.disc.y), self.disc.radius
        is_likely = _FOVEA_RADII[0] < math.dist(centre, self.fovea) / radius < _FOVEA_RADII[1]
        return Landmarks(centre, radius, self.fovea) if is_likely else None

    @cached_property
    def view(self) -> View:
        """The photograph at the size that the model was trained at. It does not depend on the weights."""
        return View(self.photo, self.model.settings["diameter"])

    @cached_property
    def working_scores(self) -> Floats:
        """The vessels in `view` alone."""
        return self._vessels_in(self.view)

    @cached_property
    def pieces(self) -> Pieces | None:
        view = self.view
        vessels = (self.working_scores >= self.model.threshold) & view.scale.fov
        return Pieces.of(vessels, self.working_scores, view.planes, view.diameter)

    @cached_property
    def rough_kinds(self) -> Floats:
        """(height, width, 2) `working_scores` times each piece's chance of being artery and vein."""
        if self.pieces is None:  # With nothing to compare them with, they may be either.
            return np.dstack([self.working_scores / 2] * 2)
        weights = {name.removeprefix(KINDS): array for name, array in self.model.arrays.items()}
        return self.working_scores[..., None] * kind_chances(weights, self.pieces)[self.pieces.owners]

    @cached_property
    def _overview(self) -> tuple[Scale, Floats, Floats, Floats]:
        scale = Scale.of(self.photo.fov, landmarks.DIAMETER)
        planes = landmarks.overview_planes(self.photo.image, self.vessels, scale).transpose(2, 0, 1)
        # Outside the field the network was taught on zeros, which a mirrored margin would not give it.
        framed = np.pad(planes, ((0, 0), *((0, -side % 2**landmarks.DEPTH) for side in scale.fov.shape)))
        maps = run_mirrored(partial(self._run, LANDMARKS), framed)
        disc, cup, fovea = maps[:, : planes.shape[1], : planes.shape[2]].clip(0, 1) * scale.fov
        return scale, *landmarks.one_disc(disc, cup), fovea

    def _vessels_in(self, view: View) -> Floats:
        network = partial(self._run, VESSELS)
        return view.scores(partial(run_mirrored, network) if self.flips else network)

    def _run(self, name: str, planes: Floats) -> Floats:
        """One of the model's U-Nets on planes of (channels, height, width)."""
        session = _session(self.model.arrays[name].tobytes())

        def forward(batch: Floats) -> Any:
            return session.run(None, {"planes": batch})[0][0]

        return run_padded(forward, planes, 2 ** self.model.settings["depth"])
