"""The work that is timed in Python, ours and the peers'. Each job prepares its input and returns the work.

Photographs are real where FUNDUSBENCH_DATA has one of that width, and phantoms otherwise.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import fundusbench
from fundusbench.core.case import Case, Floats

Work = Callable[[], Any]

_FOUR = ["dice", "auc", "hd95", "cldice"]
_SIGMAS = (1, 3, 5, 7, 9)
_REAL = {700: ("stare", "STARE"), 3504: ("hrf", "HRF")}


def _phantoms(width: int, n: int) -> Any:
    return fundusbench.Phantoms(n=n, overrides=[f"generator.width={width}"])


def _case(width: int) -> Case:
    from fundusbench.core.plugins import find
    from fundusbench.core.roles import Generator, Request

    if width in _REAL and "FUNDUSBENCH_DATA" in os.environ:
        name, folder = _REAL[width]
        root = Path(os.environ["FUNDUSBENCH_DATA"], folder)
        return find("dataset", name)(str(root), "test").open(Request(Generator()))[2]
    return _phantoms(width, 1)[0]


def _score_map(case: Case) -> Floats:
    """The truth, shifted, softened and with noise: nearly every score is distinct, as a network's are."""
    truth, sigma = case.masks["vessels"], case.fov.shape[1] / 1200
    noise = np.random.default_rng(0).standard_normal(truth.shape, np.float32)
    soft = cv2.GaussianBlur(np.roll(truth, 1, 1) + sigma / 2 * noise, (0, 0), sigma)
    return 1 / (1 + np.exp(4 - 8 * soft))


def phantom(width: int) -> Work:
    eyes, numbers = _phantoms(width, 10**6), count()
    return lambda: eyes[next(numbers)]


def scipy_gaussian(width: int) -> Work:
    from scipy.ndimage import gaussian_filter

    channel = np.random.default_rng(0).random((width * 2 // 3, width), np.float32)
    return lambda: gaussian_filter(channel, 15)


def score(width: int, metrics: str = ",".join(_FOUR)) -> Work:
    case = _case(width)
    scores = _score_map(case)
    return lambda: fundusbench.score(scores, case.masks["vessels"], case.fov, metrics.split(","))


def monai_sklearn_skimage(width: int) -> Work:
    import torch
    from monai.metrics import compute_dice, compute_hausdorff_distance
    from skimage.morphology import skeletonize
    from sklearn.metrics import roc_auc_score

    case = _case(width)
    scores, truth = _score_map(case), case.masks["vessels"] & case.fov

    def work() -> list[float]:
        prediction = (scores >= 0.5) & case.fov
        pair = [torch.from_numpy(mask)[None, None] for mask in (prediction, truth)]
        precision, recall = truth[skeletonize(prediction)].mean(), prediction[skeletonize(truth)].mean()
        return [
            compute_dice(*pair).item(),
            roc_auc_score(truth[case.fov], scores[case.fov]),
            compute_hausdorff_distance(*pair, True, percentile=95).item(),
            2 * precision * recall / (precision + recall),
        ]

    np.testing.assert_allclose(work(), list(fundusbench.score(scores, truth, case.fov, _FOUR).values()), 1e-5)
    return work


def frangi(width: int) -> Work:
    from fundusbench.segmenters import vesselness

    green = _case(width).image[..., 1] / np.float32(255)
    return lambda: vesselness.frangi(green, _SIGMAS)


def skimage_frangi(width: int) -> Work:
    from skimage import filters

    green = _case(width).image[..., 1] / np.float32(255)
    return lambda: filters.frangi(green, _SIGMAS)


def evar(width: int) -> Work:
    from fundusbench.metrics import evar_search

    image = _case(width).image
    return lambda: evar_search(image)


def numpy_evar(width: int) -> Work:
    from scipy.fft import dctn
    from scipy.optimize import minimize_scalar

    image = _case(width).image

    def work() -> float:
        energies = dctn(image.astype(float), norm="ortho") ** 2
        squared = sum(np.ix_(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in image.shape))) ** 2

        def variance_and_score(exponent: float) -> tuple[float, float]:
            removed = 1 - 1 / (1 + 10**exponent * squared)
            variance = np.mean(energies * removed**2)
            return variance, variance / removed.mean() ** 2

        q = np.array([0.99, 1e-6]) ** (2 / image.ndim)
        bounds = np.log10((((1 + np.sqrt(1 + 8 * q)) / (4 * q)) ** 2 - 1) / 16)
        best = minimize_scalar(lambda e: variance_and_score(e)[1], bounds=bounds, options={"xatol": 0.1})
        return variance_and_score(best.x)[0]

    return work


def thin(width: int) -> Work:
    from fundusbench.core import skeleton

    mask = _case(width).masks["vessels"]
    return lambda: skeleton.thin(mask)


def skimage_skeletonize(width: int) -> Work:
    from skimage.morphology import skeletonize

    mask = _case(width).masks["vessels"]
    return lambda: skeletonize(mask)


def find_fov(width: int) -> Work:
    from fundusbench.core import fov

    image = _case(width).image
    return lambda: fov.find_fov(image)


def noise_spectrum(width: int) -> Work:
    from fundusbench.metrics import noise

    case = _case(width)
    return lambda: noise.noise_spectrum(case.image[..., 1], case.fov & ~case.masks["vessels"])


def segment(width: int, name: str, target: str = "vessels") -> Work:
    case = _case(width)
    return lambda: fundusbench.segment(case.image, case.fov, [f"segmenter={name}", f"target={target}"])


def biomarkers(width: int) -> Work:
    case = _phantoms(width, 1)[0]
    masks, disc = case.masks, (*case.landmarks.disc, case.landmarks.disc_radius)
    return lambda: fundusbench.biomarkers(masks["arteries"], masks["veins"], case.fov, disc, case.image)


def crops(size: int, n: str) -> Work:
    squares = fundusbench.Crops(int(n), size)
    return lambda: list(squares)


def camera_sweep(width: int, knob: str) -> Work:
    """The pictures of one eye for each job of a sweep, made as the workers make them."""
    from fundusbench.benchmark.config.composition import compose_plan
    from fundusbench.benchmark.config.scoring import RunConfig
    from fundusbench.benchmark.evaluation.planning import plan_jobs

    words = [f"generator.width={width}", f"generator.camera.{knob}", "n=100"]
    jobs, numbers = plan_jobs(compose_plan(RunConfig, words, True).configs), count()

    def work() -> list[Case]:
        index = next(numbers)
        eyes = {source: source.cases[index] for source in {job.source for job in jobs}}
        return [job.degrade(eyes[job.source]) if job.degrade else eyes[job.source] for job in jobs]

    return work


def evaluate(width: int, n: str) -> Work:
    settings = [f"generator.width={width}"]
    return lambda: fundusbench.evaluate(lambda image: image[..., 1] < 50, n=int(n), overrides=settings)


def _time(work: Work) -> dict[str, float]:
    """The median of a second or two of calls. The first warms up, and counts only if one takes long."""
    runs: list[tuple[float, float]] = []
    while len(runs) < 4 or (sum(wall for wall, _ in runs[1:]) < 1 and len(runs) < 30):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
        if runs[-1][0] > 2 and (len(runs) > 1 or sys.argv[1].startswith(("skimage", "numpy", "monai"))):
            break
    return dict(zip(("wall", "cpu"), np.median(runs[1:] or runs, axis=0).tolist(), strict=True))


if __name__ == "__main__":
    job, size, *rest = sys.argv[1:]
    print(json.dumps(_time(globals()[job](int(size), *rest))))
