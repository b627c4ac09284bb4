"""What can be read straight off one photograph: its view, background, disc, disease and measures."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fundusbench.core.archive import Arrays
from fundusbench.core.case import LESION_KINDS, Case, Image, Landmarks, Mask
from fundusbench.core.disc_fit import DiscFit, fit_disc
from fundusbench.core.fov import fov_circle
from fundusbench.core.seeds import stream

from ..background.colour_map import (
    DETAIL_STEP,
    PEDESTAL,
    REGISTERED,
    colour_terms,
    resample,
    vignette_terms,
)
from ..frame import Frame, View
from ..traits import FOVEA_DISTANCE, TRAITS, Traits
from ..vessels.borrowed import trace_mask
from .compression import compression
from .disease import only_lesions_of, present_kinds
from .inpainting import inpaint
from .measure import Readings
from .measures import take_readings
from .picture import Picture
from .reduced import Reduced, widen
from .tile_collection import collect_tiles

_FIELDS = (7.0, 24.0)  # mm; about 20 to 70 degrees
_RIDGE = 0.002


@dataclass
class Survey:
    """One photograph before calibration.

    Attributes:
        marks: What the atlas remembers it by, so that leaks can be reported.
        traits: What it shows directly, and first guesses. The other traits are missing.
        readings: Its measures, which calibration must meet.
        masks: The names of its further labels that the measures used.
        lesions: The kinds that it has.
        disc: The thesis's model fitted to its disc, if that is in view.
        pixels: What a `pixels=true` atlas keeps of it; otherwise empty.
        pictures: Small copies of the photograph, as it is and without vessels, disc and lesions.
    """

    id: str
    fingerprint: str
    marks: tuple[str, ...]
    frame: Frame
    landmarks: Landmarks | None
    traits: Traits
    readings: Readings
    masks: tuple[str, ...]
    lesions: set[str]
    disc: DiscFit | None
    pixels: Arrays
    pictures: tuple[Image, ...]
    model_labelled: bool


def survey(case: Case, landmarks: Landmarks | None, pixels: bool = False) -> Survey:
    vessels = case.masks["vessels"]
    frame = register(case.fov, landmarks or _out_of_view(case.fov, vessels))
    view, radius = frame.view, landmarks.disc_radius / frame.scale if landmarks else 0.0
    masks = {name: case.masks[name] for name in ("arteries", "veins", *LESION_KINDS) if name in case.masks}
    traits: Traits = {
        "field": view.field,
        "centre": np.array([view.centre.real, view.centre.imag]),
        "tilt": view.tilt,
        "aperture": np.array(view.aperture),
        **compression(case.image, case.fov),
    }
    picture = Picture(case.image, case.fov, vessels, masks, frame, traits)
    reduced = picture.reduced
    lesions = present_kinds(picture, case.annotations.get("diagnosis", ""))
    hole = widen(reduced.vessels, 0.05 * reduced.frame.scale) | (np.abs(reduced.places) < 1.45 * radius)
    background = inpaint(reduced.image, hole | reduced.lesions if lesions else hole, ~widen(~reduced.fov, 1))
    outside = reduced.image[~reduced.fov]
    traits |= {
        "surround": np.median(outside, axis=0) if len(outside) else np.zeros(3),
        **_colour_map(background, reduced),
    }

    disc = fit_disc(case.image, case.fov & ~vessels, landmarks, case.fov) if landmarks else None
    if disc is not None:
        traits["disc_radius"] = disc.radius / frame.scale if disc.reliable else radius
        if disc.reliable:
            traits["disc_edge"] = np.clip(disc.values["red.a"], 0.002, 0.1)
    readings = only_lesions_of(lesions, take_readings(picture))
    traits |= _first_guesses(readings, background[reduced.fov & (np.abs(reduced.places) < 1.9 * radius)])
    kept = _own_pixels(picture, background, case.fingerprint) if pixels else {}
    model_labelled = case.parameters.get("labels") == "model"
    pictures = reduced.image, background
    return Survey(
        case.id,
        case.fingerprint,
        (*case.marks, *case.provenance.photographs),
        frame,
        landmarks,
        traits,
        readings,
        tuple(masks),
        lesions,
        disc,
        kept,
        pictures,
        model_labelled,
    )


def register(fov: Mask, landmarks: Landmarks) -> Frame:
    """The frame in which the disc is at 0 and the fovea on the real axis."""
    height, width = fov.shape
    x, y, radius = fov_circle(fov)
    axis = complex(*landmarks.fovea) - complex(*landmarks.disc)
    field = float(np.clip(2 * radius / abs(axis) * FOVEA_DISTANCE, *_FIELDS))
    tilt = float(np.degrees(np.arctan2(axis.imag, abs(axis.real))))
    rows = np.flatnonzero(fov.any(axis=1))
    # Where the picture's own edge cuts the field, the aperture need not.
    top = 1.0 if rows[0] == 0 else min(1.0, (y - rows[0] + 0.5) / radius)
    bottom = 1.0 if rows[-1] == height - 1 else min(1.0, (rows[-1] + 0.5 - y) / radius)
    aperture = (radius / width, (x - (width - 1) / 2) / width, (y - (height - 1) / 2) / width, top, bottom)
    frame = Frame(View(landmarks.side, field, 0j, tilt, aperture, height / width), width, height)
    return replace(
        frame, view=replace(frame.view, centre=complex(-frame.to_retina(complex(*landmarks.disc))))
    )


def _own_pixels(picture: Picture, background: Image, name: str) -> Arrays:
    """For pixels=true: the background's detail on the common grid, the vessels, and tiles."""
    reduced, traits, vessels = picture.reduced, picture.traits, picture.vessels
    grid, places, view = reduced.frame, reduced.places, reduced.frame.view
    smooth = colour_terms(places, view) @ traits["colour"]
    smooth += vignette_terms(view.eccentricity(places)) @ traits["vignette"]
    detail = (np.log(background + PEDESTAL) - smooth) * ~widen(~reduced.fov, 0.15 * grid.scale)[..., None]
    detail = resample(cv2.GaussianBlur(detail, (0, 0), 0.03 * grid.scale), grid, REGISTERED)
    clear = cv2.resize((reduced.clear & ~reduced.lesions).view(np.uint8), vessels.shape[::-1]).view(bool)
    return {
        "background": (detail / DETAIL_STEP).round().clip(-127, 127).astype(np.int8),
        "vessels": trace_mask(vessels & picture.fov, picture.frame).astype(np.float32),
        **collect_tiles(picture.image, clear & ~vessels, 1500, stream(name, "tiles")),
    }


