"""The built-in segmenters on real sets and on the suite, and the speed benchmark."""

import json
import subprocess
import sys
from collections.abc import Iterator

import pandas as pd
from scipy.stats import kendalltau

from fundusbench.benchmark.config.composition import compose
from fundusbench.benchmark.evaluation.evaluator import open_evaluator
from fundusbench.benchmark.evaluation.scores import describe_failures
from fundusbench.benchmark.studies.realism.keys import PANEL
from fundusbench.benchmark.studies.suite.cards import Card
from fundusbench.benchmark.studies.suite.files import Suite
from fundusbench.benchmark.studies.suite.keys import SuiteConfig
from fundusbench.benchmark.studies.suite.study import suite_job
from fundusbench.benchmark.tables import format_cell
from fundusbench.core.errors import InputError
from scripts.evidence.markdown import bold, number, table
from scripts.evidence.networks import groups
from scripts.evidence.workspace import REPOSITORY, TITLES, Methods, Workspace

_BUILT_IN: Methods = {name: {"segmenter": name} for name in PANEL}


def suite_order(work: Workspace) -> Iterator[str]:
    real = pd.DataFrame(
        {
            TITLES[name]: pd.concat(
                work.real_dice(group, name, "test").mean() for group in (_BUILT_IN, *groups(work))
            )
            for name in work.among("stare", "hrf", "fives")
        }
    )
    suite = Suite.current(quick=work.tiny)
    clean, mean = _clean_scores(work, suite).sort_values(ascending=False), real.mean(axis=1)
    rows = {_shown(name): [number(score), number(mean[name])] for name, score in clean.items()}
    yield table("Method", [f"Suite {suite.version}, clean", f"Real, mean of {', '.join(real)}"], rows)
    against = {"The mean": mean, **dict(real.items())}
    taus = [number(kendalltau(clean, dice[clean.index]).statistic, 2) for dice in against.values()]
    yield table("Against", against, {"Kendall's τ": taus})


def _clean_scores(work: Workspace, suite: Suite) -> pd.Series:
    """The shipped cards give those of the built-in segmenters, if they are of these eyes."""
    clean = {each["name"]: Card(pictures=suite.pictures, **each).figures["clean"] for each in suite.baselines}
    lacking = {name: keys for name, keys in (_BUILT_IN | work.published).items() if name not in clean}
    if lacking:
        configs = [compose(SuiteConfig, _overrides(keys)) for keys in lacking.values()]
        configs[0].workers, source, store = work.workers, suite.clean, work.out / "store"
        store.mkdir(exist_ok=True)
        with open_evaluator(configs[0], store, store) as evaluator:
            results = evaluator.evaluate([suite_job(config, source) for config in configs])
            if failures := describe_failures(results):
                raise InputError(failures[0])
            clean |= {name: each.means["dice_traced"] for name, each in zip(lacking, results, strict=True)}
    return pd.Series(clean)


def _overrides(keys: dict[str, object]) -> list[str]:
    own = ("segmenter", "threshold")
    return [f"{'segmenter.' * (key not in own)}{key}={value}" for key, value in keys.items()]


def shipped_weights(work: Workspace) -> Iterator[str]:
    other = ["dataset=fives", f"dataset.root={work.data / 'FIVES'}", *["n=2"] * work.tiny]
    stare = pd.concat(work.real_dice(_BUILT_IN, "stare", split) for split in ("train", "test"))
    fives = work.dice("fives-other", _BUILT_IN, *other)
    order = stare.mean().sort_values(ascending=False).index
    rows = {f"STARE, {len(stare)} eyes": stare, f"FIVES, {len(fives)} other eyes": fives}
    cells = {name: dice.mean()[order].map(number) for name, dice in rows.items()}
    yield table("Dice", map(_shown, order), cells)


def speed(work: Workspace) -> Iterator[str]:
    """Times are never reused, since they are of this machine as it is now."""
    (path := work.out / "speed.json").unlink(missing_ok=True)
    words = ["--quick", "start"] if work.tiny else ["--quick"]
    subprocess.call([sys.executable, "-m", "scripts.speed", *words, "--json", path], cwd=REPOSITORY)
    if not path.exists():
        raise InputError("The benchmark gave no figures.")
    found = json.loads(path.read_bytes())
    yield f"On {found['machine']}."
    rows = {
        row["figure"]: [bold(format_cell(row["measured"]), row["verdict"] == "MISSED"), row["target"]]
        for row in found["figures"]
    }
    yield table("Work", ["Measured", "Aim"], rows)


def _shown(name: str) -> str:
    return f"`{name}`" if name in _BUILT_IN else name
