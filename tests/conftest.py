import pytest
from hypothesis import HealthCheck, settings

import shoal
from shoal._pytest_plugin import shoal_server  # noqa: F401  A checkout has no entry points.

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
