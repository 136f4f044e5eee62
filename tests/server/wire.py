"""HTTP with nothing done on the test's behalf."""

import http.client
import json
import socket
from contextlib import closing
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


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def head(line, length=0, *headers):
    lines = [f"{line} HTTP/1.1", "Content-Type: application/json", f"Content-Length: {length}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()
