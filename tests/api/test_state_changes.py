"""What a change of the cluster state stores, and that reading it back gives the same state."""

import json
import random
from functools import reduce

import pytest
from msgspec.structs import replace

import shoal
from shoal import _core
from shoal._node.journal import Journal
from shoal._state import mappings as mappings_module
from shoal._state.changes import applied, difference, sharing, snapshot
from shoal._state.cluster_state import Alias, ClusterState, IndexMetadata, ShardRouting
from shoal._state.mappings import Mappings

ASYNC = {"translog.durability": "async"}


def new_index(name, uuid, fields=0):
    properties = {f"field{n}": {"type": "keyword"} for n in range(fields)}
    mappings = Mappings.compile({"properties": properties}, b"{}")
    return IndexMetadata(name, uuid, {"a": "1"}, mappings, (ShardRouting("n1"),) * 3, 3)


def changed_at_random(state, rng):
    name, key = rng.choice("abc"), rng.choice("wxyz")
    if (index := state.indices.get(name)) is None or rng.random() < 0.03:
        return state.with_indices(new_index(name, str(rng.random()), 2))
    kind = rng.choice(["long", "double"])
    update = {"properties": {f"{key}.n{rng.randrange(9)}": {"type": kind, "guessed": True}}}
    mappings = index.mappings.merged(json.dumps(update).encode(), b"{}")
    return rng.choice(
        [
            *[state.with_indices(replace(index, mappings=mappings))] * 20,
            state.with_routing(index.uuid, rng.randrange(3), ShardRouting(key, rng.randrange(9))),
            state.with_indices(replace(index, settings={key: [name]})),
            state.with_indices(replace(index, aliases=index.aliases | {key: Alias()})),
            state.with_indices(replace(index, aliases={}, closed=not index.closed)),
            state.without_entries("indices", name),
            state.with_entry("scripts", key, {"of": name}),
            state.without_entries("scripts", key),
        ]
    )


def check_lookups(state):
    indices = [state.indices[name] for name in sorted(state.indices)]
    aliases = {alias for index in indices for alias in index.aliases}
    assert state.by_uuid == {index.uuid: index for index in indices}
    assert state.aliases == {a: [i for i in indices if a in i.aliases] for a in aliases}
    assert state.index_table.open_shards == sum(3 for index in indices if not index.closed)


@pytest.mark.parametrize("seed", range(5))
def test_records_rebuild_the_state_however_many_changes_each_spans(seed, monkeypatch):
    monkeypatch.setattr(mappings_module, "_PATCH_SLACK_BYTES", 100)
    rng = random.Random(seed)
    state = read = ClusterState("uuid")
    for _ in range(100):
        before = state
        for _ in range(rng.choice([1, 1, 5])):
            state = changed_at_random(state, rng)
        read = reduce(applied, [difference(before, state)] * rng.choice([1, 2]), read)
        check_lookups(state)
        check_lookups(read)
        for name, index in state.indices.items():
            whole = index.mappings.compiled(b"{}").to_json()
            assert read.indices[name].mappings.compiled(b"{}").to_json() == whole
            if rng.random() < 0.1:
                assert read.indices[name].mappings.encoded == whole
    assert read == state == applied(ClusterState(""), snapshot(state))


def test_a_shard_that_moves_stores_no_mappings_and_no_other_shard():
    before = ClusterState("uuid").with_indices(new_index("wide", "id", 600))
    record = json.loads(difference(before, before.with_routing("id", 1, ShardRouting("n2"))))
    assert record["tables"] == {
        "indices": {"wide": {"amends": "id", "shards": {"1": {"primary": "n2"}}}}
    }


def test_a_state_that_is_read_whole_keeps_what_has_not_changed():
    before = ClusterState("uuid").with_indices(new_index("a", "1", 5), new_index("b", "2", 5))
    after = before.with_routing("2", 0, ShardRouting("n2"))
    read = sharing(applied(ClusterState(""), snapshot(after)), before)
    assert read == after
    assert read.indices["a"] is before.indices["a"]
    assert read.indices["b"].mappings is before.indices["b"].mappings


@pytest.mark.parametrize("values", [[1], ["text"], [1, -1, 0.5], ["2024-01-31", "2024/01/31"]])
def test_a_new_field_or_fact_neither_stores_nor_compiles_the_mapping(tmp_path, monkeypatch, values):
    with shoal.open(tmp_path) as db:
        index = db.create_index("wide", settings=ASYNC)
        index.put({"inner": {f"f{n}": n for n in range(500)}})
        known = len(Journal(tmp_path / "state").read())
        with monkeypatch.context() as patch:
            patch.delattr(_core.mapping, "Mapping")
            patch.delattr(_core.mapping, "apply_patches")
            for n in range(50):
                for value in values:
                    index.put({"inner": {f"new{n}": value}})
        records = Journal(tmp_path / "state").read()[known:]
        assert len(records) == 50 * len(values)
        assert max(map(len, records)) < 500
        mappings = db.request("GET", "/wide/_mapping")
    with shoal.open(tmp_path) as db:
        assert db.request("GET", "/wide/_mapping") == mappings
        assert len(mappings["wide"]["mappings"]["properties"]["inner"]["properties"]) == 550
        assert db["wide"].count({"exists": {"field": "inner.new49"}}) == len(values)
