"""The new data folder that a backup is written to."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shoal._errors import BadRequest
from shoal._node.files import reporting, sync_folder
from shoal._node.folder import DataFolder


@contextmanager
def backup_folder(destination: Path) -> Iterator[DataFolder]:
    """An empty folder, which does not open unless the block ends well. What a killed backup has
    left in it is removed."""
    _check_free(destination)
    folder = DataFolder(destination)
    try:
        _check_free(destination)
        with reporting("write to", destination):
            try:
                folder.unfinished_backup.touch()
                sync_folder(folder.path)
                _clear(folder)
                yield folder
            except BaseException:
                with suppress(OSError):
                    _clear(folder)
                    folder.unfinished_backup.unlink()
                raise
            folder.unfinished_backup.unlink()
            sync_folder(folder.path)
    finally:
        folder.lock.release()


def _check_free(destination: Path) -> None:
    with reporting("read", destination):
        names = [path.name for path in destination.iterdir()] if destination.exists() else []
    if names and DataFolder.UNFINISHED_BACKUP not in names:
        raise BadRequest(f"{destination} is not empty; back up to a new folder")


def _clear(folder: DataFolder) -> None:
    for name in ("node", "node.new", "state", "state.new"):
        (folder.path / name).unlink(missing_ok=True)
    if folder.indices.exists():
        shutil.rmtree(folder.indices)
