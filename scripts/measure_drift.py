"""Tests whether biomarkers drift on HRF's photographs as they do on phantoms, and prints the table.

    FUNDUSBENCH_DATA=data python scripts/measure_drift.py

Three pipelines share the shipped U-Net's masks. A degraded eye keeps the disc that was found before.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import fundusbench
from fundusbench.benchmark.overlays import shrink
from fundusbench.core.biomarkers.definitions import MAIN, title
from fundusbench.core.case import Floats
from fundusbench.core.measurer import SegmentedPhoto
from fundusbench.generators.degrade import Degrade
from fundusbench.metrics.measuring.builtin import Builtin
from fundusbench.segmenters.unet import UNet

EYES, WIDTH = 15, 1168
FAULTS = {"blur": Degrade(blur=2), "haze": Degrade(haze=0.5)}
MEASURERS = (Builtin(), Builtin(corrected=False), Builtin(photograph=False))


def drifts(cases: Iterable[fundusbench.Case]) -> Floats:
    """(faults, biomarkers, measurers) the mean change in per cent."""
    unet, values = UNet(), []
    for case in cases:
        versions = [case, *(fault.apply(case, seed=0) for fault in FAULTS.values())]
        found = [unet.anatomy(each.photo) for each in versions]
        if (disc := found[0].disc) is None:
            raise SystemExit(f"No disc was found in case {case.id}.")
        eyes = [
            SegmentedPhoto(*(each.kinds >= unet.threshold()), case.fov, disc, each.photo.image)
            for each in found
        ]
        numbers = [[measurer.measure(eye) for measurer in MEASURERS] for eye in eyes]
        values.append([[[each[name] for each in row] for name in MAIN] for row in numbers])
    table = np.array(values)
    return 100 * (table[:, 1:] / table[:, :1] - 1).mean(axis=0)


def smaller(case: fundusbench.Case) -> fundusbench.Case:
    return fundusbench.Case(case.id, shrink(case.image, WIDTH), shrink(case.fov * np.uint8(255), WIDTH) > 127)


def main() -> None:
    keys = [
        "dataset=hrf",
        f"dataset.root={Path(os.environ['FUNDUSBENCH_DATA'], 'HRF')}",
        "dataset.split=test",
    ]
    real = drifts(map(smaller, fundusbench.generate(EYES, overrides=keys)))
    made = drifts(fundusbench.generate(EYES, overrides=[f"generator.width={WIDTH}"]))
    print("| Fault | Biomarker | Phantoms, % | HRF, % | Same signs | Same order |\n" + "|---" * 6 + "|")
    for fault, *sides in zip(FAULTS, made, real, strict=True):
        for name, *pair in zip(MAIN, *sides, strict=True):
            # Only calibres depend on the measurer's way with widths.
            pair = [side if name in ("crae", "crve", "avr") else side[:1] for side in pair]
            cells = [", ".join(f"{value:+.1f}" for value in side) for side in pair]
            signs, order = (
                "yes" if np.array_equal(*map(key, pair)) else "**no**" for key in (np.sign, np.argsort)
            )
            print(
                "|", " | ".join([fault, title(name), *cells, signs, order if len(pair[0]) > 1 else ""]), "|"
            )


if __name__ == "__main__":
    main()
