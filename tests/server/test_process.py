"""`shoal serve` as a process."""

import os
import signal
import subprocess
import sys
import time

import pytest

import shoal
from tests.server.wire import dial, head, read_all, send


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_a_request_finish(spawn, tmp_path, number):
    process, url = spawn()
    with (
        dial(url, head("HEAD /")) as idle,
        dial(url, head("PUT /a/_doc/1", 7, "Expect: 100-continue")) as busy,
    ):
        assert idle.recv(1000).startswith(b"HTTP/1.1 200")
        assert busy.recv(1000).startswith(b"HTTP/1.1 100")
        process.send_signal(number)
        assert read_all(idle) == b""
        busy.sendall(b'{"n":1}')
        assert read_all(busy).startswith(b"HTTP/1.1 201")
    assert process.wait() == 0
    assert not (tmp_path / "data" / "owner").exists()
    with shoal.open(tmp_path / "data") as db:
        assert db["a"].get("1").source == {"n": 1}


def test_a_kill_leaves_no_process_and_loses_nothing(spawn):
    process, url = spawn(start_new_session=True)
    with shoal.connect(url) as db:
        db["a"].bulk([{"n": n} for n in range(100)], id_field="n")
        process.kill()
        process.wait()
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        with pytest.raises(shoal.Unavailable) as lost:
            db["a"].put({})
        assert not isinstance(lost.value, shoal.OutcomeUnknown)

        spawn("--port", url.rpartition(":")[2])
        db["a"].refresh()
        assert db["a"].count() == 100


def test_the_folder_of_a_server_can_be_opened(spawn, tmp_path):
    _, url = spawn()
    with shoal.open(tmp_path / "data") as db:
        db["a"].put({"n": 1}, id="1")
    assert send(url, "GET", "/a/_source/1").json == {"n": 1}


def test_a_folder_that_is_open_is_served_and_then_taken_over(spawn, tmp_path):
    with shoal.open(tmp_path / "data") as db:
        db["a"].bulk([{"n": n} for n in range(3)], id_field="n", refresh=True)
        process, url = spawn()
        assert send(url, "PUT", "/a/_doc/%C3%A9?refresh", {"n": 3}).status == 201
        assert db["a"].get("é").source == {"n": 3}
        assert [send(url, "HEAD", path).status for path in ("/a", "/b")] == [200, 404]
        query = {"query": "SELECT n FROM a ORDER BY n", "fetch_size": 2}
        page = send(url, "POST", "/_sql", query, Accept="text/csv")
        assert page.body.split() == [b"n", b"0", b"1"] and page.headers["Cursor"]
        with shoal.connect(url) as connected:
            connected._backend.backup(tmp_path / "copy")
    while not (tmp_path / "data" / "owner" / "socket").exists():
        assert process.poll() is None
        time.sleep(0.01)
    [node] = send(url, "GET", "/_nodes").json["nodes"].values()
    assert node["process"]["id"] == process.pid and url.endswith(node["http"]["publish_address"])
    with shoal.open(tmp_path / "copy") as copy:
        assert copy["a"].count() == send(url, "GET", "/a/_count").json["count"] == 4


def test_a_server_outlives_the_one_that_owned_its_folder(spawn):
    (first, _), (second, url) = spawn(), spawn()
    assert send(url, "PUT", "/a/_doc/1", {}).status == 201
    first.kill()
    first.wait()
    assert send(url, "PUT", "/a/_doc/1", {}).json["_version"] == 2
    second.terminate()
    assert second.wait() == 0


def test_credentials_come_from_the_environment(spawn):
    environment = os.environ | {"SHOAL_API_KEY": "key"}
    _, url = spawn(env=environment)
    assert send(url, "GET", "/").status == 401
    send(url, "PUT", "/a", Authorization="ApiKey key")
    search = [sys.executable, "-m", "shoal", "search", url, "a", "*"]
    assert subprocess.run(search, env=environment, capture_output=True).returncode == 0


def test_a_failure_to_start_is_one_line(spawn, tmp_path):
    _, url = spawn()
    for arguments, message in [
        ([tmp_path / "other", "--port", url.rpartition(":")[2]], "cannot listen"),
        ([tmp_path / "other", "--max-body-size", "lots"], "not a size"),
        (["http://127.0.0.1:9200"], "DATA is a folder"),
    ]:
        command = [sys.executable, "-m", "shoal", "serve", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert message in done.stderr
    assert not (tmp_path / "other").exists()


def test_the_fixture_gives_each_test_a_new_server(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest, shoal\n"
        "@pytest.mark.parametrize('turn', [1, 2])\n"
        "def test_mine(shoal_server, turn):\n"
        "    with shoal.connect(shoal_server) as db:\n"
        "        db.create_index('books')\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "shoal._pytest_plugin", "--basetemp", "temp"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "2 passed" in done.stdout
