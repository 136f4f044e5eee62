"""An index of shards, each a list of segments. It merges only when asked to."""

from typing import NamedTuple

from bench.reference import coordinator
from bench.reference.chinese import ChineseSearcher
from bench.reference.fields import Field, Json
from bench.reference.heap import top_k
from bench.reference.segment import Segment


class Hit(NamedTuple):
    id: str
    score: float


class Shard:
    """Deleted documents count in the statistics for as long as a segment holds them. One that is
    replaced or deleted before a refresh never reaches a segment."""

    def __init__(self, fields: dict[str, Field]) -> None:
        self._fields = fields
        self._writes: dict[str, Json | None] = {}
        self.segments: list[Segment] = []

    def write(self, id: str, source: Json | None) -> None:
        """A source of `None` deletes."""
        self._writes.pop(id, None)
        self._writes[id] = source

    def refresh(self) -> None:
        documents = [(id, source) for id, source in self._writes.items() if source is not None]
        fresh = Segment(self._fields, documents)
        for id in self._writes:
            for segment in self.segments:
                segment.live.pop(id, None)
        self.segments = [segment for segment in [*self.segments, fresh] if segment.live]
        self._writes = {}

    def force_merge(self) -> None:
        documents = [document for segment in self.segments for document in segment.live_documents()]
        self.segments = [Segment(self._fields, documents)]

    def matches(self, query: Json, counted: list[Segment]) -> list[Hit]:
        """In document order, scored by the statistics of the `counted` segments."""
        return [
            Hit(segment.ids[doc], score)
            for segment in self.segments
            for searcher in [ChineseSearcher(self._fields, segment, counted)]
            for doc, score in sorted(searcher.run(query).items())
            if segment.live.get(segment.ids[doc]) == doc
        ]


class Index:
    def __init__(self, mappings: Json, settings: Json | None = None) -> None:
        settings = settings or {}
        fields = {
            name: Field(name, definition, settings)
            for name, definition in mappings["properties"].items()
        }
        fields |= {other.name: other for field in fields.values() for other in field.companions()}
        self.shards = [Shard(fields) for _ in range(settings.get("number_of_shards", 1))]

    def shard_for(self, id: str) -> int:
        shards = len(self.shards)
        return coordinator.shard_of(id, shards, coordinator.routing_shards(shards))

    def bulk(self, documents: list[Json], *, id_field: str) -> None:
        ids = [str(document[id_field]) for document in documents]
        batches = coordinator.split(map(self.shard_for, ids), len(self.shards))
        for shard, items in zip(self.shards, batches, strict=True):
            for item in items:
                shard.write(ids[item], documents[item])

    def delete(self, id: str) -> None:
        self.shards[self.shard_for(id)].write(id, None)

    def refresh(self) -> None:
        for shard in self.shards:
            shard.refresh()

    def force_merge(self) -> None:
        for shard in self.shards:
            shard.force_merge()

    def search(self, query: Json, size: int = 10, *, dfs: bool = False) -> tuple[int, list[Hit]]:
        """The number of matches and the best of them. With `dfs`, shards share statistics."""
        everything = [segment for shard in self.shards for segment in shard.segments]
        total, best = 0, []
        for shard in self.shards:
            matches = shard.matches(query, everything if dfs else shard.segments)
            total += len(matches)
            top = top_k(enumerate(hit.score for hit in matches), size)
            best.append([matches[place] for place, _ in top])
        order = coordinator.merge([[-hit.score for hit in hits] for hits in best], size)
        return total, [best[shard][place] for shard, place in order]
