import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.core.seeds import stream
from fundusbench.generators.atlas import BUILT_IN, open_atlas
from fundusbench.generators.background.quilting import boundary_cut, colour_error, quilt
from fundusbench.generators.background.tiles import OVERLAP, TILE, dictionary_of
from fundusbench.generators.fitting.tile_collection import collect_tiles

colours = st.tuples(*[st.floats(1, 255)] * 3)


@given(colours, colours)
def test_the_error_is_guobing_s_with_the_larger_amplitude(a, b):
    first, second = np.linalg.norm(a), np.linalg.norm(b)
    amplitude, chroma = 1 - abs(first - second) / max(first, second), np.dot(a, b) / (first * second)
    assert colour_error(*a, *b) == pytest.approx(1 - amplitude * chroma, abs=1e-5)


@given(st.integers(0, 1000))
def test_the_cut_is_the_cheapest_connected_seam(seed):
    error, cut = stream(seed).random((TILE, TILE), np.float32), np.zeros(TILE, np.int64)
    boundary_cut(error, np.zeros((TILE, OVERLAP), np.float32), cut)
    seams = np.array(list(itertools.product(range(OVERLAP), repeat=TILE)))
    seams = seams[np.abs(np.diff(seams)).max(axis=1) <= 1]
    assert np.abs(np.diff(cut)).max() <= 1
    assert error[range(TILE), cut].sum() == pytest.approx(
        error[range(TILE), seams].sum(axis=1).min(), abs=1e-5
    )


def test_a_quilt_has_no_hole_and_hardly_a_grid():
    dictionary = dictionary_of(open_atlas(BUILT_IN))
    texture = quilt(dictionary, np.full((4, 4, 3), 100, np.float32), (401, 402), stream(0))[..., 1]
    assert texture.shape == (401, 402) and texture.min() > 0.5 * dictionary.reference[1]
    steps = np.abs(np.diff(texture, axis=1))[:, :400].reshape(-1, TILE - OVERLAP).mean(axis=0)
    assert steps.max() / steps.min() < 1.25


def test_an_unlabelled_vessel_stays_out_of_the_dictionary():
    image = stream(0).normal(100, 1.5, (200, 200, 3)).astype(np.uint8)
    image[:, 98:101] -= 12
    tiles = collect_tiles(image, np.ones((200, 200), bool), 10_000, stream(1))["residuals"]
    assert len(tiles) > 300
    assert tiles[..., 1].mean(axis=1).min() > -15  # the vessel would make a column of about -35
