"""True and measured biomarkers, on drawn shapes whose values are known and on phantoms."""

import json
import math
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.special import ellipe

import fundusbench
from fundusbench.benchmark.datasets.writing import write_case
from fundusbench.core.biomarkers.calibre import knudtson
from fundusbench.core.biomarkers.definitions import DEFINITIONS, KINDS, MAIN, NAMES, Disc
from fundusbench.core.biomarkers.values import true_biomarkers
from fundusbench.core.errors import InputError
from fundusbench.core.image_files import read_photo
from fundusbench.generators.phantom import Phantom
from fundusbench.metrics.measuring.measure import measure_trees
from fundusbench.metrics.measuring.reference import disc_of

SIZE, DISC = 601, Disc(300, 300, 50)
GRID = np.add.outer(1j * np.arange(SIZE), np.arange(SIZE))
FOV = np.abs(GRID - DISC.centre) <= 290
ARTERIES, VEINS = [3, 4, 4.5, 5, 6, 7, 2], [4, 5, 6, 7.5, 8, 9]
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def graph(*branches):
    """From (kind, complex offsets from the disc, width, parent)."""
    return {
        "branches": [
            {
                "id": number,
                "parent": parent,
                "kind": kind,
                "points": np.c_[offsets.real, offsets.imag] + DISC[:2],
                "radii": np.full(len(offsets), width / 2),
            }
            for number, (kind, offsets, width, parent) in enumerate(branches)
        ]
    }


def star(turn=0.13):
    kinds = [("artery", width) for width in ARTERIES] + [("vein", width) for width in VEINS]
    rays = np.exp(1j * (turn + 2 * np.pi * np.arange(13) / 13))
    return graph(
        *((k, ray * np.linspace(60, 280, 441), w, None) for (k, w), ray in zip(kinds, rays, strict=True))
    )


def masks(drawn):
    found = {"artery": np.zeros_like(FOV), "vein": np.zeros_like(FOV)}
    for branch in drawn["branches"]:
        radius = branch["radii"][0]
        distances, _ = cKDTree(branch["points"]).query(
            GRID.view(float).reshape(-1, 2), distance_upper_bound=6
        )
        found[branch["kind"]] |= distances.reshape(FOV.shape) <= radius
    return found["artery"], found["vein"]


def true_and_measured(drawn):
    return true_biomarkers(drawn, FOV, DISC, 1000), fundusbench.biomarkers(*masks(drawn), FOV, DISC)


@cache
def phantom(index, width=1024):
    return Phantom(width=width).make(0, index)


def calibres(case, change=lambda mask: mask, **keys):
    given = (change(case.masks[kind].view(np.uint8)) for kind in KINDS)
    found = fundusbench.biomarkers(*given, case.fov, disc_of(case), **keys)
    return np.array([found["crae"], found["crve"]])


def test_knudtsons_formula_pairs_the_widest_with_the_narrowest_and_carries_the_middle():
    def join(a, b):
        return 0.88 * math.hypot(a, b)

    # 7 with 3, 6 with 4 and 5 with 4.5 give 6.70, 6.35 and 5.92, of which the middle one waits.
    expected = join(join(join(7, 3), join(5, 4.5)), join(6, 4))
    assert knudtson([3, 7, 4, 6, 4.5, 5], 0.88) == pytest.approx(expected)
    assert knudtson([5], 0.88) == 5 and math.isnan(knudtson([], 0.88))


def test_a_star_of_straight_vessels_has_its_closed_forms():
    true, measured = true_and_measured(star())
    crae, crve = knudtson(ARTERIES[:6], 0.88), knudtson(VEINS, 0.95)
    area = sum(220 * width + math.pi * width**2 / 4 for width in ARTERIES + VEINS)
    for found, tolerance in ((true, 0.003), (measured, 0.015)):
        expected = {
            "crae": crae,
            "crve": crve,
            "avr": crae / crve,
            "tortuosity": 1,
            "density": area / FOV.sum(),
        }
        assert {name: found[name] for name in expected} == pytest.approx(expected, rel=tolerance)
        assert found["fractal_dimension_veins"] == pytest.approx(1, abs=0.08)
        assert math.isnan(found["branching_angle"])
    assert true_biomarkers(star(), FOV, DISC, 50)["crae"] == pytest.approx(20 * crae)


