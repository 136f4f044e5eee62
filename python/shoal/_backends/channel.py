"""Kept-alive HTTP connections to one server, which can tell whether a lost request got there."""

from __future__ import annotations

import os
import select
import socket
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import httptools

from shoal._core.cancel import Cancellable
from shoal._rest.messages import Response

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

# Each read allocates this much first, and much more would cost system calls.
_READ_BYTES = 64 * 2**10
_MOST_IDLE = 16
# These headers are no part of a route's `Response`.
_ADDED_BY_SERVER = frozenset(
    (b"content-length", b"transfer-encoding", b"x-elastic-product", b"x-content-type-options")
)

_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
_guard = threading.RLock()


class ContactLost(Exception):
    """The connection broke. If `delivered`, the whole request was sent and may have been acted
    on."""

    def __init__(self, cause: Exception, *, delivered: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.cause = cause
        self.delivered = delivered


class Frozen(TimeoutError):
    """The other process exists but does not run. It may yet act on what it was sent."""


class Channel:
    """HTTP connections to one server, safe across threads and forks. `dial` opens a connection, and
    `head` is the headers that every request has, each with its line end."""

    def __init__(self, dial: Callable[[], socket.socket], head: bytes, prefix: str = "") -> None:
        self._dial = dial
        self._head = head
        self._prefix = prefix
        self._idle: list[socket.socket] = []
        self._reading: set[socket.socket] = set()
        self._closed = False
        weakref.finalize(self, _close_all, self._idle)

    def exchange(
        self,
        method: str,
        target: str,
        body: bytes = b"",
        content_type: str = "application/json",
        sink: SupportsWrite[bytes] | None = None,
        accept: str = "",
        task: Cancellable | None = None,
        is_read: bool = False,
    ) -> Response:
        """Raises `ContactLost`. A successful answer's body goes to `sink`, if there is one.
        Cancelling `task`, or closing the channel during a read, ends the connection, which makes
        the server stop too."""
        start = f"{method} {self._prefix}{target} HTTP/1.1\r\nContent-Type: {content_type}\r\n"
        if accept:
            start += f"Accept: {accept}\r\n"
        data = b"%b%bContent-Length: %d\r\n\r\n%b" % (start.encode(), self._head, len(body), body)
        connection, delivered, reusable = None, False, False
        in_use: list[socket.socket] = []
        try:
            connection = self._take()
            if is_read:
                self._reading.add(connection)
            if task:
                in_use.append(connection)
                task.on_cancel(partial(_cut_all, in_use))
            connection.sendall(data)
            delivered = True
            response, reusable = receive(connection, method, sink)
            return response
        except OSError as error:
            if task:
                task.check()
            raise ContactLost(error, delivered=delivered) from error
        finally:
            # In this order, a cancellation never cuts a connection that another call has taken.
            in_use.clear()
            self._reading.discard(connection)
            reusable &= not (task and task.is_cancelled)
            if connection and reusable and not self._closed and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            elif connection:
                connection.close()

    def close(self) -> None:
        self._closed = True
        _close_all(self._idle)
        _cut_all(list(self._reading))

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
        self.headers: tuple[tuple[str, str], ...] = ()
        self.parts: list[bytes] = []
        self.has_head = False
        self.complete = False
        self.closes = False

    def on_header(self, name: bytes, value: bytes) -> None:
        known = name.lower()
        if known == b"content-type":
            self.content_type = value.decode("latin-1")
        elif known == b"connection":
            self.closes |= value.lower() == b"close"
        elif known not in _ADDED_BY_SERVER:
            self.headers += ((name.decode("latin-1"), value.decode("latin-1")),)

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
    body = b"".join(answer.parts)
    response = Response(parser.get_status_code(), body, answer.content_type, answer.headers)
    return response, not answer.closes


def _has_ended(idle: socket.socket) -> bool:
    """A server sends nothing unasked, so what there is to read is the end."""
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))


def _cut_all(connections: list[socket.socket]) -> None:
    for connection in connections:
        with suppress(OSError):
            # A TLS socket's own method would change its state under the thread that uses it.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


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
