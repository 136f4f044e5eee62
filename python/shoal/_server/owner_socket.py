"""The Unix sockets at which the owner of a data folder answers the folder's other users.

    owner/socket    takes their calls; it is renamed to `closing` when the owner takes no more
    owner/probe     closes each connection, which shows that the owner's process is running

Only its user can enter `owner`, which is what keeps others out: not every system honours the mode
of a socket itself.
"""

from __future__ import annotations

import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

CALLS = "socket"
PROBES = "probe"
_CLOSING = "closing"
_LONGEST_ADDRESS = 100


def prepare(folder: Path) -> None:
    """The caller holds the folder's lock, so any sockets that are there are a dead owner's."""
    remove(folder)
    _path(folder, CALLS).parent.mkdir(mode=0o700)


def listen(folder: Path, name: str) -> socket.socket:
    path = _path(folder, name)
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


def connect(folder: Path, name: str, unconnected: socket.socket) -> None:
    path = _path(folder, name)
    found = path.parent.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise PermissionError(f"{path.parent} belongs to another user")
    with _address(path) as address:
        unconnected.connect(address)


def announce_closing(folder: Path) -> None:
    _path(folder, CALLS).rename(_path(folder, _CLOSING))


def is_closing(folder: Path) -> bool:
    return os.path.lexists(_path(folder, _CLOSING))


def remove(folder: Path) -> None:
    with suppress(FileNotFoundError):
        for name in (CALLS, _CLOSING, PROBES):
            _path(folder, name).unlink(missing_ok=True)
        _path(folder, CALLS).parent.rmdir()


def _path(folder: Path, name: str) -> Path:
    return folder / "owner" / name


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
