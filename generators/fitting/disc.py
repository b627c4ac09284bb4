"""How the disc and the vessels on it look."""

import numpy as np

from ..background.colour_map import PEDESTAL
from .measure import Measure, Readings
from .picture import Picture
from .reduced import widen

MEASURES = {
    "rim": Measure("Log level of the disc's rim", 0.04, "channel"),
    "cup": Measure("Log level of its palest part, over the rim's", 0.05, "channel"),
    "sides": Measure("Log green of the rim's temporal half, over that of its nasal half", 0.04),
    "cdr": Measure("Log size of the part that is nearer in green to the cup than to the rim", 0.08),
    "on_disc": Measure("Log of how much the vessels stand out there, over how much they do elsewhere", 0.18),
    "on_disc_tints": Measure("Their darkening there in red and in blue, over that in green", 0.06, "colour"),
}


def probe(picture: Picture) -> Readings:
    """Nothing, if too little of the disc is in view."""
    if not (radius := picture.traits.get("disc_radius")):
        return {}
    reduced = picture.reduced
    distance = np.abs(reduced.places) / radius
    bare = reduced.fov & ~widen(reduced.vessels, 1)
    band = (distance > 0.6) & (distance < 0.9)
    ring, middle = (reduced.image[bare & zone] for zone in (band, distance < 0.6))
    halves = [ring[side * reduced.places[bare & band].real > 0, 1] + PEDESTAL for side in (1, -1)]
    if min(len(ring), len(middle)) < 20:
        return {}
    rim = np.median(ring, axis=0) + PEDESTAL
    cup = np.maximum(np.quantile(middle, 0.92, axis=0) + PEDESTAL, rim)
    pale = reduced.image[bare & (distance < 0.9), 1] + PEDESTAL > (rim[1] + cup[1]) / 2
    darkness = reduced.darkness()
    inside, outside = (
        darkness[reduced.vessels & reduced.fov & zone] for zone in (distance < 1, distance > 1.2)
    )
    shown = min(len(inside), len(outside)) > 50 and min(inside.mean(), outside.mean()) > 0
    on_rim = reduced.image[reduced.vessels & reduced.fov & band]
    taken = 1 - (np.median(on_rim, axis=0) + PEDESTAL) / rim if len(on_rim) > 20 else np.zeros(3)
    taken[rim > 250 + PEDESTAL] = np.nan  # a saturated channel hides what the vessels take
    return {
        "on_disc_tints": taken[::2] / taken[1] if taken[1] > 0.08 else np.nan,
        "rim": np.log(rim),
        "cup": np.log(cup / rim),
        "sides": np.log(np.median(halves[0]) / np.median(halves[1])) if min(map(len, halves)) > 9 else np.nan,
        "cdr": np.log(np.clip(0.9 * np.sqrt(pale.mean()), 0.15, 0.85)),
        "on_disc": np.log(inside.mean() / outside.mean()) if shown else np.nan,
    }
