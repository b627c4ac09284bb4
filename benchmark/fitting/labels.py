"""Vessel labels from a segmenter, for photographs that have none."""

from dataclasses import dataclass

from fundusbench.core.case import Case, Cases
from fundusbench.core.roles import Segmenter


@dataclass(frozen=True)
class ModelLabelled:
    """The same cases, each with a `vessels` mask. One that the segmenter made has `parameters["labels"]`."""

    cases: Cases
    segmenter: Segmenter

    @property
    def ids(self) -> list[str]:
        return self.cases.ids

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> Case:
        case = self.cases[index]
        if "vessels" not in case.masks:
            case.masks["vessels"] = (
                self.segmenter.segment(case.photo) >= self.segmenter.threshold()
            ) & case.fov
            case.parameters["labels"] = "model"
        return case
