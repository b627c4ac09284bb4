"""Records what a few phantoms look like under this generator version: python scripts/write_fingerprints.py"""

import json
from pathlib import Path

import cv2
import numpy as np

import fundusbench
from fundusbench.generators.phantom import VERSION

FOLDER = Path(__file__).parents[1] / "tests" / "fixtures" / "fingerprints"
PRESETS = ("phantom", "diabetic", "varied")


def fingerprint(preset: str) -> list[float]:
    """Means over blocks, in grey levels. A hash would change with a processor's rounding; these do not."""
    case = fundusbench.Phantoms(n=1, overrides=[f"generator={preset}"])[0]
    detail = np.abs(cv2.Laplacian(case.image[..., 1], cv2.CV_32F))
    layers = [case.image, 10 * detail, *(255.0 * case.masks[name] for name in ("vessels", "traced", "cup"))]
    blocks = [cv2.resize(layer.astype(np.float32), (6, 4), interpolation=cv2.INTER_AREA) for layer in layers]
    return [round(float(value), 2) for block in blocks for value in block.ravel()]


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    # Mode x refuses to replace a version's record: other phantoms need another version.
    with (FOLDER / f"{VERSION}.json").open("x") as file:
        json.dump({preset: fingerprint(preset) for preset in PRESETS}, file)
