"""Measures the figures under "Evidence" in docs/biomarkers.md, and prints them as its tables.

    python scripts/measure_biomarkers.py --pvbm pvbm-env/bin/python --vascx vascx-env/bin/python --data data

examples/measurers says how to make the two environments. `data` holds HRF/images, HRF's artery and vein
labels in reference/hrf-av, and its discs in reference/hrf-discs.csv. What is not given is left out.
"""

import argparse
import csv
import os
import shlex
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from fundusbench.core.biomarkers.definitions import DEFINITIONS, KINDS, NAMES, Disc, title
from fundusbench.core.case import Case
from fundusbench.core.fov import find_fov
from fundusbench.core.image_files import read_photo
from fundusbench.core.label_codings import split_av
from fundusbench.core.measurer import Measurer, SegmentedPhoto
from fundusbench.core.picture import Picture
from fundusbench.generators.phantom import VERSION, Phantom
from fundusbench.metrics.agreement import agreement
from fundusbench.metrics.measuring.builtin import Builtin
from fundusbench.metrics.measuring.reference import disc_of, reference_biomarkers, roundness_of
from fundusbench.metrics.two_maps import checked_numbers
from fundusbench.segmenters.adapters.measurers import CommandMeasurer

EXAMPLES = Path(__file__).parents[1] / "examples" / "measurers"
CALIBRES = ("crae", "crve")
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
OURS = {
    "Built-in, masks alone": Builtin(photograph=False),
    "Built-in, with the photograph": Builtin(),
    "The same, `corrected=false`": Builtin(corrected=False),
}


def row(*cells: object, head: bool = False) -> None:
    print("\n" * head + "| " + " | ".join(map(str, cells)) + " |" + ("\n" + "|---" * len(cells) + "|") * head)


def eye_of(case: Case) -> SegmentedPhoto:
    """Without a scale, so that all tools give pixels."""
    return SegmentedPhoto(*(case.masks[kind] for kind in KINDS), case.fov, disc_of(case), case.image)


def measured(measurer: Measurer, eyes: list[SegmentedPhoto]) -> tuple[list[dict[str, float]], float]:
    """The numbers, and the median CPU seconds: of all our biomarkers, but only of a peer's two calibres."""
    values, seconds = [], []
    for eye in eyes:
        start = time.process_time()
        found = measurer.measure(eye)
        seconds.append(found.get("calibre_seconds") or time.process_time() - start)
        values.append(checked_numbers(found))
    return values, float(np.median(seconds))


def column(values: list[dict[str, float]], name: str) -> np.ndarray:
    return np.array([each.get(name, np.nan) for each in values])


def errors(found: np.ndarray, true: np.ndarray) -> str:
    """The mean size and the mean of the relative differences. A missing value counts as 100% too low."""
    shares = 100 * (np.nan_to_num(found) / true - 1)
    missing = f", {np.isnan(found).sum()} missing" if np.isnan(found).any() else ""
    return f"{np.abs(shares).mean():.1f}% ({shares.mean():+.1f}%){missing}"


def accuracy(cases: list[Case], tools: dict[str, Measurer]) -> None:
    eyes, shapes = list(map(eye_of, cases)), {}
    per_pixel, roundness = np.array([[1000 / c.record["pixels_per_mm"], roundness_of(c)] for c in cases]).T
    row("Measurer", "CRAE", "CRVE", "AVR", "Bias at half depth", "ICC", "CPU ms", head=True)
    for name, tool in tools.items():
        found, seconds = measured(tool, eyes)
        true = [reference_biomarkers(c, disc_of(c), DEFINITIONS[tool.definitions]) for c in cases]
        pairs = {key: (column(found, key), column(true, key)) for key in NAMES}
        pairs |= {key: (pairs[key][0] * per_pixel, pairs[key][1]) for key in CALIBRES}
        shadows = (100 * np.nanmean(pairs[key][0] * roundness / pairs[key][1] - 1) for key in CALIBRES)
        row(
            name,
            *(errors(*pairs[key]) for key in (*CALIBRES, "avr")),
            "{:+.1f}%, {:+.1f}%".format(*shadows),
            ", ".join(f"{agreement(*pairs[key]).icc:.2f}" for key in CALIBRES),
            round(1000 * seconds),
        )
        if not getattr(tool, "photograph", False):
            shapes[name] = {key: errors(*pairs[key]) if key in found[0] else "–" for key in NAMES}
    row("Biomarker", *shapes, head=True)
    for key in (key for key in NAMES if key.endswith(KINDS)):
        row(title(key), *(each[key] for each in shapes.values()))


