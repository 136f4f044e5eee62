import datetime

import pytest

import shoal


def settings_of(db, index):
    return db.request("GET", f"/{index}/_settings?flat_settings=true")[index]["settings"]


@pytest.mark.parametrize(
    "name",
    ["Books", "_books", "-b", "+b", "..", "a/b", "a\\b", "a b", "a*", "a,b", "a\0", "é" * 128],
)
def test_bad_index_names(db, name):
    with pytest.raises(shoal.BadRequest) as caught:
        db.create_index(name)
    assert caught.value.type == "invalid_index_name_exception"


def test_an_index_is_made_once(db):
    db.create_index("图书")
    with pytest.raises(shoal.IndexExists):
        db.create_index("图书")


@pytest.mark.parametrize(
    ("definition", "named"),
    [
        ({"mappings": {"properties": {"a": {"type": "nonsense"}}}}, "nonsense"),
        ({"mappings": {"properties": {"a": {"type": "text", "analyzer": "none"}}}}, "none"),
        ({"settings": {"refresh_intervall": "1s"}}, r"\[index.refresh_interval\] meant"),
        ({"settings": {"refresh_interval": "1"}}, "refresh_interval"),
        ({"settings": {"number_of_shards": 0}}, "number_of_shards"),
        ({"settings": {"number_of_shards": [1]}}, "number_of_shards"),
        ({"settings": {"number_of_shards": 2, "number_of_routing_shards": 3}}, "multiple"),
        ({"settings": {"number_of_shards": 1001}}, "max_shards_per_node"),
        ({"settings": {"translog": {"durability": "sometimes"}}}, "durability"),
        ({"settings": {"sort.field": "a"}}, "index.sort.field"),
        ({"settings": {"uuid": "../x"}}, "index.uuid"),
        ({"aliases": {"books": {}}}, "alias"),
        ({"aliases": {"a": {"filter": {"nonsense": {}}}}}, "nonsense"),
        ({"aliases": {"a": {"colour": 1}}}, "colour"),
    ],
    ids=str,
)
def test_a_bad_definition_names_its_fault_and_leaves_nothing(db, definition, named):
    with pytest.raises(shoal.BadRequest, match=named):
        db.create_index("books", **definition)
    assert db.shards() == []


def test_a_definition_too_deep_to_keep_is_refused(db):
    deep = {}
    for _ in range(200):
        deep = {"a": deep}
    with pytest.raises(shoal.BadRequest, match="deep"):
        db.request("PUT", "/_index_template/t", {"index_patterns": "t*", "_meta": deep})


def test_date_math_in_a_name(db):
    years = {datetime.datetime.now(datetime.UTC).year}
    made = db.create_index(r"<logs-\{x\}-{now/d{yyyy}}>").name
    written = db[r"<logs-\{x\}-{now-1y{yyyy|UTC}}>"].put({}).index
    years.add(datetime.datetime.now(datetime.UTC).year)
    assert made in {f"logs-{{x}}-{year}" for year in years}
    assert written in {f"logs-{{x}}-{year - 1}" for year in years}


@pytest.fixture
def family(db):
    db.create_index("logs-1", aliases={"all-logs": {}})
    db.create_index("logs-2", aliases={"all-logs": {}})
    db.create_index("logs-closed")
    db.create_index("logs-hidden", settings={"hidden": True})
    db.create_index(".own", settings={"hidden": True})
    db.request("POST", "/logs-closed/_close")
    return db


def test_expressions(family):
    cases = {
        "*?expand_wildcards=open": "logs-1 logs-2",
        "_all?expand_wildcards=all": ".own logs-1 logs-2 logs-closed logs-hidden",
        "logs-*?expand_wildcards=closed": "logs-closed",
        "logs-*?expand_wildcards=open,hidden": "logs-1 logs-2 logs-hidden",
        "logs-*?expand_wildcards=none": "",
        "l*s-*,-*1?": "logs-2",
        "logs-*,-logs-*,logs-1?": "logs-1",
        "all-*?": "logs-1 logs-2",
        "all-logs,logs-1,logs-hidden?": "logs-1 logs-2 logs-hidden",
        ".*?": ".own",
        "none-*?": "",
        "logs-1,none?ignore_unavailable=true": "logs-1",
    }
    found = {case: " ".join(sorted(family.request("GET", "/" + case))) for case in cases}
    assert found == cases


