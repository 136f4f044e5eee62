"""What clients need of the protocol."""

import gzip
import zlib

import pytest

from tests.server.wire import dial, head, read_all, send

CLOSE = "Connection: close"


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("GET", "/", 200), ("HEAD", "/", 200), ("GET", "/nothing", 404), ("GET", "/_nothing", 400)],
)
def test_every_answer_names_the_product(shoal_server, method, path, status):
    answer = send(shoal_server, method, path, X_Opaque_Id="trace-7")
    assert answer.status == status
    assert answer.headers["X-Elastic-Product"] == "Elasticsearch"
    assert answer.headers["X-Opaque-Id"] == "trace-7"
    assert bool(answer.body) == (method != "HEAD")


@pytest.mark.parametrize("version", [8, 9])
def test_versioned_media_types(shoal_server, version):
    kind = f"application/vnd.elasticsearch+%s; compatible-with={version}"
    lines = b'{"index":{"_id":7}}\r\n{"a":1}\r\n\r\n{"delete":{"_id":"8"}}\r\n'
    answer = send(
        shoal_server, "PUT", "/a/_bulk", lines, Content_Type=kind % "x-ndjson", Accept=kind % "json"
    )
    assert answer.headers["Content-Type"] == (kind % "json").replace(" ", "")
    assert answer.json["items"][0]["index"]["_id"] == "7"
    assert answer.json["items"][1]["delete"]["status"] == 404


def test_another_version_is_refused(shoal_server):
    answer = send(
        shoal_server, "GET", "/", Accept="application/vnd.elasticsearch+json; compatible-with=7"
    )
    assert answer.fault == (400, "media_type_header_exception")


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("gzip", gzip.compress),
        ("gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
        ("deflate", zlib.compress),
    ],
)
def test_compression_both_ways(shoal_server, encoding, pack):
    document = b'{"text":"%b"}' % (b"sand " * 500_000)
    assert (
        send(shoal_server, "PUT", "/a/_doc/1", pack(document), Content_Encoding=encoding).status
        == 201
    )
    answer = send(shoal_server, "GET", "/a/_source/1", Accept_Encoding="gzip")
    assert gzip.decompress(answer.body) == document


@pytest.mark.parametrize(
    ("encoding", "body", "status"),
    [("gzip", b"{}", 400), ("gzip", gzip.compress(b"{}")[:-4], 400), ("br", b"{}", 415)],
)
def test_bad_compression(shoal_server, encoding, body, status):
    assert send(shoal_server, "PUT", "/a", body, Content_Encoding=encoding).status == status
    assert send(shoal_server, "HEAD", "/a").status == 404


def test_a_chunked_body(shoal_server):
    assert send(shoal_server, "PUT", "/a/_doc/1", iter([b'{"n"', b":1}"])).status == 201
    assert send(shoal_server, "GET", "/a/_source/1").json == {"n": 1}


def test_bodies_on_get_and_delete(shoal_server):
    send(shoal_server, "PUT", "/a/_doc/1?refresh", {"n": 1})
    body = {"query": {"term": {"n": 1}}, "_source": {"exclude_vectors": False}}
    found = send(shoal_server, "GET", "/a/_search?scroll=1m", body).json
    assert found["hits"]["hits"][0]["_source"] == {"n": 1}
    cleared = send(shoal_server, "DELETE", "/_search/scroll", {"scroll_id": found["_scroll_id"]})
    assert cleared.json["num_freed"] == 1


def test_pipelined_requests_are_answered_in_order(shoal_server):
    requests = head("PUT /a/_doc/1", 2) + b"{}" + head("HEAD /b") + head("GET /a/_doc/1", 0, CLOSE)
    with dial(shoal_server, requests) as connection:
        answers = read_all(connection).split(b"HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == [b"201", b"404", b"200"]
    assert b"Location: /a/_doc/1\r\n" in answers[0]
    assert answers[1].endswith(b"\r\n\r\n")


def test_a_client_that_waits_to_be_asked_for_its_body(shoal_server):
    with dial(shoal_server, head("PUT /a/_doc/1", 2, "Expect: 100-continue", CLOSE)) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"{}")
        assert read_all(connection).startswith(b"HTTP/1.1 201")


def test_an_offer_of_http2_is_passed_over(shoal_server):
    offer = head("PUT /a/_doc/1", 7, "Connection: Upgrade, close", "Upgrade: h2c")
    with dial(shoal_server, offer + b'{"n":1}') as connection:
        assert read_all(connection).startswith(b"HTTP/1.1 201")
    assert send(shoal_server, "GET", "/a/_source/1").json == {"n": 1}


@pytest.mark.parametrize(
    "request_",
    [b"hello\r\n\r\n", head("GET /%ff/_search", 0, CLOSE), head("PUT /a", -1), head("CONNECT a:1")],
)
def test_what_is_not_a_request_gets_400(shoal_server, request_):
    with dial(shoal_server, request_) as connection:
        assert read_all(connection).startswith(b"HTTP/1.1 400")
    assert send(shoal_server, "GET", "/").status == 200


def test_nodes_publish_the_address(shoal_server):
    (node,) = send(shoal_server, "GET", "/_nodes/_all/http").json["nodes"].values()
    assert f"http://{node['http']['publish_address']}" == shoal_server


def test_a_request_that_offers_http2_can_be_refused(shoal_server):
    offer = head("GET /", 0, "Connection: Upgrade", "Upgrade: h2c", "Origin: http://page.example")
    with dial(shoal_server, offer) as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 403")
