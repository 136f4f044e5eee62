"""The transport of a cluster: one gRPC method, which carries the calls of `wire`."""

from __future__ import annotations

import hmac
import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar, TypeVarTuple

import grpc
from msgspec import Struct

from shoal._cluster import wire
from shoal._cluster.etcd.client import CHANNEL_OPTIONS
from shoal._cluster.state import ClusterState, Member
from shoal._cluster.transport import outcome
from shoal._errors import BadRequest, Error, NodeUnreachable, OutcomeUnknown
from shoal._node.node import Node

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

_SERVICE = f"shoal.Transport{wire.PROTOCOL}"
_SECRET = "shoal-secret-bin"
_CATCH_UP_SECONDS = 2
_PROBE_SECONDS = 1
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


class Unwelcome(NodeUnreachable):
    """The other node is running, and refuses this one."""


class Security(Struct, frozen=True):
    """What a node must show another: a shared secret, a certificate from `ca`, or both."""

    secret: bytes = b""
    ca: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = None


class NetworkTransport:
    def __init__(self, node: Node, session: str, security: Security) -> None:
        self.on_dead: Callable[[Member], None] = lambda member: None
        """Told of a member whose address refuses connections."""
        self._node = node
        self._session = session
        self._security = security
        self._metadata = ((_SECRET, security.secret),) if security.secret else ()
        self._state = ClusterState("")
        self._awaited = 0
        """The newest state version that the node has acted on, or has waited for in vain."""
        self._changed = threading.Condition()
        self._channels: dict[Member, grpc.Channel] = {}
        self._server = grpc.server(ThreadPoolExecutor(_MAX_THREADS, "shoal-peer"), options=_OPTIONS)

    def listen(self, address: str) -> int:
        """Returns the port."""
        methods = {"Call": grpc.unary_unary_rpc_method_handler(self._serve)}
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(_SERVICE, methods)]
        )
        tls = self._security
        try:
            if tls.key and tls.certificate:
                credentials = grpc.ssl_server_credentials(
                    [(tls.key, tls.certificate)], tls.ca, True
                )
                port = self._server.add_secure_port(address, credentials)
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise BadRequest(
                f"cannot listen on {address}: choose another --transport-port"
            ) from None
        self._server.start()
        return int(port)

    def learn(self, state: ClusterState) -> None:
        """Calls to the nodes that have left end at once."""
        with self._changed:
            self._state = state
            members = {*state.members.values()}
            gone = [self._channels.pop(it) for it in self._channels.keys() - members]
        for channel in gone:
            channel.close()

    def follow(self, state: ClusterState) -> None:
        with self._changed:
            self._awaited = max(self._awaited, state.version)
            self._changed.notify_all()

    def call(
        self, node_id: str, handler: Callable[[Node, *Arguments], Answer], *arguments: *Arguments
    ) -> Answer:
        if node_id == self._node.id:
            return handler(self._node, *arguments)
        state = self._state
        if (member := state.members.get(node_id)) is None:
            raise NodeUnreachable("the node that holds the shard has left the cluster")
        request = wire.encode_request(handler, member.session, state.version, arguments)
        answer: Answer = wire.decode_response(handler, self._send(member, request, None))
        return answer

    def greet(self, member: Member) -> None:
        """Raises unless that process answers just now."""
        request = wire.encode_request(wire.ping, member.session, 0, ())
        wire.decode_response(wire.ping, self._send(member, request, _PROBE_SECONDS))

    def probe(self, member: Member) -> bool:
        return outcome(partial(self.greet, member)) is None

    def close(self) -> None:
        self._server.stop(grace=0.5).wait()
        self.learn(ClusterState(""))

    def _send(self, member: Member, request: bytes, timeout: float | None) -> bytes:
        try:
            method = self._channel(member).unary_unary(f"/{_SERVICE}/Call")
            response: bytes = method(request, timeout, self._metadata)
        except ValueError:
            raise NodeUnreachable(f"[{member.name}] has left the cluster") from None
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or ""
            if code in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.UNIMPLEMENTED):
                raise Unwelcome(f"[{member.name}] has another secret or protocol") from None
            is_open = _is_open(member.transport) if code == grpc.StatusCode.UNAVAILABLE else None
            if is_open is False:
                self.on_dead(member)
            # Should gRPC ever word this otherwise, the outcome is merely reported as unknown.
            if details.startswith("failed to connect to all addresses"):
                if is_open:
                    raise Unwelcome(f"[{member.name}] has other TLS options: {details}") from None
                raise NodeUnreachable(f"cannot reach [{member.name}]: {details}") from None
            raise OutcomeUnknown(f"contact with [{member.name}] was lost: {details}") from None
        return response

    def _channel(self, member: Member) -> grpc.Channel:
        with self._changed:
            if member not in self._channels:
                tls, address = self._security, member.transport
                if tls.key:
                    credentials = grpc.ssl_channel_credentials(tls.ca, tls.key, tls.certificate)
                    self._channels[member] = grpc.secure_channel(address, credentials, _OPTIONS)
                else:
                    self._channels[member] = grpc.insecure_channel(address, _OPTIONS)
            return self._channels[member]

    def _serve(self, data: bytes, context: grpc.ServicerContext) -> bytes:
        shown = dict(context.invocation_metadata()).get(_SECRET, b"")
        if not (isinstance(shown, bytes) and hmac.compare_digest(shown, self._security.secret)):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong secret")
        try:
            request = wire.decode_request(data)
            if request.session != self._session:
                raise NodeUnreachable("the node has restarted")
            if request.state_version > self._awaited:
                self._await(request.state_version)
            handler, arguments = request.bind()
            return wire.encode_answer(handler(self._node, *arguments))
        except Error as error:
            return wire.encode_error(error)
        except Exception as error:
            _log.exception("a request from another node failed")
            return wire.encode_error(Error(f"a bug in shoal, please report it: {error!r}"))

    def _await(self, version: int) -> None:
        """Once for a version, or every call would be slow for as long as etcd is down."""
        with self._changed:
            self._changed.wait_for(lambda: self._awaited >= version, _CATCH_UP_SECONDS)
            self._awaited = max(self._awaited, version)


def _is_open(address: str) -> bool | None:
    """Whether anything listens there. Silence proves neither."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _PROBE_SECONDS).close()
    except OSError as error:
        return False if isinstance(error, ConnectionRefusedError) else None
    return True
