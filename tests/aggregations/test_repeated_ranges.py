"""A `range` that is asked again and again is counted from the column's sorted values."""

from collections import Counter
from random import Random

import pytest


@pytest.mark.parametrize(("type", "count"), [("double", 300_000), ("integer", 9000)])
def test_counts_stay_right_through_deletions(local_db, type, count):
    random = Random(0)
    values = {id: random.randrange(-500, 500) for id in range(count)}
    index = local_db.create_index("t", mappings={"properties": {"v": {"type": type}}})
    index.bulk(({"id": id, "v": value} for id, value in values.items()), id_field="id")
    index.force_merge(max_num_segments=1)
    for _ in range(3):
        times = Counter(values.values())
        for _ in range(20):
            ends = [sorted(random.sample(range(-520, 520), 2)) for _ in range(5)]
            ranges = [{"key": str(pair), "from": pair[0], "to": pair[1]} for pair in ends]
            found = index.search(size=0, aggs={"it": {"range": {"field": "v", "ranges": ranges}}})
            buckets = found.aggregations["it"]["buckets"]
            assert {bucket["key"]: bucket["doc_count"] for bucket in buckets} == {
                str(pair): sum(times[value] for value in range(*pair)) for pair in ends
            }
        for id in [max(values), *random.sample(sorted(values)[:-1], 40)]:
            index.delete(id)
            del values[id]
