"""Fixtures for the tests of programs that use shoal or Elasticsearch. pytest finds them itself."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest


@pytest.fixture
def shoal_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The URL of a new, empty server on a free port, which lasts for one test."""
    with serving(tmp_path_factory.mktemp("shoal")) as url:
        yield url


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    from shoal._backends import forwarding  # noqa: F401  It adds the routes of `shoal.connect`.
    from shoal._backends.owner import Owner
    from shoal._server.tcp import Options, Server

    with (
        closing(Owner(folder, temporary=True)) as owner,
        closing(Server(Options(port=0))) as server,
    ):
        yield server.start(owner.coordinator)
