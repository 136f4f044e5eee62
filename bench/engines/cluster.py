"""etcd and the nodes of a shoal cluster as local processes, for benchmarks and tests."""

import json
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

import shoal

HOST = "127.0.0.1"
PATIENCE_SECONDS = 90


def free_ports(count: int) -> list[int]:
    probes = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def until(condition: Callable[[], object], what: str) -> None:
    """An error from a server counts as not yet."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with suppress(OSError, shoal.Unavailable):
            if condition():
                return
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)


class Program:
    """A process that can be started again, and that adds its complaints to a file."""

    def __init__(self, command: Sequence[object], folder: Path) -> None:
        self.command = [str(word) for word in command]
        self.folder = folder
        self.log = folder.with_suffix(".log")
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self, *options: str) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, *options], stdout=subprocess.PIPE, stderr=log
            )

    def send(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def stop(self, number: int = signal.SIGKILL) -> int | None:
        """Returns the exit status."""
        process, self.process = self.process, None
        if process is None:
            return None
        with process:
            process.send_signal(number)
        return process.returncode


class Etcd:
    def __init__(
        self, folder: Path, members: int = 1, host: str = HOST, scheme: str = "http"
    ) -> None:
        ports = free_ports(2 * members)
        self.urls = [f"{scheme}://{host}:{port}" for port in ports[:members]]
        peers = {f"e{at}": f"http://{HOST}:{port}" for at, port in enumerate(ports[members:])}
        everyone = ",".join(f"{name}={url}" for name, url in peers.items())
        self.members = []
        for (name, peer), url in zip(peers.items(), self.urls, strict=True):
            command = ["etcd", "--name", name, "--data-dir", folder / name]
            command += ["--listen-client-urls", url, "--advertise-client-urls", url]
            command += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]
            self.members.append(Program([*command, "--initial-cluster", everyone], folder / name))

    def start(self) -> None:
        for member in self.members:
            if not member.process:
                member.launch()
        for url in self.urls:
            until(lambda url=url: self.call("kv/range", {"key": "AA=="}, url), "etcd")  # type: ignore[misc]

    def call(self, method: str, body: object, url: str | None = None) -> Any:
        """Through its JSON gateway."""
        address, data = f"{url or self.urls[0]}/v3/{method}", json.dumps(body).encode()
        with build_opener(ProxyHandler({})).open(address, data, timeout=5) as answer:
            return json.load(answer)

    def leader(self) -> Program:
        statuses = [self.call("maintenance/status", {}, url) for url in self.urls]
        ids = [status["header"]["member_id"] for status in statuses]
        return self.members[ids.index(statuses[0]["leader"])]

    def stop(self) -> None:
        for member in self.members:
            member.stop()


class Node(Program):
    url = ""
    db: shoal.Database

    def ready(self) -> None:
        assert self.process and self.process.stdout
        if not (greeting := self.process.stdout.readline()):
            self.stop()
            raise ChildProcessError(self.log.read_text())
        url = greeting.split()[-1].decode()
        self.db, self.url = shoal.connect(url, timeout=PATIENCE_SECONDS), url

    def start(self, *options: str) -> None:
        self.launch(*options)
        self.ready()

    def stop(self, number: int = signal.SIGKILL) -> int | None:
        status = super().stop(number)
        if self.url:
            self.url = ""
            self.db.close()
        return status

    def request(self, method: str, path: str, body: Any = None, *, params: Any = None) -> Any:
        return self.db.request(method, path, body, params=params)


class Cluster:
    """Leaving its context kills the nodes."""

    def __init__(self, folder: Path, etcd: Etcd, name: str = "shoal") -> None:
        self.folder = folder
        self.etcd = etcd
        self.name = name
        self.nodes: dict[str, Node] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for node in self.nodes.values():
            node.stop()

    def __getitem__(self, name: str) -> Node:
        return self.nodes[name]

    def add(self, name: str, *options: object, through: Sequence[object] = ()) -> Node:
        """A node that is not running yet. `through` is a command that runs its command."""
        command = [
            *through,
            sys.executable,
            "-m",
            "shoal",
            "serve",
            self.folder / name,
            "--port",
            0,
        ]
        command += ["--etcd", ",".join(self.etcd.urls), "--cluster", self.name, *options]
        self.nodes[name] = Node(command, self.folder / name)
        return self.nodes[name]

    def start(self, *names: str) -> None:
        """Side by side. Names that are new are added."""
        nodes = [self.nodes.get(name) or self.add(name) for name in names]
        for node in nodes:
            node.launch()
        for node in nodes:
            node.ready()

    @property
    def running(self) -> dict[str, Node]:
        return {name: node for name, node in list(self.nodes.items()) if node.url}

    def copies(self, index: str) -> list[dict[str, Any]]:
        node = next(iter(self.running.values()))
        return list(node.request("GET", f"/_cat/shards/{index}", params={"format": "json"}))

    def primary(self, index: str) -> str:
        """The node that holds that of the first shard."""
        return str(self.copies(index)[0]["node"])

    def settle(self, status: str = "green") -> None:
        """Until each running node knows of just the others, and no copy is on its way."""
        wanted = {"status": status, "number_of_nodes": len(self.running)}
        wanted |= {"relocating_shards": 0, "initializing_shards": 0}

        def is_settled() -> bool:
            versions = set()
            for node in self.running.values():
                versions.add(node.request("GET", "/_cluster/state/version")["version"])
                if not wanted.items() <= node.db.health().items():
                    return False
            time.sleep(0.2)
            versions.add(node.request("GET", "/_cluster/state/version")["version"])
            return len(versions) == 1

        until(is_settled, f"{wanted}")
