"""Measures how far `fundusbench measure` agrees with phantoms' truth and with HRF's labels.

    FUNDUSBENCH_DATA=data python scripts/measure_agreement.py

It needs data/HRF, and in data/reference the artery and vein labels hrf-av/ and the experts' discs
hrf-discs.csv. It writes the figures that the command's report quotes, so run it when the shipped U-Net or the
measurer changes.
"""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fundusbench
from fundusbench.benchmark.console import print_table
from fundusbench.benchmark.studies.measure.agreement import FILE, pipeline_identity
from fundusbench.benchmark.studies.measure.pipeline import Pipeline
from fundusbench.benchmark.tables import write_json
from fundusbench.core.biomarkers.definitions import MAIN, title
from fundusbench.core.errors import InputError
from fundusbench.core.label_codings import split_av
from fundusbench.core.picture import Picture
from fundusbench.metrics.agreement import agreement
from fundusbench.metrics.measuring.builtin import Builtin
from fundusbench.segmenters.unet import UNet

Pairs = Iterator[tuple[dict[str, Any], dict[str, float]]]


def measured(case: fundusbench.Case) -> dict[str, Any]:
    try:
        return Pipeline(UNet(), Builtin()).measure_case(case).values
    except InputError:
        return {}


def phantoms() -> Pairs:
    for case in fundusbench.generate(100, overrides=["generator=healthy", "generator.width=1024"]):
        yield measured(case), case.biomarkers


def hrf(data: Path) -> Pairs:
    with (data / "reference" / "hrf-discs.csv").open() as file:
        discs = {row["image"]: row for row in csv.DictReader(file)}
    keys = ["dataset=hrf", f"dataset.root={data / 'HRF'}", "dataset.split=test"]
    misses, radii = [], []
    for case in fundusbench.generate(overrides=keys):
        labels = split_av(Picture.read(data / "reference" / "hrf-av" / f"{case.id}_AVmanual.png"))
        x, y, diameter = (float(discs[case.id][column]) for column in ("x", "y", "diameter"))
        values = measured(case)
        in_pixels = {name: values.get(f"{name}_pixels", np.nan) for name in ("crae", "crve")}
        true = fundusbench.biomarkers(labels["arteries"], labels["veins"], case.fov, (x, y, diameter / 2))
        yield values | in_pixels, true
        found = [values.get(f"disc_{key}", np.nan) for key in ("x", "y", "radius")]
        misses.append(2 * np.hypot(found[0] - x, found[1] - y) / diameter)
        radii.append(2 * found[2] / diameter)
    print(
        f"The disc's centre is off by {np.mean(misses):.2f} of the experts' radius, and at most by "
        f"{np.max(misses):.2f}. Its radius is {np.mean(radii):.2f} of theirs."
    )


def rows(pairs: Iterable[tuple[dict[str, Any], dict[str, float]]]) -> Iterator[dict[str, Any]]:
    table = np.array([[[side.get(name, np.nan) for name in MAIN] for side in pair] for pair in pairs])
    for name, (values, true) in zip(MAIN, table.T, strict=True):
        found, mean = agreement(values, true), np.nanmean(true)
        yield {
            "Biomarker": title(name),
            "Eyes": f"{found.n} of {len(true)}",
            "Bias": f"{found.bias / mean:+.1%}",
            "Limits": " to ".join(f"{limit / mean:+.1%}" for limit in found.limits),
            "ICC": f"{found.icc:.2f}",
        }


def main() -> None:
    references = {
        "Against the truth of 100 healthy phantoms, 1024 pixels wide. Their foveas lie just where the scale "
        "assumes.": phantoms(),
        "Against the artery and vein labels of HRF's 30 test photographs, in pixels. Labels are no truth: "
        "their widths are as a person drew them.": hrf(Path(os.environ["FUNDUSBENCH_DATA"])),
    }
    tables = [{"title": caption, "rows": list(rows(pairs))} for caption, pairs in references.items()]
    write_json(FILE, {"identity": pipeline_identity(), "references": tables})
    for each in tables:
        print_table(each["rows"], each["title"])


if __name__ == "__main__":
    main()
