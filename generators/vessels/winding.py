"""How vessels wind: bends that neighbours share, and waves of each vessel's own."""

from typing import NamedTuple

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit

from ..frame import Places
from ..traits import FOVEA_DISTANCE, Traits
from .strands import Strands
from .terrain import AVASCULAR, bell
from .tree import Indices


class Wave(NamedTuple):
    """One scale of winding."""

    wavelength: float  # mm
    growth: float  # of the wavelength with the vessel's width
    size: float  # the amplitude in wavelengths
    stiff: float  # mm; the width at which a vessel grows too stiff for it
    power: float = 1.0  # of the eye's amplitude; a tortuous eye has deeper bends, and hardly more ripples
    angular: bool = False  # as where branches too fine to see pull the vessel aside


LONG_WAVES = (
    Wave(2.8, 14.0, 0.026, 0.08),
    Wave(1.1, 11.0, 0.015, np.inf, 1.8),
    Wave(0.89, 11, 0.018, np.inf, angular=True),
    Wave(0.75, 0.0, 0.048, 0.03, 0.7),
)
SHORT_WAVES = (Wave(0.4, 6.0, 0.012, 0.11, 0.6), Wave(0.18, 2.0, 0.035, 0.05, 0.3))
_MOST_WINDING = 2.8
_BURSTS = 0.27  # deviation of the log amplitude along a vessel


def amplitudes(places: Places, widths: Floats, strands: Strands, traits: Traits) -> Floats:
    """How much each point winds, around 1. Vessels are straighter by the disc, in its thick fibres."""
    own = traits["tortuosity"] * np.exp(traits["tortuosity_spread"] * strands.level().clip(-2.5, 2.5))
    amplitude = _MOST_WINDING * np.tanh(own / _MOST_WINDING) * (0.72 + 0.43 * np.exp(-widths / 0.04))
    amplitude *= 1 - 0.31 * bell(np.abs(places), 2.1)
    return amplitude * np.exp(_BURSTS * (strands.wave(2.5).clip(-2, 2) - _BURSTS))


def meander(places: Places, strands: Strands) -> Places:
    """Shifts that neighbours share, and that therefore make no two of them touch."""
    free = 1 - bell(np.abs(places), 1.7) - bell(np.abs(places - FOVEA_DISTANCE), 1.4)
    across, down = (0.075 * strands.region(1.7) + 0.016 * strands.region(0.6) for _ in range(2))
    return free * (across + 1j * down)


def wind(
    places: Places,
    parents: Indices,
    widths: Floats,
    strands: Strands,
    amplitude: Floats,
    winding: float,
    waves: tuple[Wave, ...],
) -> Places:
    """The places with these waves added. A branch leaves its fork at the angle that it grew with."""
    sideways, widths = np.zeros(len(places)), widths.astype(np.float32)
    logarithm = np.log(amplitude, dtype=np.float32)
    since_fork = (strands.arc - strands.arc[strands.forks]).astype(np.float32)
    for wave in waves:
        wavelength = wave.wavelength + wave.growth * widths
        size = (
            wave.size
            * wavelength
            * np.exp(wave.power * logarithm - widths / wave.stiff)
            * (1 - np.exp(-2.5 * since_fork / wavelength))
        )
        sideways += size * (strands.zigzag(wavelength) if wave.angular else strands.wave(wavelength))
    return _move(places, parents, strands.starts, winding * sideways)


@njit(cache=True, fastmath=True, error_model="numpy")
def _move(places: Places, parents: Indices, starts: Mask, sideways: Floats) -> Places:
    """A branch moves with the point that it leaves from, and slowly forgets that. None enters the fovea."""
    moved, own, inherited = places.copy(), places.copy(), places.copy()
    own[:] = inherited[:] = 0
    for point, parent in enumerate(parents):
        if parent != point:
            step = places[point] - places[parent]
            own[point] = step * (1j * (sideways[point] / np.sqrt(step.real**2 + step.imag**2 + 1e-12)))
            inherited[point] = 0.96 * (inherited[parent] + own[parent] * starts[point])
            offset = places[point] + own[point] + inherited[point] - FOVEA_DISTANCE
            distance = np.sqrt(offset.real**2 + offset.imag**2 + 1e-12)
            moved[point] = FOVEA_DISTANCE + offset * max(1.0, AVASCULAR / distance)
    return moved
