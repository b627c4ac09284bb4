"""Charts for print, drawn by Matplotlib at the width of a journal's column."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from ..tables import format_cell
from .chart_types import Chart, HeatMap, line_style

_WIDTH, _HEIGHT, _LINE = 3.5, 2.5, 0.15  # Inches.
_LETTERS_ACROSS = 50
_MARKERS = "os^Dv<>PX"  # They tell lines apart in black and white.
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.parse_math": False,  # A user's $ is no formula.
    "pdf.fonttype": 42,  # Publishers refuse Matplotlib's default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "fundusbench",
}
# Without dates, the same figure has the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None, "Creator": None}}


def chart_files(chart: Chart | HeatMap) -> dict[str, bytes]:
    """The chart's `pdf` and `svg`."""
    with print_style():
        return figure_files(_lines(chart) if isinstance(chart, Chart) else _heat_map(chart))


def figure_files(figure: Figure, kinds: Sequence[str] = ("pdf", "svg")) -> dict[str, bytes]:
    files = {}
    with print_style():
        if layout := figure.get_layout_engine():  # Saving would draw everything once more for this.
            layout.execute(figure)
            figure.set_layout_engine(None)
        for kind in kinds:
            figure.savefig(buffer := io.BytesIO(), format=kind, metadata=_METADATA[kind])
            files[kind] = buffer.getvalue()
    return files


@contextmanager
def print_style() -> Iterator[None]:
    """Ours alone, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _lines(chart: Chart) -> Figure:
    names = [line.name for line in chart.lines]
    columns = max(1, min(len(names), _LETTERS_ACROSS // (max(map(len, names)) + 8)))
    columns = len(names) if sum(len(name) + 8 for name in names) <= _LETTERS_ACROSS else columns
    named = any(names)
    width = max(_WIDTH, _WIDTH * (max(map(len, names)) + 8) / _LETTERS_ACROSS, _LINE * len(chart.categories))
    height = _HEIGHT + named * _LINE * -(-len(names) // columns) + _slant_height(chart.categories, width)
    figure = Figure((width, height), layout="constrained")
    axes, handles = figure.subplots(), []
    for number, line in enumerate(chart.lines):
        x, y, low, high = line.points().T
        x = x + chart.offset(number)
        colour, dashes = line_style(number)
        stroke: dict[str, Any] = {"color": colour, "lw": 1.2, "ls": (0, dashes) if dashes else "-"}
        if line.curve:
            axes.plot(*line.curve, **stroke)
        if chart.joined and len(x) > 1:
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        else:
            axes.vlines(x, low, high, colors=colour, linewidth=1.2)
        stroke |= {"ls": "none"} if line.curve or not chart.joined else {}
        handles += axes.plot(x, y, marker=_MARKERS[number % len(_MARKERS)], markersize=3.5, **stroke)
    x_span, y_span = chart.spans()
    axes.set(xlim=x_span, ylim=y_span, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(axis="y", color="#e4e4e4", linewidth=0.6)
    axes.set_axisbelow(True)
    if chart.categories:
        _name_ticks(axes, chart.categories, width)
    if named:
        key = figure.legend(handles, ["?"] * len(names), loc="outside upper center", ncols=columns)
        for text, name in zip(key.get_texts(), names, strict=True):
            text.set_text(name)  # `legend` would drop a name that starts with an underscore.
    return figure


def _heat_map(chart: HeatMap) -> Figure:
    colours, white = chart.colours()
    down, across = white.shape
    width = max(_WIDTH, 0.6 + 0.5 * across + 0.065 * max(map(len, chart.y_ticks)))
    figure = Figure((width, 0.9 + 0.26 * down + _slant_height(chart.x_ticks, width)), layout="constrained")
    axes = figure.subplots()
    axes.pcolormesh(np.arange(across), np.arange(down), colours, shading="nearest", edgecolors="white")
    for (row, column), value in np.ndenumerate(np.array(chart.values, float)):
        colour = "white" if white[row, column] else "black"
        axes.text(column, row, format_cell(value), ha="center", va="center", color=colour, fontsize=7)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=(down - 0.5, -0.5), frame_on=False)
    axes.set_title(chart.caption or chart.value_label, fontsize=8, wrap=True)
    axes.set_yticks(range(down), chart.y_ticks)
    axes.tick_params(length=0)
    _name_ticks(axes, chart.x_ticks, width)
    return figure


def _name_ticks(axes: Any, labels: Sequence[str], width: float) -> None:
    slant = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"} if _slant_height(labels, width) else {}
    axes.set_xticks(range(len(labels)), labels, **slant)


def _slant_height(labels: Sequence[str], width: float) -> float:
    """The inches that labels need below the axis, if they do not fit side by side."""
    longest = max(map(len, labels), default=0)
    return 0.055 * longest if (longest + 1) * len(labels) > _LETTERS_ACROSS * (width - 0.5) / _WIDTH else 0
