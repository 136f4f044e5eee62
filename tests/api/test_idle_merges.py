"""A shard that is searched and no longer written to merges further than the tiers ask."""

import shoal
from tests.loading.looking import eventually

SMALL = {"merge.policy.floor_segment": "1kb", "merge.policy.idle_after": "20ms"}


def filled(db, name, **settings):
    index = db.create_index(name, settings=SMALL | settings)
    for part in range(6):
        index.bulk(({"id": f"{part}-{n}", "n": n} for n in range(100)), id_field="id", refresh=True)
    return index


def segments(db, name):
    return db.request("GET", f"/{name}/_stats")["_all"]["primaries"]["segments"]["count"]


def test_only_a_searched_shard_merges_and_nothing_is_lost(tmp_path):
    with shoal.open(tmp_path) as db:
        filled(db, "unread")
        never = filled(db, "never", **{"merge.policy.idle_after": "-1"})
        searched = filled(db, "searched")
        searched.delete("3-3")
        before = [hit.id for hit in searched.search(size=1000).hits]
        assert never.count() == 600
        eventually(lambda: searched.count() == 599 and segments(db, "searched") == 1)
        assert [hit.id for hit in searched.search(size=1000).hits] == before
        assert (segments(db, "unread"), segments(db, "never")) == (6, 6)
    with shoal.open(tmp_path) as db:
        assert [hit.id for hit in db["searched"].search(size=1000).hits] == before
