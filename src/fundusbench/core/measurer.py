"""The role of a tool that turns masks into biomarkers, and what it is given."""

from collections.abc import Mapping
from dataclasses import dataclass

from .biomarkers.definitions import DEFINITIONS, Disc
from .case import Image, Mask
from .knobs import knob
from .roles import Tool


@dataclass(frozen=True)
class SegmentedPhoto:
    """All that a measurer may see of a case. The fields are the arguments of `fundusbench.biomarkers`.

    Attributes:
        arteries, veins: Masks of the photograph's size. A crossing may be in both.
        disc: The optic disc as (x, y, radius) in pixels: a phantom's true one, else the labelled or located.
        image: RGB, (height, width, 3).
        pixels_per_mm: The scale, which only phantoms have.
    """

    arteries: Mask
    veins: Mask
    fov: Mask
    disc: Disc
    image: Image
    pixels_per_mm: float | None = None


@dataclass
class Measurer(Tool):
    """A tool that measures vessels: `measurer=`. A plugin writes `measure`, and the rest where it applies.

    A run calls `check` and `identity` in the user's process, and `prepare` and `measure` in the workers.
    It inherits `identity`, `files` and `relocate` from `Tool`.

    Example:
        >>> @dataclass
        ... class Area(Measurer):
        ...     def measure(self, eye):
        ...         return {"density": (eye.arteries | eye.veins)[eye.fov].mean()}
    """

    definitions: str = knob(
        "fundusbench", "Whose definitions the true values follow.", choices=tuple(DEFINITIONS)
    )
    unit: str = knob(
        "um",
        "What the calibres are in, also a segmenter's own. Pixels are converted where the scale is known.",
        choices=("um", "pixels"),
    )

    def check(self) -> None:
        """Refuse a wrong path or key before any work starts, by raising `InputError`."""

    def prepare(self) -> None:
        """Load whatever is slow, outside `timeout`. It is called before each case, so keep it."""

    def measure(self, eye: SegmentedPhoto) -> Mapping[str, float | None]:
        """Measure one eye.

        Args:
            eye: The masks, the disc and the photograph.

        Returns:
            Any of the keys of `fundusbench.biomarkers`, with `crae` and `crve` in µm, or in pixels if the eye
            has no scale. None or NaN is a value that could not be measured, and counts as a failure.
        """
        raise NotImplementedError
