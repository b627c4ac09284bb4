"""The keys that decide how the U-Net is trained."""

from dataclasses import dataclass

from fundusbench.core.knobs import knob


@dataclass
class Recipe:
    diameter: int = knob(768, "Training: the field of view's working size.", unit="pixels", bounds=(64, 4096))
    two_sizes: bool = knob(True, "Training: the model averages its scores over a second working size.")
    width: int = knob(16, "Training: channels at the finest level.", bounds=(2, 256))
    depth: int = knob(4, "Training: levels of resolution.", bounds=(1, 5))
    steps: int = knob(3000, "Training: batches to learn from.", bounds=(1, 10_000_000))
    batch: int = knob(8, "Training: patches in a batch.", bounds=(2, 1024))
    patch: int = knob(96, "Training: a patch's side, a multiple of 32.", unit="pixels", bounds=(32, 1024))
    rate: float = knob(0.02, "Training: the peak learning rate.", bounds=(1e-6, 1))
    loss: str = knob(
        "both", "Training: cross-entropy, Dice or their sum.", choices=("entropy", "dice", "both")
    )
    share: float = knob(1.0, "Training: the share of the cases to learn from.", bounds=(0, 1))
    augmentation: float = knob(
        1.0, "Training: how far size, contrast, blur, noise and clutter vary; 0 only turns.", bounds=(0, 2)
    )
    kind_steps: int = knob(
        3000, "Training: batches for arteries and veins, with target=av or all.", bounds=(1, 10_000_000)
    )
    crossing_steps: int = knob(
        3000, "Training: batches for where the kinds touch, with target=av or all.", bounds=(1, 10_000_000)
    )
    landmark_steps: int = knob(
        1000, "Training: batches for the disc, cup and fovea, with target=all.", bounds=(1, 10_000_000)
    )
    device: str | None = knob(None, "Training: PyTorch's device; default: cuda if there is one, else cpu.")
