import gc
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Each analysis collects garbage, which would walk through all of torch, Django and the tests every time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def footage():
    """The folder of real frames, clips and recordings. Tests that ask for it skip where it is not set."""
    if not (folder := os.environ.get("TROCAR_FOOTAGE")):
        pytest.skip("needs real footage: set TROCAR_FOOTAGE")
    return Path(folder)
