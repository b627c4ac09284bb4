"""Whether networks that never saw a phantom score on phantoms as on their photographs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

from fundusbench.benchmark.config.cases import CasesConfig
from fundusbench.benchmark.config.composition import compose
from fundusbench.benchmark.studies.fit.check import LARGEST_GAP, MEAN_GAP
from fundusbench.core.errors import InputError
from fundusbench.core.roles import hash_file
from fundusbench.generators.atlas import find_atlas, open_atlas
from scripts.evidence.markdown import bold, by_column, number, numbers, table
from scripts.evidence.workspace import SETS, TITLES, Methods, Workspace

# The field's width in pixels, and the published threshold.
M2U_NET = {"drive": (536, 0.5215), "chase": (916, 0.4627), "hrf": (3264, 0.5)}
# It is slow, and finds little on any other camera.
FOR_HRF = "M2U-Net for HRF"
_PHANTOMS = {"hrf": 30, "stare": 50, "fives": 32, "chase": 48}
_OVER_CEILING = 0.01
_TINY_FIT = "n=2 rounds=1 check.n=2"


def published(paths: dict[str, Path]) -> Methods:
    return {
        f"M2U-Net for {TITLES.get(name, name.upper())}": {"segmenter": "onnx", "weights": str(path.resolve())}
        | {"diameter": M2U_NET[name][0], "threshold": M2U_NET[name][1], "activation": "sigmoid"}
        for name, path in paths.items()
    }


def read_judges(path: Path) -> Methods:
    """From a list of segmenters' keys with `name`, and perhaps the `camera` that each learned from."""
    judges = {}
    for keys in yaml.safe_load(path.read_bytes()):
        weights = (path.parent / keys["weights"]).resolve()
        name, camera = keys.pop("name", weights.stem), keys.pop("camera", None)
        name += f" (learned on {TITLES.get(camera, camera)})" if camera else ""
        judges[name] = {"segmenter": "onnx", **keys, "weights": str(weights)}
    return judges


def groups(work: Workspace, name: str | None = None) -> list[Methods]:
    """The networks that are scored together on a set. Those of the suite's order are groups of their own."""
    general = {key: keys for key, keys in work.published.items() if key != FOR_HRF}
    own = {key: keys for key, keys in work.published.items() if key == FOR_HRF and name in ("hrf", None)}
    return [group for group in (general, own, work.judges if name else {}) if group]


def atlas_of(work: Workspace, name: str) -> Path:
    """Fitted on the set's training split. STARE has no licence, so its atlas is not built in."""
    if name != "stare":
        return find_atlas(name)
    return work.run("stare", "fit", *work.dataset(name), tiny=_TINY_FIT, suffix=".atlas")


def gaps(work: Workspace) -> Iterator[str]:
    found = {TITLES[name]: _means(work, name) for name in work.among(*SETS)}
    rows = {
        "Training photographs": lambda means: means["train"],
        "Phantoms, less those": lambda means: means["phantoms"] - means["train"],
        "Phantoms, less the test split": lambda means: means["phantoms"] - means["test"],
        "Training photographs, less the test split": lambda means: means["train"] - means["test"],
    }
    for group in groups(work, "hrf"):
        columns = {
            title: {
                row: numbers(figure(means.loc[list(group)]).dropna(), sign="+" * ("less" in row))
                for row, figure in rows.items()
            }
            for title, means in found.items()
            if set(group) <= set(means.index)
        }
        if columns:
            yield by_column(f"Dice of {'; '.join(group)}", columns)
    columns = {}
    for name, (title, means) in zip(work.among(*SETS), found.items(), strict=True):
        sizes = (means["phantoms"] - means["train"]).abs()
        to_test = [(means[side] - means["test"]).abs().mean() for side in ("phantoms", "train")]
        columns[title] = {
            "Mean gap to the training photographs": bold(number(sizes.mean()), sizes.mean() > MEAN_GAP),
            "Largest gap": bold(number(sizes.max()), sizes.max() > LARGEST_GAP),
            "Mean gap to the test split: phantoms, and training photographs": bold(
                numbers(each for each in to_test if np.isfinite(each)),
                to_test[0] > to_test[1] + _OVER_CEILING,
            ),
            "Number of networks": len(sizes),
            "Number of phantoms": 2 if work.tiny else _PHANTOMS[name],
        }
    yield by_column("All the networks", columns)


def without_labels(work: Workspace) -> Iterator[str]:
    """An atlas fitted on STARE's training photographs alone, beside the one that also had their labels."""
    means = _means(work, "stare")
    cases = compose(CasesConfig, work.dataset("stare")).open(training=True)
    (folder := work.out / "unlabelled" / "images").mkdir(parents=True, exist_ok=True)
    for index, case in enumerate(cases.ids):
        Image.fromarray(cases[index].image).save(folder / f"{case}.ppm")
    words = ["dataset=folder", "dataset.root=unlabelled", "check.n=0"]
    atlas = work.run("unlabelled", "fit", *words, tiny="n=2 rounds=1", suffix=".atlas")
    dice = pd.concat(_on_phantoms(work, group, "stare", atlas) for group in groups(work, "stare"))
    columns = {
        "Atlas without labels": dice.map(number),
        "Less the atlas with labels": (dice - means["phantoms"]).apply(number, sign="+"),
        "Less the photographs": (dice - means["train"]).apply(number, sign="+"),
    }
    yield table(
        "Dice on STARE", columns, {name: [each[name] for each in columns.values()] for name in dice.index}
    )


def _means(work: Workspace, name: str) -> pd.DataFrame:
    """A row for each network. CHASE_DB1's test split is kept as a blind test, so it has no figure."""
    if not groups(work, name):
        raise InputError("Name networks with --m2u-drive and --m2u-chase, or with --judges.")
    return pd.concat(
        pd.DataFrame(
            {
                "train": work.real_dice(group, name, "train").mean(),
                "test": np.nan if name == "chase" else work.real_dice(group, name, "test").mean(),
                "phantoms": _on_phantoms(work, group, name, atlas_of(work, name)),
            }
        )
        for group in groups(work, name)
    )


def _on_phantoms(work: Workspace, methods: Methods, name: str, atlas: Path) -> pd.Series:
    """Against the simulated tracing, at the photographs' size."""
    count, width = 2 if work.tiny else _PHANTOMS[name], open_atlas(atlas).size[0]
    words = [f"generator.atlas={atlas}", f"generator.width={width}", f"n={count}", "seed=7", "truth=traced"]
    return work.dice(f"{name}-phantoms", methods, *words, weights=hash_file(atlas)).mean()
