import json

import pytest

import shoal
from shoal._loading.readers import json_lines, objects, source

BOOKS = [{"id": n, "title": f"book {n} 沙丘"} for n in range(50)]
LINES = [json.dumps(book, ensure_ascii=False) for book in BOOKS]


@pytest.fixture(params=[100, 1 << 20], ids=["many chunks", "one chunk"])
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", request.param)
    monkeypatch.setattr(objects, "CHUNK_BYTES", request.param)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "books.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def sources(index):
    return [hit.source for hit in index.search({"match_all": {}}, size=1000).hits]


@pytest.mark.usefixtures("chunk_size")
@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES) + "\n",
        "\n".join(LINES),
        "\ufeff" + "\r\n".join(LINES) + "\r\n",
        "\n \n" + " \n\t\r\n  ".join(LINES) + "\n\n",
    ],
    ids=["plain", "no last newline", "windows", "blank lines"],
)
def test_load_keeps_every_document_in_order(local_db, saved, text):
    assert local_db["books"].load(saved(text), id_field="id") == shoal.BulkResult(50, 0)
    assert sources(local_db["books"]) == BOOKS


def test_loading_again_doubles_nothing(db, saved):
    books = db.create_index("books", settings={"number_of_shards": 3})
    for _ in range(2):
        books.load(saved("\n".join(LINES)), id_field="id")
    assert books.count() == 50
    assert books.get(7).version == 2


@pytest.mark.usefixtures("chunk_size")
def test_refusals_name_file_line_and_field(db, saved):
    bad = {
        3: b'{"id": 100, "year": "soon"}',
        9: b'{"id": 101, "title": ',
        20: b'{"title": "no id"}',
        21: b"[1, 2]",
        40: b'{"id": 102, "title": "caf\xe9"}',
        41: b'{"id": 103} {"id": 104}',
    }
    lines = [line.encode() for line in LINES]
    lines.insert(1, b"")
    for number, line in bad.items():
        lines.insert(number - 1, line)
    path = saved(b"\n".join(lines))
    books = db.create_index("books", mappings={"properties": {"year": {"type": "long"}}})

    with pytest.raises(shoal.BulkError, match=r"books\.jsonl:3: .*year") as caught:
        books.load(path, id_field="id")
    assert (caught.value.loaded, caught.value.refused) == (50, 6)
    assert [(r.file, r.line) for r in caught.value.refusals] == [(str(path), n) for n in bad]
    assert caught.value.refusals[0].id == "100"
    assert sources(books) == BOOKS


@pytest.mark.usefixtures("chunk_size")
def test_on_error_takes_the_refusals(db):
    documents = [{"n": 1}, {"n": "x"}, {"n": object()}, *[{"n": 2}] * 30, "text"]
    refusals = []
    counts = db["things"].bulk(documents, on_error=refusals.append, refresh=True)
    assert counts == shoal.BulkResult(loaded=31, refused=3)
    assert [(r.line, r.error.status) for r in refusals] == [(2, 400), (3, 400), (34, 400)]
    assert db["things"].count() == 31


@pytest.mark.usefixtures("chunk_size")
def test_a_line_past_the_limit_is_refused_alone(local_db, saved, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 100)
    monkeypatch.setattr(json_lines, "MAX_DOCUMENT_BYTES", 1000)
    path = saved("\n".join([LINES[0], json.dumps({"title": "x" * 5000}), LINES[1], "oops"]))
    refusals = []
    assert local_db["books"].load(path, on_error=refusals.append).loaded == 2
    assert [refusal.line for refusal in refusals] == [2, 4]
    assert "longer" in refusals[0].error.reason


def test_bulk_copies_each_document_as_it_is_yielded(db):
    def reused():
        document = {}
        for document["n"] in range(3):
            yield document

    db["things"].bulk(reused(), refresh=True)
    assert sources(db["things"]) == [{"n": 0}, {"n": 1}, {"n": 2}]


