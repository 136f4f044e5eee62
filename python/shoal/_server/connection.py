"""One client's requests, read and answered in turn on the connection's own thread."""

from __future__ import annotations

import socket
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from time import monotonic

from shoal._core.memory import Reservation
from shoal._errors import BadRequest, Error
from shoal._rest.answer_memory import reserve_for_answer
from shoal._rest.dispatch import refusal
from shoal._rest.messages import JSON, Request, Response
from shoal._server.guard import CHALLENGES, Guard, Headers, answer_type
from shoal._server.limits import Limits, RunningRequests
from shoal._server.listener import Peer
from shoal._server.reader import Head, KnownHeads, Reader

# Each read allocates this much first, and much more than the smaller size costs system calls.
_FIRST_READ_BYTES = 32 * 2**10
_READ_BYTES = 256 * 2**10
_WRITE_BYTES = 256 * 2**10
_LEAST_TO_COMPRESS = 1024
_LINGER_SECONDS = 5


class Service:
    """What the connections of a listener share. Called with each new one."""

    def __init__(self, handle: Callable[[Request], Response], guard: Guard, limits: Limits) -> None:
        self.handle = handle
        self.guard = guard
        self.limits = limits
        self.known: KnownHeads = {}
        self.requests = RunningRequests(limits.requests)

    def __call__(self, peer: Peer) -> None:
        _Connection(self, peer).run()


class _Connection:
    def __init__(self, service: Service, peer: Peer) -> None:
        self._service = service
        self._peer = peer
        self._socket = peer.socket
        self._stall = service.limits.stall_seconds
        self._reader = Reader(service.limits, service.known, self._on_head)
        self._answer_memory = Reservation()

    def run(self) -> None:
        try:
            while self._receive() and self._answer_all():
                self._reader.release()
        except Error as error:
            if self._answer_all():
                self._reader.close()
                self._refuse(error)
        finally:
            self._reader.close()
            self._answer_memory.release()

    def _receive(self) -> bool:
        """Reads until a request is complete. False if the connection ends first."""
        reader, peer = self._reader, self._peer
        peer.waiting_since = monotonic()
        while not reader.complete:
            if reader.in_body or (reader.in_head and peer.deadline is None):
                peer.deadline = monotonic() + self._stall
            peer.idle = not (reader.in_head or reader.in_body)
            if peer.idle and peer.draining:
                peer.stop_reading()
            data = self._socket.recv(_READ_BYTES if reader.in_body else _FIRST_READ_BYTES)
            peer.idle = False
            if not data:
                return False
            reader.feed(data)
        peer.waiting_since = peer.deadline = None
        return True

    def _on_head(self, headers: Headers, has_body: bool) -> None:
        self._service.guard.check(headers, has_body)
        answer_type(headers.get(b"accept", b""))
        if has_body and headers.get(b"expect", b"").lower() == b"100-continue":
            self._socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")

    def _answer_all(self) -> bool:
        """Returns false if the connection is to end."""
        while self._reader.complete:
            head, body = self._reader.complete.popleft()
            response = self._respond(head, body)
            keep_alive = head.keep_alive and not self._peer.draining
            self._send(response, head.headers, head.method == "HEAD", keep_alive)
            del response
            self._answer_memory.release()
            if not head.keep_alive:
                return False
        return True

    def _respond(self, head: Head, body: bytes) -> Response:
        service = self._service
        try:
            accept = head.headers.get(b"accept", b"").decode("latin-1")
            request = Request(head.method, head.target.decode(), body, accept)
            service.requests.add()
        except UnicodeDecodeError:
            return refusal(BadRequest("the URL is not UTF-8"))
        except Error as error:
            return refusal(error)
        try:
            response = service.handle(request)
            if len(response.body) > _WRITE_BYTES:
                reserve_for_answer(self._answer_memory, len(response.body), request)
            return response
        except Error as error:
            return refusal(error, request)
        finally:
            service.requests.remove()

    def _refuse(self, error: Error) -> None:
        """Closing with the rest of a body unread would reset the connection, and the client might
        never see why. So what it still sends is read and dropped, for a while."""
        response = refusal(error)
        if error.status == 401:
            response.headers = CHALLENGES
        self._send(response, {}, False, False)
        self._peer.deadline = monotonic() + _LINGER_SECONDS
        self._peer.idle = True
        with suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_WR)
            while self._socket.recv(_READ_BYTES):
                pass

    def _send(self, response: Response, asked: Headers, head_only: bool, keep_alive: bool) -> None:
        body = response.body
        lines = _first_lines(response.status, response.content_type, asked.get(b"accept", b""))
        for name, value in response.headers:
            lines += f"{name}: {value}\r\n".encode()
        if b"x-opaque-id" in asked:
            lines += b"X-Opaque-Id: %b\r\n" % asked[b"x-opaque-id"]
        if not keep_alive:
            lines += b"Connection: close\r\n"
        if response.file is not None:
            self._write(lines + b"Transfer-Encoding: chunked\r\n\r\n")
            for part in filter(None, response.file):
                self._write(b"%x\r\n%b\r\n" % (len(part), part))
            self._write(b"0\r\n\r\n")
            return
        if len(body) >= _LEAST_TO_COMPRESS and b"gzip" in asked.get(b"accept-encoding", b""):
            response.body = body = zlib.compress(body, level=1, wbits=16 + zlib.MAX_WBITS)
            lines += b"Content-Encoding: gzip\r\n"
        shown = b"" if head_only else body
        self._write(b"%bContent-Length: %d\r\n\r\n%b" % (lines, len(body), shown[:_WRITE_BYTES]))
        if len(shown) > _WRITE_BYTES:
            self._write(memoryview(shown)[_WRITE_BYTES:])

    def _write(self, data: bytes | memoryview) -> None:
        at = 0
        while at < len(data):
            self._peer.deadline = monotonic() + self._stall
            self._socket.sendall(data[at : at + _WRITE_BYTES])
            at += _WRITE_BYTES
        self._peer.deadline = None


@lru_cache(maxsize=64)
def _first_lines(status: int, content_type: str, accept: bytes) -> bytes:
    return (
        b"HTTP/1.1 %d %b\r\n"
        b"X-Elastic-Product: Elasticsearch\r\n"
        b"X-Content-Type-Options: nosniff\r\n"
        b"Content-Type: %b\r\n"
    ) % (
        status,
        HTTPStatus(status).phrase.encode(),
        answer_type(accept) if content_type == JSON else content_type.encode(),
    )
