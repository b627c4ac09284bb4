"""How a case shows itself in a notebook."""

import base64
from html import escape
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_WIDTH = 440


def case_html(id: str, image: NDArray[np.uint8], masks: dict[str, Any], parameters: dict[str, Any]) -> str:
    """The photograph beside its vessels, over a table of what is known about it."""
    pictures = [cv2.cvtColor(image, cv2.COLOR_RGB2BGR)]
    if "vessels" in masks:
        pictures.append(masks["vessels"] * np.uint8(255))
    height, width = image.shape[:2]
    marked = ", ".join(name for name, mask in masks.items() if mask.any())
    facts = {"case": id, "size": f"{width} × {height}", "truth": marked or "none"}
    drawn = f"<details><summary>Parameters</summary>{_table(parameters)}</details>"
    return f"<div>{' '.join(map(_picture, pictures))}{_table(facts)}{drawn if parameters else ''}</div>"


def _picture(pixels: NDArray[np.uint8]) -> str:
    size = _WIDTH, max(1, round(pixels.shape[0] * _WIDTH / pixels.shape[1]))
    png = cv2.imencode(".png", cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))[1]
    return (
        f'<img alt="" style="display: inline" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )


def _table(values: dict[str, Any]) -> str:
    cells = {key: f"{value:.4g}" if isinstance(value, float) else str(value) for key, value in values.items()}
    rows = "".join(f"<tr><th>{escape(key)}</th><td>{escape(text)}</td></tr>" for key, text in cells.items())
    return f"<table>{rows}</table>"
