"""Real gunicorn workers on one folder, with the owner killed among them."""

import http.client
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import shoal
from tests.server.wire import send
from tests.sharing.test_takeover import owner_of


@pytest.fixture(params=[[], ["--preload"]], ids=["plain", "preload"])
def service(request, tmp_path):
    """The master process, its URL, and whether it opened the folder before forking."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        command = [sys.executable, "-m", "gunicorn", "-w", "4", "-b", f"fd://{listening.fileno()}"]
        with subprocess.Popen(
            [*command, *request.param, "--chdir", Path(__file__).parent, "service"],
            env=os.environ | {"FOLDER": str(tmp_path / "data"), "HOME": str(tmp_path)},
            pass_fds=[listening.fileno()],
            start_new_session=True,
        ) as master:
            yield master, f"http://127.0.0.1:{listening.getsockname()[1]}", bool(request.param)
            with suppress(ProcessLookupError):
                os.killpg(master.pid, signal.SIGKILL)


def test_acknowledged_writes_survive_the_owner(service, tmp_path):
    master, url, preloaded = service

    def write(id):
        try:
            answer = send(url, "POST", f"/{id}")
        except (OSError, http.client.HTTPException):
            return {"outcome": "unknown"}  # The worker that had the request was the one killed.
        return answer.json

    def find_owner():
        with shoal.open(tmp_path / "data") as db:
            return owner_of(db)

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(write, range(100)))
        assert {answer["outcome"] for answer in answers} == {"written"}
        owner = find_owner()
        assert (owner == master.pid) == preloaded
        assert os.getpgid(owner) == master.pid

        for answer in pool.map(write, range(100, 400)):
            answers.append(answer)
            if len(answers) == 130:
                os.kill(owner, signal.SIGKILL)
    written = [id for id, answer in enumerate(answers) if answer["outcome"] == "written"]
    # Each of the four workers had at most one write on its way.
    assert len(written) >= len(answers) - 4

    with shoal.open(tmp_path / "data") as db:
        assert owner_of(db) != owner
        assert [id for id in written if not db["events"].get(id)] == []
        assert db.request("POST", "/_shoal/check")["sound"]
