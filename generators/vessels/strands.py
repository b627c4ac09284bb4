"""Smooth noise that runs along vessels."""

import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.seeds import stream
from fundusbench.generators.frame import Places
from fundusbench.generators.vessels.tree import (
    Indices,
    first_of_run,
    main_children,
    step_lengths,
    sum_upstream,
)


def _wave_table() -> Floats:
    """Noise of unit deviation around a wavelength of 32 samples."""
    frequencies = np.fft.rfftfreq(2**15) * 32
    band = np.exp(-0.5 * (np.log(frequencies + 1e-9) / 0.45) ** 2) / np.sqrt(frequencies + 1e-9)
    table = np.fft.irfft(band * np.exp(2j * np.pi * stream("waves").random(len(band))))
    return table / table.std()


_WAVES = _wave_table()


class Strands:
    """Vessels as one follows them by eye, along the widest child, and smooth noise along each."""

    def __init__(self, places: Places, parents: Indices, widths: Floats, rng: np.random.Generator) -> None:
        self._parents, self._rng = parents, rng
        self._steps = step_lengths(places, parents)
        self.starts = main_children(parents, widths)[parents] != np.arange(len(parents))
        self.first = first_of_run(self.starts, parents)
        self.arc = sum_upstream(self._steps, parents)

    def level(self) -> Floats:
        """One normal number per strand."""
        return self._look_up(0.0)

    def wave(self, wavelength: Floats | float) -> Floats:
        return self._look_up(32 * sum_upstream(self._steps / wavelength, self._parents))

    def _look_up(self, phase: Floats | float) -> Floats:
        # Addressed by the strand's first point, so that adding twigs leaves the older strands' noise alone.
        position = phase + self.first * 7919 + self._rng.integers(len(_WAVES))
        whole = position.astype(np.int64)
        part = position - whole
        last = len(_WAVES) - 1
        return _WAVES[whole & last] * (1 - part) + _WAVES[(whole + 1) & last] * part
