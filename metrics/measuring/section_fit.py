"""Fits a width to each stretch's cross-section, and one blur to them all.

A section is a band with soft edges and a central reflex, seen through a Gaussian blur. Once the blur is as
wide as the vessel, one section cannot tell the two apart. All of them together can: the blur is shared, and
the light that a vessel takes, which no blur changes, rises with its width. Lengths are in working pixels.
"""

from dataclasses import dataclass

import numpy as np

from fundusbench.core.biomarkers.branches import Indices
from fundusbench.core.case import Floats, Mask

# Chosen on training phantoms. The reflex is the share of a wide vessel's shadow that it fills.
_REFLEX = np.array([0.17, 0.04])  # arteries, veins
_REFLEX_SIGMA, _EDGE_SIGMA = 0.11, 0.065  # widths
_REFLEX_FROM, _REFLEX_FULL = 0.03, 0.09  # widths in disc radii
_WIDTH_EXPONENT, _WIDTH_SCATTER = 0.66, 0.17  # Width goes as the light taken to this power, ± this in log.
_LEAST_BLUR = 0.35  # The variance that sampling a pixel grid brings.
_LONG_STRETCH = 15  # More sections than this average the background's texture no further.
_OUTWARD_DOUBT = 0.3  # How fast the blur may grow towards the field's rim, in shares of itself.
# Each stretch's unknowns are log area, log width and shift. All share the blur, its outward growth, and the
# two kinds' constants in the law of width and light.
_OWN, _SHARED = 3, 4


