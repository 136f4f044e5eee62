"""etcd's gRPC API: a channel for each endpoint, a deadline on each call, and the next endpoint
after an error. gRPC's own list of addresses does not leave a member that is frozen."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc
from aetcd.rpc import rpc_pb2 as pb
from aetcd.rpc import rpc_pb2_grpc as stubs
from msgspec import Struct

from shoal._errors import BadRequest, Unavailable

Answer = TypeVar("Answer")
Metadata = tuple[tuple[str, str], ...]

_ROOT = "/shoal/"
"""The prefix of every cluster's keys."""

CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Nodes and etcd are reached directly, whatever proxy the environment names.
    ("grpc.enable_http_proxy", 0),
)
# A missed deadline does not end a connection, and TCP takes a quarter of an hour to give one up.
# etcd hangs up on pings that are less than 5 s apart.
_OPTIONS = (
    *CHANNEL_OPTIONS,
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.use_local_subchannel_pool", 1),
)
_REFUSALS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.PERMISSION_DENIED,
    grpc.StatusCode.UNAUTHENTICATED,
)
_CALL_SECONDS = 1.5
_SLOWEST_BYTES_A_SECOND = 128 << 10
"""A call that carries much has as much more time as its bytes take at this rate."""
_WATCH_SECONDS = 30
# Without this, a member that has lost its quorum keeps streams open and says nothing.
_NEEDS_LEADER = (("hasleader", "true"),)


class EtcdOptions(Struct, frozen=True):
    endpoints: Sequence[str]
    user: str = ""
    password: str = ""
    ca: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = None


class EtcdUnavailable(Unavailable):
    """No endpoint answered. A write may have been committed all the same."""

    type = "master_not_discovered_exception"
    is_refusal = False
    """Whether etcd is running and has refused, so that another try is of no use."""


class EtcdFull(EtcdUnavailable):
    """etcd has reached its quota, and stores nothing until its alarm is disarmed."""

    type = "cluster_block_exception"
    is_refusal = True


def _full() -> EtcdFull:
    return EtcdFull(
        "etcd has exceeded its space quota (alarm NOSPACE), so the cluster's state cannot change: "
        "there is no new index or field, no fail-over, and no node can start. Free space with "
        "`etcdctl compact REVISION` and `etcdctl defrag`, or raise etcd's --quota-backend-bytes; "
        "then run `etcdctl alarm disarm`"
    )


