"""Kept-alive HTTP connections to one server, which can tell whether a lost request got there."""

from __future__ import annotations

import os
import select
import socket
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import httptools

from shoal._rest.messages import Response

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

# Each read allocates this much first, and much more would cost system calls.
_READ_BYTES = 64 * 2**10
_MOST_IDLE = 16

_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
_guard = threading.RLock()


class ContactLost(Exception):
    """With `delivered`, the whole request was sent and may have been acted on."""

    def __init__(self, cause: Exception, *, delivered: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.cause = cause
        self.delivered = delivered


class Channel:
    """Safe across threads and forks. `dial` opens a connection, and `head` is the headers that
    every request has, each with its line end."""

    def __init__(self, dial: Callable[[], socket.socket], head: bytes, prefix: str = "") -> None:
        self._dial = dial
        self._head = head
        self._prefix = prefix
        self._idle: list[socket.socket] = []
        self._closed = False
        weakref.finalize(self, _close_all, self._idle)

    def exchange(
        self,
        method: str,
        target: str,
        body: bytes = b"",
        content_type: str = "application/json",
        sink: SupportsWrite[bytes] | None = None,
    ) -> Response:
        """Raises `ContactLost`. A successful answer's body goes to `sink`, if there is one."""
        start = f"{method} {self._prefix}{target} HTTP/1.1\r\nContent-Type: {content_type}\r\n"
        data = b"%b%bContent-Length: %d\r\n\r\n%b" % (start.encode(), self._head, len(body), body)
        connection, delivered, reusable = None, False, False
        try:
            connection = self._take()
            connection.sendall(data)
            delivered = True
            response, reusable = receive(connection, method, sink)
            return response
        except OSError as error:
            raise ContactLost(error, delivered=delivered) from error
        finally:
            if connection and reusable and not self._closed and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            elif connection:
                connection.close()

    def close(self) -> None:
        self._closed = True
        _close_all(self._idle)

    def _take(self) -> socket.socket:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if connection.fileno() >= 0 and not _has_ended(connection):
                return connection
            connection.close()
        connection = self._dial()
        with _guard:
            _sockets.add(connection)
        return connection


class _Answer:
    """The callbacks of the parser."""

    def __init__(self) -> None:
        self.content_type = ""
        self.parts: list[bytes] = []
        self.has_head = False
        self.complete = False
        self.closes = False

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name == b"content-type":
            self.content_type = value.decode("latin-1")
        self.closes |= name == b"connection" and value.lower() == b"close"

    def on_headers_complete(self) -> None:
        self.has_head = True

    def on_body(self, part: bytes) -> None:
        self.parts.append(part)

    def on_message_complete(self) -> None:
        self.complete = True


def receive(
    connection: socket.socket, method: str, sink: SupportsWrite[bytes] | None = None
) -> tuple[Response, bool]:
    """The answer, and whether the connection can be used again."""
    answer = _Answer()
    parser = httptools.HttpResponseParser(answer)
    while not (answer.has_head if method == "HEAD" else answer.complete):
        if not (data := connection.recv(_READ_BYTES)):
            raise ConnectionResetError("the connection ended before the answer did")
        try:
            parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            raise ConnectionAbortedError("the answer is not HTTP") from None
        if sink and parser.get_status_code() == 200:
            sink.write(b"".join(answer.parts))
            answer.parts.clear()
    response = Response(parser.get_status_code(), b"".join(answer.parts), answer.content_type)
    return response, not answer.closes


def _has_ended(idle: socket.socket) -> bool:
    """A server sends nothing unasked, so what there is to read is the end."""
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))


def _close_all(idle: list[socket.socket]) -> None:
    while idle:
        with suppress(IndexError):
            idle.pop().close()


def _leave_connections_to_parent() -> None:
    for inherited in list(_sockets):
        inherited.close()
    _guard.release()


os.register_at_fork(
    before=_guard.acquire,
    after_in_parent=_guard.release,
    after_in_child=_leave_connections_to_parent,
)