def test_the_tortuosity_of_a_half_circle_and_of_a_sine():
    arc = 200 * np.exp(1j * np.linspace(0, np.pi, 1200))
    x = np.linspace(-160, 160, 1200)
    slope = 12 * 2 * np.pi / 80
    wave = x + 1j * (12 * np.sin(2 * np.pi * x / 80) - 120)
    true, measured = true_and_measured(graph(("artery", arc, 4, None), ("vein", wave, 4, None)))
    expected = [math.pi / 2, 2 / math.pi * ellipe(-(slope**2))]
    assert [true[f"tortuosity_{kind}"] for kind in KINDS] == pytest.approx(expected, rel=1e-3)
    assert [measured[f"tortuosity_{kind}"] for kind in KINDS] == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("angle", [40, 75, 120])
def test_the_angle_of_a_fork(angle):
    turn, along = np.exp(0.4j), np.linspace(0, 80, 161)
    arms = [
        ("vein", turn * (140 + along * np.exp(1j * np.radians(side * angle / 2))), 4, 0) for side in (1, -1)
    ]
    true, measured = true_and_measured(graph(("vein", turn * (60 + along), 5, None), *arms))
    assert true["branching_angle"] == pytest.approx(angle)
    assert measured["branching_angle"] == pytest.approx(angle, abs=5)
    assert math.isnan(measured["crae"]) and measured["density_arteries"] == 0


def test_lines_that_fill_the_field_have_the_dimension_of_a_plane():
    lines = [("vein", np.array([-300, 300]) + 1j * y, 1, None) for y in range(-300, 300)]
    assert true_biomarkers(graph(*lines), FOV, DISC, 50)["fractal_dimension"] == pytest.approx(2, abs=0.06)


def test_a_vessel_that_leaves_the_field_before_a_circle_does_not_count():
    half = FOV & (GRID.imag >= DISC.y)
    assert true_biomarkers(star(), half, DISC, 1000)["crae"] == pytest.approx(knudtson(ARTERIES[:6], 0.88))
    assert math.isnan(true_biomarkers(star(), half, DISC, 1000)["crve"])


def test_each_tools_definition_takes_its_own_width():
    drawn = graph(("artery", np.linspace(50, 250, 201) + 0j, 1, None))
    drawn["branches"][0]["radii"] = np.linspace(50, 250, 201) / 100
    found = {
        name: true_biomarkers(drawn, FOV, DISC, 1000, each)["crae"] for name, each in DEFINITIONS.items()
    }
    assert found == pytest.approx({"fundusbench": 2.5, "pvbm": 2.5, "vascx": 3})


@pytest.mark.parametrize("degrees", [17, 90, 203])
def test_true_values_do_not_change_with_rotation(degrees):
    case, found = phantom(0), []
    fov = np.abs(np.add.outer(1j * np.arange(901), np.arange(901)) - (450 + 450j)) <= 400
    for turn in np.exp(1j * np.radians([0, degrees])):
        branches = []
        for branch in case.record["graph"]["branches"]:
            points = ((branch["points"] - case.landmarks.disc) @ [1, 1j]) * turn + (450 + 450j)
            branches.append(branch | {"points": np.c_[points.real, points.imag]})
        found.append(true_biomarkers({"branches": branches}, fov, Disc(450, 450, 50), 50))
    for name, value in found[0].items():
        # Box counts depend a little on where the grid falls.
        assert found[1][name] == pytest.approx(value, rel=0.015 if "fractal" in name else 0.008)


def test_true_values_do_not_change_with_image_size():
    assert list(phantom(0).biomarkers) == list(NAMES)
    assert phantom(0, 400).biomarkers == pytest.approx(phantom(0).biomarkers, rel=0.01)


def test_the_truth_file_holds_the_true_values(tmp_path):
    write_case(case := phantom(0, 400), tmp_path)
    assert json.loads((tmp_path / "truth" / f"{case.id}.json").read_text())["biomarkers"] == case.biomarkers


def test_exact_masks_give_the_true_values():
    errors = []
    for case in map(phantom, range(4)):
        given = case.masks["arteries"], case.masks["veins"], case.fov, disc_of(case)
        found = fundusbench.biomarkers(*given, pixels_per_mm=case.record["pixels_per_mm"])
        errors.append([abs(found[name] / case.biomarkers[name] - 1) for name in MAIN])
    assert (np.median(errors, axis=0) < [0.02, 0.015, 0.025, 0.01, 0.07, 0.01, 0.08]).all(), errors


