"""Finds how a photograph was compressed, from its pixels alone, even if it has been enlarged since."""

import cv2
import numpy as np

from fundusbench.core.case import Image, Mask
from fundusbench.core.fov import fov_circle

from ..degrade import compress
from ..traits import Traits

_QUALITIES = np.arange(40, 100)
_DIP = 0.7
_SIDE = 256  # pixels of the square that is compressed again
_BLOCKS = (8.2, 24.0)  # pixels; the sides that an enlarged block may have
_PLAIN = 25  # how far the blocks' rhythm must stand out, in both directions


def compression(image: Image, fov: Mask) -> Traits:
    """The traits `jpeg`, `jpeg_rows` and `jpeg_scale`. The quality is 0 for a picture that shows none.

    Compressing again changes a picture less and less as the quality rises, but at the quality that it already
    has, its blocks hardly change at all (Farid's JPEG ghosts). A crop off the blocks' grid lacks that dip.
    """
    x, y, radius = fov_circle(fov)
    corner, scale = [max(0.0, (middle - _SIDE / 2) // 16 * 16) for middle in (x, y)], 1.0
    if (quality := _ghost(crop := _square(image, corner, scale))) == 0 and (
        grid := _grid(image, x, y, radius)
    ):
        corner, scale = grid
        quality = _ghost(crop := _square(image, corner, scale))
    if not quality:
        return {"jpeg": 0.0, "jpeg_rows": 1.0, "jpeg_scale": 1.0}
    # Colour has blocks of twice the size, which in an enlarged picture may begin at either block.
    crops = [crop[top:, left:][:_SIDE, :_SIDE] for top in (0, 8) for left in (0, 8)]
    rows = min((1, 2), key=lambda rows: min(cv2.norm(compress(each, quality, rows), each) for each in crops))
    return {"jpeg": float(quality), "jpeg_rows": float(rows), "jpeg_scale": scale}


def _square(image: Image, corner: list[float], scale: float) -> Image:
    """At the size that it was compressed at. `corner` is where a block begins."""
    left, top = (edge + (scale - 1) / 2 for edge in corner)
    moves = np.array([[scale, 0, left], [0, scale, top]], float)
    return cv2.warpAffine(image, moves, (_SIDE + 16,) * 2, flags=cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP)


def _ghost(crop: Image) -> int:
    aligned, shifted = (_errors(crop[shift:, shift:][:_SIDE, :_SIDE]) for shift in (0, 3))
    ratios = aligned / shifted
    return int(_QUALITIES[ratios.argmin()]) if ratios.min() < _DIP else 0


def _errors(crop: Image) -> np.ndarray:
    luma = cv2.cvtColor(np.ascontiguousarray(crop), cv2.COLOR_RGB2GRAY)
    files = (
        cv2.imencode(".jpg", luma, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1] for quality in _QUALITIES
    )
    return np.array(
        [
            cv2.norm(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), luma, cv2.NORM_L2SQR) + 0.02 * luma.size
            for file in files
        ]
    )


def _grid(image: Image, x: float, y: float, radius: float) -> tuple[list[float], float] | None:
    """A corner of a block near the middle, and the enlargement, from the rhythm of the blocks' edges."""
    starts = [max(0, int(middle - 0.6 * radius)) for middle in (x, y)]
    inner = image[starts[1] : int(y + 0.6 * radius), starts[0] : int(x + 0.6 * radius)]
    grey = cv2.cvtColor(inner, cv2.COLOR_RGB2GRAY).astype(np.float32)
    frequencies = np.fft.rfftfreq(2**16)
    spectra = []
    for lines in (grey, grey.T):
        bends = np.minimum(np.abs(np.diff(lines, 2)), 4).mean(axis=0)
        spectra.append(np.fft.rfft((bends - bends.mean()) * np.hanning(len(bends)), 2**16))
    heights = np.min([np.abs(each) / (np.median(np.abs(each)) + 1e-9) for each in spectra], axis=0)
    peak = (heights * (frequencies > 1 / _BLOCKS[1]) * (frequencies < 1 / _BLOCKS[0])).argmax()
    if heights[peak] < _PLAIN:
        return None
    side = 1 / frequencies[peak]
    edges = [
        start + 1.5 - np.angle(each[peak]) / (2 * np.pi) * side
        for start, each in zip(starts, spectra, strict=True)
    ]
    return [
        edge + side * round((middle - edge) / side - _SIDE / 16)
        for edge, middle in zip(edges, (x, y), strict=True)
    ], float(side) / 8
