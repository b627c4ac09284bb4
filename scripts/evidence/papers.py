"""The figures of Fiorini's thesis and of Baroni's paper, beside ours."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from fundusbench.benchmark.studies.fit.disc_tables import THESIS_ERRORS
from fundusbench.benchmark.studies.realism.thesis import DETECTION, EVAR, GLOBAL_P, LOCAL_P
from fundusbench.benchmark.tables import read_csv
from fundusbench.metrics.realism.contrast import LEVEL
from scripts.evidence.markdown import by_column, number, numbers, table
from scripts.evidence.workspace import Workspace

_SEEDS = range(101, 106)
_TINY = "n=3 photographs=3 generator=phantom generator.width=500 atlases=[builtin] retrain=false"
_BARONI = {
    "observer_all": "Second observer, all twenty",
    "hoover": "Hoover",
    "staal": "Staal",
    "soares": "Soares",
    "mf_fdog": "MF-FDOG",
    "log_ann": "LoG-ANN",
}


def thesis(work: Workspace) -> Iterator[str]:
    found = _chapter_4(work, 23)
    evar, local, soares = found["noise"]["evar"], found["noise"]["local"], found["detection"]["soares"]
    ours = {score: (soares[score]["real"], soares[score]["phantoms"]) for score in DETECTION}
    columns = {
        "Here": _thesis_rows(evar, evar, local["p_values"], ours),
        "Thesis": _thesis_rows(EVAR, GLOBAL_P, LOCAL_P, DETECTION),
    }
    yield by_column("", columns)
    yield (
        f"Between two real halves, {number(local['halves_rejected'], 1)} local tests reject. The KS test "
        f"on FPR gives p = {soares['fpr']['p_ks']:.2f}, and the t test on accuracy gives "
        f"{soares['accuracy']['p_t']:.2f}."
    )


def thesis_seeds(work: Workspace) -> Iterator[str]:
    runs = [_chapter_4(work, seed)["detection"]["soares"] for seed in _SEEDS[: 1 if work.tiny else None]]
    gaps = {score: abs(np.mean([run[score]["difference"] for run in runs])) for score in DETECTION}
    yield (
        f"As the mean of {len(runs)} more seeds, from {_SEEDS[0]}, the largest difference in Soares's "
        f"figures is {max(gaps.values()):.4f}, and that in FPR is {gaps['fpr']:.5f}."
    )


def disc(work: Workspace) -> Iterator[str]:
    atlas = work.run(
        "disc", "fit", "experiment=fiorini_disc", *work.dataset("hrf"), tiny="n=2", suffix=".atlas"
    )
    row = re.search(r"^these (\d+) discs(.*)", atlas.with_suffix(".log").read_text("utf-8"), re.MULTILINE)
    assert row, "`fit` printed no errors of the disc model."
    cells = [numbers(map(float, row[2].split()), 2), numbers(THESIS_ERRORS.values(), 2)]
    name = f"The disc model's mean absolute error in R, G, B, on {row[1]} discs"
    yield table("", ["Here", "Thesis"], {name: cells})


def baroni(work: Workspace) -> Iterator[str]:
    out = work.run("baroni", "table", "experiment=baroni_table2", *work.dataset("stare"), tiny="n=2")
    found = read_csv(out / "table.csv", ("method",)).set_index("method")
    columns = ["specificity", "sensitivity", "accuracy", "paper_accuracy"]
    rows = {title: [number(found.at[name, key], 4) for key in columns] for name, title in _BARONI.items()}
    yield table("", ["Specificity", "Sensitivity", "Accuracy", "Published accuracy"], rows)


def _chapter_4(work: Workspace, seed: int) -> dict[str, Any]:
    words = ["experiment=fiorini_chapter4", *work.dataset("hrf"), f"seed={seed}", "n=30"]
    return work.realism(f"thesis-{seed}", *words, tiny=_TINY)


def _thesis_rows(evar: Any, tests: Any, local: Any, soares: dict[str, tuple[float, float]]) -> dict[str, str]:
    gaps = {score: abs(made - real) for score, (real, made) in soares.items()}
    worst = max(gaps, key=gaps.__getitem__)
    return {
        "Mean evar, photographs": number(evar["real"], 4),
        "Mean evar, phantoms": number(evar["phantoms"], 4),
        "p of the t, rank-sum and KS tests": numbers((tests[key] for key in GLOBAL_P), 2),
        "Local tests that reject": f"{sum(p is not None and p < LEVEL for p in local)} of {len(local)}",
        "Soares's accuracy on photographs": number(soares["accuracy"][0], 4),
        "Largest difference in his six figures": f"{gaps[worst]:.4f} ({worst})",
        "Difference in FPR": number(gaps["fpr"], 5),
    }