def _out_of_view(fov: Mask, vessels: Mask) -> Landmarks:
    """With no disc in view, it is taken to lie just beyond the rim on the side with more vessel."""
    x, y, radius = fov_circle(fov)
    sign = 1 if np.nonzero(vessels)[1].mean() > x else -1
    distance = FOVEA_DISTANCE * 2 * radius / TRAITS["field"].usual
    return Landmarks((x + sign * 1.2 * radius, y), 0.0, (x + sign * (1.2 * radius - distance), y))


def _colour_map(background: Image, reduced: Reduced) -> Traits:
    """Least squares in log RGB. The polynomials are damped most, so the vignette takes all that is radial."""
    step = max(1, reduced.frame.width // 150)
    inside = ~widen(~reduced.fov, 0.08 * reduced.frame.scale)[::step, ::step]
    places, view = reduced.frame.places()[::step, ::step][inside], reduced.frame.view
    levels = np.log(cv2.blur(background, (step, step))[::step, ::step][inside] + PEDESTAL)
    vignette = vignette_terms(view.eccentricity(places))
    terms = np.c_[vignette, colour_terms(places, view)]
    damping = np.full(terms.shape[1], _RIDGE)
    damping[: vignette.shape[1] + 6] = [*[_RIDGE / 50] * vignette.shape[1], 0, *[_RIDGE / 100] * 5]
    damping[-3:] = _RIDGE / 40
    solution = np.linalg.solve(terms.T @ terms / len(terms) + np.diag(damping), terms.T @ levels / len(terms))
    return {"vignette": solution[: vignette.shape[1]], "colour": solution[vignette.shape[1] :]}


def _first_guesses(readings: Readings, beside_disc: Image) -> Traits:
    """The traits that a measure gives nearly as they are. Starting there saves calibration a round."""
    guesses = {
        "length": np.exp(readings["length"]),
        "widths": np.exp(readings["widths"]),
        "lesions": np.nan_to_num(np.fmax(readings["spots"], readings["lesion_area"])),
        "sheen": TRAITS["sheen"].usual if np.isfinite(readings["sheen"]) else 0.0,
        "texture": np.nan_to_num(1.2 * np.exp(readings["texture"]), nan=0.006),
        "noise": 1.9 * np.exp(readings["noise"][0] + readings["colour"]),
        "cup_gain": np.exp(readings["cup"]),
        "cdr": np.exp(readings["cdr"]),
    }
    if len(beside_disc):
        guesses["disc_gain"] = np.exp(readings["rim"]) / (beside_disc.mean(axis=0) + PEDESTAL)
    return {
        name: np.clip(guess, *TRAITS[name].limits)
        for name, guess in guesses.items()
        if np.isfinite(guess).all()
    }
