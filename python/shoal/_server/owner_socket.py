"""The Unix socket at which the owner of a data folder answers the folder's other users.

It is `owner/socket` in the folder. Only its user can enter `owner`, which is what keeps others out:
not every system honours the mode of a socket itself.
"""

from __future__ import annotations

import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LONGEST_ADDRESS = 100


def listen(folder: Path) -> socket.socket:
    """For the holder of the folder's lock, so a socket that is there already is a dead owner's."""
    path = _path(folder)
    remove(folder)
    path.parent.mkdir(mode=0o700)
    listening = socket.socket(socket.AF_UNIX)
    try:
        with _address(path) as address:
            listening.bind(address)
        path.chmod(0o600)
        listening.listen(socket.SOMAXCONN)
    except BaseException:
        listening.close()
        raise
    return listening


def connect(folder: Path, unconnected: socket.socket) -> None:
    path = _path(folder)
    found = path.parent.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise PermissionError(f"{path.parent} belongs to another user")
    with _address(path) as address:
        unconnected.connect(address)


def remove(folder: Path) -> None:
    path = _path(folder)
    with suppress(FileNotFoundError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()


def _path(folder: Path) -> Path:
    return folder / "owner" / "socket"


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """An address holds about a hundred bytes, so a longer path is reached through a short link."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield os.fspath(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        link = Path(short, "owner")
        link.symlink_to(path.parent)
        yield os.fspath(link / path.name)
