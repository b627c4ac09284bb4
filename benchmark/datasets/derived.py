"""The base of cases that are another set's, changed as they are read."""

from dataclasses import dataclass

from fundusbench.core.case import Cases


@dataclass(frozen=True)
class Derived:
    """Cases that stand one for one in the place of others. A subclass adds `__getitem__`."""

    originals: Cases

    @property
    def ids(self) -> list[str]:
        return self.originals.ids

    def __len__(self) -> int:
        return len(self.originals)
