"""Registers the phantom and its stages, by address so that listing them imports none."""

from fundusbench.core.plugins import hookimpl

_STAGES = {
    "background/standard": "background:Background",
    "disc/standard": "disc:Disc",
    "vessels/standard": "vessels:Vessels",
    "lesions/standard": "lesions:Lesions",
    "extra/standard": "stage:Stage",
    "camera/standard": "camera:Camera",
    "tracing/standard": "tracing:Tracing",
}


@hookimpl
def fundusbench_generators() -> dict[str, str]:
    return {"phantom": "fundusbench.generators.phantom:Phantom"}


@hookimpl
def fundusbench_stages() -> dict[str, str]:
    return {name: f"fundusbench.generators.{address}" for name, address in _STAGES.items()}
