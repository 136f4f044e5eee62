"""A shard that is searched and no longer written to merges further than the tiers ask."""

import shoal
from tests.loading.looking import eventually

SMALL = {"merge.policy.floor_segment": "1kb", "merge.policy.idle_after": "20ms", "gc_deletes": "0s"}
NESTED = {"properties": {"parts": {"type": "nested"}}}


def filled(db, name, **settings):
    """Six segments, whose later documents replace some of the earlier ones."""
    index = db.create_index(name, settings=SMALL | settings, mappings=NESTED)
    for part in range(6):
        ids = [f"{part}-{n}" for n in range(100)] + [f"{part - 1}-7"] * (part > 0)
        docs = (
            {"id": id, "text": "word " * (at % 5) + "other", "parts": [{"in": part}] * (at % 3)}
            for at, id in enumerate(ids)
        )
        index.bulk(docs, id_field="id", refresh=True)
    index.delete("3-3", refresh=True)
    return index


def segments(db, name):
    return db.request("GET", f"/{name}/_stats")["_all"]["primaries"]["segments"]["count"]


def answers(index):
    nested = {"nested": {"path": "parts", "query": {"term": {"parts.in": 2}}}}
    found = [
        index.search("text:word", size=1000),
        index.search(nested, size=1000),
        index.search(sort="_doc", size=1000),
    ]
    return found, index.get("2-7"), index.get("3-3")


def test_a_searched_shard_merges_and_no_answer_changes(tmp_path):
    with shoal.open(tmp_path) as db:
        index = filled(db, "searched", **{"merge.policy.idle_after": "-1"})
        before, count = answers(index), segments(db, "searched")
        assert (count, before[0][2].total, before[2]) == (7, 599, None)
        db.request("PUT", "/searched/_settings", {"merge.policy.idle_after": "20ms"})
        eventually(lambda: answers(index) != before or segments(db, "searched") == 1)
        assert answers(index) == before
    with shoal.open(tmp_path) as db:
        assert answers(db["searched"]) == before
        assert db["searched"].put({"text": "new"}, id="2-7").version == 3
        assert db["searched"].count() == 599


def test_other_shards_keep_their_segments(local_db):
    db = local_db
    filled(db, "unread")
    never = filled(db, "never", **{"merge.policy.idle_after": "-1"})
    blocked = filled(db, "blocked")
    db.request("PUT", "/blocked/_settings", {"blocks.write": True})
    assert never.count() == blocked.count() == 599
    searched = filled(db, "searched")
    eventually(lambda: searched.count() == 599 and segments(db, "searched") == 1)
    assert [segments(db, name) for name in ("unread", "never", "blocked")] == [7, 7, 7]
