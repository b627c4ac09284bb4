"""Where the retina falls in the picture.

A place on the retina is a complex number in mm: the disc is at 0, the fovea on the positive real axis, and
the imaginary part grows towards the cheek. Left and right eyes share these coordinates.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Mask, Point

Places = NDArray[np.complexfloating[Any, Any]]


@dataclass(frozen=True)
class View:
    """The camera's aim and aperture, whatever the number of pixels. The values are as in `TRAITS`."""

    side: str
    field: float
    centre: complex
    tilt: float
    aperture: tuple[float, ...]
    aspect: float

    def eccentricity(self, places: Any) -> Any:
        """Distance from the field's middle, in its radii."""
        return np.abs(places - self.centre) / (self.field / 2)

    def contains(self, places: Places) -> Mask:
        frame = Frame.of(self, 1000)
        return frame.contains(frame.to_pixels(places))

    def area(self) -> float:
        """Of the retina in view, mm²."""
        frame = Frame.of(self, 200)
        return float(frame.fov().sum()) / frame.scale**2


@dataclass(frozen=True)
class Frame:
    """A view on a grid. Pixel positions are complex too: column + 1j·row."""

    view: View
    width: int
    height: int

    @classmethod
    def of(cls, view: View, width: int) -> Self:
        return cls(view, width, round(width * view.aspect))

    def with_cell(self, cell: float) -> Self:
        """The same picture on a grid of `cell` mm per pixel."""
        return self.of(self.view, round(self.view.field / (2 * self.view.aperture[0]) / cell))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def radius(self) -> float:
        return self.view.aperture[0] * self.width

    @property
    def middle(self) -> complex:
        _, right, down, _, _ = self.view.aperture
        return complex(self.width - 1, self.height - 1) / 2 + complex(right, down) * self.width

    @property
    def rows(self) -> tuple[float, float]:
        """The rows at which the aperture is cut flat."""
        *_, top, bottom = self.view.aperture
        return self.middle.imag - top * self.radius, self.middle.imag + bottom * self.radius

    @property
    def scale(self) -> float:
        """Pixels per mm."""
        return 2 * self.radius / self.view.field

    def to_pixels(self, places: Any) -> Any:
        return self.middle + self._mirrored((places - self.view.centre) * self._turn)

    def to_retina(self, pixels: Any) -> Any:
        return self.view.centre + self._mirrored(pixels - self.middle) / self._turn

    def point(self, place: complex) -> Point:
        pixel = self.to_pixels(place)
        return float(pixel.real), float(pixel.imag)

    def places(self, window: tuple[slice, slice] = (slice(None), slice(None))) -> Places:
        """The retina under each pixel of a window."""
        rows, columns = np.arange(self.height)[window[0]], np.arange(self.width)[window[1]]
        down = self.to_retina(1j * rows) - self.to_retina(0j)
        return down.astype(np.complex64)[:, None] + self.to_retina(columns + 0j).astype(np.complex64)

    def window(self, place: complex, reach: float) -> tuple[slice, slice]:
        """Rows and columns within `reach` mm of a place; empty if it is out of the picture."""
        x, y = self.point(place)
        pixels = reach * self.scale
        top, bottom = np.clip([y - pixels, y + pixels + 1], 0, self.height).astype(int)
        left, right = np.clip([x - pixels, x + pixels + 1], 0, self.width).astype(int)
        return slice(top, bottom), slice(left, right)

    def contains(self, pixels: Places) -> Mask:
        top, bottom = self.rows
        in_rows = (pixels.imag >= max(top, 0)) & (pixels.imag <= min(bottom, self.height - 1))
        in_columns = (pixels.real >= 0) & (pixels.real <= self.width - 1)
        return in_rows & in_columns & (np.abs(pixels - self.middle) <= self.radius)

    def fov(self) -> Mask:
        """The field of view. Every stage shares the one array, so it must not be written to."""
        return _fov(self)

    def _draw_fov(self) -> Mask:
        rows = np.arange(self.height)
        half_chord_squared = self.radius**2 - (rows - self.middle.imag) ** 2
        half_chord_squared[(rows < self.rows[0]) | (rows > self.rows[1])] = -1
        return (np.arange(self.width) - self.middle.real) ** 2 <= half_chord_squared[:, None]

    @property
    def _turn(self) -> complex:
        return complex(self.scale * np.exp(1j * np.radians(self.view.tilt)))

    def _mirrored(self, offsets: Any) -> Any:
        return -np.conj(offsets) if self.view.side == "right" else offsets


_fov = lru_cache(maxsize=2)(Frame._draw_fov)
