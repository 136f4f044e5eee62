"""Starting shoal and OpenSearch on loopback, and a client light enough not to hide their speed."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httptools
import psutil

from bench.engines.distribution import java_home, opensearch_home

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 180


class Connection:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((HOST, port), timeout=600)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._parser = httptools.HttpResponseParser(self)
        self._parts: list[bytes] = []
        self._complete = False

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        self._complete = True

    def request(self, method: str, path: str, body: bytes = b"") -> bytes:
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: {HOST}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        self._socket.sendall(head.encode() + body)
        self._parts, self._complete = [], False
        while not self._complete:
            if not (received := self._socket.recv(1 << 16)):
                raise ConnectionError("the server closed the connection")
            self._parser.feed_data(received)
        answer, status = b"".join(self._parts), self._parser.get_status_code()
        if status >= 300:
            raise ConnectionError(f"{method} {path} answered {status}: {answer[:500]!r}")
        return answer

    def close(self) -> None:
        self._socket.close()


class Server(NamedTuple):
    process: psutil.Process
    port: int
    start_seconds: float


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _running(command: list[Any], port: int, log: Path, **options: Any) -> Iterator[Server]:
    start = time.perf_counter()
    with log.open("wb") as out:
        process = psutil.Popen(command, stdout=out, stderr=subprocess.STDOUT, **options)
    try:
        while True:
            try:
                with closing(Connection(port)) as connection:
                    connection.request("GET", "/")
                break
            except ConnectionError:
                late = time.perf_counter() - start > START_TIMEOUT_SECONDS
                if late or process.poll() is not None:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.01)
        yield Server(process, port, time.perf_counter() - start)
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait()


@contextmanager
def shoal_server(folder: Path) -> Iterator[Server]:
    port, program = _free_port(), Path(sys.executable).with_name("shoal")
    command = [program, "serve", folder / "data", "--host", HOST, "--port", str(port)]
    with _running(command, port, folder / "output") as server:
        yield server


@contextmanager
def opensearch_server(
    folder: Path, heap: str, more: dict[str, Any] | None = None
) -> Iterator[Server]:
    home, port = opensearch_home(), _free_port()
    (home / "plugins").mkdir(exist_ok=True)
    config = shutil.copytree(home / "config", folder / "config", dirs_exist_ok=True)
    # The collector's log would be written inside the installation.
    options = (config / "jvm.options").read_text().splitlines(keepends=True)
    (config / "jvm.options").write_text(
        "".join(option for option in options if "gc.log" not in option)
    )
    settings = {
        "network.host": HOST,
        "http.port": port,
        "transport.port": _free_port(),
        "discovery.type": "single-node",
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
        **(more or {}),
    }
    environment = os.environ | {
        "OPENSEARCH_JAVA_HOME": str(java_home()),
        "OPENSEARCH_JAVA_OPTS": f"-Xms{heap} -Xmx{heap}",
        "OPENSEARCH_PATH_CONF": str(config),
        "OPENSEARCH_TMPDIR": str(folder),
    }
    user = "nobody" if os.geteuid() == 0 else None  # It does not run as root.
    if user:
        for path in [folder, *folder.rglob("*")]:
            shutil.chown(path, user)
    command = [home / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in settings.items())]
    with _running(
        command, port, folder / "output", env=environment, user=user, cwd=folder
    ) as server:
        yield server
