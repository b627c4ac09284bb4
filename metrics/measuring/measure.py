"""`fundusbench.biomarkers`: the measurer's steps in order."""

import math
from typing import Any

import numpy as np

from fundusbench.core.biomarkers.branches import Branches
from fundusbench.core.biomarkers.definitions import KINDS, OWN, Definitions, Disc
from fundusbench.core.biomarkers.values import biomarker_values
from fundusbench.core.case import Image, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.image_files import size_text

from ..outputs import checked_mask
from .bridges import bridged
from .sections import with_photograph_widths
from .tracing import trace


def biomarkers(
    arteries: Any,
    veins: Any,
    fov: Any,
    disc: tuple[float, float, float],
    image: Any = None,
    pixels_per_mm: float | None = None,
    *,
    corrected: bool = True,
) -> dict[str, float]:
    """Measure the biomarkers of one eye from its artery and vein masks.

    Args:
        arteries: A mask of shape (height, width). Crossings belong in both masks, where they are known.
        veins: Likewise.
        fov: The field of view, or None for the whole frame.
        disc: The optic disc's centre as x and y, x being the column, and its radius, in pixels.
        image: The photograph, as uint8 RGB. With it, widths come from the vessels' shadows, and hardly
            depend on how wide the masks are. Without it, they are the masks' widths.
        pixels_per_mm: The scale, which turns `crae` and `crve` from pixels into µm.
        corrected: Correct the photograph's widths by a small network that was trained on phantoms.

    Returns:
        `crae`, `crve`, `avr`, `tortuosity`, `branching_angle` in degrees, `fractal_dimension` and `density`,
        and the last four also with the endings `_arteries` and `_veins`. A value that the masks leave
        undefined is NaN.

    Raises:
        InputError: If an argument is not what it should be.

    Example:
        >>> case = next(fundusbench.generate(n=1))
        >>> disc = (*case.landmarks.disc, case.landmarks.disc_radius)
        >>> found = fundusbench.biomarkers(case.masks["arteries"], case.masks["veins"], case.fov, disc)
        >>> abs(found["avr"] - case.biomarkers["avr"]) < 0.05
        True
    """
    masks = {"arteries": checked_mask(arteries, "arteries"), "veins": checked_mask(veins, "veins")}
    field = np.ones_like(masks["arteries"]) if fov is None else checked_mask(fov, "fov")
    photo = None if image is None else np.asarray(image)
    if photo is not None and (photo.dtype != np.uint8 or photo.shape[2:] != (3,)):
        raise InputError(f"The image is {photo.dtype} of shape {photo.shape}; expected uint8 RGB.")
    for name, array in {**masks, "image": field if photo is None else photo}.items():
        if array.shape[:2] != field.shape:
            raise InputError(f"`{name}` is {size_text(array.shape)}, but `fov` is {size_text(field.shape)}.")
    if not field.any():
        raise InputError("The fov is empty; expected the pixels that show the retina, or None for all.")
    if pixels_per_mm is not None and not 0 < pixels_per_mm < math.inf:
        raise InputError(f"pixels_per_mm is {pixels_per_mm}; expected a number above 0, or None for pixels.")
    return measure(masks, field, _checked_disc(disc, field), photo, pixels_per_mm, corrected=corrected)


def measure(
    masks: dict[str, Mask],
    fov: Mask,
    disc: Disc,
    image: Image | None = None,
    pixels_per_mm: float | None = None,
    definitions: Definitions = OWN,
    corrected: bool = True,
) -> dict[str, float]:
    """`biomarkers` of checked arguments, under any tool's definitions."""
    trees = measure_trees(masks, fov, disc, image, corrected)
    covered = {kind: masks[kind][fov] for kind in KINDS}
    return biomarker_values(trees, covered, fov, disc, pixels_per_mm, definitions)


def measure_trees(
    masks: dict[str, Mask], fov: Mask, disc: Disc, image: Image | None = None, corrected: bool = True
) -> dict[str, Branches]:
    """The centre lines and widths of each kind of vessel."""
    kinds = [masks[kind] & fov for kind in KINDS]
    trees = [trace(mask, disc) for mask in kinds]
    if not (kinds[0] & kinds[1]).any():
        joined = (bridged(*each, disc) for each in zip(kinds, trees, kinds[::-1], strict=True))
        trees = [trace(mask, disc) for mask in joined]
    if image is not None:
        trees = with_photograph_widths(trees, image, fov, disc, corrected)
    return dict(zip(KINDS, trees, strict=True))


def _checked_disc(given: Any, fov: Mask) -> Disc:
    try:
        disc = Disc(*map(float, given))
    except (TypeError, ValueError):
        disc = Disc(math.nan, math.nan, math.nan)
    if not (math.isfinite(disc.x + disc.y) and 1 <= disc.radius <= max(fov.shape) / 2):
        raise InputError(
            f"disc is {given!r:.60}; expected (x, y, radius) in pixels, with a radius from 1 to half the "
            "picture's width."
        )
    return disc