@dataclass
class SectionFit:
    """The state of the fit, which `improve` advances.

    Attributes:
        offsets: (samples,) the places across a vessel at which sections are sampled.
        kinds: (stretches,) 0 for an artery and 1 for a vein.
        widths: (stretches,) of the band, which is the width at half depth.
        eccentricities: (stretches,) the squared distance from the field's middle in its radii, less the mean.
    """

    offsets: Floats
    kinds: Indices
    widths: Floats
    eccentricities: Floats
    disc_radius: float

    def __post_init__(self) -> None:
        unit = self.disc_radius / 50
        self.areas = np.full(len(self.widths), 0.3 * unit)  # The light taken: depth times width.
        self.blur = max(1.8 * unit**2, 1.0)  # A variance.
        self._levels = np.ones(len(self.widths))
        self._law = np.zeros(2)
        self._outward, self._steps = 0.0, 0
        lags = np.subtract.outer(*[np.arange(len(self.offsets))] * 2)
        self._covariance: Floats = 1e-3 * np.exp(-((lags / 8) ** 2)) + 1e-4 * np.eye(len(lags))

    @property
    def flat_widths(self) -> Floats:
        """Of the bands without a reflex that spread their shadow as widely."""
        return self.widths * np.sqrt(1 + self._reflexes())

    def improve(self, sections: Floats, counts: Floats, usable: Mask) -> Floats:
        """Take three Gauss-Newton steps, and return how far each stretch lies to the side of its line.

        Args:
            sections: (stretches, samples) mean brightness, around 1.
            counts: How many sections each is the mean of.
            usable: The stretches that have a say in what all share.
        """
        shifts = np.zeros(len(sections))
        for _ in range(3):
            residuals, slopes = self._linearised(sections, self.offsets - shifts[:, None])
            # The background is texture and not white noise. Its level and slope are free.
            trend = 1 + np.outer(self.offsets, self.offsets) / self.disc_radius**2
            whiten = np.linalg.inv(np.linalg.cholesky(self._covariance + trend)).T
            misfit, length = ((residuals @ whiten) ** 2).mean(axis=1), np.minimum(counts, _LONG_STRETCH)
            variances = np.maximum(misfit, np.median(misfit * length) / length) + 1e-12
            scale = variances[:, None] ** -0.5
            shifts += self._step(
                residuals @ whiten * scale, slopes @ whiten * scale[..., None], shifts, usable
            )
            self._steps += 1
            if self._steps > 2:
                self._covariance = _texture_covariance((residuals * scale)[usable])
        self._sections, self._shifts = sections, shifts
        return shifts

    def misfits(self, stations: Floats) -> Floats:
        """(stretches, stations) the depth that the model leaves unexplained, over the vessel's own.

        Stations count half widths of the blurred shadow from its middle, and both sides are averaged.
        """
        x = self.offsets - self._shifts[:, None]
        residuals, reach = self._linearised(self._sections, x)[0], np.sqrt(self.widths**2 / 4 + self.blur)
        places = np.outer(reach, stations)[:, None] * np.array([[1], [-1]]) + self._shifts[:, None, None]
        samples = np.interp(places, self.offsets, np.arange(len(self.offsets)))
        # All rows in one line, so that one call interpolates them.
        samples += len(self.offsets) * np.arange(len(reach))[:, None, None]
        folded = np.interp(samples, np.arange(residuals.size), residuals.ravel()).mean(axis=1)
        return (folded - folded[:, -1:])[:, :-1] * (2 * reach / self.areas)[:, None]

    def _reflexes(self) -> Floats:
        ramp = np.interp(self.widths / self.disc_radius, (_REFLEX_FROM, _REFLEX_FULL), (0, 1))
        return _REFLEX[self.kinds] * ramp

    def _linearised(self, sections: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The residuals, and the model's slopes by each unknown: (stretches, unknowns, samples)."""
        areas, widths, reflex = self.areas[:, None], self.widths[:, None], self._reflexes()[:, None]
        blur = np.maximum(self.blur + self._outward * self.eccentricities, _LEAST_BLUR)[:, None]
        shadow = areas * _section(x, widths, blur, reflex)
        self._levels *= (sections / self._levels[:, None] + shadow).mean(axis=1)
        by_width, by_shift, by_blur = (
            (areas * moved - shadow) / 0.01
            for moved in (
                _section(x, widths * 1.01, blur, reflex),
                _section(x - 0.01, widths, blur, reflex),
                _section(x, widths, blur + 0.01, reflex),
            )
        )
        outward, none = by_blur * self.eccentricities[:, None], 0 * shadow
        slopes = np.stack([shadow, by_width, by_shift, by_blur, outward, none, none], axis=1)
        return 1 - sections / self._levels[:, None] - shadow, slopes

    def _step(self, residuals: Floats, slopes: Floats, shifts: Floats, usable: Mask) -> Floats:
        """Solve for the shared unknowns with each stretch's own eliminated, and then for those."""
        normal, right = slopes @ slopes.transpose(0, 2, 1), slopes @ residuals[..., None]
        off_law, law_slopes = self._off_law()
        weights = 1 / (_WIDTH_SCATTER**2 + off_law**2 / 4)
        normal += weights[:, None, None] * law_slopes[:, :, None] * law_slopes[:, None]
        right += ((weights * off_law)[:, None] * law_slopes)[..., None]
        normal[:, range(_OWN), range(_OWN)] += (1, 1, 4)  # Damping, and a pull towards the mask's line.
        right[:, 2, 0] -= 4 * shifts

        own, shared = slice(_OWN), slice(_OWN, None)
        solved = np.linalg.solve(
            normal[:, own, own], np.concatenate([normal[:, own, shared], right[:, own]], 2)
        )
        reduced = (
            np.concatenate([normal[:, shared, shared], right[:, shared]], 2) - normal[:, shared, own] @ solved
        )
        total = reduced[usable].sum(axis=0)
        evenness = (_OUTWARD_DOUBT * self.blur) ** -2
        total[1, -1] -= evenness * self._outward
        change = np.linalg.solve(total[:, :-1] + np.diag([1e-3, evenness, 1, 1]), total[:, -1])
        change *= self._steps > 0  # The first step only finds each vessel's depth.
        change[0] = np.clip(change[0], max(-0.4 * self.blur, _LEAST_BLUR - self.blur), self.blur)
        by_area, by_width, by_shift = (solved[..., -1] - solved[..., :-1] @ change).clip(-0.6, 0.6).T

        self.blur, self._outward = self.blur + change[0], self._outward + change[1]
        self._law += change[2:]
        self.areas = np.clip(self.areas * np.exp(by_area), 1e-4 * self.disc_radius, 0.4 * self.disc_radius)
        self.widths = np.clip(self.widths * np.exp(by_width), 0.3, 0.5 * self.disc_radius)
        return by_shift

    def _off_law(self) -> tuple[Floats, Floats]:
        """How much wider in log the light taken says each stretch is, and that gap's slopes."""
        excess = np.log(self.widths) - _WIDTH_EXPONENT * np.log(self.areas)
        if self._steps < 3:
            for kind in np.unique(self.kinds):
                areas = self.areas[self.kinds == kind]
                self._law[kind] = np.median(excess[self.kinds == kind][areas >= np.median(areas)])
        slopes = np.zeros((len(excess), _OWN + _SHARED))
        slopes[:, :2] = -_WIDTH_EXPONENT, 1
        slopes[np.arange(len(excess)), self.kinds - 2] = -1
        return self._law[self.kinds] - excess, slopes


def band(x: Floats, widths: Floats, variance: Floats | float) -> Floats:
    """A flat band of unit area under a Gaussian blur."""
    from scipy.special import ndtr

    sigma = np.sqrt(variance)
    return (ndtr((x + widths / 2) / sigma) - ndtr((x - widths / 2) / sigma)) / widths


def _section(x: Floats, widths: Floats, blur: Floats, reflex: Floats) -> Floats:
    variance = blur + (_REFLEX_SIGMA * widths) ** 2
    line = np.exp(-(x**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    return (band(x, widths, blur + (_EDGE_SIGMA * widths) ** 2) - reflex * line) / (1 - reflex)


def _texture_covariance(residuals: Floats) -> Floats:
    """Up to a factor, for a texture whose steps from sample to sample are alike all across."""
    steps, size = np.diff(residuals, axis=1), residuals.shape[1]
    lags = np.array([(steps[:, lag:] * steps[:, : size - 1 - lag]).sum() for lag in range(size - 1)])
    lags[0] += 1e-12
    sums = np.tril(np.ones((size, size - 1)), -1)
    of_steps = lags[np.abs(np.subtract.outer(*[np.arange(size - 1)] * 2))] / lags[0]
    return 1e-4 * (sums @ of_steps @ sums.T + 0.02 * np.eye(size))
