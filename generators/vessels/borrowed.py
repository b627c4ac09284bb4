"""Real vessel masks as trees, for the thesis's way of giving a phantom its vessels."""

import hashlib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.image_files import list_images, read_mask
from fundusbench.core.roles import hash_file
from fundusbench.core.skeleton import split_segments, thin

from ..frame import Frame, View
from ..stage import Eye
from ..traits import true_widths
from .shade import with_shade
from .shaping import FAINTEST, faded
from .strands import Strands
from .tree import Tree


def borrow_tree(eye: Eye, view: View, root: str | None, rng: np.random.Generator) -> Tree:
    """The vessels of a mask in `root`, or else of the photograph that the eye was drawn near."""
    if root is not None:
        paths = _masks_in(root)
        points = _place_mask(read_mask(paths[rng.integers(len(paths))]), view)
    elif eye.atlas.pixels:
        points = eye.atlas.pixels[f"vessels_{eye.row}"].astype(float)
    else:
        raise InputError(
            "Borrowed vessels, as in generator=fiorini, need real masks, and this atlas has none. Name an "
            "atlas fitted with pixels=true in generator.atlas, or a folder of masks in "
            "generator.vessels.root."
        )
    x, y, widths, is_first = points.T
    parents = np.arange(len(x)) - (is_first == 0)
    # A mask is a tracing, with its pen's bias, and does not tell arteries from veins.
    places, widths = x + 1j * y, true_widths(widths, eye.traits)
    strands = Strands(places, parents, widths, rng)
    tree = with_shade(places, parents, strands.level() > 0, widths, strands, eye.traits, view)
    return replace(tree, contrast=faded(tree.contrast, _to_tip(tree, strands)).clip(FAINTEST, 0.85))


def _to_tip(tree: Tree, strands: Strands) -> Floats:
    """The distance along each line to an end of it that meets no other line."""
    from scipy.spatial import KDTree

    firsts = np.flatnonzero(tree.parents == np.arange(len(tree.parents)))
    lasts = np.r_[firsts[1:], len(tree.parents)] - 1
    ends = np.r_[firsts, lasts]
    places = tree.places[ends].view(float).reshape(-1, 2)
    reach = tree.widths[ends] + 2 * np.median(tree.steps)
    is_tip = KDTree(places).query_ball_point(places, reach, return_length=True) == 1
    line = np.repeat(np.arange(len(firsts)), lasts - firsts + 1)
    distances = strands.arc, strands.arc[lasts][line] - strands.arc
    return np.where(is_tip.reshape(2, -1)[:, line], distances, np.inf).min(axis=0)


def trace_mask(mask: Mask, frame: Frame) -> Floats:
    """A mask's centre lines as rows of x, y and width in mm, and 1 where a new line begins."""
    segments = split_segments(thin(mask))
    x, y = segments.points.T
    depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    places = frame.to_retina(x + 1j * y)
    is_first = np.diff(segments.owners, prepend=-1) != 0
    return np.c_[places.real, places.imag, (2 * depth[y, x] - 0.6) / frame.scale, is_first]


def hash_masks(root: str) -> str:
    return hashlib.sha256("".join(map(hash_file, _masks_in(root))).encode()).hexdigest()


def _masks_in(root: str) -> list[Path]:
    paths = list_images(Path(root).expanduser())
    if not paths:
        raise InputError(f"generator.vessels.root is {root}, which holds no pictures; expected vessel masks.")
    return paths


def _place_mask(mask: Mask, view: View) -> Floats:
    """Without its photograph, a mask's disc is taken to be where wide upright vessels crowd."""
    if not mask.any():
        raise InputError("A mask in generator.vessels.root is empty; expected vessel masks.")
    left, _, width, _ = cv2.boundingRect(mask.astype(np.uint8))
    small = cv2.resize(
        mask.astype(np.float32), None, fx=300 / width, fy=300 / width, interpolation=cv2.INTER_AREA
    )
    crowding = cv2.GaussianBlur(cv2.blur(small, (1, 7)) ** 3, (0, 0), sigmaX=9, sigmaY=22)
    row, column = np.array(np.unravel_index(crowding.argmax(), crowding.shape)) * width / 300
    side = "right" if column > left + width / 2 else "left"
    aperture = (width / 2 / mask.shape[1], 0, 0, 1, 1)
    frame = Frame(replace(view, side=side, aperture=aperture), *mask.shape[::-1])
    centre = view.centre - frame.to_retina(complex(column, row))
    return trace_mask(mask, replace(frame, view=replace(frame.view, centre=centre)))
