"""Where users wait longest. Each aim halves the time of release 0.3.0, or better."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from scripts.speed.measure import Bench, Failed, Figure
from scripts.speed.parts import DEFAULT_WIDTH, FULL
from scripts.speed.scaling import sweep_overhead

_FIRST_RUN_SECONDS, _FORETELLING_SECONDS = 8.5, 360


def waits(bench: Bench, quick: bool) -> Iterator[Figure]:
    """Those that need no real photographs."""
    for width in (DEFAULT_WIDTH,) if quick else (DEFAULT_WIDTH, FULL):
        for knob in ("noise=1,2,4,6,8", "blur=0.5,1,1.5,2,3"):
            ratio = bench.python("camera_sweep", width, knob).cpu / bench.python("phantom", width).cpu
            yield Figure(f"Phantoms of {width} px for camera.{knob}, over the cost of one", ratio, 2)
    yield from first_run(bench, quick)
    bench.command(
        "run -m segmenter=log_ann,frangi generator.camera.noise=range(0,15) generator.width=400 out=thirty"
    )
    yield Figure("compare of 30 runs, s", bench.command("compare thirty").wall, 2)
    yield from sweep_overhead(bench)


def first_run(bench: Bench, quick: bool) -> Iterator[Figure]:
    """With no kernel compiled and no MLflow store."""
    (folder := bench.folder / "installed").mkdir(exist_ok=True)
    fresh = Bench(folder, {"NUMBA_CACHE_DIR": str(folder / "kernels")})
    yield Figure("The first run after installing, s", fresh.command("run").wall, _FIRST_RUN_SECONDS)


def fit(bench: Bench, quick: bool) -> Iterator[Figure]:
    line = f"fit dataset=hrf dataset.root={_real('HRF')}"
    bench.command(f"{line} n=1 rounds=1 check.n=1")  # Compiles its kernels.
    gaussians = bench.command(line).cpu / bench.python("scipy_gaussian", FULL).cpu
    yield Figure("fit on 15 HRF images with its check, in SciPy Gaussian filters", gaussians, 200)


def foretell(bench: Bench, quick: bool) -> Iterator[Figure]:
    line = f"realism experiment=foretell_stare dataset.root={_real('STARE')}"
    yield Figure("realism experiment=foretell_stare, s", bench.command(line).wall, _FORETELLING_SECONDS)


def _real(name: str) -> str:
    if "FUNDUSBENCH_DATA" not in os.environ:
        raise Failed(f"It needs FUNDUSBENCH_DATA, a folder that holds {name}.")
    return shlex.quote(str(Path(os.environ["FUNDUSBENCH_DATA"], name)))
