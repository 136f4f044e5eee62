"""`shoal serve`."""

from __future__ import annotations

import logging
import os
import resource
import select
import signal
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from shoal._backends import forwarding  # noqa: F401  It adds the routes that `shoal.connect` calls.
from shoal._backends.owner import Owner
from shoal._backends.served import ServedFolder
from shoal._cli.cluster import ClusterFlags, cluster_options
from shoal._cli.options import FILE
from shoal._core.settings import parse_bytes
from shoal._errors import BadRequest
from shoal._node import memory
from shoal._server.limits import Limits
from shoal._server.tcp import Options, Server

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_TAKE_OVER_MILLIS = 250


@click.command(short_help="Serve the REST API, alone or as a node of a cluster.")
@click.argument("folder", metavar="DATA", type=click.Path(file_okay=False))
@click.option(
    "--host",
    metavar="HOST",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on.",
)
@click.option(
    "--port",
    metavar="PORT",
    default=9200,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="The port to listen on; 0 takes a free one.",
)
@click.option(
    "--api-key",
    "api_keys",
    multiple=True,
    envvar="SHOAL_API_KEY",
    show_envvar=True,
    metavar="KEY",
    help="Demand credentials, and accept this API key. Repeat it for several.",
)
@click.option(
    "--user",
    "users",
    multiple=True,
    envvar="SHOAL_USER",
    show_envvar=True,
    metavar="NAME:PASSWORD",
    help="Demand credentials, and accept this user. Repeat it for several.",
)
@click.option("--no-auth", is_flag=True, help="Serve other machines without credentials.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A name that clients may use for this server, besides localhost and addresses.",
)
@click.option("--tls-cert", "certificate", type=FILE, help="Serve HTTPS with this PEM chain.")
@click.option(
    "--tls-key", "key", type=FILE, help="The private key of --tls-cert, if in another file."
)
@click.option(
    "--max-body-size",
    default="100mb",
    show_default=True,
    metavar="SIZE",
    help="The largest request body; a larger one gets 413.",
)
@click.option(
    "--max-requests",
    metavar="N",
    default=Limits().requests,
    show_default=True,
    type=click.IntRange(1),
    help="How many requests are answered at one time; more get 429.",
)
@cluster_options
def command(folder: str, max_body_size: str, max_requests: int, **options: Any) -> None:
    """Serve a data folder over Elasticsearch's REST API, until SIGTERM or Ctrl-C.

    The folder is made if it is missing, and other processes may have it open. With --etcd the
    server is a node of a cluster.
    """
    if "://" in folder:
        raise BadRequest("DATA is a folder; give the address with --host and --port")
    data = Path(folder)
    cluster = ClusterFlags(*(options.pop(name) for name in ClusterFlags._fields))
    cluster.check()
    limits = Limits(body_bytes=parse_bytes(max_body_size), requests=max_requests)
    if limits.body_bytes <= 0:
        raise BadRequest(f"--max-body-size is a size such as 100mb, not [{max_body_size}]")
    if limits.body_bytes > Limits().body_bytes:
        memory.make_room_for_bodies(limits.body_bytes)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("shoal").setLevel(logging.DEBUG)
    _allow_many_files()
    server = Server(Options(**options, limits=limits))
    with ExitStack() as closing:
        closing.callback(server.close)
        if cluster.etcd:
            host, port = server.address
            join = partial(cluster.join, host=host, port=port, any_port=not options["port"])
            owner = Owner(data, open=join)
            closing.callback(owner.close)
            served, start = None, partial(server.start, owner.coordinator)
        else:
            served = ServedFolder(data, server.address)
            closing.callback(served.close)
            start = partial(server.start_with, served.answer)
        stop = _stop_requests()
        closing.callback(server.close)
        click.echo(f"Serving {data} at {start()}")
        while served and not served.is_owner and not _is_readable(stop, _TAKE_OVER_MILLIS):
            served.take_over_if_free()
        os.read(stop, 1)
        # A second signal ends the process at once. The translog has every acknowledged write.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)


def _stop_requests() -> int:
    """A pipe that gets a byte at each signal, whichever thread that is delivered to."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda number, frame: None)
    return reading


def _is_readable(descriptor: int, millis: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(millis))


def _allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
