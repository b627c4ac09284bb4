"""Trains one plain U-Net on each camera's real labels, as judges of the phantoms for `scripts.evidence`.

    python -m scripts.train_judges judges hrf=HRF stare=STARE chase=CHASE_DB1 folder=fives16

They are brittle as published networks are: they take RGB over 255, know one camera, and never see a phantom.
The folder gets a network for each data set, and `judges.yaml`. It needs MONAI and the `train` extra.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import yaml
from monai.networks.nets import UNet

import fundusbench
from fundusbench.core.case import Image
from fundusbench.core.scale import Scale

DIAMETER, SIDE, BATCH = 768, 96, 12  # pixels across the field and a patch, and patches in a batch


def training_eyes(dataset: str, root: str) -> list[Image]:
    """The training split at the working size, with the labels as a fourth channel."""
    keys = [f"dataset={dataset}", f"dataset.root={root}", "dataset.split=train"]
    return [
        Scale.of(case.fov, DIAMETER).to_working(
            np.dstack([case.image, case.masks["vessels"] * np.uint8(255)])
        )
        for case in fundusbench.generate(overrides=keys)
    ]


def draw_batch(eyes: list[Image], rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Patches that are turned and mirrored, with the slight change of colour that most recipes have."""
    patches = []
    for index in rng.integers(len(eyes), size=BATCH):
        top, left = rng.integers(np.subtract(eyes[index].shape[:2], SIDE))
        patch = eyes[index][top : top + SIDE, left : left + SIDE]
        patches.append(np.rot90(patch, rng.integers(4))[:: rng.choice([-1, 1])])
    layers = torch.from_numpy(np.stack(patches)).permute(0, 3, 1, 2) / 255
    gains = rng.lognormal(0, 0.15, (BATCH, 3, 1, 1)) * rng.lognormal(0, 0.15, (BATCH, 1, 1, 1))
    return (layers[:, :3] * torch.from_numpy(gains).float()).clamp(max=1), layers[:, 3:]


def train(eyes: list[Image], steps: int) -> torch.nn.Module:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = UNet(2, 3, 1, (16, 32, 48, 64), (2, 2, 2), num_res_units=2, act="relu", norm="batch")
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(steps):
        images, labels = draw_batch(eyes, rng)
        logits = network(images)
        dice = 2 * (logits.sigmoid() * labels).sum() / (logits.sigmoid().sum() + labels.sum())
        optimiser.zero_grad()
        (torch.nn.functional.binary_cross_entropy_with_logits(logits, labels) - dice).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def main(out: Path, sets: list[str], steps: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    judges = []
    for dataset, root in (each.split("=", 1) for each in sets):
        network, weights = train(training_eyes(dataset, root), steps), f"{dataset}.onnx"
        free = {"image": {0: "batch", 2: "height", 3: "width"}}
        example = (torch.zeros(1, 3, SIDE, SIDE),)
        torch.onnx.export(
            network, example, out / weights, input_names=["image"], dynamic_axes=free, dynamo=False
        )
        keys = {"weights": weights, "diameter": DIAMETER, "activation": "sigmoid", "threshold": 0.5}
        judges.append({"name": f"Plain U-Net for {Path(root).name}", **keys})
    (out / "judges.yaml").write_text(yaml.safe_dump(judges, sort_keys=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("sets", nargs="+", help="DATASET=FOLDER; each one's training split is used")
    parser.add_argument("--steps", type=int, default=1200, help="batches for each network")
    main(**vars(parser.parse_args()))
