"""Smooth noise that runs along vessels."""

import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit
from fundusbench.core.seeds import stream
from fundusbench.generators.frame import Places
from fundusbench.generators.vessels.tree import (
    Indices,
    ease_downstream,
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
        self._places, self._parents, self._rng = places, parents, rng
        self._steps = step_lengths(places, parents)
        self.starts = main_children(parents, widths)[parents] != np.arange(len(parents))
        self.first = first_of_run(self.starts, parents)
        self.arc = sum_upstream(self._steps, parents)

    def level(self) -> Floats:
        """One normal number per strand."""
        return self._look_up(0.0)

    def region(self, wavelength: float) -> Floats:
        """Noise that neighbouring strands share."""
        directions, phases = np.exp(2j * np.pi * self._rng.random((2, 4)))
        along = (self._places[:, None] * directions).real * (2 * np.pi / wavelength) * (0.5, 0.8, 1.1, 1.6)
        return np.cos((along + np.angle(phases)).astype(np.float32)).sum(axis=1) / np.sqrt(2)

    def eased(self, values: Floats, distance: float) -> Floats:
        """The values without their jumps at forks: a branch takes `distance` mm to come to its own."""
        return ease_downstream(values, self._parents, 1 - np.exp(-self._steps / distance))

    def wave(self, wavelength: Floats | float) -> Floats:
        return self._look_up(32 * sum_upstream(self._steps / wavelength, self._parents))

    def _look_up(self, phase: Floats | float) -> Floats:
        # Addressed by the strand's first point, so that adding twigs leaves the older strands' noise alone.
        return _interpolate(_WAVES, phase + self.first * 7919.0 + self._rng.integers(len(_WAVES)))


@njit(cache=True, fastmath=True)
def _interpolate(table: Floats, positions: Floats) -> Floats:
    """In a table that repeats, and whose length is a power of two."""
    out, last = np.empty(len(positions)), len(table) - 1
    for i, position in enumerate(positions):
        whole = int(position)
        out[i] = table[whole & last] + (position - whole) * (table[(whole + 1) & last] - table[whole & last])
    return out
