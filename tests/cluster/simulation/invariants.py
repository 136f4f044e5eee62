"""What must hold at every moment, so that a fault shows before a second one makes it a loss."""

from bisect import bisect_right
from contextlib import suppress
from unittest import mock

from shoal._cluster.replication.primary import Primary
from shoal._core.shard import Shard
from shoal._errors import Error

# This is the method as it is before troubles are injected into it.
_checkpoints = Shard.checkpoints


class Invariants:
    def __init__(self, world):
        self._world = world
        self.accepts_loss = False
        self._acknowledged = {}
        """For each shard, the last operation that an answer rested on: its number and term."""

    def watching(self):
        acknowledge = Primary.acknowledge

        def recording(primary, shard, seq_no):
            copies = acknowledge(primary, shard, seq_no)
            key = (primary.slot.index.uuid, primary.slot.number)
            with suppress(Error):
                operation = (seq_no, _term_of(shard, seq_no))
                self._acknowledged[key] = max(operation, self._acknowledged.get(key, operation))
                self.check_copies(keys=[key])
            return copies

        return mock.patch.object(Primary, "acknowledge", recording)

    def check_copies(self, nodes=None, keys=None):
        """Each copy that could be promoted has synced every acknowledged write. The arguments
        narrow the check to the nodes or shards that have changed."""
        world = self._world
        for uuid, number in () if self.accepts_loss else keys or self._acknowledged:
            seq_no, term = self._acknowledged[uuid, number]
            index = world.state.by_uuid.get(uuid)
            if index is None or index.settings.get("index.translog.durability") == "async":
                continue
            for node in nodes or world.running.values():
                held = node.node._indices.get(uuid)
                shard = held and held._shards.get(number)
                if shard and node.node.id in index.shards[number].in_sync:
                    has_it = (
                        _checkpoints(shard).local_checkpoint >= seq_no
                        and _term_of(shard, seq_no) == term
                    )
                    assert has_it, (
                        f"{node.name} is in sync for shard {number}, "
                        f"but lacks the acknowledged operation {seq_no} of term {term}"
                    )

    def check_change(self, before, after):
        """Of one shard's routing."""
        assert after.term >= before.term
        if self.accepts_loss:
            return
        assert after.in_sync or not before.in_sync
        if after.primary and after.primary != before.primary and before.in_sync:
            assert after.term > before.term
            assert after.primary in before.in_sync


def _term_of(shard, seq_no):
    terms = shard.terms()
    at = bisect_right([first for _, first in terms], seq_no)
    return terms[at - 1].term if at else 0
