"""The TARGET argument: a data folder or the URL of a server."""

from __future__ import annotations

import os
import re
from pathlib import Path

import shoal
from shoal._node.folder import DataFolder

_ADDRESS = re.compile(r"[^/]+:\d+/?")


def open_target(target: str, *, create: bool = False) -> shoal.Database:
    if "://" in target:
        return shoal.connect(
            target, api_key=next(iter(os.environ.get("SHOAL_API_KEY", "").split()), None)
        )
    if _ADDRESS.fullmatch(target) and not DataFolder.exists(Path(target)):
        raise shoal.BadRequest(f"write http://{target} for a server, or ./{target} for a folder")
    return shoal.open(target if create else existing_folder(target))


def existing_folder(path: str) -> Path:
    """A command that only reads must not leave a new folder where a name was mistyped."""
    if not DataFolder.exists(Path(path)):
        raise shoal.NotFound(f"there is no data folder at {path}")
    return Path(path)
