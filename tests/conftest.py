import pytest
from hypothesis import HealthCheck, settings

import shoal

# A failure prints the blob that replays it. Nothing is timed, so a busy machine fails no test.
settings.register_profile(
    "shoal", deadline=None, print_blob=True, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("shoal")


@pytest.fixture
def local_db(tmp_path):
    """An empty database in this process."""
    with shoal.open(tmp_path / "data") as db:
        yield db


@pytest.fixture
def db(local_db):
    return local_db
