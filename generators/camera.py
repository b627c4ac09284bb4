"""The camera stage: the atlas's optics, sensor and file format, and then any further degradation."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image
from fundusbench.core.kernels import njit
from fundusbench.core.knobs import knob
from fundusbench.core.seeds import stream

from .background.colour_map import PEDESTAL, vignette_terms
from .degrade import Degrade, DegradeRecord, compress, degrade
from .noise import draw_rows, white_rows
from .pigment import dimming_of
from .stage import Canvas, Eye, Stage
from .traits import Traits

_RIM_BLUR = 1.6  # the rim's blur over the middle's
# The camera sharpens brightness and smooths colour within this sigma: in mm, and at most in its own pixels.
_DETAIL, _DETAIL_PIXELS = 0.028, 3.5
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CHROMA = np.array([[0.9, 0], [-0.46, -0.21], [0, 1.1]], np.float32)  # two hues that have no brightness
_STOP_BLUR = 0.022  # mm to either side of the field's edge, over which the light fades
_STRIP = 96  # rows exposed at a time, so that the intermediate pictures stay in the cache


@dataclass
class Camera(Degrade, Stage):
    """Field of view, vignetting, blur, sharpening, noise and compression as fitted, plus `Degrade`."""

    auto_exposure: float = knob(
        0.7,
        "How much of the light that `background.pigment` takes the camera makes up.",
        unit="share",
        bounds=(0, 1),
    )

    def draw(self, eye: Eye, rng: np.random.Generator) -> DegradeRecord:
        return self.draw_faults(rng)

    def render(self, drawn: DegradeRecord, canvas: Canvas) -> None:
        if (exposure := dimming_of(canvas.eye)[1] ** -self.auto_exposure) != 1:
            canvas.image *= np.float32(exposure)
        image = _photograph(canvas, stream(drawn["seed"], "sensor"))
        # A smaller phantom stands for a photograph that was scaled down, which hides its JPEG blocks.
        if canvas.eye.traits["jpeg"] and canvas.frame.width > 0.75 * canvas.eye.atlas.size[0]:
            image = _saved(image, canvas.eye.traits)
        canvas.image = degrade(image, canvas.frame.fov(), drawn)


def _saved(image: Image, traits: Traits) -> Image:
    """After the camera's JPEG file, which some data sets have enlarged since."""
    quality, rows, scale = round(traits["jpeg"]), round(traits["jpeg_rows"]), float(traits["jpeg_scale"])
    if scale == 1:
        return compress(image, quality, rows)
    size = image.shape[1::-1]
    small = cv2.resize(image, [round(side / scale) for side in size], interpolation=cv2.INTER_CUBIC)
    return cv2.resize(compress(small, quality, rows), size, interpolation=cv2.INTER_CUBIC)


def _photograph(canvas: Canvas, rng: np.random.Generator) -> Image:
    frame, traits = canvas.frame, canvas.eye.traits
    zoom = frame.width / canvas.eye.atlas.size[0]
    blur = float(traits["blur"]) * frame.scale
    detail = max(min(_DETAIL * frame.scale, _DETAIL_PIXELS * zoom), blur)
    sharp, soft = _kernel(blur), _kernel(np.hypot(blur, detail))
    # Shares of that detail: what the rim loses, and what is kept of it in brightness and in colour.
    # The last is the noise reduction.
    processing = np.array(
        [
            min((_RIM_BLUR**2 - 1) * (blur / detail) ** 2, 1),
            1 + traits["sharpening"],
            1 - traits["colour_loss"],
            traits["noise_reduction"],
        ]
    )
    # A camera smooths its noise along the rows more than across them.
    link, stretch = float(traits["noise_link"]), np.sqrt(traits["grain_stretch"])
    luma, colour = (
        [_grain(float(sigma * factor), zoom, variance) for factor in (along, 1 / along)]
        for sigma, along, variance in zip(
            (traits["grain"], traits["colour_grain"]), stretch, (link, 1 - link), strict=True
        )
    )
    # Noise is as fitted at the field's mean level. It grows with the signal, until the tone curve compresses
    # it in the highlights.
    vignette = np.exp(vignette_terms(np.sqrt(np.linspace(0, 1, 2048))) @ traits["vignette"])
    mean = (np.array(cv2.mean(canvas.image[::8])[:3]).clip(0) + PEDESTAL) * vignette.mean(axis=0)
    levels = (np.arange(256)[:, None] + PEDESTAL) / mean
    noise_table = levels.clip(0.3, 1.5) ** (traits["shot_noise"] / 2) * traits["noise"]
    tables = [table.astype(np.float32) for table in (processing, vignette, noise_table, traits["surround"])]

    edge = np.hypot(_STOP_BLUR * frame.scale, 0.7)
    margin = max(len(soft), len(luma[1]), len(colour[1])) // 2
    offsets = draw_rows((frame.height, 2 * frame.width), rng)
    out = np.empty((*frame.shape, 3), np.uint8)
    for top in range(0, frame.height, _STRIP):
        rows = slice(max(top - margin, 0), top + _STRIP + margin)
        inner = slice(top - rows.start, top - rows.start + min(_STRIP, frame.height - top))
        sources = (
            (canvas.image[rows], sharp, sharp),
            (canvas.image[rows], soft, soft),
            (white_rows(offsets[rows, 0], frame.width), *luma),
            (white_rows(offsets[rows, 1], 2 * frame.width).reshape(-1, frame.width, 2), *colour),
        )
        layers = [cv2.sepFilter2D(layer, -1, *kernels)[inner] for layer, *kernels in sources]
        _expose(out[top : top + _STRIP], *layers, *tables, top, frame.middle, frame.radius, *frame.rows, edge)
    return out


