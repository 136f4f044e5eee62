"""What only `shoal.connect` can meet. The tests that take `db` hold it to the embedded API."""

import io
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import shoal
from shoal._backends import forwarding
from tests.server.wire import send


@pytest.mark.parametrize(
    "url", ["localhost:9200", "ftp://a", "http://", "http://a:b", "http://a?b"]
)
def test_a_bad_url(url):
    with pytest.raises(shoal.BadRequest, match="URL"):
        shoal.connect(url)


def test_nothing_answers():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(shoal.Unavailable, match="cannot reach"):
            shoal.connect(f"http://127.0.0.1:{unused.getsockname()[1]}")


def test_the_newest_common_protocol_is_chosen(monkeypatch):
    monkeypatch.setattr(forwarding, "PROTOCOLS", (2, 3, 4))
    assert forwarding.agree({"version": "9", "protocols": [2, 3, 5]}, "it") == 3


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (200, b'{"version": "9.0.0", "protocols": [7]}', r"is shoal 9.0.0.*\[7\].*upgrade"),
        (400, b'{"error": "no such route"}', "is not shoal, or .* only protocol 1"),
    ],
)
def test_a_server_with_no_protocol_in_common(status, body, said):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(shoal.BadRequest, match=said) as refusal:
            shoal.connect(f"http://127.0.0.1:{server.server_port}")
    assert refusal.value.type == "protocol_mismatch_exception"


@pytest.mark.parametrize("query", ["", "?protocol=99"])
def test_a_client_of_another_protocol_is_told_so(shoal_server, query):
    answer = send(shoal_server, "POST", f"/_shoal/call/health{query}", b"\x91\xa0")
    assert answer.status == 400 and b"protocol_mismatch_exception" in answer.body


def test_a_write_that_times_out_has_an_unknown_outcome(shoal_server):
    with shoal.connect(shoal_server) as db:
        books = db.create_index("books", settings={"refresh_interval": "-1"})
        with shoal.connect(shoal_server, timeout=1) as hasty:
            with pytest.raises(shoal.OutcomeUnknown):
                hasty["books"].put({}, id="1", refresh="wait_for")
            with pytest.raises(shoal.Unavailable) as lost:
                hasty.request("GET", "/_cluster/health/later?timeout=60s")
            assert not isinstance(lost.value, shoal.OutcomeUnknown)
        assert books.get("1")
        books.refresh()
        db.create_index("later")


def test_a_connection_that_the_server_ended_is_replaced(serve):
    url = serve(connections=1)
    with shoal.connect(url) as db:
        for n in range(3):
            assert send(url, "GET", "/").status == 200
            assert db["a"].put({}).seq_no == n


def test_threads_share_a_handle(shoal_server):
    with shoal.connect(shoal_server) as db:
        seen = {}

        def work(n):
            db["a"].put({"n": n}, id=n)
            seen[n] = {db["a"].get(n).source["n"] for _ in range(20)}

        threads = [threading.Thread(target=work, args=(n,)) for n in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert seen == {n: {n} for n in range(8)}


def test_a_backup_is_downloaded(shoal_server, tmp_path):
    with shoal.connect(shoal_server) as db:
        db.create_index("a", settings={"number_of_shards": 2}).bulk({"n": n} for n in range(50))
        db._backend.backup(tmp_path / "copy")
        with pytest.raises(shoal.BadRequest, match="not empty"):
            db._backend.backup(tmp_path / "copy")
    with shoal.open(tmp_path / "copy") as copy:
        assert copy["a"].count() == 50
    with tarfile.open(fileobj=io.BytesIO(send(shoal_server, "POST", "/_shoal/backup").body)) as tar:
        assert tar.getnames()[-1] == "node"
