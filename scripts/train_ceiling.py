"""Trains the shipped U-Net's recipe on real labels, which is the ceiling for what phantoms can teach it.

    FUNDUSBENCH_DATA=data python scripts/train_ceiling.py ceiling.model

It pools the training splits of data/HRF, data/STARE, data/CHASE_DB1 and the FIVES photographs in data/sealed.
Score the model with `fundusbench run` on their test splits. It has learnt from STARE, so do not pass it on.
"""

import os
import sys
from pathlib import Path

import fundusbench
from fundusbench.benchmark.config.composition import compose
from fundusbench.benchmark.studies.train.keys import TrainConfig
from fundusbench.core.roles import Training

SETS = {"HRF": "hrf", "STARE": "stare", "sealed": "folder", "CHASE_DB1": "chase"}


def main(out: Path) -> None:
    cases: list[fundusbench.Case] = []
    for folder, layout in SETS.items():
        root = Path(os.environ["FUNDUSBENCH_DATA"], folder)
        keys = [f"dataset={layout}", f"dataset.root={root}", "dataset.split=train"]
        cases += fundusbench.generate(overrides=keys)
    unet = compose(TrainConfig, ["experiment=builtin_unet"]).segmenter
    unet.train(cases, Training()).save(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
