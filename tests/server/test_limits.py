"""Too much is refused at once, and no client holds up another."""

import gzip
import threading
from contextlib import ExitStack

import pytest

from shoal._server.connection import Service
from tests.server.wire import dial, filled, head, read_all, send

LARGE = b'{"text":"%b"}' % (b"x" * 2_000_000)
WAITING = head("GET /_cluster/health/later?timeout=60s", 0, "Connection: close")


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (lambda: LARGE, {}),
        (lambda: iter([LARGE]), {}),
        (lambda: gzip.compress(LARGE), {"Content_Encoding": "gzip"}),
    ],
    ids=["announced", "chunked", "compressed"],
)
def test_a_large_body_gets_413(serve, body, headers):
    url = serve(body_bytes=100_000)
    for _ in range(6):
        answer = send(url, "PUT", "/a/_doc/1", body(), **headers)
        assert answer.fault == (413, "content_too_long_exception")
    assert send(url, "PUT", "/a/_doc/1", {"text": "x" * 90_000}).status == 201


def test_413_comes_before_the_body(shoal_server):
    with dial(shoal_server, head("POST /_bulk", 100 * 2**20 + 1)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nName: "])
def test_a_head_without_end_gets_431(shoal_server, start):
    with dial(shoal_server, start + b"x" * 1_000_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 431"


def test_too_many_requests_get_429(serve):
    url, other = serve(requests=2), serve()
    with filled(url, WAITING, 2) as (first, second):
        assert send(url, "GET", "/").fault == (429, "es_rejected_execution_exception")
        send(other, "PUT", "/later")
        assert read_all(first)[:12] == read_all(second)[:12] == b"HTTP/1.1 200"
    assert send(url, "GET", "/").status == 200


def test_slow_clients_do_not_keep_others_out(serve):
    url = serve(connections=8, requests=2)
    starts = [b"", b"GET / HT", head("PUT /a/_doc/1", 100) + b"{"]
    with ExitStack() as stack:
        for start in starts * 10:
            stack.enter_context(dial(url, start))
        assert send(url, "PUT", "/a/_doc/1", {}).status == 201


def test_a_connection_that_makes_room_says_so_in_its_last_answer(serve, monkeypatch):
    both, answer = threading.Barrier(2), Service.__call__

    def answer_late(service, peer):
        both.wait(60)
        answer(service, peer)

    monkeypatch.setattr(Service, "__call__", answer_late)
    url = serve(connections=1)
    with dial(url, head("GET /")) as evicted, dial(url):
        assert b"\r\nConnection: close\r\n" in read_all(evicted)


def test_a_long_request_does_not_hold_up_others(shoal_server):
    with dial(shoal_server, WAITING) as waiting:
        assert send(shoal_server, "PUT", "/later").status == 200
        assert read_all(waiting).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("start", [b"GET / HT", head("PUT /a/_doc/1", 100) + b"{"])
def test_a_stalled_request_is_cut_off(serve, start):
    with dial(serve(stall_seconds=0.05), start) as connection:
        assert read_all(connection) == b""
