"""Runs each command once, and keeps its output for every part that needs it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fundusbench.benchmark.config.saving import digest
from fundusbench.benchmark.console import warn
from fundusbench.benchmark.tables import read_csv
from fundusbench.benchmark.versions import code_version
from fundusbench.core.errors import InputError
from fundusbench.segmenters.adapters.sources import hash_files

REPOSITORY = Path(__file__).parents[2]
TITLES = {"hrf": "HRF", "stare": "STARE", "fives": "FIVES", "chase": "CHASE_DB1"}
SETS = tuple(TITLES)

# A sweep's `methods`: the keys of each, by its name.
Methods = dict[str, dict[str, Any]]


@dataclass
class Workspace:
    """What the user gave, and the folder `out` in which the commands run."""

    out: Path
    data: Path
    fives: Path
    sets: list[str]
    published: Methods
    judges: Methods
    workers: int | None
    tiny: bool

    def among(self, *names: str) -> list[str]:
        """Those of these sets that were asked for."""
        if not (chosen := [name for name in names if name in self.sets]):
            raise InputError(f"It needs one of these in --sets: {', '.join(names)}.")
        return chosen

    def dataset(self, name: str) -> list[str]:
        kind, root = ("folder", self.fives) if name == "fives" else (name, self.data / TITLES[name])
        return [f"dataset={kind}", f"dataset.root={root}"]

    def run(self, name: str, *words: str, tiny: str = "", suffix: str = "", weights: str = "") -> Path:
        """The `out` of a command. Its text is beside that, with the suffix `.log`.

        Args:
            tiny: The keys that shrink it for a trial.
            weights: A hash of the files that it reads and that are not ours.
        """
        line = [*words, *tiny.split() * self.tiny]
        out = self.out / f"{name}-{digest(line)[:6]}{suffix}"
        done, log, stamp = out.with_suffix(".done"), out.with_suffix(".log"), digest([self._code, weights])
        if done.exists() and done.read_text() == stamp and out.exists():
            return out
        warn(f"{time.strftime('%H:%M:%S')} fundusbench {shlex.join(line)}")
        done.unlink(missing_ok=True)
        # Only a sweep resumes. The other commands would refuse their old output.
        if suffix:
            for file in self.out.glob(f"{out.name}*"):
                file.unlink()
        elif words[0] != "run" and out.exists():
            shutil.rmtree(out)
        line += [f"out={out}", *[f"workers={self.workers}"] * bool(self.workers)]
        # These runs must not reach the user's own MLflow server.
        environment = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
        with log.open("w") as text:
            command = [sys.executable, "-m", "fundusbench", *line]
            if subprocess.call(command, cwd=self.out, env=environment, stdout=text, stderr=text):
                raise InputError(f"{log} ends with: {log.read_text('utf-8')[-400:].strip()}")
        done.write_text(stamp)
        return out

    def dice(self, name: str, methods: Methods, *words: str, weights: str = "") -> pd.DataFrame:
        """A row for each case, and a column for each method. The methods share each case."""
        experiment = self.out / f"methods-{digest(methods)[:6]}.yaml"
        experiment.write_text(json.dumps({"metrics": ["dice"], "methods": methods}), "utf-8")
        weights += hash_files(Path(keys["weights"]) for keys in methods.values() if "weights" in keys)
        out = self.run(name, "run", f"experiment={experiment.name}", *words, weights=weights)
        jobs = read_csv(out / "sweep.csv", ("name", "folder")).set_index("name")["folder"]
        return pd.DataFrame({each: read_csv(out / jobs[each] / "cases.csv")["dice"] for each in methods})

    def real_dice(self, methods: Methods, name: str, split: str) -> pd.DataFrame:
        words = [*self.dataset(name), f"dataset.split={split}", *["n=2"] * self.tiny]
        return self.dice(f"{name}-{split}", methods, *words)

    def realism(self, name: str, *words: str, tiny: str) -> dict[str, Any]:
        """Its realism.json, with its folder as `out`."""
        out = self.run(name, "realism", *words, tiny=tiny)
        return {**json.loads((out / "realism.json").read_bytes()), "out": out}

    @cached_property
    def _code(self) -> list[str]:
        shipped = [*REPOSITORY.glob("generators/atlases/*"), *REPOSITORY.glob("segmenters/weights/*")]
        experiments = REPOSITORY.glob("conf/*/*.yaml")
        return [code_version("generators", "segmenters", "metrics"), hash_files([*shipped, *experiments])]