class Etcd:
    """A client of etcd, which is safe across threads."""

    def __init__(self, options: EtcdOptions) -> None:
        self._options = options
        self._channels = [_connect(url, options) for url in options.endpoints]
        self._current = 0
        self._token: Metadata | None = None
        self._closed = threading.Event()
        self._is_full = False
        self._alarm_readers = [_alarms_in_status, _listed_alarms]

    @property
    def quota_alarm(self) -> EtcdFull | None:
        """As of the last `check_quota`, or of a write that was refused since."""
        return _full() if self._is_full else None

    def check_quota(self) -> None:
        """Raises if etcd's alarm is on. A user who may not ask learns of it only by writing."""
        self._is_full = "NOSPACE" in self._alarms()
        if self._is_full:
            raise _full()

    def get(
        self, key: str, end: str = "", revision: int = 0, *, limit: int = 0, size: int = 0
    ) -> Any:
        """The `RangeResponse` for a key, or for up to `limit` from it to just before `end`. `size`
        is how many bytes to allow time for."""
        request = pb.RangeRequest(
            key=key.encode(), range_end=end.encode(), revision=revision, limit=limit
        )
        return self._call(lambda channel, **how: stubs.KVStub(channel).Range(request, **how), size)

    def transact(self, conditions: Sequence[Any], operations: Sequence[Any]) -> bool:
        """Does all of `operations` if all of `conditions` hold. It may be sent more than once, so
        `False` can also mean that an earlier try succeeded."""
        request = pb.TxnRequest(compare=conditions, success=operations)
        answer = self._call(
            lambda channel, **how: stubs.KVStub(channel).Txn(request, **how), request.ByteSize()
        )
        return bool(answer.succeeded)

    def grant(self, seconds: int) -> int:
        request = pb.LeaseGrantRequest(TTL=seconds)
        return int(
            self._call(
                lambda channel, **how: stubs.LeaseStub(channel).LeaseGrant(request, **how)
            ).ID
        )

    def renew(self, lease: int) -> bool:
        """Whether the lease is still alive."""

        def renew(channel: grpc.Channel, **how: Any) -> bool:
            requests = iter([pb.LeaseKeepAliveRequest(ID=lease)])
            answers = stubs.LeaseStub(channel).LeaseKeepAlive(requests, **how)
            return any(answer.TTL > 0 for answer in answers)

        return self._call(renew)

    def time_to_live(self, lease: int) -> tuple[int, int]:
        """The seconds that it was granted for, and the whole seconds left: -1 if it has ended."""
        request = pb.LeaseTimeToLiveRequest(ID=lease)
        answer = self._call(
            lambda channel, **how: stubs.LeaseStub(channel).LeaseTimeToLive(request, **how)
        )
        return answer.grantedTTL, answer.TTL

    def revoke(self, lease: int) -> None:
        """A failure is harmless, since the lease then runs out by itself."""
        request = pb.LeaseRevokeRequest(ID=lease)
        with suppress(EtcdUnavailable):
            self._call(lambda channel, **how: stubs.LeaseStub(channel).LeaseRevoke(request, **how))

    def compact(self, revision: int) -> None:
        """Frees the values that were overwritten before it, if that is not done yet. It would take
        the history of every key, so an etcd that may hold another program's is left alone."""
        request = pb.CompactionRequest(revision=revision)
        with suppress(EtcdUnavailable):
            # To etcd a zero byte is the first of all keys, and as an end it means no end.
            if not (self._count("\0", _ROOT) or self._count(after(_ROOT), "\0")):
                self._call(lambda channel, **how: stubs.KVStub(channel).Compact(request, **how))

    def changes(self, key: str, end: str) -> Iterator[None]:
        """Yields when a key from `key` to just before `end` may have changed, until closed. It can
        miss a change, so it only spares a reader the wait for its next poll."""
        wanted = pb.WatchCreateRequest(key=key.encode(), range_end=end.encode())
        while not self._closed.is_set():
            with suppress(grpc.RpcError, ValueError):
                watch = stubs.WatchStub(self._channels[self._current]).Watch
                requests = iter([pb.WatchRequest(create_request=wanted)])
                for _ in watch(requests, _WATCH_SECONDS, _NEEDS_LEADER + (self._token or ())):
                    yield
            self._closed.wait(0.2)

    def close(self) -> None:
        self._closed.set()
        for channel in self._channels:
            channel.close()

    def _alarms(self) -> str:
        for reader in list(self._alarm_readers):
            try:
                return self._call(reader)
            except EtcdUnavailable as error:
                if not error.is_refusal:
                    raise
                # Wrong credentials raise here, so the reader is dropped only for a lack of rights.
                self.get(_ROOT)
                self._alarm_readers = [other for other in self._alarm_readers if other != reader]
        return ""

    def _count(self, key: str, end: str) -> int:
        request = pb.RangeRequest(key=key.encode(), range_end=end.encode(), count_only=True)
        return int(
            self._call(lambda channel, **how: stubs.KVStub(channel).Range(request, **how)).count
        )

    def _call(self, call: Callable[..., Answer], size: int = 0) -> Answer:
        cause, code = "the node is closing", None
        seconds = _CALL_SECONDS + size / _SLOWEST_BYTES_A_SECOND
        # One try more than there are endpoints, for a token that has expired.
        for _ in range(len(self._channels) + bool(self._options.user)):
            at = self._current
            try:
                channel = self._channels[at]
                metadata = _NEEDS_LEADER + self._authenticated(channel)
                return call(channel, timeout=seconds, metadata=metadata)
            except grpc.RpcError as error:
                if (code := error.code()) == grpc.StatusCode.NOT_FOUND:
                    raise EtcdUnavailable(f"etcd has lost it: {error.details()}") from None
                if "database space exceeded" in (error.details() or ""):
                    self._is_full = True
                    raise _full() from None
                cause = f"{self._options.endpoints[at]}: {error.details()}"
                self._current, self._token = (at + 1) % len(self._channels), None
            except ValueError:
                # gRPC's way of saying that the channel is closed.
                break
        is_refusal = code in _REFUSALS
        failure = EtcdUnavailable(
            f"etcd {'refuses' if is_refusal else 'does not answer'} ({cause})"
        )
        failure.is_refusal = is_refusal
        raise failure

    def _authenticated(self, channel: grpc.Channel) -> Metadata:
        if (token := self._token) is None:
            token = self._token = self._log_in(channel) if self._options.user else ()
        return token

    def _log_in(self, channel: grpc.Channel) -> Metadata:
        request = pb.AuthenticateRequest(name=self._options.user, password=self._options.password)
        try:
            answer = stubs.AuthStub(channel).Authenticate(request, timeout=_CALL_SECONDS)
        except grpc.RpcError as error:
            # Authentication is off. Nodes must be given credentials before it can be turned on.
            if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                return ()
            raise
        return (("token", answer.token),)


