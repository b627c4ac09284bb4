"""The same values as scikit-learn, SciPy and MONAI."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy.ndimage import distance_transform_edt
from skimage.morphology import skeletonize
from sklearn import metrics as sk

from fundusbench.benchmark.datasets.stare import Stare
from fundusbench.core.roles import Generator, Request
from fundusbench.metrics.geometry import distances_to
from fundusbench.metrics.scoring import Scoring, score


@pytest.fixture(scope="module")
def stare(data):
    return Stare(str(data / "STARE")).open(Request(Generator()))


@pytest.fixture(scope="module", params=[0, 13])
def scored(request, stare):
    """A real reference, the other observer's mask softened into a score map with ties, and our scores."""
    case = stare[request.param]
    scores = cv2.GaussianBlur(case.masks["other_observer"] * np.uint8(255), (0, 0), 1.2) / 255
    return scores, case.masks["vessels"] & case.fov, case.fov, Scoring("all").score(case, scores)


def test_stares_observers_agree_as_published(stare):
    names = ["sensitivity", "specificity", "accuracy", "dice"]
    rows = [score(case.masks["other_observer"], case.masks["vessels"], case.fov, names) for case in stare]
    means = np.mean([list(row.values()) for row in rows], axis=0)
    assert means == pytest.approx([0.8951, 0.9387, 0.9352, 0.7401], abs=0.0005)


def test_pixel_scores_equal_scikit_learns(scored):
    scores, truth, fov, ours = scored
    y, s = truth[fov], scores[fov]
    of_masks = {
        "dice": sk.f1_score,
        "iou": sk.jaccard_score,
        "mcc": sk.matthews_corrcoef,
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "sensitivity": sk.recall_score,
        "ppv": sk.precision_score,
    }
    theirs = {name: metric(y, s >= 0.5) for name, metric in of_masks.items()}
    theirs |= {"auc": sk.roc_auc_score(y, s), "average_precision": sk.average_precision_score(y, s)}
    theirs["sensitivity_at_specificity"] = np.interp(0.02, *sk.roc_curve(y, s)[:2])
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-12)


def test_cldice_equals_its_definition_on_scikit_images_skeletons(scored):
    scores, truth, fov, ours = scored
    prediction = (scores >= 0.5) & fov
    precision, recall = truth[skeletonize(prediction)].mean(), prediction[skeletonize(truth)].mean()
    assert ours["cldice"] == pytest.approx(2 * precision * recall / (precision + recall))


@pytest.mark.filterwarnings("ignore")
def test_boundary_scores_equal_monais(scored):
    monai = pytest.importorskip("monai.metrics")
    torch = pytest.importorskip("torch")
    scores, truth, fov, ours = scored
    pair = [torch.from_numpy(mask)[None, None] for mask in ((scores >= 0.5) & fov, truth)]
    theirs = {
        "dice": monai.compute_dice(*pair),
        "hd95": monai.compute_hausdorff_distance(*pair, True, percentile=95),
        "mean_surface_distance": monai.compute_average_surface_distance(*pair, True, symmetric=True),
        "surface_dice": monai.compute_surface_dice(*pair, [2], True),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx({k: v.item() for k, v in theirs.items()})


@given(arrays(bool, (13, 17)).filter(np.any))
def test_distances_equal_scipys_transform(mask):
    assert distances_to(mask, np.arange(mask.size)) == pytest.approx(distance_transform_edt(~mask).ravel())
