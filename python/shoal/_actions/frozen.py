"""What scrolls and points in time share: shards held still, and an id that leads back to them.

In a cluster the id begins with that of the node that opened it. Other nodes pass requests there.
"""

from __future__ import annotations

from shoal._actions import keep_alive as life
from shoal._actions.coordinator import Coordinator
from shoal._actions.searchers import run
from shoal._actions.spread import Spread
from shoal._core.search import Mode, Searcher
from shoal._errors import Error
from shoal._node.contexts import Context
from shoal._node.folder import random_id


class Frozen(Context):
    searcher: Searcher | Spread

    def keep(self, c: Coordinator, id: str) -> None:
        try:
            life.keep(c, id, self)
        except Error:
            self.release()
            raise

    def run(self, body: bytes, mode: Mode) -> bytes:
        if isinstance(self.searcher, Spread):
            self.searcher.keep_alive = self.keep_alive
        return run(self.searcher, body, mode)

    def release(self) -> None:
        if isinstance(self.searcher, Spread):
            self.searcher.unpin()


def freeze(searcher: Searcher | Spread, seconds: float, allow_partial: bool) -> Searcher | Spread:
    if isinstance(searcher, Spread):
        return searcher.pinned(seconds, allow_partial=allow_partial)
    return searcher.frozen()


def new_id(c: Coordinator) -> str:
    return f"{c.node.id}.{random_id()}" if c.state.members else random_id()


def home(c: Coordinator, id: str) -> str:
    """The node to ask. If the one that opened it has left, this one says that it is missing."""
    node = id.partition(".")[0]
    return node if node in c.state.members else c.node.id


def released(contexts: list[Context]) -> int:
    """Lets go of what freed contexts hold on other nodes, and counts their shards."""
    for context in contexts:
        if isinstance(context, Frozen):
            context.release()
    return sum(context.shard_count for context in contexts)
