import json
import signal

import pytest

import shoal
from shoal._actions.indices import maintenance
from shoal._errors import ShardUnavailable
from shoal._loading import backoff
from tests.loading.looking import sources, types
from tests.server.wire import filled, head

SETTINGS = {"refresh_interval": "5s", "number_of_replicas": 2}


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def settings(db, index="t"):
    return db.request("GET", f"/{index}/_settings?flat_settings")[index]["settings"]


def test_ids_of_several_fields_cannot_collide(db, saved):
    pairs = [("a|b", "c"), ("a", "b|c"), ("a\\", "|c"), ("a\\|", "c"), ("1", "23"), ("12", "3")]
    path = saved("t.jsonl", lines(*({"x": x, "y": y} for x, y in pairs)))
    for _ in range(2):
        db["t"].load(path, id_field=["x", "y"])
    assert db["t"].count() == len(pairs)
    assert db["t"].get("1|23").source == {"x": "1", "y": "23"}


def test_a_documents_date_names_its_index(shoal_server, saved):
    moments = ["2025-01-31T23:00:00-02:00", "2025-01-05", 1738368000000, "soon", None, 1738368000]
    path = saved(
        "t.jsonl", lines(*({"n": n, "on": {"at": moment}} for n, moment in enumerate(moments)))
    )
    refusals, mappings = [], {"properties": {"n": {"type": "byte"}}}
    with shoal.connect(shoal_server) as db:
        db["t-{on.at:%Y-%m}"].load(path, mappings=mappings, on_error=refusals.append)
        assert [[source["n"] for source in sources(db[f"t-2025-0{m}"])] for m in (1, 2)] == [
            [1],
            [0, 2],
        ]
        assert types(db, "t-2025-01")["n"] == types(db, "t-2025-02")["n"] == "byte"
    assert [refusal.line for refusal in refusals] == [4, 5, 6]


def test_a_column_names_the_index(db, saved):
    db["t-{AT:%Y.%m.%d}"].load(saved("t.csv", "At,n\n13/04/2025,1\n03/04/2025,2.5\n"))
    assert sources(db["t-2025.04.03"]) == [{"at": "2025-04-03", "n": 2.5}]
    assert types(db, "t-2025.04.13") == {"at": "date", "n": "double"}


@pytest.mark.parametrize("name", ["t-{at}", "t-{at:%Y", "t-{at:%Y-%}"])
def test_a_wrong_dated_name_is_refused(db, saved, name):
    with pytest.raises(shoal.BadRequest, match="name"):
        db[name].load(saved("t.jsonl", "{}"))


def test_rejects_have_the_line_the_reason_and_the_document(db, saved, tmp_path):
    path, rejects = saved("t.jsonl", '{"n": 1}\n\n{"n": "x"}\n{oops'), tmp_path / "rejects.jsonl"
    assert db["t"].load(path, rejects=rejects) == shoal.BulkResult(1, 2)
    first, second = map(json.loads, rejects.read_text().splitlines())
    assert (first["file"], first["line"], first["document"]) == (str(path), 3, '{"n": "x"}')
    assert "[n]" in first["reason"] and second["line"] == 4
    with pytest.raises(shoal.BadRequest, match="being loaded"):
        db["t"].load(path, rejects=path)


@pytest.mark.parametrize("fails", [False, True])
def test_fast_settings_hold_during_the_load_only(db, saved, fails):
    db.create_index("t", settings=SETTINGS)
    before, during = settings(db), {}
    path = saved("t.json", '[{"n": 1}, 7, {' if fails else '[{"n": 1}, 7]')
    try:
        db["t"].load(path, fast=True, on_error=lambda refusal: during.update(settings(db)))
    except shoal.BadRequest:
        assert fails
    assert (during["index.translog.durability"], during["index.number_of_replicas"]) == (
        "async",
        "0",
    )
    assert settings(db) == before
    assert (
        db.request("GET", "/t/_stats")["_all"]["total"]["translog"]["uncommitted_operations"] == 0
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_fast_settings_come_back_however_the_loader_ends(start, saved, tmp_path, ending):
    with shoal.open(tmp_path / "data") as db:
        db.create_index("t-2025", settings=SETTINGS)
        before = settings(db, "t-2025")
    loader = start("load", "data", "t-{at:%Y}", "-", "--fast")
    loader.stdin.write(lines({"at": "2025-01-01", "n": 1}, {"at": "2025-01-01", "n": "x"}))
    loader.stdin.write(" " * (4 << 20))
    loader.stdin.flush()
    assert loader.stderr.readline().startswith("<stdin>:2: ")
    loader.send_signal(ending)
    assert loader.wait(60) != 0
    with shoal.open(tmp_path / "data") as db:
        if ending == signal.SIGKILL:
            assert settings(db, "t-2025") != before
            db["t-{at:%Y}"].load(saved("t.jsonl", lines({"at": "2026-01-01"})))
        assert (settings(db, "t-2025"), db["t-2025"].count()) == (before, 1)


def test_loaders_run_at_once(start, saved, tmp_path):
    def part(k):
        rows = (f"{n},2025-0{1 + n % 3}-01\n" for n in range(200 * k, 200 * k + 300))
        return saved(f"{k}.csv", "n,at\n" + "".join(rows))

    options = ["--id-field", "n", "--fast"]
    loaders = [start("load", "data", "t-{at:%m}", part(k), *options) for k in range(3)]
    endings = [(loader.communicate(timeout=120)[1], loader.returncode) for loader in loaders]
    assert all(status == 0 for _, status in endings), endings
    with shoal.open(tmp_path / "data") as db:
        assert db["t-*"].count() == 700
        assert "async" not in str(db.request("GET", "/t-*/_settings"))


def test_a_busy_server_is_waited_for(start, saved, monkeypatch):
    """Requests that stall in their bodies use up the memory budget."""
    monkeypatch.setenv("SHOAL_MEMORY_BUDGET", "1mb")
    server = start("serve", "data", "--port", 0)
    url = next(word for word in server.stdout.readline().split() if "://" in word)
    unfinished = head("POST /t/_bulk", 2**15) + b" " * 2**14
    with shoal.connect(url) as db, filled(url, unfinished, 64) as stalled:

        def pauses():
            yield 0
            for connection in stalled:
                connection.close()
            yield from original()

        original = backoff.pauses
        monkeypatch.setattr(backoff, "pauses", pauses)
        assert db["t"].load(saved("t.jsonl", lines({"n": 1}))).loaded == db["t"].count() == 1
        assert all(connection.fileno() == -1 for connection in stalled), "the load never waited"


@pytest.mark.parametrize("action", ["flush", "refresh"])
def test_a_load_outlasts_a_copy_that_moves_as_it_ends(db, saved, monkeypatch, action):
    original = getattr(maintenance, action)

    def miss_once(*arguments):
        monkeypatch.setattr(maintenance, action, original)
        raise ShardUnavailable("the copy has moved")

    monkeypatch.setattr(maintenance, action, miss_once)
    assert db["t"].load(saved("t.jsonl", lines({"a": 1}))).loaded == db["t"].count() == 1
    assert getattr(maintenance, action) is original
