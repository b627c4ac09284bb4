"""Trains the network for vessels, and then, on what that finds, those for kinds, crossings and landmarks."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from fundusbench.core.archive import Arrays
from fundusbench.core.case import Cases, Floats
from fundusbench.core.errors import InputError
from fundusbench.core.model import Model
from fundusbench.core.roles import Training
from fundusbench.core.seeds import stream

from ..thresholds import best_threshold, tally_scores
from . import landmarks
from .anatomy import CROSSINGS, KINDS, LANDMARKS, VESSELS, Anatomy
from .examples import Example
from .graphs import Graph, graph_batch
from .kinds import initial_weights
from .learner import Learner, Progress
from .losses import crossings_loss, kinds_loss, patch_loss
from .network import Network
from .overviews import Overview, Overviews
from .patches import Patches
from .planes import CHANNELS
from .recipe import Recipe

# Working pixels held at once, at 8 to 11 bytes each. A larger set is learnt in rounds of this size.
_HELD_PIXELS = 48_000_000
# More cases than this no longer move the threshold.
_THRESHOLD_CASES = 24
# The networks for kinds and landmarks hold all their cases at once, at about 1.5 MB each.
_LATER_CASES = 600


def train_model(model: Model, recipe: Recipe, cases: Cases, training: Training) -> None:
    """Give an empty model its arrays, its threshold and the fingerprints of its cases."""
    order = stream(training.seed, "unet", "cases").permutation(len(cases)).tolist()
    chosen = order[: max(1, round(recipe.share * len(cases)))]
    progress = Progress(training, recipe.device)
    model.arrays = _train_vessels(recipe, cases, chosen, training, progress)
    model.seen = progress.seen
    tally = partial(_tally, model, cases, training.truth)
    model.threshold = best_threshold(training.map(tally, chosen[:_THRESHOLD_CASES]))
    if training.target:
        read = partial(_read_found, model, cases, training.target == "all")
        graphs, overviews = zip(*training.map(read, chosen[:_LATER_CASES]), strict=True)
        model.arrays |= _train_kinds(recipe, list(filter(None, graphs)), progress)
        model.arrays |= _train_crossings(model, recipe, cases, chosen, training, progress)
        if training.target == "all":
            model.arrays |= _train_landmarks(recipe, list(overviews), progress)


def _train_vessels(
    recipe: Recipe, cases: Cases, chosen: list[int], training: Training, progress: Progress
) -> Arrays:
    build, loss = partial(Network, recipe.width, recipe.depth), partial(patch_loss, recipe.loss)
    learner = Learner(training.truth, build, loss, recipe.steps, recipe.rate, progress)
    patches = Patches(recipe.patch, recipe.augmentation, stream(training.seed, "unet", "patches"))
    read = partial(training.map, partial(_read_mask, cases, training.truth, recipe.diameter))
    return {VESSELS: _learn_in_rounds(learner, patches, read, chosen, recipe, progress)}


def _train_crossings(
    model: Model, recipe: Recipe, cases: Cases, chosen: list[int], training: Training, progress: Progress
) -> Arrays:
    build = partial(Network, recipe.width, recipe.depth, outputs=2, inputs=CHANNELS + 2)
    learner = Learner("crossings", build, crossings_loss, recipe.crossing_steps, recipe.rate, progress)
    patches = Patches(recipe.patch, recipe.augmentation, stream(training.seed, "unet", "patches"))
    read = partial(training.map, partial(_read_kinds, model, cases))
    return {CROSSINGS: _learn_in_rounds(learner, patches, read, chosen, recipe, progress)}


def _train_kinds(recipe: Recipe, graphs: list[Graph], progress: Progress) -> Arrays:
    if not graphs:
        raise InputError("The network finds too few vessels to learn their kinds. Raise segmenter.steps.")
    weights = initial_weights(stream(progress.seed, "unet", "kinds"))
    build = partial(torch.nn.ParameterDict, {name: torch.from_numpy(each) for name, each in weights.items()})
    learner = Learner("arteries and veins", build, kinds_loss, recipe.kind_steps, recipe.rate, progress)
    learner.learn(partial(graph_batch, graphs), learner.steps)
    return {KINDS + name: values.numpy(force=True) for name, values in learner.network.items()}


def _train_landmarks(recipe: Recipe, overviews: list[Overview], progress: Progress) -> Arrays:
    build, loss = partial(Network, landmarks.WIDTH, landmarks.DEPTH, 3), partial(patch_loss, "both")
    learner = Learner("landmarks", build, loss, recipe.landmark_steps, recipe.rate, progress)
    learner.learn(Overviews(overviews, stream(progress.seed, "unet", "overviews")).batch, learner.steps)
    return {LANDMARKS: np.frombuffer(learner.network.cpu().to_onnx(), np.uint8)}


def _learn_in_rounds(
    learner: Learner,
    patches: Patches,
    read: Callable[[list[int]], Iterable[Example]],
    chosen: list[int],
    recipe: Recipe,
    progress: Progress,
) -> NDArray[np.uint8]:
    """Train on as many cases at a time as memory allows, and return the ONNX graph."""
    count = min(int(np.ceil(len(chosen) * recipe.diameter**2 / _HELD_PIXELS)), len(chosen), learner.steps)
    for number, part in enumerate(np.array_split(chosen, count), 1):
        if learner.done < (end := learner.steps * number // count):
            examples = list(read(part.tolist()))
            progress.seen = list(dict.fromkeys([*progress.seen, *(each.fingerprint for each in examples)]))
            learner.learn(partial(patches.batch, examples, recipe.batch), end)
            del examples
    return np.frombuffer(learner.network.cpu().to_onnx(), np.uint8)


def _read_mask(cases: Cases, truth: str, diameter: int, index: int) -> Example:
    return Example.of_mask(cases[index], truth, diameter)


def _read_kinds(model: Model, cases: Cases, index: int) -> Example:
    case = cases[index]
    return Example.of_kinds(case, Anatomy(model, case.photo))


def _read_found(model: Model, cases: Cases, whole: bool, index: int) -> tuple[Graph | None, Overview | None]:
    case = cases[index]
    found = Anatomy(model, case.photo)
    return Graph.of(case, found), Overview.of(case, found.vessels) if whole else None


def _tally(model: Model, cases: Cases, truth: str, index: int) -> Floats:
    case = cases[index]
    return tally_scores(Anatomy(model, case.photo).vessels, case.masks[truth], case.fov)
