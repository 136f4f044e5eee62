"""The options by which `shoal serve` joins a cluster."""

from __future__ import annotations

import ipaddress
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from shoal._cli.options import FILE, together
from shoal._errors import BadRequest

if TYPE_CHECKING:
    from shoal._coordinator.coordinator import Coordinator

_LEAST_SECRET = 16

cluster_options = together(
    click.option("--etcd", metavar="URL[,URL]", help="Join the cluster that this etcd keeps."),
    click.option("--cluster", metavar="NAME", help="The cluster's name.  [default: shoal]"),
    click.option("--node-name", metavar="NAME", help="This node's name.  [default: the folder's]"),
    click.option(
        "--transport-port",
        metavar="PORT",
        type=click.IntRange(0, 65535),
        help="The port for other nodes; by default, --port plus 100.",
    ),
    click.option(
        "--publish-host", metavar="HOST", help="The address for other nodes.  [default: --host]"
    ),
    click.option(
        "--cluster-secret",
        envvar="SHOAL_CLUSTER_SECRET",
        show_envvar=True,
        metavar="SECRET",
        help="Encrypt traffic between nodes with this shared secret, of 16 characters or more.",
    ),
    click.option(
        "--transport-ca", type=FILE, help="Use mutual TLS between nodes, trusting this CA."
    ),
    click.option("--transport-cert", type=FILE, help="This node's certificate chain, as PEM."),
    click.option("--transport-key", type=FILE, help="The private key of --transport-cert."),
    click.option("--etcd-ca", type=FILE, help="The CA of etcd's certificate."),
    click.option("--etcd-cert", type=FILE, help="A client certificate for etcd."),
    click.option("--etcd-key", type=FILE, help="The private key of --etcd-cert."),
    click.option(
        "--etcd-user",
        envvar="SHOAL_ETCD_USER",
        show_envvar=True,
        metavar="NAME:PASSWORD",
        help="Credentials for etcd.",
    ),
    click.option(
        "--restore-state",
        is_flag=True,
        help="Rebuild a wiped or rolled-back etcd from this node's copy of the cluster state.",
    ),
)


class ClusterFlags(NamedTuple):
    etcd: str | None
    cluster: str | None
    node_name: str | None
    transport_port: int | None
    publish_host: str | None
    cluster_secret: str | None
    transport_ca: Path | None
    transport_cert: Path | None
    transport_key: Path | None
    etcd_ca: Path | None
    etcd_cert: Path | None
    etcd_key: Path | None
    etcd_user: str | None
    restore_state: bool

    def check(self) -> None:
        for name, value in self._asdict().items():
            source = click.get_current_context().get_parameter_source(name)
            if self.etcd is None and source == click.core.ParameterSource.COMMANDLINE:
                raise BadRequest(f"--{name.replace('_', '-')} goes with --etcd")
            if value == "":
                raise BadRequest(f"--{name.replace('_', '-')} cannot be empty")
        if (
            len(
                {
                    path is None
                    for path in (self.transport_ca, self.transport_cert, self.transport_key)
                }
            )
            > 1
        ):
            raise BadRequest("--transport-ca, --transport-cert and --transport-key go together")
        if (self.etcd_cert is None) != (self.etcd_key is None):
            raise BadRequest("--etcd-cert and --etcd-key go together")
        if self.cluster_secret and len(self.cluster_secret) < _LEAST_SECRET:
            raise BadRequest(f"the cluster's secret has at least {_LEAST_SECRET} characters")
        if self.etcd_user and not all(self.etcd_user.partition(":")):
            raise BadRequest("--etcd-user is given as NAME:PASSWORD")

    def join(self, data: Path, host: str, port: int, *, any_port: bool) -> Coordinator:
        """`host` and `port` are where HTTP is served."""
        address = ipaddress.ip_address(host)
        if not (address.is_loopback or self.cluster_secret or self.transport_ca):
            raise BadRequest(
                f"anyone who can reach {host} could pose as a node; "
                "give --cluster-secret, or --transport-ca with its certificate and key"
            )
        if address.is_unspecified and not self.publish_host:
            raise BadRequest(f"other nodes cannot dial {host}: give --publish-host")
        default_port = 0 if any_port else port + 100
        transport_port = default_port if self.transport_port is None else self.transport_port
        if transport_port > 65535:
            raise BadRequest(f"there is no port {transport_port}: give --transport-port")
        # gRPC would log each lost connection, which the cluster reports in its own words.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        try:
            from shoal._cluster.etcd.client import EtcdOptions
            from shoal._cluster.joining import ClusterOptions, JoinedCoordinator
            from shoal._cluster.security import Security
        except ModuleNotFoundError as error:
            raise BadRequest(f"{error}; a cluster needs: pip install 'shoal[cluster]'") from None
        user, _, password = (self.etcd_user or "").partition(":")
        endpoints = [url.strip() for url in (self.etcd or "").split(",")]
        etcd_files = map(_read, (self.etcd_ca, self.etcd_cert, self.etcd_key))
        files = map(_read, (self.transport_ca, self.transport_cert, self.transport_key))
        options = ClusterOptions(
            EtcdOptions(endpoints, user, password, *etcd_files),
            self.cluster or "shoal",
            self.node_name or data.resolve().name,
            host,
            self.publish_host or host,
            transport_port,
            port,
            Security(os.fsencode(self.cluster_secret or ""), *files),
            self.restore_state,
        )
        return JoinedCoordinator(data, options)


def _read(path: Path | None) -> bytes | None:
    return path.read_bytes() if path else None
