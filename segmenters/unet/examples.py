"""Cases at the working size, from which patches are cut."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Case, Floats, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.scale import Scale

from .anatomy import Anatomy
from .planes import contrast_planes

FIXED_POINT = 512
_CENTRES = 4096


@dataclass(frozen=True)
class Example:
    """One case, in whole numbers to save memory.

    Attributes:
        planes: (height, width, 3), times `FIXED_POINT`.
        truth: (height, width, targets + 1): the shares of each pixel that are each target, and field of view,
            times 255.
        centres: (n, 2) x and y to cut patches around.
        rough_kinds: (height, width, 2) times 255, for the network that starts from them.
    """

    fingerprint: str
    planes: NDArray[np.int16]
    truth: NDArray[np.uint8]
    centres: NDArray[np.intp]
    rough_kinds: NDArray[np.uint8] | None = None

    @classmethod
    def of_mask(cls, case: Case, truth: str, diameter: int) -> Self:
        """Half of the patches lie anywhere in the field, and half on the mask."""
        scale = Scale.of(case.fov, diameter)
        target = shares_to_learn(case, truth, scale)
        planes = _fixed(contrast_planes(case.image, scale))
        centres = _centres([scale.fov, scale.fov & (target > 63)])
        return cls(case.fingerprint, planes, cv2.merge([target, scale.fov * np.uint8(255)]), centres)

    @classmethod
    def of_kinds(cls, case: Case, found: Anatomy) -> Self:
        """Half of the patches lie on any vessel, and half where an artery and a vein touch."""
        fov = found.view.scale.fov
        kinds = [shares_to_learn(case, name, found.view.scale) for name in ("arteries", "veins")]
        vessels, touching = np.maximum(*kinds) > 63, np.minimum(*(cv2.blur(k, (9, 9)) for k in kinds)) > 50
        centres = _centres([fov & vessels if (fov & vessels).any() else fov, fov & touching])
        truth, rough = cv2.merge([*kinds, fov * np.uint8(255)]), (found.rough_kinds * 255).round()
        return cls(case.fingerprint, _fixed(found.view.planes), truth, centres, rough.astype(np.uint8))


def shares_to_learn(case: Case, name: str, scale: Scale) -> NDArray[np.uint8]:
    """The share of each working pixel that the named mask covers, times 255."""
    if name not in case.masks:
        raise InputError(f"Case {case.id} has no {name} mask to learn; it has {', '.join(case.masks)}.")
    return scale.to_working(case.masks[name] * np.uint8(255))


def _fixed(planes: Floats) -> NDArray[np.int16]:
    return (planes * FIXED_POINT).clip(-32767, 32767).astype(np.int16)


def _centres(masks: Iterable[Mask]) -> NDArray[np.intp]:
    """Equally many points of each mask that has any."""
    pools = [np.argwhere(mask)[:, ::-1] for mask in masks if mask.any()]
    return np.concatenate([pool[np.linspace(0, len(pool) - 1, _CENTRES).astype(int)] for pool in pools])
