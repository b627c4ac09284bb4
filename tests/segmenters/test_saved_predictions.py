"""Predictions as other programs save them: each gives the right scores, or an error that names the key."""

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from fundusbench.core.case import Exif, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.picture import upright
from fundusbench.segmenters.adapters.predictions import Predictions

Y, X = np.mgrid[:80, :120]
FOV = np.hypot(X - 62, Y - 39.5) < 50
VESSELS = FOV & ((X % 30 < 3) | (Y % 30 < 3))
SCORES = np.where(VESSELS, 1 - X / 400, X / 400).astype(np.float32)
SCORES[0, 0] = 1


def read(folder, name="a", **keys):
    return Predictions(root=str(folder), **keys).segment(Photo(name, np.zeros((80, 120, 3), np.uint8), FOV))


@pytest.mark.parametrize("kind", ["uint16", "int16", "int32", "uint32", "int64", "float32"])
def test_scores_up_to_255_in_a_wider_file(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", np.rint(255 * SCORES).astype(kind))
    assert read(tmp_path) == pytest.approx(SCORES, abs=0.003)


@pytest.mark.parametrize(("maximum", "kind"), [(100, "uint8"), (1000, "uint16"), (4095, "uint16")])
def test_another_range_needs_its_key(tmp_path, maximum, kind):
    cv2.imwrite(tmp_path / "a.png", np.rint(maximum * SCORES).astype(kind))
    with pytest.raises(InputError, match=r"segmenter\.maximum"):
        read(tmp_path)
    assert read(tmp_path, maximum=maximum) == pytest.approx(SCORES, abs=0.006)


def test_a_faint_prediction_is_scaled_like_the_rest_of_its_set(tmp_path):
    for name, top in (("a", 255), ("b", 65535)):
        cv2.imwrite(tmp_path / f"{name}.png", np.rint(top * SCORES).astype(np.uint16))
    assert read(tmp_path).max() == pytest.approx(255 / 65535)


@pytest.mark.parametrize("kind", ["float16", "float64", ">f4"])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_float_tiffs_of_any_width(tmp_path, kind, compression):
    tifffile.imwrite(tmp_path / "a.tif", SCORES.astype(kind), compression=compression)
    assert read(tmp_path) == pytest.approx(SCORES, abs=0.001)


@pytest.mark.parametrize("kind", ["bool", "int64"])
def test_a_mask_from_tifffile(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", VESSELS.astype(kind))
    assert np.array_equal(read(tmp_path), VESSELS)


def pages_by_pillow(path, planes):
    first, *rest = map(PIL.Image.fromarray, planes)
    first.save(path / "a.tif", save_all=True, append_images=rest)


@pytest.mark.parametrize(
    "save",
    [
        pages_by_pillow,
        lambda path, planes: tifffile.imwrite(path / "a.tif", planes),
        lambda path, planes: tifffile.imwrite(path / "a.tif", np.dstack(planes)),
        lambda path, planes: [tifffile.imwrite(path / "a.tif", plane, append=True) for plane in planes],
        lambda path, planes: np.save(path / "a.npy", planes[None]),
        lambda path, planes: np.save(path / "a.npy", np.dstack([*planes, 0 * SCORES])),
    ],
)
def test_several_pages_need_a_channel(tmp_path, save):
    save(tmp_path, np.stack([1 - SCORES, SCORES]))
    with pytest.raises(InputError, match=r"segmenter\.channel"):
        read(tmp_path)
    assert np.array_equal(read(tmp_path, channel=1), SCORES)


@pytest.mark.parametrize("output", [VESSELS, SCORES])
def test_dark_on_light_needs_its_key(tmp_path, output):
    cv2.imwrite(tmp_path / "a.png", np.rint(255 - 255.0 * output).astype(np.uint8))
    with pytest.raises(InputError, match=r"segmenter\.invert=true"):
        read(tmp_path)
    assert read(tmp_path, invert=True) * 1.0 == pytest.approx(output * 1.0, abs=0.003)
    assert read(tmp_path, invert=False) * 1.0 == pytest.approx(1.0 - output, abs=0.003)


@pytest.mark.parametrize("mask", [FOV, FOV & False])
def test_marking_all_or_nothing_is_scored(tmp_path, mask):
    cv2.imwrite(tmp_path / "a.png", mask * np.uint8(255))
    assert np.array_equal(read(tmp_path), mask)


def test_a_label_must_be_somewhere_in_the_set(tmp_path):
    cv2.imwrite(tmp_path / "a.png", VESSELS.astype(np.uint8))
    with pytest.raises(InputError, match=r"no label 2; it holds 0, 1.*segmenter\.label"):
        read(tmp_path, label="2")
    cv2.imwrite(tmp_path / "b.png", VESSELS * np.uint8(2))
    assert not read(tmp_path, label="2").any()


def test_four_greys_are_not_taken_for_scores(tmp_path):
    cv2.imwrite(tmp_path / "a.png", (85 * VESSELS * (1 + X // 40)).astype(np.uint8))
    with pytest.raises(InputError, match=r"0, 85, 170, 255.*segmenter\.label.*segmenter\.maximum"):
        read(tmp_path)
    assert np.array_equal(read(tmp_path, label="any"), VESSELS)


@pytest.mark.parametrize("colours", [cv2.COLORMAP_VIRIDIS, cv2.COLORMAP_JET, cv2.COLORMAP_HOT])
def test_a_heat_map_is_refused(tmp_path, colours):
    cv2.imwrite(tmp_path / "a.png", cv2.applyColorMap((255 * SCORES).astype(np.uint8), colours))
    with pytest.raises(InputError, match=r"segmenter\.label"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("covers", "shown"),
    [
        ("field", np.pad(VESSELS, ((9, 10), (0, 0)))[:, 13:112]),
        ("box", VESSELS[:, 13:112]),
        ("padded", np.pad(VESSELS, ((20, 20), (0, 0)))),
        ("image", VESSELS.repeat(2, axis=0)),
    ],
)
def test_another_shape_is_placed_as_told_and_never_stretched_unasked(tmp_path, covers, shown):
    cv2.imwrite(tmp_path / "a.png", np.kron(shown, np.full((2, 2), 255)).astype(np.uint8))
    with pytest.raises(InputError, match=r"segmenter\.covers"):
        read(tmp_path, resize=True)
    assert np.array_equal(read(tmp_path, covers=covers), VESSELS)


def test_the_dense_vessels_of_a_tiny_picture_are_told_from_an_inversion(tmp_path):
    fov = np.hypot(X - 30, Y - 30) < 28
    photo = Photo("a", np.zeros((80, 120, 3), np.uint8), fov)
    cv2.imwrite(tmp_path / "a.png", (dense := fov & (X % 5 > 0)) * np.uint8(255))
    assert np.array_equal(Predictions(root=str(tmp_path)).segment(photo), dense)
    cv2.imwrite(tmp_path / "a.png", ~(fov & (X % 5 < 2)) * np.uint8(255))
    with pytest.raises(InputError, match=r"segmenter\.invert"):
        Predictions(root=str(tmp_path)).segment(photo)


@pytest.mark.parametrize("tag", range(2, 9))
@pytest.mark.parametrize("followed", [True, False])
def test_a_prediction_is_turned_as_its_photograph(tmp_path, tag, followed):
    stored = VESSELS[:, :80]
    shown = upright(stored, tag)
    truth = shown if followed else stored
    photo = Photo("a", np.zeros((80, 80, 3), np.uint8), np.ones((80, 80), bool), Exif(tag, followed))
    for exif, saved in (("ignore", stored), ("follow", shown)):
        PIL.Image.fromarray(saved).save(tmp_path / "a.png")
        with pytest.raises(InputError, match=rf"orientation tag {tag}.*segmenter\.exif"):
            Predictions(root=str(tmp_path)).segment(photo)
        assert np.array_equal(Predictions(root=str(tmp_path), exif=exif).segment(photo), truth)
