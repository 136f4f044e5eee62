"""A node: a locked data folder, and the indices that have shard copies in it."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress

from shoal import _core
from shoal._errors import Error, IndexNotFound, Unavailable
from shoal._node import memory
from shoal._node.contexts import Contexts
from shoal._node.folder import DataFolder
from shoal._node.open_index import IndexSpec, OpenIndex


class Node:
    """A node is safe across threads. Indices are known by uuid, so that a request for a deleted
    index never reaches a new one of the same name."""

    def __init__(self, folder: DataFolder, node_id: str) -> None:
        self.folder = folder
        self.id = node_id
        memory.set_budget()
        self.runtime = _core.shard.Runtime(memory_budget=memory.for_write_buffers())
        self.contexts = Contexts()
        self.closed = False
        self._indices: dict[str, OpenIndex] = {}
        self._lock = threading.Lock()

    def index(self, uuid: str) -> OpenIndex:
        if index := self._indices.get(uuid):
            return index
        self.check_open()
        raise _deleted()

    def shard(self, uuid: str, number: int) -> _core.shard.Shard:
        return self.index(uuid).shard(number)

    def check_open(self) -> None:
        if self.closed:
            raise _closed()

    def apply(
        self, changed: Sequence[IndexSpec], deleted: Collection[str], publish: Callable[[], object]
    ) -> None:
        """Follows a state that is committed already, so nothing here may refuse it. A copy that
        fails to flush as it closes still has its translog, and one that cannot be deleted is
        tried again at the next start.

        `publish` is called once the node has what the state needs, and before the slow work of
        closing and deleting what it no longer does.
        """
        with self._lock:
            if self.closed:
                return
            closing = []
            for spec in changed:
                if (index := self._indices.get(spec.uuid)) is None:
                    self._indices[spec.uuid] = OpenIndex(spec, self.folder, self.runtime)
                elif spec.closed:
                    closing.append((index, spec))
                else:
                    with suppress(Error):
                        index.follow(spec)
            publish()
            self.contexts.free_indices({*deleted, *(spec.uuid for _, spec in closing)})
            for index, spec in closing:
                with suppress(Error):
                    index.follow(spec)
            for uuid in deleted:
                if index := self._indices.pop(uuid, None):
                    with suppress(Error):
                        index.close(_deleted(), flush=False)
                if not self.folder.read_only:
                    shutil.rmtree(self.folder.indices / uuid, ignore_errors=True)

    def close(self) -> None:
        """Closes every copy and lets go of the folder, even if some fail to flush."""
        with self._lock, ExitStack() as closing:
            if self.closed:
                return
            self.closed = True
            self.contexts.close()
            indices, self._indices = self._indices, {}
            closing.callback(self.folder.lock.release)
            closing.callback(self.runtime.close)
            flush = self.folder.lock.is_in_place()
            for index in indices.values():
                closing.callback(index.close, _closed(), flush=flush)


def _closed() -> Error:
    return Unavailable("the database is closed")


def _deleted() -> Error:
    return IndexNotFound("the index was deleted while the request ran")
