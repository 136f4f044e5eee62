"""The lock that makes one handle the owner of a data folder."""

from __future__ import annotations

import fcntl
import os
import threading
from pathlib import Path

from shoal._errors import FolderLocked, Unavailable
from shoal._node.files import reporting

_held: set[FolderLock] = set()
# Held across `fork`, so that a child never inherits a descriptor that `_held` does not list.
_guard = threading.RLock()


class FolderLock:
    """An `flock` on the folder itself: there is no lock file to go stale or to be deleted, and the
    kernel lets go when the process dies. A forked child does not keep it."""

    def __init__(self, folder: Path) -> None:
        with _guard, reporting("lock", folder):
            self._descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                os.close(self._descriptor)
                if isinstance(error, BlockingIOError):
                    raise FolderLocked(f"{folder} is in use by another handle") from None
                raise
            self._folder = os.fspath(folder)
            self._identity = os.fstat(self._descriptor)
            self.held = True
            _held.add(self)

    def is_in_place(self) -> bool:
        """Whether the path still leads to the folder that was locked, and not to another's."""
        try:
            return os.path.samestat(os.stat(self._folder), self._identity)  # noqa: PTH116  Faster.
        except OSError:
            return False

    def check_in_place(self) -> None:
        if not self.is_in_place():
            raise Unavailable(f"{self._folder} was deleted or moved while open; open it again")

    def release(self) -> None:
        with _guard:
            if self.held:
                # Closing is not enough while a child between `fork` and `exec` has a copy.
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)
                self._forget()

    def _forget(self) -> None:
        self.held = False
        _held.remove(self)
        os.close(self._descriptor)


def _leave_locks_to_parent() -> None:
    for lock in list(_held):
        lock._forget()
    _guard.release()


os.register_at_fork(
    before=_guard.acquire, after_in_parent=_guard.release, after_in_child=_leave_locks_to_parent
)
