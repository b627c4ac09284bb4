"""What can go wrong in a camera, applied in the same way to a phantom and to a real photograph."""

from dataclasses import dataclass, fields, replace
from typing import Any, TypedDict, cast

import cv2
import numpy as np

from fundusbench.core.case import Case, Floats, Image, Mask
from fundusbench.core.fov import fov_circle
from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.core.seeds import stream

from .noise import draw_rows, white_rows
from .stage import draw_seed

_COARSE = 96  # pixels across the grid on which smooth light is computed


def _fault(help: str, unit: str, most: float, realistic: float, least: float = 0) -> Any:
    return knob(
        0.0, help, unit=unit, bounds=(least, most), realistic=(max(least, -realistic), realistic), drawn=True
    )


class DegradeRecord(TypedDict):
    """The knobs of `Degrade` as drawn; 0 adds none."""

    noise: float
    noise_correlation: float
    shot_noise: float
    blur: float
    defocus: float
    motion: float
    haze: float
    uneven: float
    exposure: float
    colour_cast: float
    dust: float
    flare: float
    jpeg: float
    slo: float
    seed: str


@dataclass
class Degrade:
    """Each is added to what the picture already has; 0 adds none."""

    noise: Drawn = _fault("Gaussian noise.", "grey levels", 64, 10)
    noise_correlation: Drawn = knob(
        0.0, "Sigma over which added noise is correlated.", unit="pixels", bounds=(0, 8), drawn=True
    )
    shot_noise: Drawn = _fault("Noise that grows with the root of the signal.", "grey levels at 128", 64, 6)
    blur: Drawn = _fault("Sigma of a Gaussian blur.", "pixels", 50, 3)
    defocus: Drawn = _fault("Sigma of a blur at the rim, which falls to none in the middle.", "pixels", 50, 4)
    motion: Drawn = _fault("Length of a streak in a random direction.", "pixels", 100, 8)
    haze: Drawn = _fault("Light that a cataract scatters.", "share", 0.95, 0.6)
    uneven: Drawn = _fault("Loss of light towards one side.", "stops", 4, 1.5)
    exposure: Drawn = _fault("Brighter (+) or darker (−).", "stops", 3, 1, least=-3)
    colour_cast: Drawn = _fault("Deviation of a random gain on each channel.", "stops", 1.5, 0.4)
    dust: Drawn = _fault("Soft spots from dust on the lens.", "spots", 60, 12)
    flare: Drawn = _fault("A pale crescent at the rim.", "share of white", 1, 0.5)
    jpeg: Drawn = knob(
        None,
        "Compress again at this JPEG quality.",
        unit="quality",
        bounds=(5, 100),
        realistic=(30, 100),
        drawn=True,
    )
    slo: bool = knob(
        False, "A grey picture from red and green: the look of a scanning laser, not its optics."
    )

    @property
    def active(self) -> bool:
        return any(getattr(self, field.name) for field in fields(Degrade))

    def draw_faults(self, rng: np.random.Generator) -> DegradeRecord:
        drawn = {field.name: draw(getattr(self, field.name), rng) for field in fields(Degrade)}
        return cast(DegradeRecord, {**drawn, "seed": draw_seed(rng)})

    def apply(self, case: Case, seed: int) -> Case:
        """The case with a degraded picture. It keeps its fingerprint: weights have still seen that eye."""
        drawn = self.draw_faults(stream(seed, case.id, "degrade"))
        values = {
            f"degrade.{key}": value
            for key, value in drawn.items()
            if isinstance(value, float) and getattr(self, key)
        }
        degraded = replace(
            case, image=degrade(case.image, case.fov, drawn), parameters=case.parameters | values
        )
        degraded.fingerprint = case.fingerprint
        return degraded


def degrade(image: Image, fov: Mask, drawn: DegradeRecord) -> Image:
    """Light first, then optics, sensor and file. The field's edge stays sharp, as the camera's stop does."""
    if any(value for key, value in drawn.items() if key not in ("seed", "jpeg", "slo")):
        x, y, radius = fov_circle(fov)
        columns = np.linspace(0, fov.shape[1] - 1, _COARSE)
        offsets = (columns - x + 1j * (np.linspace(0, fov.shape[0] - 1, _COARSE)[:, None] - y)) / radius
        light = _blur(_light(image.astype(np.float32), fov, offsets, drawn), fov, offsets, drawn)
        light = _add_noise(light, drawn)
        image = cv2.copyTo(
            cv2.convertScaleAbs(np.maximum(light, 0, out=light)), fov.view(np.uint8), image.copy()
        )
    if drawn["slo"]:
        image = cv2.transform(image, np.tile([0.3, 0.9, 0.0], (3, 1)))
    return compress(image, round(drawn["jpeg"])) if drawn["jpeg"] else image


