"""The vessel graph, and how measured vessels follow their knobs."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusbench.core.errors import InputError
from fundusbench.core.image_files import write_png
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.tracing import Tracing
from fundusbench.generators.traits import FOVEA_DISTANCE
from fundusbench.generators.vessels import Vessels
from fundusbench.generators.vessels.tree import branch_starts, first_of_run, main_children
from fundusbench.metrics.appearance import measure_morphology

eyes = st.builds(
    lambda seed, width: Phantom(width=width).make(seed, 0), st.integers(0, 10_000), st.integers(200, 800)
)


@settings(max_examples=10)
@given(eyes)
def test_two_connected_trees_that_never_widen(case):
    branches = case.record["graph"]["branches"]
    assert sorted(branch["kind"] for branch in branches if branch["parent"] is None) == ["artery", "vein"]
    for branch in branches:
        if branch["parent"] is not None:
            parent = branches[branch["parent"]]
            assert parent["kind"] == branch["kind"]
            assert np.array_equal(parent["points"][-1], branch["points"][0])
            assert branch["radii"].max() <= parent["radii"][-1] + 1e-3


@settings(max_examples=8)
@given(eyes)
def test_masks_agree_with_the_graph(case):
    graph, (height, width) = case.record["graph"], case.fov.shape

    def hits(points, mask):
        x, y = np.round(points).astype(int).T
        keep = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return mask[y[keep], x[keep]][case.fov[y[keep], x[keep]]].mean()

    for kind, mask in (("artery", "arteries"), ("vein", "veins")):
        points = np.concatenate([branch["points"] for branch in graph["branches"] if branch["kind"] == kind])
        assert hits(points, case.masks[mask]) > 0.99  # the graph rounds its points
    assert hits(graph["bifurcations"], case.masks["vessels"]) > 0.97
    assert hits(graph["crossings"], case.masks["arteries"] & case.masks["veins"]) > 0.75


@settings(max_examples=10)
@given(eyes)
def test_no_vessel_enters_the_fovea(case):
    points = np.concatenate([branch["points"] for branch in case.record["graph"]["branches"]])
    assert np.hypot(*(points - case.landmarks.fovea).T).min() > 0.29 * case.record["pixels_per_mm"]


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_no_wide_vessel_doubles_back_or_ends_in_a_stub(seed):
    eye = Phantom(vessels=Vessels(tortuosity=0)).draw(seed, 0)
    tree = eye.drawn["vessels"]["tree"]
    wide = (tree.widths > 0.07) & (np.abs(tree.places) > 1) & eye.view.contains(tree.places)
    outward = np.cos(np.angle((tree.places - tree.places[tree.parents]) / tree.places))
    assert (outward[wide] < -0.8).mean() < 0.03  # a branch to the macula may start towards the disc
    is_tip = np.bincount(tree.parents, minlength=len(wide)) == 0
    assert (tree.widths[wide & is_tip] < 0.08).all()


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_arteries_are_the_narrower_and_both_kinds_reach_every_quadrant(seed):
    tree = Phantom().draw(seed, 0).drawn["vessels"]["tree"]
    arteries, veins = tree.widths[~tree.veins], tree.widths[tree.veins]
    assert 0.4 < np.quantile(arteries, 0.99) / np.quantile(veins, 0.99) < 1
    outer = np.abs(tree.places) > 2
    quadrants = set(
        zip(tree.veins[outer], tree.places.real[outer] > 0, tree.places.imag[outer] > 0, strict=True)
    )
    assert len(quadrants) == 8


@settings(max_examples=5)
@given(eyes)
def test_every_crossing_is_in_the_graph(case):
    graph = case.record["graph"]
    lines = {kind: np.zeros(np.array(case.fov.shape) * 4, np.uint8) for kind in ("artery", "vein")}
    for branch in graph["branches"]:
        cv2.polylines(lines[branch["kind"]], [np.round(4 * branch["points"] + 1.5).astype(int)], False, 1)
    y, x = np.nonzero(lines["artery"] & lines["vein"] & case.fov.repeat(4, 0).repeat(4, 1))
    touching = (np.c_[x, y] - 1.5) / 4
    distances = np.linalg.norm(touching[:, None] - graph["crossings"], axis=2).min(axis=1)
    assert (distances < 0.3 * case.record["pixels_per_mm"]).mean() > 0.85  # the rest only graze


def with_traits(seed, phantom=None, **traits):
    phantom = phantom or Phantom()
    eye = phantom.draw(seed, 0)
    return phantom.draw_from(eye.atlas, 0, eye.traits | traits, seed)


@settings(max_examples=8)
@given(st.integers(0, 10_000), st.floats(0.7, 2))
def test_length_follows_density_even_in_a_crowded_eye(seed, density):
    def length(density):
        eye = with_traits(seed, Phantom(vessels=Vessels(density=density)), length=2.2, missed=0.35)
        tree = eye.drawn["vessels"]["tree"]
        return tree.steps[eye.view.contains(tree.places)].sum()

    assert length(density) / length(1) == pytest.approx(density, rel=0.12)


def test_the_densest_setting_is_reached():
    eye = with_traits(0, Phantom(vessels=Vessels(density=2.5)), length=2.2, missed=0.35)
    tree = eye.drawn["vessels"]["tree"]
    assert tree.steps[eye.view.contains(tree.places)].sum() > 0.9 * 2.5 * 2.2 / 0.65 * eye.view.area()


@pytest.mark.parametrize(("pen", "ratio"), [(0.8, 1.0), (1.08, 1.08), (1.6, 2 / np.sqrt(3))])
def test_a_vessel_is_between_a_band_and_a_tube_whatever_the_pen(pen, ratio):
    eye, phantom = (
        with_traits(0, pen=np.full(5, pen), sheen=0.0, reflex=np.zeros((2, 5))),
        Phantom(width=2000),
    )
    tree = eye.drawn["vessels"]["tree"]
    eye.drawn["vessels"]["tree"] = replace(
        tree, contrast=np.full_like(tree.widths, 0.4), softness=np.zeros_like(tree.widths)
    ).select(tree.widths > 0.05)
    canvas = phantom.blank(eye)
    canvas.image[:] = 100
    phantom.vessels.render(eye.drawn["vessels"], canvas)
    half_dark = (canvas.image[..., 1] < 80) & canvas.frame.fov()
    assert canvas.masks["vessels"].sum() / half_dark.sum() == pytest.approx(ratio, abs=0.025)


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_what_coarse_labels_miss_is_thinner_than_they_are(seed):
    eye = with_traits(seed, widths=np.geomspace(0.08, 0.2, 8), pen=np.ones(5), missed=0.35, length=1.2)
    tree = eye.drawn["vessels"]["tree"]
    assert np.quantile(tree.widths[eye.view.contains(tree.places)], 0.05) < 0.06


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_the_tracing_is_mostly_connected_and_has_few_tiny_twigs(seed):
    tree = Phantom(tracing=Tracing(tremor=0)).draw(seed, 0).drawn["tracing"]["tree"]
    roots = first_of_run(tree.parents == np.arange(len(tree.parents)), tree.parents)
    assert tree.steps[roots < 2].sum() > 0.75 * tree.steps.sum()
    first = first_of_run(branch_starts(tree.parents), tree.parents)
    twigs = np.bincount(first, tree.steps)[first[np.bincount(tree.parents, minlength=len(first)) == 0]]
    assert (twigs < 0.2).mean() < 0.15  # a longer vessel may end just after a fork


def leaving_the_disc(eye):
    """The points at which vessels pass 2.5 disc radii."""
    tree = eye.drawn["vessels"]["tree"]
    outside = np.abs(tree.places) > 2.5 * eye.traits["disc_radius"]
    return tree.select(outside & ~outside[tree.parents])


@pytest.mark.parametrize("seed", range(6))
def test_each_half_has_an_arcade_of_an_artery_beside_a_vein(seed):
    ring = leaving_the_disc(Phantom().draw(seed, 0))
    widest = []
    for side in (-1, 1):
        half = ring.select((side * ring.places.imag > 0) & (ring.places.real > -0.5))
        vein = np.argmax(half.widths * half.veins)
        beside = ~half.veins & (np.abs(half.places - half.places[vein]) < 1)
        assert half.widths[beside].max() > 0.45 * half.widths[vein]
        widest.append(half.widths[vein])
    assert min(widest) > 0.7 * max(widest)


@pytest.mark.parametrize("seed", range(6))
def test_twigs_comb_towards_the_raphe_and_no_wide_gap_is_left(seed):
    tree = with_traits(seed, length=2.0, missed=0.15, tortuosity=0.8).drawn["vessels"]["tree"]
    steps, places = tree.places - tree.places[tree.parents], tree.places
    comb = (np.abs(places.real - 6) < 2) & (np.abs(np.abs(places.imag) - 1.2) < 0.6)
    assert -(np.sign(places.imag) * steps.imag)[comb].sum() > 0.45 * np.abs(steps[comb]).sum()
    grid = (np.arange(-2, 11, 0.5) + 1j * np.arange(-5, 5.1, 0.5)[:, None]).ravel()
    assert np.abs(grid[:, None] - places[::5]).min(axis=1).max() < 1.3


@pytest.mark.parametrize("seed", range(6))
def test_trunks_cross_the_disc_without_zigzags(seed):
    tree = Phantom().draw(seed, 0).drawn["vessels"]["tree"]
    steps, main = tree.places - tree.places[tree.parents], main_children(tree.parents, tree.widths)
    trunks = (np.abs(tree.places) < 0.9) & (tree.widths > 0.5 * tree.widths.max()) & (steps != 0)
    # They may hook round the cup, but do not turn one way and then at once the other.
    turns = np.angle(steps[main] * steps.conj())
    assert np.quantile(np.abs(turns[main] - turns)[trunks], 0.95) < np.radians(15)


def layout(seed, **traits):
    eye = with_traits(seed, **traits)
    tree = eye.drawn["vessels"]["tree"]
    steps, main = tree.places - tree.places[tree.parents], main_children(tree.parents, tree.widths)
    sides = np.flatnonzero((main[tree.parents] != np.arange(len(main))) & (np.abs(tree.places) > 1))
    return {
        "twigs": len(sides) / tree.steps.sum(),
        "forking": np.median(np.abs(np.angle(steps[sides] / steps[main[tree.parents[sides]]]))),
        "macular": np.average(np.abs(tree.places - FOVEA_DISTANCE) < 3, weights=tree.steps),
    }


@pytest.mark.parametrize(
    ("trait", "values"), [("twigs", (0.08, 0.3, 2)), ("forking", (55, 72, 90)), ("macular", (0.7, 1.6, 3))]
)
def test_each_trait_raises_its_measure(trait, values):
    means = [np.mean([layout(seed, **{trait: value})[trait] for seed in range(3)]) for value in values]
    assert means[0] < means[1] < means[2] and means[2] > 1.2 * means[0]


def measured(seed, **knobs):
    case = Phantom(width=1400, vessels=Vessels(**knobs)).make(seed, 0)
    return measure_morphology(case.fov, case.masks["vessels"]) | case.record["graph"]["trees"]


@pytest.mark.parametrize("seed", [0, 1])
def test_measured_vessels_follow_their_knobs(seed):
    plain = measured(seed)
    assert measured(seed, calibre=1.5)["vessel_share"] / plain["vessel_share"] == pytest.approx(1.5, abs=0.12)
    assert measured(seed, density=0.6)["skeleton_length"] / plain["skeleton_length"] == pytest.approx(
        0.6, abs=0.06
    )
    assert measured(seed, tortuosity=2.5)["tortuosity_p50"] - 1 > 1.5 * (plain["tortuosity_p50"] - 1)
    narrowed = measured(seed, hypertension=1)
    assert narrowed["artery"]["calibre"] / plain["artery"]["calibre"] == pytest.approx(0.6, abs=0.05)
    assert narrowed["vein"]["tortuosity"] > plain["vein"]["tortuosity"]


def test_a_borrowed_mask_keeps_its_amount_of_vessel(tmp_path):
    donor = Phantom(width=700).make(5, 0)
    write_png(tmp_path / "donor.png", donor.masks["vessels"])
    case = Phantom(width=700, vessels=Vessels(root=str(tmp_path))).make(0, 0)
    assert case.masks["traced"].sum() == pytest.approx(donor.masks["vessels"].sum(), rel=0.3)
    assert "arteries" not in case.masks


def test_every_piece_of_a_borrowed_mask_is_traced(tmp_path):
    write_png(tmp_path / "donor.png", Phantom(width=700).make(5, 0).masks["vessels"])
    drawn = Phantom(vessels=Vessels(root=str(tmp_path))).draw(0, 0).drawn
    assert len(drawn["tracing"]["tree"].places) > 0.99 * len(drawn["vessels"]["tree"].places)


def test_borrowing_without_masks_names_both_remedies():
    with pytest.raises(InputError, match=r"pixels=true.*generator\.vessels\.root"):
        Phantom(width=200, vessels=Vessels(borrowed=True)).make(0, 0)


def test_a_borrowed_vessel_fades_at_its_tips_and_not_at_its_fork(tmp_path):
    mask = np.zeros((584, 876), np.uint8)
    for end in ((200, 150), (250, 450), (650, 300)):
        cv2.line(mask, (400, 300), end, 255, 2)
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    phantom = Phantom(vessels=Vessels(root=str(tmp_path)))
    ratios = []
    for index in range(8):
        tree = phantom.draw(0, index).drawn["vessels"]["tree"]
        roots = np.flatnonzero(tree.parents == np.arange(len(tree.parents)))
        ends = np.r_[roots, roots - 1]
        at_fork = np.abs(tree.places[ends] - tree.places.mean()) < 2
        ratios.append(tree.contrast[ends[~at_fork]].mean() / tree.contrast[ends[at_fork]].mean())
    assert 0.15 < np.mean(ratios) < 0.5
