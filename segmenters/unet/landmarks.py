"""What the landmarks' network sees of a whole eye, and the disc, cup and fovea in what it gives."""

import cv2
import numpy as np

from fundusbench.core.biomarkers.definitions import Disc
from fundusbench.core.case import Floats, Image, Point
from fundusbench.core.scale import Scale

DIAMETER, WIDTH, DEPTH = 256, 16, 5
_PEDESTAL = 8.0
_LEAST_FOVEA = 0.2
# A smaller disc, in working pixels, is a speck: a real one has about 900 in a field of 45°.
_LEAST_DISC = 60


def overview_planes(image: Image, vessels: Floats, scale: Scale) -> Floats:
    """Green and red against their medians, and the share of each pixel that is vessel: (height, width, 3)."""
    light = np.log(scale.to_working(image)[..., [1, 0]].astype(np.float32) + _PEDESTAL)
    light -= np.median(light[scale.fov] if scale.fov.any() else light, axis=0)
    return np.dstack([2 * light, 2 * scale.to_working(vessels)]) * scale.fov[..., None]


def one_disc(disc: Floats, cup: Floats) -> tuple[Floats, Floats]:
    """The two score maps without anything that lies apart from the strongest disc, such as an exudate."""
    count, labels = cv2.connectedComponents((disc > 0.05).view(np.uint8))
    strengths = np.bincount(labels.ravel(), disc.ravel() ** 2, count)
    strengths[0] = 0
    disc = disc * (labels == strengths.argmax()) * (labels > 0)
    return disc, np.minimum(cup, disc)


def disc_circle(disc: Floats, scale: Scale) -> Disc | None:
    """In the photograph's pixels. The radius is the longer semi-axis, which a tilt does not shorten."""
    rows, columns = np.nonzero(disc >= 0.5)
    if len(rows) < _LEAST_DISC:
        return None
    x, y = scale.points_to_photo((columns.mean(), rows.mean())).tolist()
    return Disc(x, y, 2 * float(np.linalg.eigvalsh(np.cov(rows, columns))[1]) ** 0.5 / scale.factor)


def fovea_point(fovea: Floats, scale: Scale) -> Point | None:
    """The middle of the highest spot, in the photograph's pixels."""
    if (peak := fovea.max()) < _LEAST_FOVEA:
        return None
    _, labels = cv2.connectedComponents((fovea > peak / 2).view(np.uint8))
    rows, columns = np.nonzero(labels == labels.flat[fovea.argmax()])
    middle = np.average(np.column_stack([columns, rows]), axis=0, weights=fovea[rows, columns] - peak / 2)
    x, y = scale.points_to_photo(middle).tolist()
    return x, y
