"""A network that asks for batches gets several cases at once, and a failure still costs one case."""

import pytest

pytest.importorskip("torch")

NETWORK = """
import os, torch

class Net(torch.nn.Module):
    def forward(self, x):
        numbers = (255 * x[:, 0, 0, 0]).round().int().tolist()
        print(*numbers, file=open("batches.log", "a"), flush=True)
        if 5 in numbers:
            os._exit(3)
        return (x[:, 1:2] < 0.3).float() * x[:, 1:2].add(0.6)
"""


def test_cases_share_a_batch_but_not_a_failure(desk):
    (desk.folder / "model.py").write_text(NETWORK)
    for number in range(3, 6):
        desk.write_case(number)
    keys = [key for key in desk.keys if not key.startswith("segmenter.")]
    (scores,) = desk.run("segmenter.call=model:Net", "segmenter.batch=3", keys=keys)
    batches = (desk.folder / "batches.log").read_text().splitlines()
    assert "0 1 2" in batches and {len(batch.split()) for batch in batches} == {3}
    assert scores.cases["dice"].tolist() == [1, 1, 1, 1, 1, 0]
    assert scores.cases["error"].notna().tolist() == [False] * 5 + [True]
