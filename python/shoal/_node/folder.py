"""The data folder.

    node                    the folder's format and the node's id; written last, when all is ready
    node.lock               locked by the owner, whose name it holds
    state                   the cluster state; in a cluster, the newest that the node has seen
    indices/UUID/NUMBER/    one shard copy
    staging/                copies on their way to or from another node
    unfinished-backup       present until a backup is whole

Only ids that shoal made appear in paths, never a name that a user chose.
"""

from __future__ import annotations

import os
import shutil
from binascii import b2a_base64
from collections.abc import Callable
from pathlib import Path

import msgspec

from shoal._errors import BadRequest, Damaged, Error, UnsupportedFormat
from shoal._node.files import make_folder, reporting, write_atomically
from shoal._node.journal import Journal
from shoal._node.lock import FolderLock

FORMAT = 1
_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def random_id() -> str:
    """128 random bits as 22 characters that are safe in a URL and in a path."""
    return b2a_base64(os.urandom(16))[:22].translate(_URL_SAFE).decode()


class _Identity(msgspec.Struct):
    format: int
    node_id: str


def node_file(node_id: str) -> bytes:
    return Journal.encode(msgspec.json.encode(_Identity(FORMAT, node_id)))


class DataFolder:
    """A folder that this handle has locked. Raises `FolderLocked` if another has. Any number of
    handles may have it `read_only`, while none writes to it."""

    UNFINISHED_BACKUP = "unfinished-backup"

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path.absolute()
        self.read_only = read_only
        self.unfinished_backup = self.path / self.UNFINISHED_BACKUP
        self.state_file = self.path / "state"
        self.indices = self.path / "indices"
        self._staging = self.path / "staging"
        self._node_file = self.path / "node"
        with reporting("make the folder", self.path):
            make_folder(self.path)
        self.lock = FolderLock(self.path, shared=read_only)

    @staticmethod
    def exists(path: Path) -> bool:
        return (path / "node").is_file()

    @staticmethod
    def is_read_only(path: Path) -> bool:
        """Whether there is a data folder that this process may not change."""
        state = path / "state"
        with reporting("read", path):
            if not (DataFolder.exists(path) and state.exists()):
                return False
            return bool(os.statvfs(path).f_flag & os.ST_RDONLY) or not all(
                os.access(each, os.W_OK, effective_ids=True) for each in (path, state)
            )

    def check_writable(self) -> None:
        if self.read_only:
            raise Error(
                f"{self.path} is read-only, so it can be searched but not changed",
                type="cluster_block_exception",
                status=403,
            )
        self.lock.check_in_place()

    def identify(self, make_state: Callable[[Path], None], node_id: str | None = None) -> str:
        """The node's id. A new folder is first given one, and a state file by `make_state`."""
        if self.unfinished_backup.exists():
            raise Damaged(f"{self.path} is a backup that was not finished; make it again")
        if not self._node_file.exists():
            self._check_unused()
        self.lock.extend_to_lock_file()
        if not self._node_file.exists():
            make_state(self.state_file)
            self.write_identity(node_id or random_id())
        identity = msgspec.json.decode(Journal(self._node_file).read()[0], type=_Identity)
        if identity.format > FORMAT:
            raise UnsupportedFormat(
                f"{self._node_file} has format {identity.format}, "
                f"but this shoal reads up to {FORMAT}: upgrade shoal"
            )
        # Someone may delete the lock file, taking it for stale, but never this one.
        self.lock.extend_to(self._node_file)
        return identity.node_id

    def write_identity(self, node_id: str) -> None:
        with reporting("write", self._node_file):
            write_atomically(self._node_file, node_file(node_id))

    def shard(self, uuid: str, number: int) -> Path:
        return self.indices / uuid / str(number)

    def staging(self, uuid: str, name: str) -> Path:
        if "/" in uuid + name:
            raise BadRequest(f"[{uuid}.{name}] is not the name of a folder")
        return self._staging / f"{uuid}.{name}"

    def clear_staging(self, prefix: str = "", keep: Path | None = None) -> None:
        for path in self._staging.glob("*"):
            if path.name.startswith(prefix) and path != keep:
                shutil.rmtree(path, ignore_errors=True)

    def _check_unused(self) -> None:
        """A state file with no change in it is all that a crash in `identify` can leave."""
        if self.indices.exists():
            raise Damaged(
                f"{self._node_file} is missing though {self.indices} is there: this is a damaged "
                "data folder, an unfinished backup or the folder of another program"
            )
        if self._staging.exists():
            raise BadRequest(f"shoal would empty {self._staging} as its own; use another folder")
        if self.state_file.exists() and len(Journal(self.state_file).read()) > 1:
            raise BadRequest(f"{self.path} has a state file but no node file; use another folder")
