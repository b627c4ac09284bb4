"""What the networks minimise. Pictures come with their channels last."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from .kinds import kind_logits
from .optimiser import fastest_type


def patch_loss(name: str, network: nn.Module, planes: Tensor, truth: Tensor) -> Tensor:
    """One of `_LOSSES`, summed over the outputs. `truth` holds their targets, and then the field of view."""
    *targets, fov = truth.permute(3, 0, 1, 2).contiguous()
    pairs = zip(_logits(network, planes), targets, strict=True)
    return torch.stack([_LOSSES[name](*pair, fov) for pair in pairs]).sum()


def crossings_loss(network: nn.Module, planes: Tensor, truth: Tensor) -> Tensor:
    """Only vessels count, since this network only shares them out. `truth` is as for `patch_loss`."""
    truth = truth.permute(3, 0, 1, 2).contiguous()
    vessels = truth[:2].amax(dim=0)
    return _cross_entropy(_logits(network, planes), truth[:2] / (vessels + 1e-6), vessels * truth[2])


def kinds_loss(weights: Any, features: Tensor, neighbours: Tensor, links: Tensor, truth: Tensor) -> Tensor:
    """`truth` counts each piece's pixels that are artery, vein and either."""
    # Indexing would sum its gradients in the order that threads finish, so a seed would not repeat.
    logits = kind_logits(weights, features, neighbours, links, lambda x, rows: embedding(rows, x))
    areas = truth[:, 2:]
    return _cross_entropy(logits, truth[:, :2] / (areas + 1e-6), areas)


def _logits(network: nn.Module, planes: Tensor) -> Tensor:
    """(outputs, batch, height, width)"""
    is_halved = fastest_type(planes.device) == torch.bfloat16
    with torch.autocast(planes.device.type, torch.bfloat16, enabled=is_halved):
        logits = network(planes.permute(0, 3, 1, 2))
    return logits.float().transpose(0, 1).contiguous()


def _cross_entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, target, weight, reduction="sum") / (weight.sum() + 1)


def _dice(logits: Tensor, target: Tensor, fov: Tensor) -> Tensor:
    scores, target = logits.sigmoid() * fov, target * fov
    # The squared form is least where the scores equal a fractional target, which keeps edges sub-pixel.
    return 1 - (2 * (scores * target).sum() + 1) / (scores.square().sum() + target.square().sum() + 1)


def _both(logits: Tensor, target: Tensor, fov: Tensor) -> Tensor:
    return _cross_entropy(logits, target, fov) + _dice(logits, target, fov)


_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "entropy": _cross_entropy,
    "dice": _dice,
    "both": _both,
}
