"""`fit` must find the traits of phantoms whose traits are known."""

from dataclasses import replace

import numpy as np
import pytest

from fundusbench.core.case import LESION_KINDS
from fundusbench.generators.atlas import CAMERAS, Atlas
from fundusbench.generators.fitting.fit import Fitting, fit_atlas
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.traits import TRAITS, draw_traits

EXUDATES, BLOTS = LESION_KINDS.index("hard_exudates"), LESION_KINDS.index("blot_haemorrhages")
KNOWN = {
    # Under more blur than this, a narrow dark vessel cannot be told from a wide faint one.
    "blur": 0.006,
    "cdr": 0.3,
    "disc_gain": np.array([1.1, 1.5, 1.3]),
    "cup_gain": np.array([1.03, 1.5, 1.6]),
    "disc_contrast": -0.2,
    "lesions": 0.6 * np.isin(range(len(LESION_KINDS)), [EXUDATES, BLOTS]),
    "lesion_contrast": np.ones(len(LESION_KINDS)),
    "lesion_size": np.ones(len(LESION_KINDS)),
    "pen": np.full(5, 1.35),
    "tremor": np.full(5, 0.014),
    "contrast": np.array([0.2, 0.3, 0.42, 0.55, 0.6]),
    "tint": np.tile([0.45, 0.3], (5, 1)),
    # At this size a thin vessel's reflex is not resolved, and would pass for less contrast.
    "reflex": np.array([[0.1, 0.1, 0.3, 1.1, 1.1], [0.1] * 5]),
    "vein_contrast": np.full(5, 0.22),
    "shift": np.array([0.015, -0.01]),
}


class Listed(list):
    @property
    def ids(self):
        return [case.id for case in self]


@pytest.fixture(scope="module")
def found():
    """The mean traits of an atlas fitted on four phantoms, with their simulated tracings as the labels."""
    atlas, phantom = Atlas.load(CAMERAS["fives"]), Phantom(width=850)
    usual = {name: np.array(trait.usual, float) for name, trait in TRAITS.items() if trait.measures}
    traits = draw_traits(atlas.traits, 0, 0.0, np.random.default_rng(0)) | usual | KNOWN
    made = [phantom.render(phantom.draw_from(atlas, 0, traits, "known", name), name) for name in "abcd"]
    cases = Listed(
        replace(
            case,
            masks={
                "vessels": case.masks["traced"],
                **{kind: case.masks[kind] for kind in ("arteries", "veins")},
            },
        )
        for case in made
    )
    fitted = fit_atlas(cases, Fitting(rounds=5, landmarks={case.id: case.landmarks for case in made}))
    return {name: rows.mean(axis=0) for name, rows in fitted.traits.items()}


def test_the_disc_is_recovered(found):
    assert found["cdr"] == pytest.approx(KNOWN["cdr"], abs=0.12)
    assert found["disc_gain"] == pytest.approx(KNOWN["disc_gain"], rel=0.12)
    assert found["cup_gain"] == pytest.approx(KNOWN["cup_gain"], rel=0.15)
    assert found["disc_contrast"] == pytest.approx(KNOWN["disc_contrast"], abs=0.2)


def test_lesions_are_recovered(found):
    assert found["lesions"][[EXUDATES, BLOTS]] == pytest.approx(0.6, abs=0.25)
    assert found["lesions"][LESION_KINDS.index("laser_scars")] == 0


def test_the_labels_style_is_recovered(found):
    assert found["pen"][2:] == pytest.approx(KNOWN["pen"][2:], rel=0.16)
    assert found["tremor"][3] == pytest.approx(KNOWN["tremor"][3], rel=0.3)
    assert found["shift"] == pytest.approx(KNOWN["shift"], abs=0.004)


def test_the_cross_section_is_recovered_by_width_colour_and_kind(found):
    assert found["contrast"][1:4] == pytest.approx(KNOWN["contrast"][1:4], rel=0.2)
    assert found["tint"][2:4, 0] == pytest.approx(0.45, abs=0.08)
    assert found["vein_contrast"][2:4] == pytest.approx(0.22, abs=0.08)
    assert found["reflex"][0, 3] > found["reflex"][1, 3] + 0.25
