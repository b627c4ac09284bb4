"""Times work in a process of its own, so that peak memory is its own too."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import psutil

REPOSITORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Timing:
    """Seconds on the clock and on the CPU, and the peak resident memory of all its processes in MB."""

    wall: float
    cpu: float
    peak: float


class Figure(NamedTuple):
    """A measured value, and the bound that it should keep."""

    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and self.value >= (self.at_least or 0)


class Failed(Exception):
    """The work ended with an error."""


@dataclass
class Bench:
    """Runs each piece of work once, in a scratch folder, and keeps its timing."""

    folder: Path
    environment: dict[str, str] = field(default_factory=dict)
    timings: dict[str, Timing] = field(default_factory=dict)

    def python(self, job: str, width: int, *arguments: str) -> Timing:
        """A function of `jobs`, after its imports, its inputs and a warm-up."""
        label = " ".join([job, *arguments, f"at {width} px"])
        if label not in self.timings:
            whole, printed = self._spawn(["-m", "scripts.speed.jobs", job, str(width), *arguments])
            self._keep(label, replace(whole, **json.loads(printed.splitlines()[-1])))
        return self.timings[label]

    def command(self, line: str, repeats: int = 1) -> Timing:
        """A whole command line, from start to exit; the best of `repeats`."""
        label = f"fundusbench {line}"
        if label not in self.timings:
            runs = [self._spawn(["-m", "fundusbench", *shlex.split(line)])[0] for _ in range(repeats)]
            self._keep(label, min(runs, key=lambda timing: timing.wall))
        return self.timings[label]

    def _keep(self, label: str, timing: Timing) -> None:
        self.timings[label] = timing
        print(f"{timing.wall:9.3f} s {timing.cpu:9.3f} CPU s {timing.peak:6.0f} MB  {label}", flush=True)

    def _spawn(self, words: list[str]) -> tuple[Timing, str]:
        # The benchmark's runs must not reach the user's own MLflow server.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
        environment |= self.environment
        environment["PYTHONPATH"] = str(REPOSITORY) if words[1].startswith("scripts") else ""
        start, spent, peak = time.perf_counter(), _children_cpu(), 0
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            process = psutil.Popen(
                [sys.executable, *words], cwd=self.folder, env=environment, stdout=out, stderr=errors
            )
            family, looked = [process], start
            while True:
                with contextlib.suppress(psutil.Error):
                    if (
                        time.perf_counter() > looked + 0.25
                    ):  # Listing processes costs more than weighing them.
                        family, looked = [process, *process.children(recursive=True)], time.perf_counter()
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                    status = process.wait(0.02)
                    break
            timing = Timing(time.perf_counter() - start, _children_cpu() - spent, peak / 2**20)
            out.seek(0)
            errors.seek(0)
            if status:
                raise Failed(f"{' '.join(words[1:])}: {errors.read().strip()[-400:]}")
            return timing, out.read()


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system
