"""A searcher whose shards are on any nodes of a cluster. It gives the answers of a local one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import nan

import msgspec

from shoal._actions import shares
from shoal._actions.coordinator import Coordinator
from shoal._actions.rounds import Copy, Rounds
from shoal._actions.shares import Share, Visited
from shoal._actions.targets import Target
from shoal._core.search import Gathering, Mode, Ranked
from shoal._errors import Error
from shoal._kernels.merge import merge

Brief = tuple[int | None, float | None, list[str], list[float | None], list[str]]


def merged(ranked: Ranked | Gathering) -> memoryview:
    keys, offsets, starts, wanted = ranked.lists()
    return merge(keys, memoryview(offsets).cast("Q"), memoryview(starts).cast("I"), wanted)


class Spread:
    """Has the methods of `Searcher`. Until it is pinned, each call chooses its copies anew."""

    def __init__(self, c: Coordinator, targets: Sequence[Target], preference: str | None) -> None:
        self._c, self._targets, self._preference = c, targets, preference
        self._indices = [_visited(target) for target in targets]
        self._planner = shares.searcher_of(c.node, Share(self._indices, [])).answer
        self._pins: list[list[Copy]] | None = None
        self.shard_count = self._planner.shard_count
        self.validate = self._planner.validate
        self.keep_alive: float | None = None
        """For how long each search renews the pins."""

    def pinned(self, keep_alive: float, *, allow_partial: bool) -> Spread:
        """One that keeps seeing the shards as they are now, on the copies that it finds now."""
        pinned = Spread(self._c, self._targets, self._preference)
        pins: list[list[Copy]] = [[] for _ in range(self.shard_count)]
        pinned._planner, pinned._pins, pinned.keep_alive = self._planner.frozen(), pins, keep_alive

        def accept(copy: Copy, places: list[int], id: str) -> None:
            for place in places:
                pins[place].append(Copy(copy.node, id))

        rounds = self._rounds()
        try:
            rounds.ask(accept, shares.pin, keep_alive)
            rounds.check(allow_partial=allow_partial)
        except Error:
            pinned.unpin()
            raise
        return pinned

    @property
    def missing(self) -> int:
        """How many shards could not be pinned."""
        return (self._pins or []).count([])

    def unpin(self) -> None:
        """A node that does not hear of this lets go when the pin expires."""
        pins = {copy for copies in self._pins or () for copy in copies}
        call = self._c.transport.call
        self._c.gather([partial(call, node, shares.unpin, id) for node, id in pins if id])

    def answer(self, body: bytes, mode: Mode) -> bytes:
        [search] = self._complete([self._planner.gather(body, mode, False)])
        return search.answer(self._complete(search.groups()))

    def brief(self, body: bytes, mode: Mode) -> Brief:
        return self._complete([self._planner.gather(body, mode, True)])[0].brief()

    def many(self, bodies: Sequence[bytes], mode: Mode) -> tuple[list[str], list[float], list[int]]:
        searches = self._complete([self._planner.gather(body, mode, True) for body in bodies])
        found = [search.brief() for search in searches]
        scores = [nan if score is None else score for it in found for score in it[3]]
        return [id for it in found for id in it[2]], scores, [len(it[2]) for it in found]

    def values(self, field: str, body: bytes) -> bytes:
        from pyroaring import BitMap64

        union, rounds = BitMap64(), self._rounds()
        rounds.ask(
            lambda _, __, it: union.update(BitMap64.deserialize(it)), shares.values, field, body
        )
        rounds.check()
        return union.serialize()

    def explain(self, id: str, body: bytes) -> tuple[bool, bytes] | None:
        found: list[tuple[bool, bytes] | None] = []
        rounds = self._rounds()
        rounds.ask(lambda _, __, it: found.append(it), shares.explain, id, body)
        rounds.check()
        return next(filter(None, found), None)

    def can_match(self, body: bytes) -> list[bool]:
        verdicts, rounds = [[False] * len(self._indices)], self._rounds()
        rounds.ask(lambda _, __, it: verdicts.append(it), shares.can_match, body)
        rounds.check()
        return list(map(any, zip(*verdicts, strict=True)))

    def _rounds(self) -> Rounds:
        c = self._c
        if self._pins is not None:
            return Rounds(c, self._indices, [list(it) for it in self._pins], self.keep_alive)
        turn = c.next_turn()
        copies = [
            [Copy(node) for node in c.readers(target.index, number, self._preference, turn)]
            for target in self._targets
            for number in target.shards
        ]
        return Rounds(c, self._indices, copies)

    def _complete(self, searches: list[Gathering]) -> list[Gathering]:
        """Runs the phases of searches together, up to where their answers can be written."""
        if not searches:
            return searches
        rounds = self._rounds()

        def add_statistics(_: Copy, __: list[int], statistics: list[bytes]) -> None:
            for search, each in zip(searches, statistics, strict=True):
                search.add_statistics(each)

        if any(search.needs_statistics for search in searches):
            rounds.ask(add_statistics, shares.statistics, [it.task() for it in searches])
        # A node that is lost between the phases takes its hits with it, and the order with them.
        while not self._query_then_fetch(searches, rounds):
            for search in searches:
                search.restart()
        return searches

    def _query_then_fetch(self, searches: list[Gathering], rounds: Rounds) -> bool:
        waiting: list[tuple[str, str, list[int]]] = []

        def add(copy: Copy, places: list[int], answer: tuple[list[bytes], str | None]) -> set[int]:
            results, id = answer
            pairs = zip(searches, results, strict=True)
            broken = {place for search, each in pairs for place in search.add_results(each)}
            if id is not None:
                waiting.append((copy.node, id, [it for it in places if it not in broken]))
            return broken

        call = self._c.transport.call
        try:
            rounds.ask(add, shares.rank, [search.task() for search in searches])
            for search in searches:
                for place, (node, error) in rounds.failures.items():
                    search.fail(place, node, error.type, error.status, error.reason)
                search.choose(merged(search))
        except Error:
            self._c.gather([partial(call, node, shares.fetch, id, []) for node, id, _ in waiting])
            raise
        calls = [
            partial(call, node, shares.fetch, id, [search.wanted(places) for search in searches])
            for node, id, places in waiting
        ]
        outcomes = self._c.gather(calls) if calls else []
        for (_, _, places), outcome in zip(waiting, outcomes, strict=True):
            if isinstance(outcome, Error):
                rounds.fail(places, outcome)
                continue
            for search, hits in zip(searches, outcome, strict=True):
                if hits is not None:
                    search.add_hits(hits)
        return not any(isinstance(outcome, Error) for outcome in outcomes)


def _visited(target: Target) -> Visited:
    index = target.index
    filter = None if target.filter is None else msgspec.json.encode(target.filter)
    return Visited(index.uuid, index.name, list(index.aliases), filter, target.shards)
