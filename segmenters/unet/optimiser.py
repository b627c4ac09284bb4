"""Muon (Jordan et al. 2024), which needs far fewer steps than Adam alone on a network this small."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_DECAY = 0.02
# The quintic Newton-Schulz iteration, which drives every singular value towards 1.
_A, _B, _C, _ITERATIONS = 3.4445, -4.7750, 2.0315, 4


class Optimiser:
    """Orthogonalised momentum for the inner weights, and Adam for the head, the biases and the norms."""

    def __init__(self, network: nn.Module) -> None:
        named = dict(network.named_parameters())
        inner = [name for name, values in named.items() if values.ndim > 1 and not name.startswith("head")]
        self.kernels = [named.pop(name) for name in inner]
        self.velocities = [torch.zeros_like(kernel) for kernel in self.kernels]
        self.adam = torch.optim.Adam(named.values(), betas=(0.9, 0.99), fused=True)

    def step(self, rate: float) -> None:
        """Move the parameters along their gradients, and clear those."""
        with torch.no_grad():
            for kernel, velocity in zip(self.kernels, self.velocities, strict=True):
                velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
                direction = _orthogonalise(kernel.grad.lerp_(velocity, _MOMENTUM).flatten(1))
                kernel.mul_(1 - rate * _DECAY).sub_(direction.view(kernel.shape), alpha=rate)
                kernel.grad = None
        self.adam.param_groups[0]["lr"] = rate / 2
        self.adam.step()
        self.adam.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return {"velocities": self.velocities, "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.velocities = state["velocities"]
        self.adam.load_state_dict(state["adam"])


def fastest_type(device: torch.device) -> torch.dtype:
    """Where the processor only emulates it, bfloat16 is much slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def _orthogonalise(matrix: Tensor) -> Tensor:
    x = (matrix / (matrix.norm() + 1e-12)).to(fastest_type(matrix.device))
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=_B, alpha=_C), x, beta=_A)
    return x