def test_expressions_that_fail(family):
    for path, error in {
        "/logs-1,none/_count": shoal.IndexNotFound,
        "/logs-1,-logs-2/_count": shoal.IndexNotFound,
        "/logs-*,none-*/_count?allow_no_indices=false": shoal.IndexNotFound,
        "/logs-closed/_count": shoal.IndexClosed,
        "/logs-*/_count?expand_wildcards=all": shoal.IndexClosed,
        "/logs-*/_count?expand_wildcards=most": shoal.BadRequest,
        "/far:logs-1/_count": shoal.BadRequest,
    }.items():
        with pytest.raises(error):
            family.request("GET", path)


def test_deleting_takes_exact_names_unless_told_otherwise(family):
    for name in ("logs-*", "_all", "all-logs"):
        with pytest.raises(shoal.BadRequest):
            family.request("DELETE", f"/{name}")
    unsafe = {"persistent": {"action.destructive_requires_name": False}}
    family.request("PUT", "/_cluster/settings", unsafe)
    family.request("DELETE", "/logs-*")
    assert {shard.index for shard in family.shards()} == {".own", "logs-hidden"}


def test_an_index_made_again_is_empty(db):
    db["books"].put({"n": 1}, id="1")
    db.request("DELETE", "/books")
    db["books"].put({"n": "text"}, id="2")
    assert db["books"].get("1") is None


def test_a_closed_index_keeps_its_documents_and_takes_new_analyzers(db):
    db["books"].put({"n": 1}, id="1")
    analysis = {"analysis": {"analyzer": {"words": {"tokenizer": "whitespace"}}}}
    with pytest.raises(shoal.BadRequest, match="close"):
        db.request("PUT", "/books/_settings", analysis)
    db.request("POST", "/books/_close")
    with pytest.raises(shoal.IndexClosed):
        db["books"].put({"n": 2})
    db.request("PUT", "/books/_settings", analysis)
    db.request("POST", "/books/_open")
    db.request(
        "PUT", "/books/_mapping", {"properties": {"t": {"type": "text", "analyzer": "words"}}}
    )
    db["books"].put({"t": "Mixed-Case"}, refresh=True)
    assert db["books"].count({"term": {"t": "Mixed-Case"}}) == 1
    assert db["books"].get("1").source == {"n": 1}


def test_settings_change_on_a_live_index(db):
    books = db.create_index("books", settings={"index": {"refresh_interval": -1}})
    books.put({"n": 1})
    db.request("PUT", "/books/_settings", {"refresh_interval": "10ms", "max_result_window": 5})
    books.put({"n": 2}, refresh="wait_for")
    with pytest.raises(shoal.BadRequest, match="max_result_window"):
        books.search("*", size=6)
    db.request("PUT", "/books/_settings", {"index.max_*": None})
    assert books.search("*", size=6).total == 2
    assert settings_of(db, "books")["index.refresh_interval"] == "10ms"


def test_what_an_index_records_cannot_change(db):
    db.create_index("books")
    before = settings_of(db, "books")
    assert (before["index.version.analysis"], before["index.version.routing"]) == ("2", "1")
    db.request("POST", "/books/_close")
    for change in ({"number_of_shards": 2}, {"version.routing": 2}, {"uuid": None}):
        with pytest.raises(shoal.BadRequest):
            db.request("PUT", "/books/_settings", change)
    db.request("PUT", "/books/_settings", {"*": None})
    assert settings_of(db, "books") == before


def test_a_mapping_change_applies_to_all_indices_or_none(db):
    db.create_index("a")
    db.create_index("b", mappings={"properties": {"n": {"type": "keyword"}}})
    with pytest.raises(shoal.BadRequest):
        db.request("PUT", "/a,b/_mapping", {"properties": {"n": {"type": "long"}}})
    assert db.request("GET", "/a/_mapping") == {"a": {"mappings": {}}}


