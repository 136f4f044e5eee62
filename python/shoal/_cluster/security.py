"""How nodes know each other: by mutual TLS, with the user's certificates or the cluster's secret.

The secret never leaves the process. A key is derived from it, and from a salt in etcd. Without the
user's certificates that is the key of an authority, by which each node signs a certificate for
itself. With them, each call also carries a MAC of the session of the node that it is for, which no
other process accepts.
"""

from __future__ import annotations

import hmac
import os

import grpc
from msgspec import Struct

from shoal._cluster.etcd.client import Etcd, holds, put
from shoal._errors import BadRequest

ChannelOptions = tuple[tuple[str, int | str], ...]

_PROOF = "shoal-proof-bin"
_SALT_BYTES = 32


class Security(Struct, frozen=True):
    """What a node must have to call another: a shared secret, a certificate from `ca`, or both."""

    secret: bytes = b""
    ca: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = None


def shared_salt(etcd: Etcd, prefix: str) -> bytes:
    """The first node with a secret chooses it. It is never sent to a peer, so whoever can only
    connect to a node has nothing to test a guess at the secret against."""
    key = prefix + "salt"
    while not (pairs := etcd.get(key).kvs):
        etcd.transact([holds(key, None)], [put(key, os.urandom(_SALT_BYTES))])
    return bytes(pairs[0].value)


class Credentials:
    """Opens a node's port and its channels, with TLS if it has a secret or a certificate."""

    def __init__(self, security: Security, salt: bytes) -> None:
        self._ca, self._certificate, self._key = security.ca, security.certificate, security.key
        self._proof_key = b""
        self._options: ChannelOptions = ()
        if security.secret:
            # Only a node with a secret pays for loading the library.
            try:
                from shoal._cluster import authority
            except ModuleNotFoundError as error:
                raise BadRequest(f"{error}; a secret needs: pip install 'shoal[cluster]'") from None
            if self._key:
                self._proof_key = authority.derive(security.secret, salt, b"proof")
            else:
                self._ca, self._certificate, self._key = authority.issue(security.secret, salt)
                self._options = (("grpc.ssl_target_name_override", authority.NODE_NAME),)

    def add_port(self, server: grpc.Server, address: str) -> int:
        if not self._key:
            return int(server.add_insecure_port(address))
        tls = grpc.ssl_server_credentials(
            [(self._key, self._certificate)], self._ca, require_client_auth=True
        )
        return int(server.add_secure_port(address, tls))

    def channel(self, address: str, options: ChannelOptions) -> grpc.Channel:
        if not self._key:
            return grpc.insecure_channel(address, options)
        tls = grpc.ssl_channel_credentials(self._ca, self._key, self._certificate)
        return grpc.secure_channel(address, tls, (*options, *self._options))

    def metadata(self, session: str) -> tuple[tuple[str, bytes], ...]:
        """The headers of a call to the node with this session."""
        return ((_PROOF, self._proof(session)),) if self._proof_key else ()

    def admits(self, context: grpc.ServicerContext, session: str) -> bool:
        """Whether a caller that TLS has let in may call this node, whose session is given."""
        shown = dict(context.invocation_metadata()).get(_PROOF, b"")
        return isinstance(shown, bytes) and hmac.compare_digest(shown, self._proof(session))

    def _proof(self, session: str) -> bytes:
        return hmac.digest(self._proof_key, session.encode(), "sha256") if self._proof_key else b""