def test_the_photograph_steadies_the_calibres():
    moves = []
    for case in map(phantom, range(4)):
        changed = [
            calibres(case, lambda mask: cv2.dilate(mask, CROSS), image=case.image),
            calibres(case, lambda mask: cv2.erode(mask, CROSS), image=case.image),
            calibres(case, image=cv2.GaussianBlur(case.image, (0, 0), 2)),
        ]
        moves.append(np.abs(changed / calibres(case, image=case.image) - 1))
        assert (calibres(case, lambda mask: cv2.dilate(mask, CROSS)) > 1.15 * calibres(case)).all()
    assert np.median(moves, axis=0).max() < 0.06, moves


def test_widths_follow_the_photograph_and_not_the_masks():
    case = phantom(0)
    narrowed = next(
        fundusbench.generate(1, overrides=["generator.width=1024", "generator.vessels.artery_calibre=0.85"])
    )
    assert calibres(case, image=narrowed.image) / calibres(case, image=case.image) == pytest.approx(
        [0.85, 1], abs=0.05
    )


def test_the_correction_takes_out_most_of_what_a_strong_reflex_adds():
    def crae(reflex, corrected):
        cases = fundusbench.generate(
            4, overrides=["generator.width=1024", f"generator.vessels.reflex={reflex}"]
        )
        return np.array([calibres(case, image=case.image, corrected=corrected)[0] for case in cases])

    plain, corrected = (np.mean(crae(1.7, each) / crae(0.7, each) - 1) for each in (False, True))
    assert abs(corrected) < plain / 2, (plain, corrected)


def test_a_photograph_without_vessels_gives_no_calibres():
    assert np.isnan(calibres(phantom(0), image=np.full_like(phantom(0).image, 90))).all()


@given(st.integers(0, 10**6), st.sampled_from([0, 0.002, 0.3, 0.6, 1]), st.floats(-30, 90), st.floats(1, 30))
def test_any_masks_can_be_measured(seed, share, x, radius):
    rng = np.random.default_rng(seed)
    arteries, veins = rng.random((2, 48, 61)) < share
    image = rng.integers(256, size=(48, 61, 3), dtype=np.uint8)
    found = fundusbench.biomarkers(arteries, veins, None, (x, 20, radius), image)
    assert found["density"] == (arteries | veins).mean()
    assert all(math.isnan(value) or -1e-9 <= value < 1000 for value in found.values())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"disc": (3, 4)}, "x, y, radius"),
        ({"disc": (3, 4, 0)}, "x, y, radius"),
        ({"veins": FOV[1:]}, "`veins` is"),
        ({"image": FOV}, "uint8 RGB"),
        ({"pixels_per_mm": 0}, "above 0"),
    ],
)
def test_wrong_arguments_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        fundusbench.biomarkers(**{"arteries": FOV, "veins": FOV, "fov": FOV, "disc": DISC} | keys)


def test_a_real_eye_measures_the_same_at_a_third_of_its_size(data):
    image = read_photo(data / "HRF/images/01_h.jpg")
    red, green, blue = np.moveaxis(read_photo(data / "reference/hrf-av/01_h_AVmanual.png") > 127, 2, 0)
    planes = [image, *(mask.view(np.uint8) * 255 for mask in (red | green, blue | green))]
    found = []
    for factor in (1, 3):
        photo, *kinds = (
            cv2.resize(each, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA) for each in planes
        )
        disc = np.array([2639, 1146, 196]) / factor
        found.append(fundusbench.biomarkers(*(each > 127 for each in kinds), None, disc, photo, 200 / factor))
    assert [found[1][name] / found[0][name] for name in ("crae", "crve")] == pytest.approx([1, 1], abs=0.03)


def test_an_artery_that_is_cut_by_a_vein_is_followed_across_it():
    across = 125 + 1j * np.linspace(-60, 60, 241)
    arteries, veins = masks(
        graph(("artery", np.linspace(110, 140, 61) + 0j, 5, None), ("vein", across, 9, None))
    )
    found = fundusbench.biomarkers(arteries & ~veins, veins, FOV, DISC)
    assert found["crae"] == pytest.approx(5, abs=0.3)
    trees = measure_trees({"arteries": arteries & ~veins, "veins": veins}, FOV, DISC)
    assert len(trees["arteries"]) == 1