def with_masks(change: Callable[..., np.ndarray]) -> Callable[[SegmentedPhoto], SegmentedPhoto]:
    return lambda eye: replace(eye, **{kind: change(getattr(eye, kind).view(np.uint8)) > 0 for kind in KINDS})


def blurred(eye: SegmentedPhoto) -> SegmentedPhoto:
    return replace(eye, image=cv2.GaussianBlur(eye.image, (0, 0), 2))


def third(eye: SegmentedPhoto) -> SegmentedPhoto:
    def shrunk(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, None, None, 1 / 3, 1 / 3, cv2.INTER_AREA)

    masks = {name: shrunk(getattr(eye, name) * np.uint8(255)) > 127 for name in (*KINDS, "fov")}
    disc = Disc((eye.disc.x - 1) / 3, (eye.disc.y - 1) / 3, eye.disc.radius / 3)
    return SegmentedPhoto(**masks, disc=disc, image=shrunk(eye.image), pixels_per_mm=1000 / 3)


FAULTS = {
    "Masks a pixel wider on each side": with_masks(lambda mask: cv2.dilate(mask, CROSS)),
    "Masks a pixel thinner on each side": with_masks(lambda mask: cv2.erode(mask, CROSS)),
    "Every crossing given to the vein": lambda eye: replace(eye, arteries=eye.arteries & ~eye.veins),
    "The picture blurred by 2 px": blurred,
}


def steadiness(
    eyes: list[SegmentedPhoto], faults: dict[str, Callable[..., SegmentedPhoto]], what: str
) -> None:
    row(
        what,
        *(f"{title(key)}, {name}" for name in ("masks", "photograph", "uncorrected") for key in CALIBRES),
        head=True,
    )
    before = [measured(tool, eyes)[0] for tool in OURS.values()]
    for name, fault in faults.items():
        changed = list(map(fault, eyes))
        pairs = zip((measured(tool, changed)[0] for tool in OURS.values()), before, strict=True)
        row(name, *(errors(column(new, key), column(old, key)) for new, old in pairs for key in CALIBRES))


def hrf_eyes(data: Path, count: int) -> list[SegmentedPhoto]:
    with (data / "reference/hrf-discs.csv").open() as table:
        discs = list(csv.DictReader(table))[-count:]
    eyes = []
    for disc in discs:
        image = read_photo(next((data / "HRF/images").glob(f"{disc['image']}.*")))
        masks = split_av(Picture.read(data / f"reference/hrf-av/{disc['image']}_AVmanual.png"), "colours")
        circle = Disc(float(disc["x"]), float(disc["y"]), float(disc["diameter"]) / 2)
        eyes.append(SegmentedPhoto(*(masks[kind] for kind in KINDS), find_fov(image), circle, image))
    return eyes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=24, help="the number of phantoms")
    parser.add_argument("--atlas", help="a built-in camera or an atlas file")
    parser.add_argument("--pvbm", help="the Python of PVBM's environment")
    parser.add_argument("--vascx", help="the Python of VascX's environment")
    parser.add_argument("--data", type=Path, help="the folder of real images")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    os.environ["OMP_NUM_THREADS"] = "1"
    tools: dict[str, Measurer] = dict(OURS)
    for name in ("PVBM", "VascX"):
        if python := getattr(options, key := name.lower()):
            call = shlex.join([python, str(EXAMPLES / f"with_{key}.py")])
            tools[name] = CommandMeasurer(definitions=key, call=call)
    generator = Phantom(width=1024, **({"atlas": options.atlas} if options.atlas else {}))
    cases = [generator.make(0, index) for index in range(options.n)]
    if cases:
        print(f"{options.n} test phantoms of generator version {VERSION}, 1024 px wide.")
        accuracy(cases, tools)
        steadiness(list(map(eye_of, cases)), FAULTS, "Phantoms")
    if options.data:
        eyes = hrf_eyes(options.data, 15)
        steadiness(eyes, {"A third of the size": third}, "HRF")
        steadiness(list(map(third, eyes)), FAULTS, "HRF at a third")


if __name__ == "__main__":
    main()
