"""The figures of `realism`: the outside judge, foretelling, and appearance."""

import shutil
from collections.abc import Iterator
from typing import Any

from fundusbench.metrics.judge import DIAMETERS
from fundusbench.metrics.realism.foretelling import CLEAR, REAL_LABELS
from fundusbench.metrics.realism.side import OBSERVER
from scripts.evidence.markdown import bold, by_column, estimate, number, numbers, table
from scripts.evidence.networks import atlas_of
from scripts.evidence.workspace import TITLES, Workspace

Found = dict[str, Any]

_STAGES = {
    "whole": "The picture",
    "mask": "The traced mask alone",
    "background": "Patches without vessels",
    "disc": "The disc",
}
_LARGE = ["n=30", "curves.n=10"]  # Large photographs would else take hours.
_EXPERIMENTS = {
    "fives": ["experiment=foretell_folder", "atlases=[fitted]", *_LARGE],
    "hrf": ["experiment=foretell_hrf", "atlases=[builtin]", *_LARGE],
    "stare": ["experiment=foretell_stare"],
}
_TINY = (
    "n=3 photographs=3 curves.n=2 curves.blur=[0.2] curves.noise=[5] curves.panel=[frangi] unet.steps=10 "
    "panel=[frangi,line,unet] variants=[narrow] training.n=2 training.seeds=1 atlases=[builtin]"
)
_MOST_AUC, _OVER_CEILING, _UNDER_CEILING, _LEAST_TAU, _CURVE_GAP, _MOST_LOSS = (
    0.75,
    0.01,
    0.05,
    0.85,
    0.03,
    0.01,
)
_AIMS = {
    "… over the ceiling's": f"≤ {_OVER_CEILING}",
    "τ, `truth=traced`": f"≥ ceiling − {_UNDER_CEILING}",
    "τ, `truth=exact`": f"≥ {_LEAST_TAU}",
    "Right sign, variants ≥ 0.01 apart": "9 in 10",
    "Largest gap between the blur curves": f"≤ {_CURVE_GAP}",
    "… and the noise curves": f"≤ {_CURVE_GAP}",
}


def judge(work: Workspace) -> Iterator[str]:
    """Against each test split. CHASE_DB1 has too few patients here."""
    for name in work.among("hrf", "stare", "fives"):
        words = [*work.dataset(name), "dataset.split=test", f"generator.atlas={atlas_of(work, name)}"]
        words += ["parts=judge", "n=30", "judge.ceiling=true"]
        found = work.realism(f"judge-{name}", *words, tiny="n=6 judge.patches=3")
        rows = {}
        for stage, title in _STAGES.items():
            scales = [found["judge"].get(stage, {}).get(str(diameter), {}) for diameter in DIAMETERS]
            rows[title] = [_auc(each) for each in scales]
        columns = [f"Field {diameter} px across" for diameter in DIAMETERS]
        yield table(f"AUC against {len(found['cases']['real'])} images of {TITLES[name]}", columns, rows)


def _auc(found: Found) -> str:
    """The phantoms', and after a slash the training photographs'."""
    if not (auc := found.get("auc")):
        return ""
    ceiling = f" / {number(found['ceiling'], 2)}" if found.get("ceiling") else ""
    return estimate(auc, 2, auc["value"] > _MOST_AUC) + ceiling


def foretelling(work: Workspace) -> Iterator[str]:
    studies = _studies(work)
    yield by_column("", {title: _agreement(found) for title, found in studies.items()} | {"Aim": _AIMS})
    if pixels := {title: each["beside"]["pixels"] for title, each in studies.items() if "beside" in each}:
        yield by_column("With `pixels=true`", {title: _in_brief(found) for title, found in pixels.items()})
    yield by_column("Trained on", {title: _training(found["training"]) for title, found in studies.items()})
    yield by_column("Over the segmenters", {title: _offsets(found) for title, found in studies.items()})
    for title, found in studies.items():
        plot = shutil.copyfile(
            found["out"] / "foretelling.svg", work.out / f"foretelling-{title.lower()}.svg"
        )
        yield f"The plot for {title} is {plot.name}, which goes in docs/images."


