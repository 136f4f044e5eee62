"""HTTP with nothing done on the test's behalf."""

import http.client
import json
import select
import socket
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def fault(self):
        return self.status, self.json["error"]["type"]


def send(url, method, path, body=None, **headers):
    """Headers are written with `_` for `-`. One that is `None` is left out."""
    if body is not None:
        headers = {"Content_Type": "application/json"} | headers
    named = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, data, named)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def dial(url, data=b""):
    parts = urlsplit(url)
    connection = socket.create_connection((parts.hostname, parts.port), timeout=60)
    connection.sendall(data)
    return connection


@contextmanager
def filled(url, request, room):
    """Yields `room` connections whose requests the server holds. They arrive in any order, so one
    more is sent, and its refusal shows that the others are in. A probe could take a place."""
    with ExitStack() as stack:
        connections = [stack.enter_context(dial(url, request)) for _ in range(room + 1)]
        (refused,), _, _ = select.select(connections, [], [], 60)
        assert refused.recv(12) == b"HTTP/1.1 429"
        connections.remove(refused)
        yield connections


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def head(line, length=0, *headers):
    lines = [f"{line} HTTP/1.1", "Content-Type: application/json", f"Content-Length: {length}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()