def test_an_iterable_that_fails_keeps_what_it_gave(db):
    def failing():
        yield {"id": 1}
        raise ValueError("the source is gone")

    with pytest.raises(ValueError, match="gone"):
        db["things"].bulk(failing(), id_field="id")
    assert db["things"].get(1)


def test_the_same_id_twice_leaves_the_later_document(db):
    db["things"].bulk([{"id": 1, "n": 1}, {"id": 1, "n": 2}], id_field="id", refresh=True)
    assert sources(db["things"]) == [{"id": 1, "n": 2}]


def test_create_only_refuses_ids_that_are_taken(db):
    db["things"].put({"n": 0}, id=1)
    with pytest.raises(shoal.BulkError) as caught:
        db["things"].bulk([{"id": 1}, {"id": 2}], id_field="id", op_type="create")
    assert [type(refusal.error) for refusal in caught.value.refusals] == [shoal.Conflict]
    assert [db["things"].get(id).source for id in (1, 2)] == [{"n": 0}, {"id": 2}]


def test_new_fields_all_through_a_bulk_are_searchable(db):
    things = db.create_index("things", settings={"number_of_shards": 3})
    things.bulk(({f"f{n}": n} for n in range(30)), refresh=True)
    assert [things.count(f"f{n}:{n}") for n in range(30)] == [1] * 30


def test_nothing_to_load(db, saved):
    assert db["books"].bulk([], refresh=True) == shoal.BulkResult(0, 0)
    assert db["books"].load(saved("")) == shoal.BulkResult(0, 0)


def test_inputs_of_the_wrong_kind(db, tmp_path):
    with pytest.raises(shoal.BadRequest, match=r"missing\.jsonl"):
        db["books"].load(tmp_path / "missing.jsonl")
    with pytest.raises(shoal.BadRequest, match="JSON Lines"):
        db["books"].load(tmp_path / "books.xlsx")
    with pytest.raises(shoal.BadRequest, match="put"):
        db["books"].bulk({"title": "Dune"})
    assert db.shards() == []


def test_a_fault_of_the_index_stops_the_load(db):
    db.create_index("books", settings={"blocks.write": True})
    with pytest.raises(shoal.Error, match=r"blocks\.write") as caught:
        db["books"].bulk(BOOKS, on_error=pytest.fail)
    assert caught.value.status == 403


def test_a_mixed_bulk_keeps_the_order_of_each_document(db):
    db.create_index("things", settings={"number_of_shards": 2}, aliases={"same": {}})
    steps = [
        *({"create": {"_id": "1"}}, {"n": 1}),
        *({"update": {"_id": "1", "_index": "same"}}, {"doc": {"m": 2}}),
        *({"create": {"_id": "1"}}, {"n": 3}),
        *({"index": {"_id": "1", "_index": "BAD"}}, {"n": 4}),
        *({"index": {"_id": "1", "_index": "other"}}, {"n": 5}),
        *({"update": {"_id": "2"}}, {"doc": {"n": 6}}),
        {"delete": {"_id": "1", "_index": "missing"}},
        {"delete": {"_id": "1", "_index": "other"}},
    ]
    body = "".join(json.dumps(step) + "\n" for step in steps)
    answer = db.request("POST", "/things/_bulk", body)
    items = [item for entry in answer["items"] for item in entry.values()]
    assert [(item["_index"], item["status"]) for item in items] == [
        ("things", 201),
        ("things", 200),
        ("things", 409),
        ("BAD", 400),
        ("other", 201),
        ("things", 404),
        ("missing", 404),
        ("other", 200),
    ]
    assert answer["errors"]
    assert db["things"].get(1).source == {"n": 1, "m": 2}
    assert {shard.index for shard in db.shards()} == {"things", "other"}


def test_an_error_keeps_the_first_thousand_refusals_and_counts_them_all(local_db):
    with pytest.raises(shoal.BulkError) as caught:
        local_db["things"].bulk([7] * 1005)
    assert caught.value.refused == 1005
    assert [refusal.line for refusal in caught.value.refusals] == list(range(1, 1001))
