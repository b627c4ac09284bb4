"""From configs of `run` to jobs that share the cases and segmenters that they can."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from fundusbench.core.case import Case
from fundusbench.core.errors import InputError
from fundusbench.core.targets import BIOMARKERS
from fundusbench.generators.camera import Camera
from fundusbench.generators.twins import CameraFaults, without_faults
from fundusbench.metrics.measuring.builtin import Builtin
from fundusbench.segmenters.adapters.predictions import Predictions
from fundusbench.segmenters.truth import Truth

from ..config.parts import name_of
from ..config.saving import digest, part_keys
from ..config.scoring import RunConfig
from ..config.settings import Settings
from ..datasets.phantoms import PhantomSet
from .jobs import Keep, Method, RunJob, Source, method_name, source_keys


def plan_jobs(
    configs: Sequence[RunConfig], swept: Sequence[Settings] = (), keep: Keep = "report"
) -> list[RunJob]:
    """Check every config before any work starts. Jobs share the cases and segmenters that they can."""
    sources: dict[str, Source] = {}
    methods: dict[str, Method] = {}
    jobs: list[RunJob] = []
    checked = set()
    for config, varied in zip(configs, swept or [{}] * len(configs), strict=True):
        labelled = config.truth != "self"
        needed = config.dataset.real and (labelled, config.truth_needed())
        shares_eyes = labelled and type(config.dataset) is PhantomSet
        generator, camera = without_faults(config.generator) if shares_eyes else (config.generator, None)
        faultless = replace(config, generator=generator)
        if (key := digest([needed, config.n, source_keys(faultless)])) not in sources:
            sources[key] = Source.open(faultless, labelled)
        source = sources[key]
        if not labelled and isinstance(config.segmenter, Predictions | Truth):
            raise InputError(
                "truth=self needs a segmenter that looks at the photograph, to show it two of them."
            )
        if (key := digest([part_keys(config.segmenter), config.target])) not in methods:
            methods[key] = Method.open(config.segmenter, source.ids, config.target)
        elif (key, digest(source.ids)) not in checked:
            methods[key].segmenter.check(source.ids)
        checked.add((key, digest(source.ids)))
        config.segmenter = methods[key].segmenter
        config.measurer = config.measurer or Builtin()
        config.measurer.check()
        parts = (
            _name(config),
            source,
            methods[key],
            config.scoring(),
            config.timeout,
            _degradation(config, camera, source.cases),
            keep,
            config.measurer,
        )
        jobs.append(RunJob(*parts, config=config, swept=varied))
    return jobs


def _degradation(config: RunConfig, camera: Camera | None, cases: Any) -> Callable[[Case], Case] | None:
    """The camera's faults that the source lacks, and then `degrade`."""
    changes = [camera and CameraFaults(camera, cases.seed, cases.split), config.degradation()]
    return _InTurn(tuple(filter(None, changes))) if any(changes) else None


@dataclass(frozen=True)
class _InTurn:
    changes: tuple[Any, ...]

    def __call__(self, case: Case) -> Case:
        return reduce(lambda changed, change: change(changed), self.changes, case)


def _name(config: RunConfig) -> str:
    """The user's name for the method, else the segmenter's and any measurer's."""
    name = method_name(config.segmenter)
    if config.target == BIOMARKERS and (name == "truth" or type(config.measurer) is not Builtin):
        tool = Path(str(getattr(config.measurer, "call", "")).split(" {")[0].rpartition(" ")[2]).name
        name += f" + {tool or name_of('measurer', config.measurer)}"
    return config.name or name
