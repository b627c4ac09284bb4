import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images: HRF, STARE, FIVES and reference."""
    if "FUNDUSBENCH_DATA" not in os.environ:
        pytest.skip("FUNDUSBENCH_DATA is not set")
    return Path(os.environ["FUNDUSBENCH_DATA"]).resolve()
