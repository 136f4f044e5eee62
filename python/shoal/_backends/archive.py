"""Receiving a backup that another process made."""

from __future__ import annotations

import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from shoal._errors import Error
from shoal._node.backups import backup_folder
from shoal._node.files import make_folder, sync, sync_folder


def receive(destination: Path, download: Callable[[IO[bytes]], object]) -> None:
    """Makes a data folder of the archive that `download` writes, or else leaves an empty one."""
    with backup_folder(destination), TemporaryFile(dir=destination) as archive:
        download(archive)
        archive.seek(0)
        _unpack(archive, destination)


def _unpack(archive: IO[bytes], destination: Path) -> None:
    """Each file is durable before the next begins, and the one that makes a data folder is last.
    `tarfile`'s own safe extraction is missing before Python 3.11.4, as in Debian 12."""
    try:
        with tarfile.open(fileobj=archive, mode="r:") as entries:
            for entry in entries:
                name = PurePosixPath(entry.name)
                inside = not name.is_absolute() and ".." not in name.parts
                if not (inside and entry.isfile() and (content := entries.extractfile(entry))):
                    raise tarfile.TarError(f"[{name}] is not a file of a data folder")
                path = destination / name
                make_folder(path.parent)
                with path.open("xb") as file:
                    shutil.copyfileobj(content, file)
                    file.flush()
                    sync(file.fileno())
                sync_folder(path.parent)
    except tarfile.TarError as error:
        raise Error(f"the backup that was sent is not sound: {error}") from None
