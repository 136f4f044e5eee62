"""A node of a real cluster: its state is in etcd, and it reaches the others by gRPC."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from shoal._cluster.calls import PROTOCOL
from shoal._cluster.coordinator import ClusterCoordinator
from shoal._cluster.etcd.client import Etcd, EtcdOptions, EtcdUnavailable
from shoal._cluster.etcd.log import StateLog
from shoal._cluster.etcd.presence import Presence
from shoal._cluster.etcd.store import EtcdStateStore
from shoal._cluster.membership import Membership
from shoal._cluster.network import NetworkTransport
from shoal._cluster.security import Credentials, Security, shared_salt
from shoal._cluster.threads import Threads
from shoal._errors import BadRequest, Error, Unavailable
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, Member
from shoal._state.local_store import LocalStateStore

Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

_JOIN_SECONDS = 60


class ClusterOptions(NamedTuple):
    etcd: EtcdOptions
    cluster: str
    name: str
    host: str
    """The address to listen on."""
    publish_host: str
    """The one that other nodes dial."""
    transport_port: int
    http_port: int
    security: Security
    restore_state: bool = False


class JoinedCoordinator(ClusterCoordinator):
    """Returns once the master has taken the node in."""

    def __init__(self, path: Path, options: ClusterOptions) -> None:
        if not re.fullmatch(r"[\w.-]{1,100}", options.cluster):
            raise BadRequest("a cluster's name has up to 100 letters, digits, dots and dashes")
        self.cluster_name = options.cluster
        with ExitStack() as closing:
            self._join(path, options, closing)
            self._closing = closing.pop_all()

    @property
    def master(self) -> str:
        return self._membership.master

    @property
    def state_block(self) -> Error | None:
        return self._etcd.quota_alarm

    def close(self) -> None:
        self._closing.close()

    def _join(self, path: Path, options: ClusterOptions, closing: ExitStack) -> None:
        """`closing` gets the steps of leaving, the last one first."""
        prefix, session, threads = f"/shoal/{options.cluster}/", random_id(), Threads()
        closing.callback(threads.close)
        etcd = self._etcd = Etcd(options.etcd)
        closing.callback(etcd.close)
        folder = DataFolder(path)
        closing.callback(folder.lock.release)
        node = Node(folder, folder.identify(lambda file: LocalStateStore.create(file, random_id())))
        closing.callback(node.close)
        folder.clear_staging()
        salt = _await_etcd(partial(shared_salt, etcd, prefix)) if options.security.secret else b""
        transport = NetworkTransport(node, session, Credentials(options.security, salt))
        port = transport.listen(_address(options.host, options.transport_port))
        closing.callback(transport.close)
        own, http = (_address(options.publish_host, number) for number in (port, options.http_port))
        member = Member(options.name, session, own, http, PROTOCOL)
        presence = Presence(etcd, prefix, node.id, member)
        disk = LocalStateStore(folder.state_file, folder.lock.check_in_place)
        store = EtcdStateStore(StateLog(etcd, prefix), disk)
        _await_etcd(presence.read)
        _await_etcd(etcd.check_quota)
        presence.check_welcome(transport.greet)
        if options.restore_state:
            store.restore()
        store.join()
        super().__init__(node, session, store, transport, threads)
        closing.callback(super().close)
        self._membership = Membership(etcd, prefix, presence, store, transport, self)
        # With its port shut and its lease gone, the others replace its primaries at once.
        closing.callback(presence.leave)
        closing.callback(transport.close)
        closing.callback(self.copies.close)
        closing.callback(self._membership.close)
        closing.callback(self.tasks.close)

        def has_joined(state: ClusterState) -> bool:
            return state.members.get(node.id) == member

        if not self.await_state(has_joined, _JOIN_SECONDS):
            etcd.check_quota()
            raise Unavailable(f"no master of [{options.cluster}] has taken this node in")


def _await_etcd(call: Callable[[], Answer]) -> Answer:
    """etcd may be starting at the same time."""
    deadline, warned = time.monotonic() + _JOIN_SECONDS, False
    while True:
        try:
            return call()
        except EtcdUnavailable as error:
            if time.monotonic() > deadline or error.is_refusal:
                raise
            if not warned:
                _log.warning("waiting up to %s s: %s", _JOIN_SECONDS, error)
            warned = True
            time.sleep(0.2)


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
