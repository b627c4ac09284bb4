"""What all adapters share: they serve any target, also one of two structures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.core.label_codings import split_av
from fundusbench.core.picture import Picture
from fundusbench.core.roles import Segmenter
from fundusbench.core.targets import DISC_CUP, PARTS
from fundusbench.metrics.two_maps import from_channels

MOST_MARKED = 0.75  # An output that marks more of the field, but not all, is taken to be inverted.


@dataclass
class Adapter(Segmenter):
    """The keys that say where an output holds arteries and veins, or disc and cup."""

    channels: list[int] | None = knob(
        None, "For two structures: their channels from 0, as [artery,vein], [artery,vein,both] or [disc,cup]."
    )
    av_coding: str | None = knob(
        None, "How labels show arteries and veins: labels (0 to 3), greys, colours, channels, or as in 2/1/3."
    )

    _target = "vessels"

    @property
    def parts(self) -> tuple[str, ...]:
        """The two structures that are asked for, or none."""
        return PARTS.get(self._target, ())

    def aim(self, target: str) -> None:
        self._target = target
        idle = ["channel"] if self.parts else ["channels", "av_coding"]
        for key in idle + ["av_coding"] * (target == DISC_CUP):
            if getattr(self, key, None) is not None:
                instead = " Name both structures' with segmenter.channels." if key == "channel" else ""
                raise InputError(f"segmenter.{key} has no meaning for target={target}.{instead}")
        if self.channels is not None and (len(self.channels) not in (2, 3) or min(self.channels) < 0):
            raise InputError(f"segmenter.channels is {self.channels}; expected two or three, as in [1,2].")

    def kinds(self, picture: Picture) -> NDArray[Any]:
        """The arteries and the veins of a picture of labels, stacked."""
        masks = split_av(picture, self.av_coding, "segmenter.av_coding", numbers="labels")
        return np.stack([masks["arteries"], masks["veins"]])

    def by_keys(self, array: NDArray[Any]) -> NDArray[Any]:
        """Two maps from an array, if `av_coding` or `channels` says how. Any other is left as it is."""
        if self.av_coding:
            return self.kinds(Picture(array.squeeze(), "The prediction"))
        return from_channels(self._target, array.squeeze(), self.channels) if self.channels else array