def compress(image: Image, quality: int, rows: int = 1) -> Image:
    """The picture after a JPEG file. Two columns share their colour, and one row (4:2:2) or two (4:2:0)."""
    options = [
        cv2.IMWRITE_JPEG_QUALITY,
        quality,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422 if rows == 1 else cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420,
    ]
    return cv2.imdecode(
        cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1], cv2.IMREAD_COLOR_RGB
    )


def _enlarged(coarse: Floats, fov: Mask) -> Floats:
    return cv2.resize(coarse.astype(np.float32), fov.shape[::-1], interpolation=cv2.INTER_CUBIC).reshape(
        *fov.shape, -1
    )


def _light(light: Floats, fov: Mask, offsets: Any, drawn: DegradeRecord) -> Floats:
    if not any(drawn.get(key) for key in ("haze", "uneven", "exposure", "colour_cast", "dust", "flare")):
        return light
    rng = stream(drawn["seed"], "light")
    dim_side, flare_side = np.exp(2j * np.pi * rng.random(2))
    stops = drawn["exposure"] - drawn["uneven"] * (((offsets / dim_side).real + 1) / 2) ** 2
    gain = 2 ** (stops[..., None] + drawn["colour_cast"] * rng.standard_normal(3))
    for _ in range(round(drawn["dust"])):
        spot, size = complex(*rng.uniform(-0.8, 0.8, 2)), rng.uniform(0.025, 0.06)
        gain *= 1 + rng.choice([-0.14, 0.16]) * np.exp(-((np.abs(offsets - spot) / size) ** 4))[..., None]

    # A cataract veils the retina with its own mean light, made paler and yellower.
    mean = np.array(cv2.mean(light, fov.view(np.uint8))[:3])
    veil = drawn["haze"] * (0.75 * mean + 0.25 * mean.mean() * np.array([1.15, 1.05, 0.8])) * gain
    crescent = np.exp(np.minimum(np.abs(offsets + 0.25 * flare_side) - 1.25, 0) / 0.1)
    veil += drawn["flare"] * crescent[..., None] * np.array([235, 240, 220])
    return light * _enlarged(gain * (1 - drawn["haze"]), fov) + _enlarged(veil, fov)


def _blur(light: Floats, fov: Mask, offsets: Any, drawn: DegradeRecord) -> Floats:
    def within_field(apply: Any) -> Floats:
        blurred, weight = apply(cv2.copyTo(light, fov.view(np.uint8))), apply(fov.astype(np.float32))
        near_edge = np.nonzero(fov & (weight < 0.9999))
        blurred[near_edge] /= weight[near_edge][:, None]
        return blurred

    if drawn["blur"]:
        light = within_field(lambda values: cv2.GaussianBlur(values, (0, 0), drawn["blur"]))
    if drawn["defocus"]:
        soft = within_field(lambda values: cv2.GaussianBlur(values, (0, 0), drawn["defocus"]))
        light += (soft - light) * _enlarged(np.minimum(np.abs(offsets), 1) ** 2, fov)
    if drawn["motion"]:
        streak = _streak(drawn["motion"], stream(drawn["seed"], "motion").uniform(0, np.pi))
        light = within_field(lambda values: cv2.filter2D(values, -1, streak))
    return light


def _streak(length: float, angle: float) -> Floats:
    axis = np.arange(-int(length / 2) - 1, int(length / 2) + 2)
    offsets = (axis + 1j * axis[:, None]) * np.exp(-1j * angle)
    kernel = (1 - np.abs(offsets.imag)).clip(0) * (length / 2 + 0.5 - np.abs(offsets.real)).clip(0, 1)
    return kernel / kernel.sum()


def _add_noise(light: Floats, drawn: DegradeRecord) -> Floats:
    if not (drawn["noise"] or drawn["shot_noise"]):
        return light
    starts = draw_rows(light.shape, stream(drawn["seed"], "noise"))
    noise = cv2.merge([white_rows(starts[:, channel], light.shape[1]) for channel in range(3)])
    if drawn["noise_correlation"]:
        noise = cv2.GaussianBlur(noise, (0, 0), drawn["noise_correlation"])
        noise /= noise.std()
    variance: float | Floats = drawn["noise"] ** 2
    if drawn["shot_noise"]:
        variance += drawn["shot_noise"] ** 2 / 128 * np.maximum(light, 0)
    noise *= variance**0.5
    noise += light
    return noise
