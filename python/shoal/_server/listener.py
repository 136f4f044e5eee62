"""Accepting connections, giving each a thread, and ending those that stall or leave.

A request is read, run and answered on one thread with blocking calls, so it pays for no hand-over
to or from an event loop. The engine releases the GIL, so a heavy search delays no other thread.
This module imports little: every process that owns a data folder listens, but few are ever called.
"""

from __future__ import annotations

import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, sleep
from typing import TYPE_CHECKING

from shoal._core import cancel
from shoal._errors import CANCELLED, OutOfReach

if TYPE_CHECKING:
    import ssl

_SWEEP_MILLIS = 250
# Reads are looked at more often, since each takes a core for as long as it runs.
_READS_MILLIS = 25
# Only Linux has POLLRDHUP. Elsewhere a read goes on until the connection is closed both ways.
_HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)
_HANDSHAKE_SECONDS = 10

_listeners: set[Listener] = set()
# Held across `fork`, so that a child inherits no socket that it cannot find and close.
_guard = threading.RLock()


class Peer:
    """A connection. Its thread says here what it waits for, and the listener acts on that."""

    def __init__(self, connected: socket.socket) -> None:
        self.socket = connected
        self.deadline: float | None = None
        """When to give up on the client."""
        self.waiting_since: float | None = monotonic()
        """`None` while a request is being answered."""
        self.idle = False
        """Whether the connection is between requests."""
        self.draining = False
        self.caller = 0
        """The `cancel.caller()` of the connection's thread, which tells what reads are its own."""

    def has_left(self) -> bool:
        """Whether the client has closed the connection. It is false while draining, since the
        listener's own `stop_reading` looks the same."""
        with _guard:
            if self.draining or self.socket.fileno() < 0:
                return False
            poll = select.poll()
            poll.register(self.socket, _HUNG_UP)
            return bool(poll.poll(0))

    def stop_reading(self) -> None:
        """What has arrived can still be read, and then the connection seems to end."""
        self._shut(socket.SHUT_RD)

    def cut(self) -> None:
        self._shut(socket.SHUT_RDWR)

    def _shut(self, how: int) -> None:
        with _guard, suppress(OSError):
            # A TLS socket's own method would change its state under the thread that uses it.
            socket.socket.shutdown(self.socket, how)


class Listener:
    """Takes over a listening socket, and calls `serve` on a new thread for each connection. With
    `most` of them open, the one that has kept its thread waiting longest makes room."""

    def __init__(
        self,
        listening: socket.socket,
        serve: Callable[[Peer], None],
        most: int,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._listening = listening
        self._serve = serve
        self._most = most
        self._tls = tls
        self._peers: dict[Peer, threading.Thread] = {}
        listening.setblocking(False)
        with _guard:
            self._wake_reader, self._wake_writer = socket.socketpair()
            _listeners.add(self)
        self._thread = threading.Thread(target=self._listen, name="shoal-listener", daemon=True)
        self._thread.start()

    def drain(self, seconds: float) -> None:
        """Accepts no more, and gives the writes that have begun this long to be answered. A read
        that is not quick is ended, with an error that lets its client ask elsewhere."""
        with _guard:
            if self not in _listeners:
                return
        self._wake_writer.send(b"\0")
        self._thread.join()
        with _guard:
            self._listening.close()
            peers = dict(self._peers)
        for peer in peers:
            peer.draining = True
            if peer.idle:
                peer.stop_reading()
        deadline = monotonic() + seconds
        for peer, thread in peers.items():
            is_other = thread is not threading.current_thread()
            while is_other and thread.is_alive() and monotonic() < deadline:
                for _, read in self._slow_reads():
                    read.cancel(OutOfReach.type, OutOfReach.status, "the node is shutting down")
                thread.join(_READS_MILLIS / 2000)
            peer.cut()
        with _guard:
            _listeners.discard(self)
            self._wake_reader.close()
            self._wake_writer.close()

    def _listen(self) -> None:
        poll = select.poll()
        poll.register(self._listening, select.POLLIN)
        poll.register(self._wake_reader, select.POLLIN)
        swept = monotonic()
        while True:
            ready = dict(poll.poll(_READS_MILLIS if self._peers else None))
            if self._wake_reader.fileno() in ready:
                return
            if ready:
                self._accept()
            self._end_abandoned_reads()
            if (now := monotonic()) - swept >= _SWEEP_MILLIS / 1000:
                swept = now
                for peer in self._snapshot():
                    if (deadline := peer.deadline) is not None and deadline < now:
                        peer.cut()

    def _slow_reads(self) -> list[tuple[Peer, cancel.Cancellable]]:
        reads = [read for read in cancel.running() if not read.background]
        slow = {read.caller: read for read in reads if read.elapsed > _READS_MILLIS / 1000}
        peers = self._snapshot() if slow else ()
        return [(peer, slow[peer.caller]) for peer in peers if peer.caller in slow]

    def _end_abandoned_reads(self) -> None:
        for peer, read in self._slow_reads():
            if peer.has_left():
                read.cancel(CANCELLED, 400, "the client closed the connection")

    def _accept(self) -> None:
        if len(self._peers) >= self._most and not self._make_room():
            sleep(0.01)
            return
        try:
            with _guard:
                self._start(self._listening.accept()[0])
        except (BlockingIOError, ConnectionError):
            pass
        except (OSError, RuntimeError):
            # The process is out of descriptors or threads.
            self._make_room()
            sleep(0.01)

    def _start(self, connected: socket.socket) -> None:
        peer = Peer(connected)
        try:
            connected.setblocking(True)
            if connected.family != socket.AF_UNIX:
                connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if self._tls:
                peer.socket = self._tls.wrap_socket(
                    connected, server_side=True, do_handshake_on_connect=False
                )
            thread = threading.Thread(
                target=self._run, args=(peer,), name="shoal-peer", daemon=True
            )
            thread.start()
        except BaseException:
            peer.socket.close()
            raise
        self._peers[peer] = thread

    def _run(self, peer: Peer) -> None:
        peer.caller = cancel.caller()
        try:
            with suppress(OSError):  # The client has gone.
                if handshake := getattr(peer.socket, "do_handshake", None):
                    peer.deadline = monotonic() + _HANDSHAKE_SECONDS
                    handshake()
                    peer.deadline = None
                self._serve(peer)
        finally:
            with _guard:
                del self._peers[peer]
                peer.socket.close()

    def _make_room(self) -> bool:
        waiting = {p: since for p in self._snapshot() if (since := p.waiting_since) is not None}
        if waiting:
            oldest = min(waiting, key=waiting.__getitem__)
            oldest.waiting_since = None
            # If its request has arrived after all, the answer must say that it is the last.
            oldest.draining = True
            if oldest.idle:
                # The client must see the end at once, or it may send a write that nobody reads.
                oldest.cut()
            else:
                oldest.stop_reading()
        return bool(waiting)

    def _snapshot(self) -> list[Peer]:
        with _guard:
            return list(self._peers)

    def _close_copies(self) -> None:
        for inherited in (self._listening, self._wake_reader, self._wake_writer):
            inherited.close()
        for peer in self._peers:
            peer.socket.close()


def _leave_sockets_to_parent() -> None:
    """If a child kept the sockets open, clients would not see the parent die, and would wait for
    ever."""
    for listener in _listeners:
        listener._close_copies()
    _listeners.clear()
    _guard.release()


os.register_at_fork(
    before=_guard.acquire, after_in_parent=_guard.release, after_in_child=_leave_sockets_to_parent
)
