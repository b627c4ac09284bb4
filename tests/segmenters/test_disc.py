import cv2
import numpy as np
import pytest

from fundusbench.core.case import Photo
from fundusbench.core.fov import find_fov
from fundusbench.core.image_files import read_photo
from fundusbench.segmenters.disc import DiscModel


@pytest.mark.parametrize("name", ["IDRiD_10", "IDRiD_14"])
def test_the_fitted_plateau_covers_a_diseased_eyes_disc(data, name):
    image = cv2.resize(
        read_photo(data / f"reference/idrid/{name}.jpg"), (1072, 712), interpolation=cv2.INTER_AREA
    )
    labels = read_photo(data / f"reference/idrid/{name}_lesions.png")[2::4, 2::4] > 127
    truth = (labels == (True, True, False)).all(axis=2)
    scores = DiscModel().segment(Photo(name, image, find_fov(image)))
    found = scores >= DiscModel().threshold()
    assert 0 <= scores.min() <= scores.max() <= 1
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.85


def test_no_disc_in_view_gives_an_empty_map():
    photo = Photo("blank", np.full((200, 240, 3), 90, np.uint8), np.ones((200, 240), bool))
    assert np.array_equal(DiscModel().segment(photo), np.zeros((200, 240)))
