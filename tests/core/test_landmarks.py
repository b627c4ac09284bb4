import csv

import cv2
import numpy as np
import pytest

from fundusbench.core.fov import find_fov
from fundusbench.core.image_files import read_mask, read_photo
from fundusbench.core.landmarks import locate


@pytest.fixture(scope="module", params=["07_h", "08_dr", "09_g"])
def eye(request, data):
    """An HRF eye at a quarter of its size, with the experts' disc as x, y and radius."""
    name = request.param
    with (data / "reference/hrf-discs.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["image"] == name)
    photo = read_photo(next((data / "HRF/images").glob(f"{name}.*")))
    image = cv2.resize(photo, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    vessels = read_mask(data / f"HRF/manual1/{name}.tif")[2::4, 2::4]
    return (
        image,
        find_fov(image),
        vessels,
        (float(row["x"]) / 4, float(row["y"]) / 4, float(row["diameter"]) / 8),
    )


def aperture(fov, x, y, radius):
    rows, columns = np.indices(fov.shape)
    return fov & (np.hypot(columns - x, rows - y) < radius)


def miss(found, x, y, radius):
    return np.hypot(found.disc[0] - x, found.disc[1] - y) / radius


@pytest.mark.parametrize("labelled", [False, True])
def test_the_disc_is_where_the_experts_put_it(eye, labelled):
    image, fov, vessels, disc = eye
    found = locate(image, fov, vessels if labelled else None)
    assert miss(found, *disc) < 0.5
    assert found.disc_radius == pytest.approx(disc[2], rel=0.2)


def test_the_fovea_of_a_macula_centred_photograph_is_near_its_middle(eye):
    image, fov, _, (_, _, radius) = eye
    assert locate(image, fov).fovea == pytest.approx((438, 292), abs=radius)


def test_a_mirrored_eye_changes_side(eye):
    image, fov, *_ = eye
    assert locate(image[:, ::-1], fov[:, ::-1]).side != locate(image, fov).side


def test_a_dark_disc_centred_field_keeps_its_disc_and_side(eye):
    image, fov, _, (x, y, radius) = eye
    found = locate(image // 3, aperture(fov, x, y, 250))
    assert miss(found, x, y, radius) < 0.5
    assert found.side == locate(image, fov).side


def test_a_bright_lesion_is_not_taken_for_the_disc(eye):
    image, fov, _, disc = eye
    spotted = cv2.circle(image.copy(), (438, 292), 45, (255, 220, 90), -1)
    assert miss(locate(spotted, fov), *disc) < 0.5


def test_a_field_that_misses_the_disc_has_no_landmarks(eye):
    image, fov, vessels, (x, y, radius) = eye
    field = aperture(fov, x + np.sign(438 - x) * (250 + 2 * radius), y, 250)
    assert locate(image, field) is None
    assert locate(image, field, vessels) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (300, 300)])
@pytest.mark.parametrize("spread", [0, 20])
def test_a_picture_of_no_eye_has_no_landmarks(shape, spread):
    image = np.random.default_rng(0).normal(120, spread, (*shape, 3)).astype(np.uint8)
    assert locate(image, np.ones(shape, bool)) is None
