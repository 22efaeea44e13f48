import gc
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Exclude existing objects from garbage collection, which each analysis runs and which torch makes slow."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def footage():
    """Return the folder of real footage, or skip the test if TROCAR_FOOTAGE is not set."""
    if not (folder := os.environ.get("TROCAR_FOOTAGE")):
        pytest.skip("needs real footage: set TROCAR_FOOTAGE")
    return Path(folder)
