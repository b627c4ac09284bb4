"""`segmenter=unet`: its keys, and which of its findings answers each target."""

import importlib.util
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

from fundusbench.core.case import Cases, Floats, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.core.model import Model
from fundusbench.core.roles import Trainable, Training
from fundusbench.core.targets import AV, DISC_CUP, PARTS

from .anatomy import KINDS, LANDMARKS, Anatomy
from .recipe import Recipe

_RUNNING_KEYS = ("weights", "flips", "device")


@dataclass
class UNet(Recipe, Trainable):
    """Vessels, arteries, veins, disc and cup by a U-Net (Ronneberger 2015). Training needs `[train]`."""

    name: ClassVar[str] = "unet"
    shipped: ClassVar[Path] = Path(__file__).parents[1] / "weights" / "unet.model"
    phantoms_needed: ClassVar[int] = 160
    joint_targets: ClassVar[tuple[str, ...]] = (AV, "all")

    flips: bool = knob(False, "Average over four mirror images, which takes four times as long.")

    _target = "vessels"

    def aim(self, target: str) -> None:
        self._target = target

    def check(self, ids: list[str]) -> None:
        """A key of training changes nothing in a run, so a sweep over it would lie."""
        for key, trained in self.model.settings.items():
            if (asked := getattr(self, key)) not in (trained, getattr(UNet, key)):
                raise InputError(
                    f"segmenter.{key} is {asked}, but {self.weights_path} was trained with {trained}. "
                    "Give the key to `fundusbench train`, and its model to segmenter.weights."
                )
        if self._target in PARTS and not (self._gives_kinds or self._gives_disc):
            raise InputError(
                f"{self.weights_path} has not learnt {' and '.join(PARTS[self._target])}, which "
                f"target={self._target} needs. Train it with target=all, or use the shipped weights."
            )

    @property
    def knows_kinds(self) -> bool:
        return any(name.startswith(KINDS) for name in self.model.arrays)

    @property
    def knows_landmarks(self) -> bool:
        return LANDMARKS in self.model.arrays

    def anatomy(self, photo: Photo) -> Anatomy:
        """All that the model finds in a photograph, whatever the target.

        Args:
            photo: The picture with its field of view.

        Returns:
            The score maps `vessels`, `kinds` and `disc_cup`, and the `disc` and `fovea` in pixels.
        """
        return Anatomy(self.model, photo, self.flips)

    def segment(self, photo: Photo) -> Floats:
        found = self.anatomy(photo)
        if not (self._gives_kinds or self._gives_disc):
            return found.vessels
        maps, names = (found.kinds, PARTS[AV]) if self._gives_kinds else (found.disc_cup, PARTS[DISC_CUP])
        return maps if self._target in PARTS else maps[names.index(self._target)]

    def threshold(self) -> float:
        return 0.5 if self._gives_disc else self.model.threshold

    def train(self, cases: Cases, training: Training) -> Model:
        if not all(map(importlib.util.find_spec, ("torch", "onnx"))):
            raise InputError("Training the U-Net needs PyTorch and ONNX: pip install 'fundusbench[train]'.")
        if self.patch % 32:
            raise InputError(f"segmenter.patch is {self.patch}; expected a multiple of 32.")
        from .training import train_model

        keys = [key.name for key in fields(self) if key.name not in _RUNNING_KEYS]
        model = Model(self.name, 0.5, [], {key: getattr(self, key) for key in keys})
        train_model(model, self, cases, training)
        return model

    @property
    def _gives_kinds(self) -> bool:
        return PARTS.get(self._target, [self._target])[0] in PARTS[AV] and self.knows_kinds

    @property
    def _gives_disc(self) -> bool:
        return PARTS.get(self._target, [self._target])[0] in PARTS[DISC_CUP] and self.knows_landmarks
