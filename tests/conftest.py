import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "HYPERLOOM_DATA" not in os.environ:
        pytest.skip("HYPERLOOM_DATA does not name a folder of data sets")
