"""What scrolls and points in time share: pinned shards, and an id that leads back to them.

The id begins with that of the node that opened it. Other nodes pass requests there.
"""

from __future__ import annotations

from shoal._actions.search.contexts import keep_alive as life
from shoal._actions.search.searcher import IndexSearcher
from shoal._coordinator.coordinator import Coordinator
from shoal._core.search import Mode
from shoal._errors import Error
from shoal._node.contexts import Context
from shoal._node.folder import random_id


class SearchContext(Context):
    searcher: IndexSearcher

    def keep(self, c: Coordinator, id: str) -> None:
        try:
            life.keep(c, id, self)
        except Error:
            self.release()
            raise

    def run(self, body: bytes, mode: Mode) -> bytes:
        self.searcher.renew(self.keep_alive)
        return self.searcher.answer(body, mode)

    def release(self) -> None:
        self.searcher.unpin()


def new_id(c: Coordinator) -> str:
    return f"{c.node.id}.{random_id()}"


def owner_node(c: Coordinator, id: str) -> str:
    """The node to ask. If the one that opened it has left, this one says that it is missing."""
    node = id.partition(".")[0]
    return node if node in c.nodes else c.node.id


def release_all(contexts: list[Context]) -> int:
    """Lets go of what freed contexts hold on other nodes, and counts their shards."""
    for context in contexts:
        if isinstance(context, SearchContext):
            context.release()
    return sum(context.shard_count for context in contexts)
