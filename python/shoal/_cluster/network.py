"""The transport of a cluster: one gRPC method, which carries the calls of `wire`."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from typing import TypeVar, TypeVarTuple

import grpc

from shoal._cluster import wire
from shoal._cluster.calls import PROTOCOL
from shoal._cluster.child_tasks import as_child, parent_for
from shoal._cluster.coordinator import ClusterCoordinator
from shoal._cluster.deadlines import DEADLINES, STALL_SECONDS, unanswered
from shoal._cluster.etcd.client import CHANNEL_OPTIONS
from shoal._cluster.security import Credentials
from shoal._cluster.threads import as_error
from shoal._errors import BadRequest, Error, NodeUnreachable
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, Member

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

_SERVICE = f"shoal.Transport{PROTOCOL}"
_CATCH_UP_SECONDS = 2
_GREET_SECONDS = 1
SILENCE_SECONDS = 2
"""A process that answers no ping for this long is frozen or cut off."""
# A handler may wait for another node's, so requests must never queue behind each other.
_MAX_THREADS = 10_000
# Pings end the calls to a node that is frozen or cut off, even while etcd is down.
_OPTIONS = (
    *CHANNEL_OPTIONS,
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 8000),
    ("grpc.http2.ping_timeout_ms", 8000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.http2.max_ping_strikes", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.so_reuseport", 0),
)
# gRPC answers pings on threads of its own that never take the GIL, so a busy node is not silent.
# Probes have their own connection, where no ping waits behind a large message.
_PROBE_OPTIONS = tuple(
    {
        **dict(_OPTIONS),
        "grpc.keepalive_time_ms": 250,
        "grpc.keepalive_timeout_ms": 1000 * SILENCE_SECONDS,
        "grpc.http2.ping_timeout_ms": 1000 * SILENCE_SECONDS,
        # This is gRPC's name for the time that it gives a connection to be made.
        "grpc.min_reconnect_backoff_ms": 1000 * SILENCE_SECONDS,
    }.items()
)


class Probed(Enum):
    ANSWERED = auto()
    UNANSWERED = auto()
    PORT_CLOSED = auto()


class _PortClosed(Exception):
    """The cause of the error of a call to an address that refuses connections."""


class _HandshakeFailed(Exception):
    """The cause of the error of a call to an open port with which no connection was made. The
    process there refuses this one's TLS, or has been silent for `SILENCE_SECONDS` or more."""


class Unwelcome(NodeUnreachable):
    """The other node is running, and refuses this one."""


