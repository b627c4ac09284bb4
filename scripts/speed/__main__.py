"""Times every feature beside its peers, with peak memory. Run it from the repository, on an idle machine.

The peers need `pip install monai`. Set FUNDUSBENCH_DATA to time real photographs in place of phantoms; the
parts `fit` and `foretell` need it. The part `waits` times the first run, sweeps and `compare`.
"""

import argparse
import os
import platform
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from fundusbench.benchmark.console import print_table, warn
from fundusbench.benchmark.tables import write_json
from scripts.speed import parts, waits
from scripts.speed.measure import Bench, Failed, Figure
from scripts.speed.scaling import scaling
from scripts.speed.studio import studio

QUICK = (
    *(parts.phantoms, parts.generate, parts.metrics, parts.noise, parts.frangi, parts.segmenters),
    *(parts.start, parts.features, studio, waits.waits, waits.fit),
)
SLOW = (parts.commands, parts.cases, scaling, waits.foretell)
PARTS = {part.__name__: part for part in (*QUICK, *SLOW, waits.first_run)}


def main() -> int:
    parser = argparse.ArgumentParser("python -m scripts.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument(
        "--quick", action="store_true", help="one size of each, and no slow part: about 8 minutes"
    )
    parser.add_argument("--json", type=Path, help="also write every figure to this file")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    names = options.parts or [part.__name__ for part in (*QUICK, *SLOW * (not options.quick))]
    if data := os.environ.get("FUNDUSBENCH_DATA"):
        os.environ["FUNDUSBENCH_DATA"] = str(Path(data).resolve())
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}; {'real photographs at 700 and 3504 px' if data else 'phantoms throughout'}")
    figures: list[Figure] = []
    broken = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        bench.command("run n=2")  # Creates the MLflow store, and fills Numba's cache.
        for name in names:
            try:
                figures.extend(PARTS[name](bench, options.quick))
            except Failed as error:
                broken.append(name)
                warn(f"The part {name} stopped. {error}")
    print_table([_row(figure) for figure in figures], "\nFigures")
    if options.json:
        timings = {label: asdict(timing) for label, timing in bench.timings.items()}
        write_json(
            options.json, {"machine": machine, "figures": list(map(_row, figures)), "timings": timings}
        )
    return int(bool(broken) or not all(figure.met for figure in figures))


def _row(figure: Figure) -> dict[str, str | float]:
    target = (
        f"≤ {figure.at_most:g}" if figure.at_most else f"≥ {figure.at_least:g}" if figure.at_least else ""
    )
    verdict = "" if not target else "met" if figure.met else "MISSED"
    return {"figure": figure.name, "measured": figure.value, "target": target, "verdict": verdict}


if __name__ == "__main__":
    sys.exit(main())
