"""Compare finished runs with paired statistics.

Usage: fundusbench compare A B ... [key=value ...]

Each of A, B, ... is a result folder, a sweep's folder or an MLflow run id. The first is the baseline.
"""

from ..studies.compare.keys import CompareConfig

Config = CompareConfig


def main(config: Config) -> int:
    from ..tracking.tracker import Tracker

    with Tracker(config.tracking) as tracker:
        from ..studies.compare.study import run_comparison

        return run_comparison(config, tracker)
