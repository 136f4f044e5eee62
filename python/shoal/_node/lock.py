"""The lock that makes one handle the owner of a data folder."""

from __future__ import annotations

import errno
import fcntl
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from shoal._errors import FolderLocked, Unavailable
from shoal._node.files import NO_ROOM, reporting

LOCK_FILE = "node.lock"

_held: set[FolderLock] = set()
# Held across `fork`, so that a child never inherits a descriptor that `_held` does not list.
_guard = threading.RLock()


class FolderLock:
    """An `flock` on the folder itself, which cannot be deleted from under it and is all that the
    first release locks. NFS shares only locks on regular files between hosts, so the lock extends
    to some of those.

    The kernel lets go when the process dies, and a forked child does not keep the lock. A `shared`
    one is for a folder that can only be read, and keeps out only writers.
    """

    def __init__(self, folder: Path, *, shared: bool = False) -> None:
        self.before_release: Callable[[], object] = tuple
        self._folder = os.fspath(folder)
        self._shared = shared
        self._descriptors: list[int] = []
        self._signed: int | None = None
        with _guard, reporting("lock", folder):
            self._identity = os.fstat(self._lock(os.open(folder, os.O_RDONLY | os.O_DIRECTORY)))
            self.held = True
            _held.add(self)

    def extend_to_lock_file(self) -> None:
        """The file names its holder, for those who cannot ask this host's kernel."""
        path = Path(self._folder, LOCK_FILE)
        with _guard, reporting("lock", path):
            try:
                descriptor = self._lock(self._open(path, os.O_CREAT))
            except OSError as error:
                # An older folder may lack the file, and have no way to get one.
                if error.errno in NO_ROOM or (self._shared and error.errno == errno.ENOENT):
                    return
                raise
            with suppress(OSError):
                os.ftruncate(descriptor, 0)
                os.write(descriptor, os.fsencode(f"process {os.getpid()} on {os.uname().nodename}"))
                self._signed = descriptor

    def extend_to(self, file: Path) -> None:
        with _guard, reporting("lock", file):
            self._lock(self._open(file))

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
            if not self.held:
                return
            try:
                self.before_release()
                if self._signed is not None:
                    with suppress(OSError):
                        os.ftruncate(self._signed, 0)
                # Closing is not enough while a child between `fork` and `exec` has a copy.
                for descriptor in reversed(self._descriptors):
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
            finally:
                self._forget()

    def _open(self, file: Path, flags: int = 0) -> int:
        """NFS grants an exclusive lock only on a file that is open for writing. Other file systems
        do without, as for a lock file that root has left."""
        if not self._shared:
            try:
                return os.open(file, os.O_RDWR | os.O_NOFOLLOW | flags, 0o666)
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.ELOOP) or not file.exists():
                    raise
        return os.open(file, os.O_RDONLY)

    def _lock(self, descriptor: int) -> int:
        kind = fcntl.LOCK_SH if self._shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                holder = holder_of(Path(self._folder))
                raise FolderLocked(f"{self._folder} is in use by {holder}") from None
            raise
        self._descriptors.append(descriptor)
        return descriptor

    def _forget(self) -> None:
        self.held = False
        _held.remove(self)
        for descriptor in reversed(self._descriptors):
            os.close(descriptor)


def holder_of(folder: Path) -> str:
    """Words for whoever holds the folder's lock. Linux lists those that this process can see,
    among them readers and the first release, which write no name in the lock file."""
    with suppress(OSError):
        found = folder.stat()
        inode = f"{os.major(found.st_dev):02x}:{os.minor(found.st_dev):02x}:{found.st_ino}"
        for line in Path("/proc/locks").read_text().splitlines():
            match line.split():
                case [_, "FLOCK", _, kind, pid, locked, *_] if locked == inode and pid != "0":
                    reading = ", which has it open read-only" if kind == "READ" else ""
                    return f"process {pid} on {os.uname().nodename}{reading}"
    with suppress(OSError), (folder / LOCK_FILE).open(errors="replace") as file:
        if (name := file.read(300)).startswith("process "):
            return name
    return "another process"


def _leave_locks_to_parent() -> None:
    for lock in list(_held):
        lock._forget()
    _guard.release()


os.register_at_fork(
    before=_guard.acquire, after_in_parent=_guard.release, after_in_child=_leave_locks_to_parent
)