def _grain(sigma: float, zoom: float, variance: float) -> Floats:
    """The kernel that gives white noise this variance at the atlas's size. Scaling down averages some out."""
    kernel = _kernel(sigma * zoom)
    kept = min(1.0, zoom * max(1.0, 2 * np.sqrt(np.pi) * sigma))
    return kernel * np.float32(np.sqrt(kept * np.sqrt(variance) / (kernel**2).sum()))


def _kernel(sigma: float) -> Floats:
    """A Gaussian that has this variance even when it is narrower than a pixel."""
    if sigma < 0.55:
        return np.array([sigma**2 / 2, 1 - sigma**2, sigma**2 / 2], np.float32)
    return cv2.getGaussianKernel(2 * int(2.5 * sigma + 0.8) + 1, sigma, cv2.CV_32F).ravel()


@njit(cache=True, fastmath=True, error_model="numpy")
def _expose(
    out: Image,
    sharp: Floats,
    soft: Floats,
    luma_noise: Floats,
    colour_noise: Floats,
    processing: Floats,
    vignette: Floats,
    noise_gain: Floats,
    surround: Floats,
    first_row: int,
    middle: complex,
    radius: float,
    top: float,
    bottom: float,
    edge: float,
) -> None:
    last, core = np.float32(len(vignette) - 1), np.float32((1 - edge / radius) ** 2)
    zero, one, white, pedestal = np.float32(0), np.float32(1), np.float32(255), np.float32(PEDESTAL)
    across = np.empty(out.shape[1], np.float32)
    for x in range(len(across)):
        across[x] = ((x - middle.real) / radius) ** 2
    rim_loss, luma_gain, colour_gain, quieting = processing
    for y in range(out.shape[0]):
        row = first_row + y
        to_flat, down = min(row - top, bottom - row), np.float32(((row - middle.imag) / radius) ** 2)
        for x in range(out.shape[1]):
            outward, cover = across[x] + down, one
            if outward > core or to_flat < edge:
                within = min(max(0.5 + 0.5 * min(radius * (1 - np.sqrt(outward)), to_flat) / edge, 0), 1)
                cover, outward = np.float32(within**2 * (3 - 2 * within)), min(outward, one)
                if cover == 0:
                    for channel in range(3):
                        out[y, x, channel] = np.uint8(min(max(surround[channel] + 0.5, 0), 255))
                    continue
            ring, focus = np.int32(outward * last), one - rim_loss * outward
            details = (
                sharp[y, x, 0] - soft[y, x, 0],
                sharp[y, x, 1] - soft[y, x, 1],
                sharp[y, x, 2] - soft[y, x, 2],
            )
            luma = (luma_gain - colour_gain) * (
                _LUMA[0] * details[0] + _LUMA[1] * details[1] + _LUMA[2] * details[2]
            )
            grain = luma_noise[y, x]
            grain *= one + quieting * (min(abs(grain), np.float32(2.5)) * np.float32(0.7) - one)
            for channel in range(3):
                hue = (
                    _CHROMA[channel, 0] * colour_noise[y, x, 0] + _CHROMA[channel, 1] * colour_noise[y, x, 1]
                )
                level = soft[y, x, channel] + focus * (colour_gain * details[channel] + luma)
                level = min(
                    max((level + pedestal) * vignette[np.uint32(ring), channel] - pedestal, zero), white
                )
                level += (grain + hue) * noise_gain[np.uint32(np.int32(level)), channel]
                level = surround[channel] + cover * (level - surround[channel])
                out[y, x, channel] = np.int32(min(max(level + np.float32(0.5), zero), white))
