"""The first stage: everything that is darker than its surroundings at two scales, cut into segments."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.skeleton import Indices, Segments, split_segments, thin

# Laplacians below this are rounding errors, whose sign would fill a flat or saturated patch with candidates.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Candidates:
    """Possible vessels, at the working size.

    Attributes:
        mask: The paper's segmented image.
        owners: The segment of each pixel of `mask`, in raster order.
        inside: For the same pixels, 1 in the core of their vessel's profile, falling to 0 at its foot.
        contrast: The picture's usual vessel contrast, in the units of the channel.
    """

    mask: Mask
    segments: Segments
    owners: Indices
    inside: Floats
    contrast: float


def laplacian_of_gaussian(channel: Floats, sigma: float) -> Floats:
    """σ²∇²(G ∗ channel) by one-dimensional convolutions: positive on dark lines, and 0 on any plane."""
    reach = int(np.ceil(4 * sigma))
    squares = np.arange(-reach, reach + 1) ** 2
    bell = np.exp(-squares / (2 * sigma**2))
    bell /= bell.sum()
    # With the sampled bell's own variance in place of σ², the kernel sums to zero.
    curve = (squares - bell @ squares) * bell / sigma**2
    return cv2.sepFilter2D(channel, -1, curve, bell) + cv2.sepFilter2D(channel, -1, bell, curve)


def calibre(channel: Floats, fov: Mask) -> float:
    """How wide the main vessels are: about 1 at the paper's resolution, and less where they are narrower."""
    narrow, wide = (
        float(np.percentile(laplacian_of_gaussian(channel, sigma)[fov][::7], 98)) for sigma in (1.5, 5)
    )
    return max(wide, _ROUNDING) / max(narrow, _ROUNDING) / 1.5


def find_candidates(channel: Floats, fov: Mask, fine_sigma: float, coarse_sigma: float) -> Candidates:
    """Combine the two signs as median3(median5(fine) AND coarse), and split the result along its skeleton."""
    coarse = laplacian_of_gaussian(channel, coarse_sigma)
    sample = coarse[fov][::7]
    noise, strong = np.median(np.abs(sample)), max(float(np.percentile(sample, 96)), _ROUNDING)
    fine = cv2.medianBlur((laplacian_of_gaussian(channel, fine_sigma) > _ROUNDING).view(np.uint8), 5)
    # The median alone leaves a wide vessel hollow along its central reflex.
    fine |= coarse > 0.4 * strong
    mask = (cv2.medianBlur(fine & (coarse > _ROUNDING), 3) > 0) & fov
    segments = split_segments(thin(mask))
    contrast = max(float(np.sqrt(noise * strong)), 100 * _ROUNDING)
    # A trunk can be too wide for its depth to be measured, but not for the coarse Laplacian.
    inside = np.maximum(_relative_depth(channel, mask), np.minimum(coarse[mask] / strong - 0.3, 1))
    return Candidates(mask, segments, grow_regions(mask, segments.points, segments.owners), inside, contrast)


def grow_regions(mask: Mask, points: Indices, owners: Indices) -> Indices:
    """For each pixel of the mask, in raster order, the owner of the nearest of the (n, 2) points."""
    owner = np.full(mask.shape, -1, np.int32)
    owner[points[:, 1], points[:, 0]] = owners
    _, nearest = cv2.distanceTransformWithLabels(
        (owner < 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return owner[owner >= 0][nearest[mask] - 1].astype(np.intp)


def _relative_depth(channel: Floats, mask: Mask) -> Floats:
    """Compare each pixel's darkening with the deepest nearby.

    The sign's edge lies at least σ from the centre line, so it makes thin vessels too wide.
    """
    smooth = cv2.GaussianBlur(channel, (0, 0), 0.7)
    depth = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, np.ones((11, 11), np.uint8))
    deepest = cv2.dilate(depth, np.ones((5, 5), np.uint8))
    return depth[mask] / (deepest[mask] + _ROUNDING)
