"""Reading HTTP/1.1 requests from the bytes of one connection, within the limits.

Clients send the same few heads again and again. One that the parser and the guard have passed is
remembered, and a request that repeats it byte for byte, and arrives whole, needs neither.
"""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Callable

import httptools
from msgspec import Struct

from shoal._core.memory import Reservation
from shoal._errors import BadRequest, Error
from shoal._server.guard import Headers
from shoal._server.limits import Limits, too_large

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_INFLATE_STEP = 2**20
_MOST_HEADS = 1024
_LONGEST_KNOWN_HEAD = 1024
_NOT_PLAIN = (b"transfer-encoding", b"content-encoding", b"expect")
_END_OF_HEAD = b"\r\n\r\n"


class Head(Struct, frozen=True):
    method: str
    target: bytes
    headers: Headers
    keep_alive: bool


KnownHeads = dict[bytes, tuple[Head, int]]
"""A parsed head and the length of the plain body that follows it, by the head's bytes."""


class Reader:
    """`on_head` sees the headers, and whether a body follows, before any of that body is kept. It
    may raise. After any error the connection is beyond use.

    Bodies count against the memory budget as they arrive, not as they are announced, so that a
    slow client holds only what it has sent. The `on_` methods are the parser's callbacks.
    """

    def __init__(
        self, limits: Limits, known: KnownHeads, on_head: Callable[[Headers, bool], None]
    ) -> None:
        self.complete: deque[tuple[Head, bytes]] = deque()
        self.in_head = False
        self.in_body = False
        self._limits = limits
        self._memory = Reservation()
        self._known = known
        self._on_head = on_head
        self._parser = httptools.HttpRequestParser(self)
        self._head_bytes = 0
        self._parts: list[bytes] = []

    def feed(self, data: bytes) -> None:
        """The caller takes the complete requests before it feeds more."""
        between = not (self.in_head or self.in_body)
        end = data.find(_END_OF_HEAD, 0, _LONGEST_KNOWN_HEAD) if between else -1
        if end < 0:
            self._parse(data)
            return
        sent, body = data[:end], data[end + len(_END_OF_HEAD) :]
        if (known := self._known.get(sent)) and known[1] == len(body):
            self._memory.add(len(body))
            self.complete.append((known[0], body))
        else:
            self._parse(data)
            self._remember(sent, body)

    def _remember(self, sent: bytes, rest: bytes) -> None:
        """If the two were one request, and its head alone says where its body ends."""
        if len(self.complete) != 1 or self.in_head or self.in_body:
            return
        head, body = self.complete[0]
        if body == rest and head.headers.keys().isdisjoint(_NOT_PLAIN):
            if len(self._known) >= _MOST_HEADS:
                self._known.clear()
            self._known[sent] = head, len(body)

    def _parse(self, data: bytes) -> None:
        was_in_head, after_offer = self.in_head, None
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:
            raise error.__context__ or error from None
        except httptools.HttpParserUpgrade as upgrade:
            after_offer = data[upgrade.args[0] :]
        except httptools.HttpParserError as error:
            raise BadRequest(f"this is not an HTTP/1.1 request: {error}") from None
        if after_offer is not None:
            # Not within the handler, whose exception would become the context of a callback's.
            self._decline_upgrade(after_offer)
        elif was_in_head and self.in_head:
            # The parser holds back a header until it ends, so one without end is counted here.
            self._unparsed += len(data)
            self._check_head(self._unparsed)

    def release(self) -> None:
        """Gives back the memory of all bodies but one that is still arriving."""
        self._memory.release(keep=self._body_bytes if self.in_body else 0)

    def close(self) -> None:
        self.in_body = False
        self._parts = []
        self.complete.clear()
        self.release()

    def on_message_begin(self) -> None:
        self.in_head = True
        self._target = b""
        self._headers: dict[bytes, bytes] = {}
        self._parts = []
        self._head_bytes = self._unparsed = self._sent_bytes = self._body_bytes = 0

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._head_bytes += len(name) + len(value)
        if self.in_head:
            self._headers[name.lower()] = value
        else:
            self._check_head(self._head_bytes)

    def on_headers_complete(self) -> None:
        self._check_head(self._head_bytes + len(self._target))
        self.in_head = False
        self._declining = self._parser.should_upgrade()
        if self._declining:
            return
        headers = self._headers
        length = int(headers.get(b"content-length", 0))
        if length > self._limits.body_bytes:
            raise too_large(self._limits)
        self.in_body = length > 0 or b"transfer-encoding" in headers
        encoding = headers.get(b"content-encoding", b"identity").lower()
        if encoding not in (b"identity", b"gzip", b"x-gzip", b"deflate"):
            fault = f"the Content-Encoding [{encoding.decode('latin-1')}] is not gzip or deflate"
            raise Error(fault, type="media_type_header_exception", status=415)
        self._inflater = None if encoding == b"identity" else zlib.decompressobj(_GZIP_OR_ZLIB)
        self._on_head(headers, self.in_body)

    def on_body(self, part: bytes) -> None:
        self._sent_bytes += len(part)
        if self._sent_bytes > self._limits.body_bytes:
            raise too_large(self._limits)
        if self._inflater is None:
            self._keep(part)
            return
        while part:
            if self._inflater.eof:
                self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                self._keep(self._inflater.decompress(part, _INFLATE_STEP))
            except zlib.error as error:
                raise BadRequest(f"the compressed body cannot be read: {error}") from None
            part = self._inflater.unconsumed_tail or self._inflater.unused_data

    def on_message_complete(self) -> None:
        if self._declining:
            return
        if self._inflater and self._sent_bytes and not self._inflater.eof:
            raise BadRequest("the compressed body is cut short")
        self.in_body = False
        parser = self._parser
        body, self._parts = b"".join(self._parts), []
        keep_alive = parser.should_keep_alive() and parser.get_http_version() == "1.1"
        head = Head(parser.get_method().decode(), self._target, self._headers, keep_alive)
        self.complete.append((head, body))

    def _keep(self, part: bytes) -> None:
        if self._body_bytes + len(part) > self._limits.body_bytes:
            raise too_large(self._limits)
        self._memory.add(len(part))
        self._body_bytes += len(part)
        self._parts.append(part)

    def _check_head(self, size: int) -> None:
        if size > self._limits.head_bytes:
            fault = f"the URL and headers have more than {self._limits.head_bytes:,} bytes"
            raise Error(fault, type="too_long_http_header_exception", status=431)

    def _decline_upgrade(self, rest: bytes) -> None:
        """Some clients offer HTTP/2 with each request, and the parser then stops short of the body.
        The request is read again without the offer."""
        if self._headers.pop(b"upgrade", None) is None:
            raise BadRequest("this server is not a proxy")
        lines = [b"%b %b HTTP/1.1" % (self._parser.get_method(), self._target)]
        lines += [b"%b: %b" % header for header in self._headers.items()]
        self._parser = httptools.HttpRequestParser(self)
        self._parse(b"\r\n".join(lines) + _END_OF_HEAD + rest)
