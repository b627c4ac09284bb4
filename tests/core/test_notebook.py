import numpy as np

from fundusbench.core.case import Case


def test_a_case_shows_its_picture_and_truth_and_its_name_stays_text():
    fov = np.ones((30, 40), bool)
    case = Case("<b>x</b>", np.zeros((30, 40, 3), np.uint8), fov, {"vessels": fov}, parameters={"a.b": 0.25})
    html = case._repr_html_()
    assert html.count("<img") == 2
    assert all(text in html for text in ("&lt;b&gt;x", "40 × 30", "a.b", "0.25"))