@pytest.mark.parametrize(
    ("block", "reads", "writes"),
    [("write", True, False), ("read_only", True, False), ("read", False, True)],
)
def test_blocks(db, block, reads, writes):
    def works(call):
        try:
            call()
        except shoal.Error as error:
            assert (error.type, error.status) == ("cluster_block_exception", 403)
            return False
        return True

    books = db.create_index("books", settings={"blocks": {block: True}})
    assert (works(books.count), works(lambda: books.put({}))) == (reads, writes)
    db.request("PUT", "/books/_settings", {f"blocks.{block}": False})
    assert works(books.count) and works(lambda: books.put({}))


def test_automatic_creation_can_be_limited(db):
    db.request("PUT", "/_cluster/settings", {"transient": {"action.auto_create_index": "-ab*,+a*"}})
    db.request("PUT", "/_index_template/t", {"index_patterns": "t*", "allow_auto_create": True})
    for name in ("ab", "b"):
        with pytest.raises(shoal.IndexNotFound, match="auto_create_index"):
            db[name].put({})
    assert [db[name].put({}).result for name in ("aa", "tt")] == ["created"] * 2


def test_health_and_shards_show_a_replica_with_no_node(db):
    assert db.health()["status"] == "green"
    db.create_index("books", settings={"number_of_shards": 2})
    assert (db.health()["status"], db.health()["unassigned_shards"]) == ("yellow", 2)
    assert [(s.shard, s.primary, s.state) for s in db.shards("books")] == [
        (0, True, "STARTED"),
        (0, False, "UNASSIGNED"),
        (1, True, "STARTED"),
        (1, False, "UNASSIGNED"),
    ]
    db.request("PUT", "/books/_settings", {"auto_expand_replicas": "0-all"})
    assert db.health("books")["status"] == "green"


def test_force_merge_leaves_one_segment_and_no_deletions(db):
    books = db["books"]
    for n in range(4):
        books.put({"n": n}, id=n % 3, refresh=True)
    books.force_merge(max_num_segments=1)
    books.refresh()
    stats = db.request("GET", "/books/_stats")["_all"]["primaries"]
    assert (stats["segments"]["count"], stats["docs"]["count"], stats["docs"]["deleted"]) == (
        1,
        3,
        0,
    )
    with pytest.raises(shoal.BadRequest):
        books.force_merge(max_num_segments=0)


@pytest.mark.parametrize("pattern", ["b*", "_all", "books,f*"])
def test_blocking_and_removing_by_pattern_must_be_allowed_first(db, pattern):
    books = db.create_index("books")
    requests = [
        ("PUT", f"/{pattern}/_block/write", None),
        ("DELETE", f"/{pattern}/_block/write", None),
        ("POST", "/_aliases", {"actions": [{"remove_index": {"index": pattern}}]}),
    ]
    for request in requests:
        with pytest.raises(shoal.BadRequest, match="destructive_requires_name"):
            db.request(*request)
    assert books.put({"n": 1}).result == "created"
    db.create_index("films")
    allowed = {"persistent": {"action.destructive_requires_name": False}}
    db.request("PUT", "/_cluster/settings", allowed)
    for request in requests:
        db.request(*request)
    assert not db.request("HEAD", "/books")


def test_an_index_can_set_the_default_of_ignore_above(db):
    fields = {"plain": {"type": "keyword"}, "own": {"type": "keyword", "ignore_above": 9}}
    tags = db.create_index(
        "tags", mappings={"properties": fields}, settings={"index.mapping.ignore_above": 3}
    )
    tags.bulk({"plain": text, "own": text} for text in ("abc", "abcd"))
    assert [tags.count({"exists": {"field": name}}) for name in fields] == [1, 2]
    with pytest.raises(shoal.BadRequest, match="ignore_above"):
        db.create_index("bad", settings={"index.mapping.ignore_above": -1})
