"""`shoal.open`."""

from __future__ import annotations

import os
from pathlib import Path

from shoal._api.database import Database


def open(path: str | os.PathLike[str] | None = None) -> Database:
    """Opens a data folder, which is made if it is missing. With no path, the database is temporary,
    and is deleted when it is closed."""
    from shoal._api.local import LocalBackend

    return Database(LocalBackend.temporary() if path is None else LocalBackend.open(Path(path)))