class NetworkTransport:
    def __init__(self, node: Node, session: str, credentials: Credentials) -> None:
        self.on_dead: Callable[[Member], None] = lambda member: None
        """Is called with a member whose address refuses connections."""
        self._node = node
        self._receiver: ClusterCoordinator | None = None
        self._session = session
        self._credentials = credentials
        self._state = ClusterState("")
        self._awaited = 0
        """The newest state version that the node has acted on, or has waited for in vain."""
        self._changed = threading.Condition()
        self._channels: dict[Member, grpc.Channel] = {}
        self._probe_channels: dict[Member, grpc.Channel] = {}
        self._serving: set[grpc.ServicerContext] = set()
        self._server = grpc.server(ThreadPoolExecutor(_MAX_THREADS, "shoal-peer"), options=_OPTIONS)

    def listen(self, address: str) -> int:
        """Returns the port."""
        methods = {"Call": grpc.unary_unary_rpc_method_handler(self._answer)}
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(_SERVICE, methods)]
        )
        try:
            port = self._credentials.add_port(self._server, address)
        except RuntimeError:
            raise BadRequest(
                f"cannot listen on {address}: choose another --transport-port"
            ) from None
        self._server.start()
        return port

    def serve(self, receiver: ClusterCoordinator) -> None:
        self._receiver = receiver
        receiver.watchdog.on_stall = self._end_calls

    def learn(self, state: ClusterState) -> None:
        """Calls to the nodes that have left end at once."""
        with self._changed:
            self._state = state
            members = {*state.members.values()}
            gone = [self._channels.pop(member) for member in self._channels.keys() - members]
        for channel in gone:
            channel.close()

    def follow(self, state: ClusterState) -> None:
        with self._changed:
            self._awaited = max(self._awaited, state.version)
            self._changed.notify_all()

    def call(
        self,
        node_id: str,
        handler: Callable[[ClusterCoordinator, *Arguments], Answer],
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Answer:
        if node_id == self._node.id:
            return handler(self._started(), *arguments)
        state = self._state
        if (member := state.members.get(node_id)) is None:
            raise NodeUnreachable("the node that holds the shard has left the cluster")
        name = wire.name_of(handler)
        parent = parent_for(self._receiver, name) if self._receiver else None
        request = wire.encode_request(handler, member.session, state.version, arguments, parent)
        channel = self._channel(member, self._channels, _OPTIONS)
        try:
            response = self._send(channel, member, name, request, timeout or DEADLINES.get(name))
        except Error as error:
            if isinstance(error.__cause__, _PortClosed):
                self.on_dead(member)
            raise
        answer: Answer = wire.decode_response(handler, response)
        return answer

    def greet(self, member: Member) -> None:
        """Raises unless that process answers just now. It gives up before a silent process could
        fail the handshake, so one that does has refused."""
        try:
            self._ping(member, _GREET_SECONDS)
        except NodeUnreachable as error:
            if not isinstance(error.__cause__, _HandshakeFailed):
                raise
            raise Unwelcome(
                f"[{member.name}] has another secret or other TLS options; give all nodes the "
                f"same --cluster-secret, or the same --transport-ca ({error})"
            ) from None

    def probe(self, member: Member) -> Probed:
        """Waits `SILENCE_SECONDS` for a process that is silent, and much longer for one that is
        only busy."""
        try:
            self._ping(member, STALL_SECONDS)
        except Error as error:
            is_closed = isinstance(error.__cause__, _PortClosed)
            return Probed.PORT_CLOSED if is_closed else Probed.UNANSWERED
        return Probed.ANSWERED

    def probe_only(self, members: Collection[Member]) -> None:
        """Ends the probes of all others, and frees their connections."""
        with self._changed:
            others = self._probe_channels.keys() - members
            gone = [self._probe_channels.pop(member) for member in others]
        for channel in gone:
            channel.close()

    def close(self) -> None:
        self._server.stop(grace=0.5).wait()
        self.learn(ClusterState(""))
        self.probe_only(())

    def _ping(self, member: Member, timeout: float) -> None:
        request = wire.encode_request(wire.ping, member.session, 0, ())
        channel = self._channel(member, self._probe_channels, _PROBE_OPTIONS)
        name = wire.name_of(wire.ping)
        wire.decode_response(wire.ping, self._send(channel, member, name, request, timeout))

    def _send(
        self,
        channel: grpc.Channel,
        member: Member,
        name: str,
        request: bytes,
        timeout: float | None,
    ) -> bytes:
        try:
            method = channel.unary_unary(f"/{_SERVICE}/Call")
            response: bytes = method(request, timeout, self._credentials.metadata(member.session))
        except ValueError:
            raise NodeUnreachable(f"[{member.name}] has left the cluster") from None
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or ""
            if code in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.UNIMPLEMENTED):
                raise Unwelcome(f"[{member.name}] has another secret or protocol") from None
            if code == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise unanswered(name, f"[{member.name}] did not answer in {timeout:g} s") from None
            # A ping that timed out has shown already that the address is silent.
            may_be_closed = code == grpc.StatusCode.UNAVAILABLE and "ping timeout" not in details
            is_open = _is_open(member.transport) if may_be_closed else None
            cause = _PortClosed() if is_open is False else None
            # Should gRPC ever word this otherwise, the outcome is merely reported as unknown.
            if details.startswith("failed to connect to all addresses"):
                why = _HandshakeFailed() if is_open else cause
                raise NodeUnreachable(f"cannot reach [{member.name}]: {details}") from why
            raise unanswered(name, f"contact with [{member.name}] was lost: {details}") from cause
        return response

    def _channel(
        self,
        member: Member,
        channels: dict[Member, grpc.Channel],
        options: tuple[tuple[str, int], ...],
    ) -> grpc.Channel:
        with self._changed:
            if member not in channels:
                channels[member] = self._credentials.channel(member.transport, options)
            return channels[member]

    def _started(self) -> ClusterCoordinator:
        if self._receiver is None:
            raise NodeUnreachable("the node is still starting")
        self._receiver.watchdog.check()
        return self._receiver

    def _end_calls(self) -> None:
        """The handlers of a stalled node may never return, and while etcd is down their callers
        would not see it leave."""
        for context in list(self._serving):
            context.cancel()

    def _answer(self, data: bytes, context: grpc.ServicerContext) -> bytes:
        if not self._credentials.admits(context, self._session):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong secret")
        self._serving.add(context)
        try:
            request = wire.decode_request(data)
            if request.session != self._session:
                raise NodeUnreachable("the node has restarted")
            if request.state_version > self._awaited:
                self._await(request.state_version)
            handler, arguments = request.bind()
            c = self._started()
            with as_child(c, request.handler, request.parent, context.add_callback):
                return wire.encode_answer(handler(c, *arguments))
        except BaseException as error:
            return wire.encode_error(as_error(error))
        finally:
            self._serving.remove(context)

    def _await(self, version: int) -> None:
        """Waits only once for a version, or every call would be slow for as long as etcd is
        down."""
        with self._changed:
            self._changed.wait_for(lambda: self._awaited >= version, _CATCH_UP_SECONDS)
            self._awaited = max(self._awaited, version)


def _is_open(address: str) -> bool | None:
    """Whether anything listens there. Silence proves neither."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _GREET_SECONDS).close()
    except OSError as error:
        return False if isinstance(error, ConnectionRefusedError) else None
    return True
