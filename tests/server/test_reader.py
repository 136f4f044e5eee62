"""A remembered head must be read just as the parser reads it."""

import gzip
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from shoal import Error
from shoal._server.guard import Guard
from shoal._server.limits import Limits
from shoal._server.reader import Reader
from tests.server.wire import head

PACKED = gzip.compress(b"{}")
PIECES = [
    head("GET /"),
    head("GET /", 0, "Origin: http://page.example"),
    head("GET /", 0, "Connection: close"),
    head("PUT /a", 2),
    head("PUT /a", 2) + b"{}",
    head("PUT /a", 2) + b"[]",
    head("PUT /a", 2) + b"{}\r\n",
    head("PUT /a", 2, "Connection: Upgrade", "Upgrade: h2c") + b"{}",
    head("PUT /a", len(PACKED), "Content-Encoding: gzip") + PACKED,
    head("PUT /a", len(head("GET /"))),
    b"\r\n" + head("GET /"),
    b"\r\n\r\n" + head("GET /"),
    b"{}",
    b"GET /",
]


class Forgetful(dict):
    def __setitem__(self, key, value):
        pass


def read(pieces, known):
    reader = Reader(Limits(), known, Guard().check)
    requests = []
    with suppress(Error):
        for piece in pieces:
            reader.feed(piece)
            while reader.complete:
                requests.append(reader.complete.popleft())
                if not requests[-1][0].keep_alive:
                    return requests
            reader.release()
    return requests


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=2).map(b"".join)))
def test_remembering_changes_nothing(pieces):
    known = {}
    for piece in PIECES:
        read([piece], known)
    assert known
    assert read(pieces, known) == read(pieces, Forgetful())
