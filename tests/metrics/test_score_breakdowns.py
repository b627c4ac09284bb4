import math

import cv2
import numpy as np
import pytest

from fundusbench.core.case import Case, Landmarks
from fundusbench.core.errors import InputError
from fundusbench.metrics.geometry import widths_at
from fundusbench.metrics.scoring import Scoring, score

Y, X = np.mgrid[:800, :800]
FOV = np.hypot(X - 400, Y - 400) < 390
ALONG = (X > 150) & (X < 650)
ARTERY, VEIN = ALONG & (Y == 200), ALONG & (abs(Y - 400) <= 3)
VESSELS = ARTERY | VEIN
DISC, CUP = (np.hypot(X - 600, Y - 400) <= radius for radius in (40, 20))
DRUSE = np.hypot(X - 300, Y - 600) < 10
EYE = Case(
    "0",
    np.zeros((800, 800, 3), np.uint8),
    FOV,
    {"vessels": VESSELS, "arteries": ARTERY, "veins": VEIN, "centrelines": ALONG & np.isin(Y, (200, 400))}
    | {"disc": DISC, "cup": CUP, "drusen": DRUSE, "traced": ALONG & (abs(Y - 200) <= 1)},
    {"width": 0.8 * ARTERY + 7.0 * VEIN, "contrast": 0.03 * ARTERY + 0.3 * VEIN},
    Landmarks((600, 400), 40, (350, 400)),
)


def test_recall_tells_which_vessels_were_missed():
    row = Scoring("all").score(EYE, VEIN)
    missed = ["width_finest", "contrast_faint", "arteries", "arteries_width_finest"]
    found = ["width_widest", "contrast_high", "veins", "veins_contrast_high", "region_disc", "region_macula"]
    assert [row[f"recall_{name}"] for name in missed + found] == [0] * len(missed) + [1] * len(found)
    assert row["recall_all"] == 0.5
    assert 0 < row["recall_region_periphery"] < 0.5
    assert math.isnan(row["recall_width_medium"])


def test_marking_everything_earns_nothing_at_a_matched_false_positive_rate():
    row = Scoring("all").score(EYE, FOV)
    assert row["recall_width_finest"] == 1
    assert row["matched_recall_width_finest"] == pytest.approx(0.02)


def test_matched_recall_does_not_depend_on_the_threshold():
    row = Scoring("all").score(EYE, 0.2 * VESSELS + 0.1 * np.random.default_rng(0).random(FOV.shape))
    assert (row["recall_all"], row["matched_recall_all"]) == (0, 1)


@pytest.mark.parametrize("zoom", [1, 3])
def test_a_labels_own_widths_fall_in_the_true_bins_at_any_resolution(zoom):
    vein, vessels, fov = (mask.repeat(zoom, 0).repeat(zoom, 1) for mask in (VEIN, VESSELS, FOV))
    row = score(vein, vessels, fov)
    assert (row["recall_width_finest"], row["recall_width_widest"]) == (0, 1)
    assert "recall_contrast_faint" not in row


def test_a_tracing_is_binned_by_its_own_width():
    row = Scoring(truth="traced").score(EYE, ARTERY)
    assert row["recall_width_medium"] > 0.99
    assert row["sensitivity"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("width", [2, 3, 6, 15])
@pytest.mark.parametrize("degrees", [3, 30, 57])
def test_widths_are_measured_across_a_vessel_at_any_angle(width, degrees):
    across = np.abs((X - 400) * np.sin(np.radians(degrees)) - (Y - 400) * np.cos(np.radians(degrees)))
    assert widths_at(across < width / 2, np.flatnonzero((across < 0.5) & FOV)).mean() == pytest.approx(
        width, abs=0.4
    )


def test_width_error_is_in_pixels():
    thicker = cv2.dilate(VESSELS.view(np.uint8), np.ones((3, 3)))
    assert Scoring(["width_error"]).score(EYE, thicker)["width_error"] == pytest.approx(2, abs=0.05)


def test_false_positives_are_shared_out_among_their_sources():
    row = Scoring(["fp_on", "fpr_on"]).score(EYE, VESSELS | DRUSE | np.roll(ARTERY, 1, 0) | (DISC ^ CUP))
    assert (row["fp_on_lesions"], row["fp_on_field_rim"]) == (DRUSE.sum(), 0)
    assert row["fp_on_edges"] >= ARTERY.sum()
    assert row["fpr_on_disc_rim"] > 0.4 > row["fpr_on_background"]
    assert sum(value for name, value in row.items() if name.startswith("fp_on")) == row["fp"]


def test_the_disc_has_a_centre_error_and_the_cup_a_ratio_error():
    disc = Scoring(target="disc").score(EYE, np.roll(DISC, (3, 4), (0, 1)))
    assert (disc["centre_error"], disc["cdr_error"]) == pytest.approx((5, 0))
    assert "recall_width_thin" not in disc
    assert Scoring(target="cup").score(EYE, DISC)["cdr_error"] == pytest.approx(40 / 81)


def test_a_target_without_truth_names_those_that_have_it():
    with pytest.raises(InputError, match="only for vessels, arteries, veins, disc, cup, drusen"):
        Scoring(target="hard_exudates").reference(EYE)
