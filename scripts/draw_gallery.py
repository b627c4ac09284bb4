"""Draws the pictures of the README and of docs/phantom.md: python scripts/draw_gallery.py"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

import fundusbench
from fundusbench.core.case import LESION_KINDS, Case, Image
from fundusbench.core.knobs import Knob, walk_knobs
from fundusbench.generators.aim import Aim
from fundusbench.generators.lesions import Lesions
from fundusbench.generators.phantom import Phantom

IMAGES = Path(__file__).parents[1] / "docs" / "images"
CROP = 180
# Where the realistic range shows little in one still picture, or the knob has none.
SHOWN = {
    "view.side": "right",
    "view.centre": "disc",
    "view.field": 30,
    "view.disc_x": 0.4,
    "view.disc_y": 0.25,
    "vessels.contrast": 0.4,
    "camera.jpeg": 15,
    "camera.slo": True,
    "lesions.severity": 0.6,
}
NEEDS_ANOTHER = ("spread", "camera.noise_correlation")


def main() -> None:
    save(overview(), "phantoms.jpg")
    base = Phantom(width=1400, view=Aim(side="left"), lesions=Lesions(severity=0))
    plain, panels = base.make(0, 0), defaultdict(list)
    for key, meaning, _ in walk_knobs(base):
        if (meaning.drawn or key in SHOWN) and key not in NEEDS_ANOTHER:
            slot, name = key.split(".")
            value = shown_value(key, meaning)
            changed = replace(base, **{slot: replace(getattr(base, slot), **{name: value})}).make(0, 0)
            panels[slot].append(panel(f"{key}={value}", plain, changed, slot == "tracing"))
    for slot, row in panels.items():
        row += [np.full_like(row[0], 255)] * (len(row) % 2)
        save(np.vstack([np.hstack(row[i : i + 2]) for i in range(0, len(row), 2)]), f"knobs-{slot}.jpg")


def shown_value(key: str, meaning: Knob) -> Any:
    return SHOWN.get(key) or (meaning.realistic or meaning.bounds or (0, 1))[1]


def overview() -> Image:
    """Three eyes above their truth."""
    columns = []
    for preset, index in (("healthy", 0), ("diabetic", 1), ("glaucoma", 2)):
        case = fundusbench.Phantoms(n=3, overrides=[f"generator={preset}", "generator.width=1800"])[index]
        truth = np.repeat(case.fov[..., None] * np.uint8(25), 3, axis=2)
        layers = [
            ("disc", (110, 110, 110)),
            ("cup", (190, 190, 190)),
            *((kind, (250, 220, 60)) for kind in LESION_KINDS),
        ]
        for name, colour in (*layers, ("veins", (70, 130, 255)), ("arteries", (255, 70, 60))):
            truth[case.masks[name]] = colour
        columns.append(cv2.resize(np.vstack([case.image, truth]), (600, 800), interpolation=cv2.INTER_AREA))
    return np.hstack(columns)


def panel(title: str, plain: Case, changed: Case, traced: bool) -> Image:
    """The changed eye, then a crop before and after, where they differ most."""
    before, after = (
        np.repeat(case.masks["traced"][..., None] * np.uint8(255), 3, axis=2) if traced else case.image
        for case in (plain, changed)
    )
    difference = cv2.blur(cv2.absdiff(before, after).sum(axis=2, dtype=np.float32), (CROP // 2, CROP // 2))
    inner = difference[CROP // 2 : -CROP // 2, CROP // 2 : -CROP // 2]
    top, left = np.unravel_index(inner.argmax(), inner.shape)
    whole = cv2.resize(after, (CROP * 3 // 2, CROP), interpolation=cv2.INTER_AREA)
    parts = [whole, *(image[top : top + CROP, left : left + CROP] for image in (before, after))]
    strip = np.hstack([np.pad(part, ((0, 0), (0, 2), (0, 0)), constant_values=255) for part in parts])
    page = Pillow.fromarray(np.pad(strip, ((26, 4), (0, 14), (0, 0)), constant_values=255))
    ImageDraw.Draw(page).text((0, 5), title, fill="black", font_size=16)
    return np.asarray(page)


def save(image: Image, name: str) -> None:
    Pillow.fromarray(image).save(IMAGES / name, quality=82, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
