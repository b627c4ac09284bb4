"""What the atlases' own checks found, and whether disease and pigment behave."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fundusbench.benchmark.config.cases import CasesConfig
from fundusbench.benchmark.config.composition import compose
from fundusbench.benchmark.studies.fit.check import LARGEST_GAP
from fundusbench.core.case import Case
from fundusbench.core.fov import find_fov
from fundusbench.core.image_files import read_photo
from fundusbench.core.landmarks import locate
from fundusbench.generators.atlas import CAMERAS, PASSED, open_atlas
from fundusbench.generators.background import Background
from fundusbench.generators.fitting.disease import present_kinds
from fundusbench.generators.fitting.picture import Picture
from fundusbench.generators.fitting.survey import register
from fundusbench.generators.phantom import Phantom
from fundusbench.segmenters.unet import UNet
from scripts.evidence.markdown import bold, by_column, number, table
from scripts.evidence.networks import atlas_of
from scripts.evidence.workspace import SETS, TITLES, Workspace

_DARK = 1.2


def checks(work: Workspace) -> Iterator[str]:
    """An atlas holds its check, with the weights that were shipped when it was fitted."""
    columns = {}
    for name in work.among(*SETS):
        check = open_atlas(atlas_of(work, name)).notes["check"]
        missed = "**Do not trust**" if check["failed"] else "**Use with care**"
        columns[f"`{name}`" if name in CAMERAS else TITLES[name]] = {
            f"`{row['segmenter']}`": bold(number(row["gap"], sign="+"), abs(row["gap"]) > LARGEST_GAP)
            + f" ({number(row['standard error'])})"
            for row in check["dice"]
        } | {"[Verdict](fit.md#the-check)": "Passed" if check["verdict"].startswith(PASSED) else missed}
    yield by_column("", columns)


def disease_and_pigment(work: Workspace) -> Iterator[str]:
    most, rows = 1 if work.tiny else None, {}
    for subset, title in (("healthy", "healthy"), ("dr", "diabetic")):
        cases = compose(CasesConfig, [*work.dataset("hrf"), f"dataset.subset={subset}", "dataset.split=test"])
        opened = cases.open()
        rows[f"HRF's test split, {title}"] = [_has_lesions(opened[i]) for i in range(most or len(opened))]
    photographs = sorted((work.data / "reference" / "idrid").glob("*.jpg"))
    rows["IDRiD, model-labelled"] = [_has_lesions(_model_labelled(path)) for path in photographs[:most]]
    counts = {name: [f"{sum(found)} of {len(found)}"] for name, found in rows.items()}
    yield table("From the pictures alone", ["Eyes in which `fit` finds lesions"], counts)
    ratios = {
        f"`{name}`": [_disc_red(name, i, _DARK) / _disc_red(name, i, 0) for i in range(most or 6)]
        for name in CAMERAS
    }
    ranges = {name: [f"{min(each):.1f} to {max(each):.1f}"] for name, each in ratios.items()}
    yield table("", [f"The disc's red over the background's, at pigment {_DARK} over that at 0"], ranges)


def _model_labelled(path: Path) -> Case:
    case, unet = Case(path.stem, image := read_photo(path), find_fov(image), {}), UNet()
    case.masks["vessels"] = unet.segment(case.photo) >= unet.threshold()
    return case


def _has_lesions(case: Case) -> bool:
    vessels = case.masks["vessels"]
    frame = register(case.fov, case.landmarks or locate(case.image, case.fov, vessels))
    return bool(present_kinds(Picture(case.image, case.fov, vessels, {}, frame, {})))


def _disc_red(atlas: str, index: int, pigment: float) -> float:
    """Over the background's."""
    case = Phantom(atlas=atlas, background=Background(pigment=pigment)).make(0, index)
    red, bare = case.image[..., 0], ~case.masks["vessels"]
    return float(np.median(red[case.masks["disc"] & bare]) / np.median(red[case.fov & bare]))
