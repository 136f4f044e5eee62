"""`db` opens the `folder` that a test module fills. Closing it ends the reads left in `pool`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import shoal


@pytest.fixture
def db(folder):
    with shoal.open(folder) as db:
        yield db


@pytest.fixture
def pool(db):
    with ThreadPoolExecutor() as pool:
        yield pool
        db.close()
