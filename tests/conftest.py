import gc
import importlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run in parallel processes, which would fight over threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Each full collection searches every imported library, so they are made rarer.
gc.set_threshold(50_000, 20, 20)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("IDTPROB_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data sets, which are not distributed with the project."""
    if REAL_DATA.is_dir():
        return REAL_DATA
    reason = "the real data sets are absent; set IDTPROB_DATA to their folder"
    if os.environ.get("IDTPROB_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def known():
    """The benchmarks' simulated logs with known costs."""
    return importlib.import_module("known_costs")