def _alarms_in_status(channel: grpc.Channel, **how: Any) -> str:
    """Costs etcd no write, but its later versions tell only `root`."""
    return " ".join(stubs.MaintenanceStub(channel).Status(pb.StatusRequest(), **how).errors)


def _listed_alarms(channel: grpc.Channel, **how: Any) -> str:
    request = pb.AlarmRequest(action=pb.AlarmRequest.GET)
    alarms = stubs.MaintenanceStub(channel).Alarm(request, **how).alarms
    return " ".join(pb.AlarmType.Name(member.alarm) for member in alarms)


def after(prefix: str) -> str:
    """The first key past all that start with `prefix`."""
    return prefix[:-1] + chr(ord(prefix[-1]) + 1)


def holds(key: str, value: bytes | None) -> Any:
    """The condition that a key has this value, or with `None` that it is absent."""
    if value is None:
        return pb.Compare(key=key.encode(), target=pb.Compare.CREATE, create_revision=0)
    return pb.Compare(key=key.encode(), target=pb.Compare.VALUE, value=value)


def exists(key: str) -> Any:
    return pb.Compare(
        key=key.encode(), target=pb.Compare.CREATE, result=pb.Compare.GREATER, create_revision=0
    )


def put(key: str, value: bytes, lease: int = 0) -> Any:
    return pb.RequestOp(request_put=pb.PutRequest(key=key.encode(), value=value, lease=lease))


def delete(key: str, end: str) -> Any:
    request = pb.DeleteRangeRequest(key=key.encode(), range_end=end.encode())
    return pb.RequestOp(request_delete_range=request)


def _connect(url: str, options: EtcdOptions) -> grpc.Channel:
    try:
        parts = urlsplit(url)
        # gRPC would take no port for 443, and wrap a number that is too large.
        has_port = parts.port is not None or parts.scheme == "https"
    except ValueError:
        has_port = False
    if not (has_port and parts.scheme in ("http", "https") and parts.hostname) or "@" in url:
        raise BadRequest("an etcd endpoint is http://HOST:PORT or https://HOST:PORT")
    if parts.scheme == "https":
        credentials = grpc.ssl_channel_credentials(options.ca, options.key, options.certificate)
        return grpc.secure_channel(parts.netloc, credentials, _OPTIONS)
    if options.ca or options.certificate:
        raise BadRequest(f"certificates are given for etcd, so {url} must start with https://")
    return grpc.insecure_channel(parts.netloc, _OPTIONS)
