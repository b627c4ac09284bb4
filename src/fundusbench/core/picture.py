"""One upright picture from a file, and what was drawn on it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from .decoding import decode
from .errors import InputError

# For each EXIF orientation: whether to mirror left and right, then the quarter turns to the left.
_TURNS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}


@dataclass(frozen=True)
class Picture:
    """Values at their own depth: (height, width), or with RGB or RGBA as a last axis.

    Attributes:
        name: What messages call it: the file's path.
        orientation: The EXIF tag that it was turned by; 1 is none.
        lossy: The format's name, if its compression may have changed the values.
        bits: The depth, where the file declares less than its type holds.
        indices: A palette picture's numbers.
        tag: The file's EXIF orientation, followed or not.
    """

    pixels: NDArray[Any]
    name: str = "The array"
    orientation: int = 1
    lossy: str = ""
    bits: int | None = None
    indices: NDArray[Any] | None = None
    tag: int = 1

    @classmethod
    def read(cls, path: Path | str, channel: int | None = None, key: str = "", turn: bool = True) -> Self:
        """Read a file.

        Args:
            path: A picture, a DICOM file or a `.npy` array.
            channel: Which of several pages, or of a single page's colours, counted from 0.
            key: What the user sets `channel` with, if she can.
            turn: Whether to follow the EXIF orientation.
        """
        found = decode(Path(path))
        pages = found.pages
        if channel is not None and len(pages) == 1 and pages[0].ndim == 3:
            pages = list(np.moveaxis(pages[0], 2, 0))
        differ = channel is None and any(not np.array_equal(pages[0], page) for page in pages[1:])
        if differ or (channel or 0) >= len(pages):
            remedy = f"Choose with {key}, from 0 to {len(pages) - 1}" if key else "Save the right one alone"
            raise InputError(f"{path} holds {len(pages)} pages or channels. {remedy}.")
        tag = found.orientation if found.orientation in _TURNS else 1
        orientation = tag if turn else 1
        indices = found.indices if channel is None and len(pages) == 1 else None
        return cls(
            upright(pages[channel or 0], orientation),
            str(path),
            orientation,
            found.lossy,
            found.bits,
            None if indices is None else upright(indices, orientation),
            tag,
        )

    def over_black(self) -> NDArray[Any]:
        """The values, with black behind whatever is transparent."""
        if self.pixels.shape[2:] != (4,):
            return self.pixels
        colour, alpha = self.pixels[..., :3], self.pixels[..., 3:]
        if alpha.min() == alpha.max():
            return colour
        return (colour * (alpha / alpha.max()).astype(np.float32)).astype(colour.dtype)

    def drawing(self) -> Self:
        """What was drawn, without alpha, and without a colour axis if it is all grey."""
        seen = self.over_black()
        if self.pixels.shape[2:] == (4,) and not seen.any() and 0 < (self.pixels[..., 3] > 0).mean() < 0.5:
            seen = self.pixels[..., 3]  # Black strokes on a transparent layer.
        if seen.ndim == 3 and _is_grey(seen, bool(self.lossy)):
            seen = seen[..., 1]
        return replace(self, pixels=np.ascontiguousarray(seen))


def _is_grey(colours: NDArray[Any], lossy: bool) -> bool:
    if colours.dtype != np.uint8:
        return all(np.array_equal(colours[..., 1], colours[..., other]) for other in (0, 2))
    red, green, blue = cv2.split(colours)
    slack = 2 if lossy and green.max() > 16 else 0  # Compression tints grey slightly.
    return all(cv2.norm(green, other, cv2.NORM_INF) <= slack for other in (red, blue))


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    mirrored, quarters = _TURNS.get(orientation, (False, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, quarters))


def as_stored(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo `upright`. All but the quarter turns undo themselves."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))
