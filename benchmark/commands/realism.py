"""Tests phantoms against a real set: how they look, and how well they foretell segmenters' scores."""

from fundusbench.benchmark.realism.keys import RealismConfig

Config = RealismConfig


def main(config: Config) -> int:
    from fundusbench.benchmark.realism.study import run_study

    return run_study(config)
