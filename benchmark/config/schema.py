"""The keys that every command has, and how a config declares a choice among plugins."""

from dataclasses import dataclass, field
from typing import Any

from fundusbench.core.knobs import knob


@dataclass(frozen=True)
class Group:
    """A field that the user fills by naming a plugin of this `kind`, as in `segmenter=frangi`."""

    kind: str
    default: str


def group(kind: str, default: str) -> Any:
    """Declare a dataclass field that `compose` fills with the chosen part."""
    return field(default=None, metadata={"group": Group(kind, default)})


@dataclass
class Tracking:
    uri: str | None = knob(
        None, "The MLflow store or server; default: MLFLOW_TRACKING_URI, else mlflow.db in this folder."
    )
    experiment: str | None = knob(
        None, "The MLflow experiment; default: MLFLOW_EXPERIMENT_NAME, else fundusbench."
    )
    photos: bool = knob(False, "Let pictures of real eyes go to an MLflow server.")


@dataclass
class CommandConfig:
    """The base of the config of every command that computes."""

    seed: int = knob(0, "Decides the phantoms, and every other random draw.")
    out: str | None = knob(None, "Where results go; default: a new place under results/.", path=True)
    name: str | None = knob(None, "The method's name in tables and MLflow, which groups repeats.")
    workers: int | None = knob(
        None, "Default: the cores that it may use.", unit="processes", bounds=(1, 1024)
    )
    tracking: Tracking = field(default_factory=Tracking)
