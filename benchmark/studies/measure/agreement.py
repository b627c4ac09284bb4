"""How far the default pipeline's numbers agreed with references, as `scripts/measure_agreement.py` found."""

import json
from pathlib import Path
from typing import Any

from fundusbench.metrics.measuring.builtin import Builtin
from fundusbench.segmenters.unet import UNet

from .keys import MeasureConfig

FILE = Path(__file__).with_name("agreement.json")


def pipeline_identity() -> dict[str, str]:
    """Of the weights that the default segmenter and measurer use."""
    return UNet().identity() | Builtin().identity()


def known_agreement(config: MeasureConfig) -> list[dict[str, Any]]:
    """A `title` and `rows` for each reference; none unless they were measured with this very pipeline."""
    stored = json.loads(FILE.read_bytes())
    is_default = config.segmenter == UNet() and config.measurer == Builtin()
    return stored["references"] if is_default and stored["identity"] == pipeline_identity() else []
