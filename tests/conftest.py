import os
from contextlib import nullcontext

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "HYPERLOOM_DATA" not in os.environ:
        pytest.skip("HYPERLOOM_DATA does not name a folder of data sets")


@pytest.fixture(autouse=True)
def two_threads_for_the_search(request):
    """`make test` gives each process one thread, which would leave the parallel search untested."""
    with (
        threadpool_limits(2, "blas")
        if request.path.parent.name in ("build", "neighbors")
        else nullcontext()
    ):
        yield
