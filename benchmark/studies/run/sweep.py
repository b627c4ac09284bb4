"""What a sweep adds to its jobs: their names and folders, its table and its report."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from fundusbench.core.file_names import name_list

from ...config.composition import WEIGHTS, Plan
from ...config.saving import digest, save_config
from ...config.settings import PART_NAME, Settings, as_typed, flatten, under
from ...console import print_table
from ...evaluation.jobs import RunJob
from ...evaluation.manifest import read_manifest
from ...evaluation.scores import Scores
from ...outputs import EARLIER, shelve
from ...reports.names import metric_name, short_names, short_paths
from ...reports.paper import PAPER_FILES
from ...reports.wording import common
from ...tables import write_csv
from .changes import CHANGE_FILES, change_tables, sweep_changes
from .grid import Grid
from .methods import makes_methods, method_names
from .subgroups import SUBGROUPS, shown_subgroups
from .sweep_answer import describe_sweep, sweep_title
from .sweep_report import write_sweep_report

SWEEP_FILES = (
    "sweep.csv",
    "robustness.csv",
    "report.html",
    "config.yaml",
    SUBGROUPS,
    *CHANGE_FILES,
    *PAPER_FILES,
)


class Sweep:
    def __init__(self, plan: Plan[Any], jobs: list[RunJob]) -> None:
        self.jobs = jobs
        self.keys = list(plan.overrides.swept)
        self._listed = bool(plan.overrides.methods)
        self._names_weights = WEIGHTS in plan.overrides.from_files | plan.overrides.given
        for job in jobs:  # A preset goes by its own name, not by that of the adapter that it configures.
            if not job.config.name and job.swept.get("segmenter") not in (
                None,
                job.values["segmenter"][PART_NAME],
            ):
                job.name = job.swept["segmenter"]
        short = short_names(self.keys)
        self.methods = method_names(jobs)
        self.labels = self._labels(short)
        self.folders = _folder_names(jobs, short, bare={"segmenter", *["name"] * self._listed})
        experiment = plan.overrides.experiment and Path(plan.overrides.experiment).stem
        self._asked = ("name" not in self.keys and plan.configs[0].name) or experiment or ""
        varied = ["methods" if key == "name" else word for key, word in short.items()]
        self.name = self._asked or f"sweep of {', '.join(varied) or 'one'}"

    def begin(self, out: Path) -> None:
        """Give earlier jobs the folder names that they have in this sweep."""
        wanted = {job.setting: out / self.folders[job] for job in self.jobs}
        for folder in filter(Path.is_dir, sorted(out.iterdir())):
            target = wanted.get((read_manifest(folder) or {}).get("setting", ""))
            if target and not target.exists():
                folder.rename(target)

    def finish(self, results: list[Scores[RunJob]], out: Path, replaced: bool) -> None:
        """Write the sweep's own files. Where a job has `replaced` a result, the earlier files are kept."""
        if replaced:
            shelve(out, SWEEP_FILES)
        grid, notices = Grid(results, self.keys), self.notices(results)
        write_csv(out / "sweep.csv", [self._row(scores) for scores in results])
        if robustness := grid.robustness:
            write_csv(out / "robustness.csv", robustness)
        (out / SUBGROUPS).unlink(missing_ok=True)
        if grid.subgroups:
            write_csv(out / SUBGROUPS, grid.subgroups)
        listed = {"methods": self._listed_methods()} if self._listed else {}
        save_config(out / "config.yaml", {"sweep": self.swept_values(), **listed, **self.shared_values()})
        write_sweep_report(out, self._asked, grid, self.folders, notices)

    def show(self, results: list[Scores[RunJob]]) -> list[str]:
        """Print the tables, and return the notices."""
        grid = Grid(results, self.keys)
        print_table(grid.overview(), f"{sweep_title(grid)}\n{' '.join(describe_sweep(grid))}")
        if robustness := grid.robustness_overview():
            print_table(robustness, f"Robustness of {metric_name(grid.metric)}")
        if grid.subgroups:
            table = shown_subgroups(grid.subgroups, grid.metric)
            print_table(table.rows, table.caption)
        for table in change_tables(grid, sweep_changes(grid)).values():
            print_table(table.rows, table.caption)
        return self.notices(results)

    def _row(self, scores: Scores[RunJob]) -> dict[str, Any]:
        swept = {key: scores.job.swept.get(key) for key in self.keys}
        cells = {key: as_typed(value) if isinstance(value, list) else value for key, value in swept.items()}
        facts: dict[str, Any] = {"name": scores.job.name, "method": self.methods[scores.job]}
        facts |= {"n": len(scores.cases), "failed": len(scores.failures)}
        facts |= {
            "seen": len(scores.seen),
            "region": scores.job.scoring.region,
            "folder": self.folders[scores.job],
        }
        return (
            cells
            | scores.means
            | {"seconds": scores.seconds}
            | {key: facts[key] for key in facts if key not in cells}
        )

    def notices(self, results: list[Scores[RunJob]]) -> list[str]:
        """Each once, with the jobs that it concerns unless that is all of them."""
        concerned: dict[str, list[str]] = {}
        for scores in results:
            for notice in scores.notices:
                concerned.setdefault(notice, []).append(self.labels[scores.job])
        return [
            notice if len(labels) == len(results) else f"{name_list(f'[{each}]' for each in labels)} {notice}"
            for notice, labels in concerned.items()
        ]

    def swept_values(self) -> dict[str, list[Any]]:
        values = {key: [job.swept[key] for job in self.jobs if key in job.swept] for key in self.keys}
        return {key: list({repr(value): value for value in each}.values()) for key, each in values.items()}

    def shared_values(self) -> Settings:
        """Keys that have one value in all the jobs that have them."""
        values = [flatten(job.values) for job in self.jobs]
        shared = common(values)
        if self._names_weights and not self._listed:  # A built-in segmenter may have been spared them.
            shared |= common([{WEIGHTS: each[WEIGHTS]} for each in values if each.get(WEIGHTS)] or [{}])
        # Each listed method carries all its segmenter's keys, which another segmenter must not be given.
        varying = {*self.keys, *(under(shared, "segmenter") if self._listed else ())}
        return {key: value for key, value in shared.items() if key not in varying}

    def _listed_methods(self) -> dict[str, Settings]:
        """The `methods` that were asked for, with presets and paths resolved."""
        own = {
            job.name: under(flatten(job.values), "segmenter", "measurer", "threshold") for job in self.jobs
        }
        shared = self.shared_values()
        return {
            name: {
                key: value for key, value in settings.items() if key not in self.keys and key not in shared
            }
            for name, settings in own.items()
        }

    def _labels(self, short: dict[str, str]) -> dict[RunJob, str]:
        """What varies, as in `frangi noise=4`."""
        shared = self.jobs[0].name if len({job.name for job in self.jobs}) == 1 else ""
        words = {job: [self.methods[job].removeprefix(shared)] for job in self.jobs}
        for key, values in self.swept_values().items():
            typed = list(map(as_typed, values))
            labels = dict(zip(typed, short_paths(typed), strict=True))
            for job in self.jobs:
                if key in job.swept and not makes_methods(key):
                    words[job].append(f"{short[key]}={labels[as_typed(job.swept[key])]}")
        return {job: " ".join(own).strip() or job.name for job, own in words.items()}


def _folder_names(jobs: list[RunJob], short: dict[str, str], bare: set[str]) -> dict[RunJob, str]:
    def spelt(job: RunJob) -> str:
        words = [
            ("" if key in bare else f"{short[key]}-") + as_typed(value) for key, value in job.swept.items()
        ]
        return re.sub(r"[^\w.+-]+", "_", (" ".join(words) or job.name).replace("=", "-")).strip("._")

    names = {job: spelt(job) for job in jobs}
    counts = Counter([*(name.lower() for name in names.values()), *SWEEP_FILES, EARLIER])
    return {
        job: name if counts[name.lower()] == 1 and len(name) <= 80 else f"{name[:70]}_{digest(job.swept)[:8]}"
        for job, name in names.items()
    }
