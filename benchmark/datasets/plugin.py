"""Registers the built-in data sets, by address so that listing them imports none."""

from fundusbench.core.plugins import hookimpl

_DATASETS = {
    "phantoms": "phantoms:PhantomSet",
    "hrf": "hrf:Hrf",
    "stare": "stare:Stare",
    "drive": "drive:Drive",
    "chase": "chase:Chase",
    "fives": "fives:Fives",
    "folder": "folder:Folder",
}


@hookimpl
def fundusbench_datasets() -> dict[str, str]:
    return {name: f"fundusbench.benchmark.datasets.{address}" for name, address in _DATASETS.items()}