def appearance(work: Workspace) -> Iterator[str]:
    studies = {title: found["appearance"] for title, found in _studies(work).items()}
    columns = {
        title: {
            "Measures": found["measured"],
            "Mean within one real standard deviation": found["within_one_sd"],
            "… for the real training images #mean": found["ceiling"]["within_one_sd"],
            "That, and a spread from 0.7 to 1.4 times the real one": found["alike"],
            "… for the real training images #spread": found["ceiling"]["alike"],
            "Missed by both phantoms and training images": sum(
                not each["alike"] and not found["ceiling"]["measures"][name]["alike"]
                for name, each in found["measures"].items()
            ),
        }
        for title, found in studies.items()
    }
    yield by_column("", columns)


def _studies(work: Workspace) -> dict[str, Found]:
    return {
        TITLES[name]: work.realism(f"foretell-{name}", *_EXPERIMENTS[name], *work.dataset(name), tiny=_TINY)
        for name in work.among(*_EXPERIMENTS)
    }


def _agreement(found: Found) -> dict[str, str]:
    traced, exact, ceiling = (found["foretelling"][key] for key in ("traced", "exact", "ceiling"))
    over, blur, noise = traced["gap_over_ceiling"]["value"], *_curve_gaps(found)
    return {
        "Mean Dice gap, `truth=traced`": estimate(traced["mean_gap"]),
        "… of the ceiling #gap": number(ceiling["mean_gap"]["value"]),
        "… over the ceiling's": bold(number(over, sign="+"), over > _OVER_CEILING),
        "τ, `truth=traced`": estimate(
            traced["tau"], 2, traced["tau_under_ceiling"]["value"] > _UNDER_CEILING
        ),
        "… of the ceiling #tau": number(ceiling["tau"]["value"], 2),
        "Mean Dice gap, `truth=exact`": number(exact["mean_gap"]["value"]),
        "τ, `truth=exact`": bold(number(tau := exact["tau"]["value"], 2), tau < _LEAST_TAU),
        "Right sign, variants ≥ 0.01 apart": _signs(found, least=0.9),
        "… with `truth=exact`": _signs(found, truth="exact"),
        "… on thin vessels": _signs(found, score="thin_dice"),
        "… variants under 0.005 apart": _signs(found, size="under 0.005"),
        "Largest gap between the blur curves": bold(number(blur), blur > _CURVE_GAP),
        "… and the noise curves": bold(number(noise), noise > _CURVE_GAP),
    }


def _in_brief(found: Found) -> dict[str, str]:
    truths = [found["foretelling"][key] for key in ("traced", "exact")]
    return {
        "Mean Dice gap, traced": number(truths[0]["mean_gap"]["value"]),
        "τ, traced and exact": numbers((each["tau"]["value"] for each in truths), 2),
        "Right sign, variants ≥ 0.01 apart": _signs(found),
        "Largest gap between the blur curves, and the noise curves": numbers(_curve_gaps(found)),
    }


def _training(arms: Found) -> dict[str, str]:
    names = {
        REAL_LABELS: "Real labels",
        "phantoms, fitted atlas": "`varied` phantoms of the set's atlas",
        "phantoms, builtin atlas": "`varied` phantoms of the built-in atlas",
        OBSERVER: "The second observer, for comparison",
    }
    return {
        names[arm]: bold(
            number(each["dice"]["value"]), arm != OBSERVER and each["difference"]["value"] < -_MOST_LOSS
        )
        for arm, each in arms.items()
    }


def _offsets(found: Found) -> dict[str, str]:
    """The figures of "Where phantoms still mislead": a mean, with the least and the most."""
    dice = {key: each["dice"] for key, each in found["foretelling"].items()}
    rows = {}
    for row, (first, second) in {
        "Phantoms, less the test split": ("traced", "real"),
        "Phantoms, less the training images": ("traced", "ceiling"),
        "Exact truth, less traced": ("exact", "traced"),
    }.items():
        gaps = [each["value"] - dice[second][name]["value"] for name, each in dice[first].items()]
        mean, low, high = (number(each, sign="+") for each in (sum(gaps) / len(gaps), min(gaps), max(gaps)))
        rows[row] = f"{mean} ({low} to {high})"
    return rows


def _signs(
    found: Found, score: str = "dice", truth: str = "traced", size: str = CLEAR, least: float = 0
) -> str:
    counts = found["variants"][score][truth]["by_size"][size]
    return bold(f"{counts['agreed']} of {counts['pairs']}", counts["agreed"] < least * counts["pairs"])


def _curve_gaps(found: Found) -> list[float]:
    return [found["curves"][kind]["largest_gap"] for kind in ("blur", "noise")]
