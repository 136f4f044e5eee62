"""What must hold at every moment, so that a fault shows before a second one makes it a loss."""

from bisect import bisect_right
from contextlib import suppress
from unittest import mock

from shoal._cluster.replication.primary import Primary
from shoal._errors import Error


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
                self.check_copies()
            return copies

        return mock.patch.object(Primary, "acknowledge", recording)

    def check_copies(self):
        """Each copy that could be promoted has synced every acknowledged write."""
        world = self._world
        for (uuid, number), (seq_no, term) in (
            () if self.accepts_loss else self._acknowledged.items()
        ):
            index = world.state.by_uuid.get(uuid)
            if index is None or index.settings.get("index.translog.durability") == "async":
                continue
            for name, it in world.running.items():
                held = it.node._indices.get(uuid)
                shard = held and held._shards.get(number)
                if shard and it.node.id in index.shards[number].in_sync:
                    has_it = shard.checkpoints()[1] >= seq_no and _term_of(shard, seq_no) == term
                    assert has_it, (
                        f"{name} is in sync for shard {number}, "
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
    return terms[at - 1][0] if at else 0
