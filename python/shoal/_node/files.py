"""Making files and folders durable, and saying what went wrong when that fails."""

from __future__ import annotations

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shoal._errors import Error, Overloaded

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def reporting(action: str, path: Path) -> Iterator[None]:
    """Turns an `OSError` into an error that names the file."""
    try:
        yield
    except OSError as error:
        reason = f"cannot {action} {path}: {error.strerror or error}"
        if error.errno in NO_ROOM:
            raise Overloaded(
                f"{reason}; free some disk space and try again", type="cluster_block_exception"
            ) from error
        raise Error(reason, type="i_o_exception") from error


def sync(descriptor: int) -> None:
    # On macOS fsync stops at the drive's cache.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        fcntl.fcntl(descriptor, full_sync)
    else:
        os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> None:
    """Makes the folder and its missing parents, so that they survive a power cut."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync_folder(path.parent)


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash the file holds its old content or `data`, never a mixture."""
    draft = path.with_name(path.name + ".new")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            sync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
