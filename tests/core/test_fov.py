import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.core.fov import find_fov, fov_circle
from fundusbench.core.image_files import list_images, read_mask, read_photo

Y, X = np.mgrid[:300, :400]
RADII = np.hypot(X - 203, Y - 148) / 175
DISC = RADII <= 1


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def photograph(light, surround=0):
    clean = np.where(DISC[..., None], np.multiply.outer(light, (190, 80, 35)), 0) + surround
    noisy = (clean + np.random.default_rng(0).normal(0, 1, clean.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", noisy)[1], cv2.IMREAD_COLOR)


LIGHTING = {
    "even": np.ones_like(RADII),
    "underexposed": np.full_like(RADII, 0.1),
    "dark rim": 1 - 0.95 * RADII**2,
    "dark spot": np.hypot(X - 220, Y - 150) > 40,
    "one side black": np.clip((X - 60) / 200, 0, 1),
    "one corner black": np.clip((X + Y - 160) / 200, 0, 1),
}


@pytest.mark.parametrize("name", LIGHTING)
def test_the_field_is_the_filled_disc_however_it_is_lit(name):
    assert dice(find_fov(photograph(LIGHTING[name])), DISC) > 0.99


def test_a_grey_surround_with_bars_and_lettering_is_left_out():
    image = photograph(LIGHTING["even"], surround=30)
    image[:, :10] = image[:, -10:] = 0
    cv2.putText(image, "OD", (12, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
    assert dice(find_fov(image), DISC) > 0.99


def test_the_black_beside_a_wide_notch_is_left_out():
    notch = np.hypot(X - 335, Y - 35) < 25
    image = ((DISC | notch)[..., None] * (190, 80, 35)).astype(np.uint8)
    assert np.count_nonzero(find_fov(image) & ~(DISC | notch)) < 20


def test_a_white_surround_is_left_out():
    image = photograph(LIGHTING["even"])
    image[~DISC] = 255
    assert dice(find_fov(image), DISC) > 0.99


def test_a_stretched_picture_has_an_oval_field():
    oval = cv2.resize(DISC.view(np.uint8), (256, 320)) > 0
    assert dice(find_fov(cv2.resize(photograph(LIGHTING["dark rim"]), (256, 320))), oval) > 0.99


@pytest.mark.parametrize("shape", [(120, 160), (3, 4), (1, 1), (1, 900)])
def test_a_picture_without_a_surround_is_all_field(shape):
    patch = cv2.resize(photograph(LIGHTING["dark rim"])[90:210, 120:280], shape[::-1])
    assert find_fov(patch).all()
    assert find_fov(0 * patch).all()


@given(st.floats(170, 230), st.floats(130, 170), st.floats(90, 215))
def test_the_circle_is_found_when_the_frame_cuts_it_off(x, y, radius):
    assert fov_circle(np.hypot(X - x, Y - y) <= radius) == pytest.approx((x, y, radius), abs=0.7)


def test_stares_fields_match_the_reference(data):
    photos, fields = list_images(data / "STARE/stare-images"), list_images(data / "reference/stare-fov")
    assert (
        min(dice(find_fov(read_photo(p)), read_mask(f)) for p, f in zip(photos, fields, strict=True)) > 0.99
    )


@pytest.mark.parametrize("name", ["06_h.jpg", "09_dr.JPG", "12_g.jpg"])
def test_hrfs_fields_match_its_masks(data, name):
    official = read_mask(data / f"HRF/mask/{name[:-4]}_mask.tif")
    assert dice(find_fov(read_photo(data / "HRF/images" / name)), official) > 0.99
