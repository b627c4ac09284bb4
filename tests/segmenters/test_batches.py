"""Networks get batches, and no score depends on what shares one."""

import numpy as np
import pytest

from fundusbench.core.case import Photo
from fundusbench.core.errors import InputError
from fundusbench.segmenters.adapters.onnx import Onnx

RNG = np.random.default_rng(0)
PHOTOS = [Photo(name, RNG.integers(0, 256, (70, 90, 3), np.uint8), np.ones((70, 90), bool)) for name in "abc"]


def green(batch):
    return batch[:, 1:2]


def normalised(batch):
    return green(batch) / batch.max()


def only_one(batch):
    return green(batch).reshape(batch.shape[-2:])


def scored(network, photos=PHOTOS[:1], **keys):
    """The score maps, and the size of each batch that the network got."""
    sizes = []
    maps = Onnx(**keys).apply(lambda batch: sizes.append(len(batch)) or network(batch), photos)
    return np.stack(maps), sizes


@pytest.mark.parametrize("keys", [{"tile": 16}, {"flips": True}, {"tile": 32, "flips": True}])
def test_tiles_and_mirror_images_come_in_batches(keys):
    (together, sizes), (singly, ones) = scored(green, **keys), scored(green, **keys, batch=1)
    assert np.array_equal(together, singly) and set(ones) == {1}
    assert sizes[-1] == len(ones)


@pytest.mark.parametrize("network", [normalised, only_one])
def test_a_network_that_batches_would_change_gets_none(network):
    assert np.array_equal(scored(network, tile=16)[0], scored(network, tile=16, batch=1)[0])
    with pytest.raises((InputError, ValueError)):
        scored(network, tile=16, batch=4)


def test_a_blank_first_batch_proves_nothing():
    segmenter, blank = Onnx(tile=16), Photo("blank", 0 * PHOTOS[0].image, PHOTOS[0].fov)

    def network(batch):
        return green(batch) / (batch.max() + 0.1)

    segmenter.apply(network, [blank])
    assert np.array_equal(segmenter.apply(network, PHOTOS[:1]), scored(network, tile=16, batch=1)[0])


def test_every_batch_of_photographs_has_one_shape():
    small = Photo("small", PHOTOS[0].image[:20], PHOTOS[0].fov[:20])
    network, sizes = Onnx(batch=4, exclusive=True), []
    maps = network.apply(lambda batch: sizes.append(len(batch)) or green(batch), [*PHOTOS, small])
    assert set(sizes) == {4}
    for photo, scores in zip([*PHOTOS, small], maps, strict=True):
        assert scores == pytest.approx(photo.image[..., 1] / 255, abs=1e-6)


def test_a_batch_with_nothing_to_gather_is_refused():
    with pytest.raises(InputError, match=r"segmenter\.exclusive=true"):
        Onnx(batch=4).check([])


@pytest.mark.parametrize(
    ("second", "reason"), [(lambda first: 1 - first, "probably the background"), (np.square, "neither is")]
)
def test_two_channels_are_refused_unless_the_first_is_the_background(second, reason):
    def network(batch):
        return np.concatenate([vessels := np.float32(green(batch) > 0.9), second(vessels)], axis=1)

    with pytest.raises(InputError, match=rf"{reason}.*segmenter\.channel=0 or 1"):
        scored(network)
    assert scored(network, channel=0)[0].mean() == pytest.approx(0.1, abs=0.02)
