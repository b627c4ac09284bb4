"""One case as a notebook shows it: the photograph, its truth and its parameters."""

from markupsafe import Markup

from fundusbench.benchmark.reports.page import folded, table
from fundusbench.benchmark.reports.pictures import paint, picture
from fundusbench.core.case import LESION_KINDS, Case

_COLOURS = {
    "disc": (120, 200, 120),
    "cup": (210, 255, 210),
    **dict.fromkeys(LESION_KINDS, (255, 225, 0)),
    "vessels": (255, 255, 255),
    "veins": (70, 140, 255),
    "arteries": (255, 70, 70),
}


def show_case(case: Case) -> Markup:
    layers = [(case.masks[name], colour) for name, colour in _COLOURS.items() if name in case.masks]
    photo = picture(case.image, f"Case {case.id}", 440)
    truth = picture(
        paint(case.image, layers), "Truth: arteries red, veins blue, disc green, lesions yellow", 440
    )
    values = table({"parameter": key, "value": value} for key, value in case.parameters.items())
    pictures = Markup('<div style="display: flex; flex-wrap: wrap">{}{}</div>').format(photo, truth)
    return pictures + (folded("Parameters", values) if case.parameters else "")
