"""Runs the commands behind docs/evidence.md, and writes each section's tables as Markdown.

Parts share their results, which are kept in --out. A command is run again only if it was interrupted, or if
its files or our code have changed. A sweep then reuses the scores that still hold.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from fundusbench.benchmark.console import warn
from fundusbench.core.errors import InputError
from fundusbench.generators.phantom import VERSION
from scripts.evidence import atlases, foretelling, networks, papers, segmenters
from scripts.evidence.workspace import SETS, Workspace

PARTS: dict[str, Callable[[Workspace], Iterator[str]]] = {
    "networks": networks.gaps,
    "unlabelled": networks.without_labels,
    "checks": atlases.checks,
    "disease": atlases.disease_and_pigment,
    "order": segmenters.suite_order,
    "judge": foretelling.judge,
    "foretelling": foretelling.foretelling,
    "appearance": foretelling.appearance,
    "thesis": papers.thesis,
    "disc": papers.disc,
    "seeds": papers.thesis_seeds,
    "baroni": papers.baroni,
    "shipped": segmenters.shipped_weights,
    "speed": segmenters.speed,
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m scripts.evidence", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--out", type=Path, default="results/evidence", help="default: %(default)s")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("FUNDUSBENCH_DATA"),
        help="holds HRF, STARE, CHASE_DB1, FIVES and reference/idrid; default: FUNDUSBENCH_DATA",
    )
    parser.add_argument("--fives", type=Path, help="the 16 FIVES eyes with splits.csv; default: DATA/fives16")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="the columns; default: all")
    for name in networks.M2U_NET:
        parser.add_argument(f"--m2u-{name}", type=Path, help=f"M2U-Net's ONNX file for {name.upper()}")
    parser.add_argument(
        "--judges", type=Path, help="more ONNX networks: a YAML list of name, weights, diameter and so on"
    )
    parser.add_argument("--workers", type=int, help="default: one for each core")
    parser.add_argument("--tiny", action="store_true", help="a trial of this script, whose figures are void")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    if not options.data:
        parser.error("name the folder of real images with --data")
    data = options.data.resolve()
    given = {name: path for name in networks.M2U_NET if (path := getattr(options, f"m2u_{name}"))}
    work = Workspace(
        options.out.resolve(),
        data,
        (options.fives or data / "fives16").resolve(),
        list(options.sets),
        networks.published(given),
        networks.read_judges(options.judges) if options.judges else {},
        options.workers,
        options.tiny,
    )
    work.out.mkdir(parents=True, exist_ok=True)
    return max([_write_part(name, work) for name in options.parts or PARTS])


def _write_part(name: str, work: Workspace) -> int:
    """Returns the exit status. A part that stops leaves no earlier tables behind, and the others go on."""
    (path := work.out / f"{name}.md").unlink(missing_ok=True)
    method = "A tiny trial, which is no evidence." if work.tiny else f"With generator version {VERSION}."
    try:
        text = "\n\n".join([f"## {name}", method, *PARTS[name](work)]) + "\n"
    except InputError as error:
        warn(f"The part {name} stopped. {error}")
        return 1
    path.write_text(text, "utf-8")
    print(text, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
