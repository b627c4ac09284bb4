"""Phantoms in Python: one after another, or as a data set for a training loop."""

import multiprocessing
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.context import get_spawning_popen
from typing import Any

import numpy as np

from fundusbench.core.case import Case, Cases
from fundusbench.core.errors import InputError

from ..config.cases import CasesConfig
from ..config.composition import compose


def generate(n: int | None = None, seed: int = 0, overrides: Sequence[str] = ()) -> Iterator[Case]:
    """Make phantoms one at a time: the same ones that `fundusbench generate` writes.

    Args:
        n: How many; default: 16.
        seed: Decides the eyes. Case 7 of a seed is the same for any `n`.
        overrides: Keys as on the command line, such as `["generator.width=3504"]`.

    Returns:
        The cases, each made when it is asked for.

    Example:
        >>> [case.image.shape[1] for case in fundusbench.generate(n=2, overrides=["generator.width=128"])]
        [128, 128]
    """
    cases = _compose(n, seed, overrides).open()
    return (cases[index] for index in range(len(cases)))


class Phantoms:
    """A sequence of phantoms, each made when it is indexed. It starts no process, so a DataLoader may.

    A DataLoader's batch is a dict of tensors: `image`, `fov`, and each mask by name.

    Args:
        n: How many there are in each epoch.
        split: `train` or `test`, two streams with no eye in common.
        seed: Decides the eyes.
        overrides: Keys as on the command line, such as `["generator=varied"]`.
        transform: Applied to each case, such as a random crop.

    Example:
        >>> eyes = fundusbench.Phantoms(n=1000, split="train", overrides=["generator.width=128"])
        >>> len(eyes), eyes[0].masks["vessels"].dtype.name
        (1000, 'bool')
    """

    def __init__(
        self,
        n: int = 16,
        split: str = "test",
        seed: int = 0,
        overrides: Sequence[str] = (),
        transform: Callable[[Case], Any] | None = None,
    ) -> None:
        if any(word.startswith("dataset=") and word != "dataset=phantoms" for word in overrides):
            raise InputError("Phantoms makes phantoms; `generate` also reads real sets.")
        self._config = _compose(n, seed, overrides, f"dataset.split={split}")
        self._config.generator.identity()  # A wrong atlas is refused here, and not in a worker.
        self._transform = transform
        self._by_epoch: dict[int, Cases] = {}
        # In shared memory, so that a DataLoader's persistent workers see it change.
        self._epoch = multiprocessing.RawValue("q", 0)

    def set_epoch(self, epoch: int) -> None:
        """Move on to `n` eyes that no other epoch has. Call it before each epoch, as for a sampler."""
        if operator.index(epoch) < 0:
            raise InputError(f"epoch is {epoch}; expected 0 or more.")
        self._epoch.value = epoch

    def __len__(self) -> int:
        return self._config.n or 0

    def __getitem__(self, index: int) -> Any:
        case = self._cases()[index]
        if collate := sys.modules.get("torch.utils.data._utils.collate"):
            collate.default_collate_fn_map.setdefault(Case, _collate)
        return self._transform(case) if self._transform else case

    def _cases(self) -> Cases:
        if (epoch := self._epoch.value) not in self._by_epoch:
            dataset: Any = self._config.dataset
            moved = replace(dataset, first=dataset.first + epoch * len(self))
            self._by_epoch = {epoch: replace(self._config, dataset=moved).open()}
        return self._by_epoch[epoch]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        # Shared memory can only go to a child that is being started. Any other copy gets its own.
        return vars(self) if get_spawning_popen() else {**vars(self), "_epoch": self._epoch.value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_epoch"], int):
            self._epoch = multiprocessing.RawValue("q", state["_epoch"])


def _compose(n: int | None, seed: int, overrides: Sequence[str], *more: str) -> CasesConfig:
    counted = [] if n is None else [f"n={n}"]
    # A plain string is passed on whole, for `compose` to refuse.
    return compose(
        CasesConfig,
        overrides if isinstance(overrides, str) else [*counted, f"seed={seed}", *more, *overrides],
    )


def _collate(batch: list[Case], **_: Any) -> dict[str, Any]:
    import torch

    if len({case.fov.shape for case in batch}) > 1:
        raise InputError("These phantoms differ in size; crop them alike with Phantoms(transform=...).")
    layers = [{"image": case.image, "fov": case.fov, **case.masks} for case in batch]
    empty = np.zeros_like(batch[0].fov)
    names = dict.fromkeys(name for each in layers for name in each)
    stacks = {name: torch.from_numpy(np.stack([each.get(name, empty) for each in layers])) for name in names}
    return {"id": [case.id for case in batch], **stacks}
