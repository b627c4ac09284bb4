"""`measurer=builtin`."""

from dataclasses import dataclass

from fundusbench.core.biomarkers.definitions import DEFINITIONS
from fundusbench.core.knobs import knob
from fundusbench.core.measurer import Measurer, SegmentedPhoto
from fundusbench.core.roles import hash_file

from .correction import FILE
from .measure import measure


@dataclass
class Builtin(Measurer):
    """`fundusbench.biomarkers`: centre lines from the masks, and widths from the photograph."""

    photograph: bool = knob(True, "Take widths from the photograph; false takes the masks' own.")
    corrected: bool = knob(True, "Correct those widths by a small network that was trained on phantoms.")

    def identity(self) -> dict[str, str]:
        return {"correction": hash_file(FILE)} if self.photograph and self.corrected else {}

    def measure(self, eye: SegmentedPhoto) -> dict[str, float]:
        return measure(
            {"arteries": eye.arteries, "veins": eye.veins},
            eye.fov,
            eye.disc,
            eye.image if self.photograph else None,
            eye.pixels_per_mm if self.unit == "um" else None,
            DEFINITIONS[self.definitions],
            self.corrected,
        )
