"""The client, on a real etcd with no nodes."""

import asyncio
import threading
from base64 import b64encode
from contextlib import ExitStack, closing, suppress

import pytest

from bench.engines.cluster import HOST, Etcd, until
from shoal._cluster.etcd import client

KEY = "/shoal/test/key"


@pytest.fixture
def server(needs_etcd, tmp_path):
    etcd = Etcd(tmp_path)
    try:
        etcd.start()
        yield etcd
    finally:
        etcd.stop()


@pytest.fixture
def connect(server):
    with ExitStack() as stack:

        def connect(urls=server.urls, **options):
            return stack.enter_context(closing(client.Etcd(client.EtcdOptions(urls, **options))))

        yield connect


def overwrite(etcd):
    """Returns the revision of a value that has been replaced."""
    etcd.transact([], [client.put(KEY, b"old")])
    revision = etcd.get(KEY).header.revision
    etcd.transact([], [client.put(KEY, b"new")])
    return revision


def demand_credentials(server):
    """The user `node` may touch nothing but shoal's keys."""
    for name in ("root", "node"):
        server.call("auth/user/add", {"name": name, "password": "sesame"})
        server.call("auth/role/add", {"name": name})
        server.call("auth/user/grant", {"user": name, "role": name})
    start, end = (b64encode(key).decode() for key in (b"/shoal/", b"/shoal0"))
    permission = {"permType": "READWRITE", "key": start, "range_end": end}
    server.call("auth/role/grant", {"name": "node", "perm": permission})
    server.call("auth/enable", {})


def test_an_etcd_that_only_shoal_uses_is_compacted(connect):
    etcd = connect()
    etcd.transact([], [client.put("/shoal/other/key", b"")])
    revision = overwrite(etcd)
    etcd.compact(revision + 1)
    with pytest.raises(client.EtcdUnavailable, match="compacted"):
        etcd.get(KEY, revision=revision)


@pytest.mark.parametrize("key", ["/registry/pod", "/shoal", "/shoal0", "service"])
def test_an_etcd_with_the_keys_of_others_keeps_its_history(connect, key):
    etcd = connect()
    etcd.transact([], [client.put(key, b"")])
    revision = overwrite(etcd)
    etcd.compact(revision + 1)
    assert etcd.get(KEY, revision=revision).kvs[0].value == b"old"


def test_an_etcd_that_hides_its_other_keys_keeps_its_history(server, connect):
    demand_credentials(server)
    etcd = connect(user="node", password="sesame")
    revision = overwrite(etcd)
    etcd.compact(revision + 1)
    assert etcd.get(KEY, revision=revision).kvs[0].value == b"old"


def test_credentials_can_be_given_before_etcd_demands_them(server, connect):
    etcd = connect(user="node", password="sesame")
    assert etcd.transact([], [client.put(KEY, b"before")])
    demand_credentials(server)
    assert etcd.get(KEY).kvs[0].value == b"before"


def test_a_token_that_a_restart_ended_is_replaced(server, connect):
    demand_credentials(server)
    etcd = connect(user="node", password="sesame")
    overwrite(etcd)
    server.stop()
    server.members[0].launch()
    until(lambda: etcd.get(KEY), "etcd")
    assert etcd.get(KEY).kvs[0].value == b"new"


@pytest.mark.parametrize("reader", [client._alarms_in_status, client._listed_alarms])
def test_a_user_of_few_rights_learns_of_the_quota_alarm(server, connect, reader):
    member = server.call("maintenance/status", {})["header"]["member_id"]
    server.call("maintenance/alarm", {"action": "ACTIVATE", "memberID": member, "alarm": "NOSPACE"})
    demand_credentials(server)
    etcd = connect(user="node", password="sesame")
    etcd._alarm_readers = [reader]
    with pytest.raises(client.EtcdFull, match="alarm disarm"):
        etcd.check_quota()


class Firewall:
    """A relay that can forget its connections, and then drops what they carry without a word."""

    def __init__(self, port):
        self._port, self._known = port, set()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._relay, HOST, 0))
        self.url = f"http://{HOST}:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def forget(self):
        self._known.clear()

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        for task in asyncio.all_tasks(self._loop):
            self._loop.run_until_complete(task)
        self._loop.close()

    async def _relay(self, asked, answer):
        answered, ask = await asyncio.open_connection(HOST, self._port)
        self._known.add(ask)

        async def carry(reader, writer):
            with closing(writer), suppress(OSError):
                while data := await reader.read(1 << 16):
                    if ask in self._known:
                        writer.write(data)

        await asyncio.gather(carry(asked, ask), carry(answered, answer))


@pytest.mark.long
def test_a_connection_that_has_gone_silent_is_replaced(server, connect):
    port = int(server.urls[0].rpartition(":")[2])
    with closing(Firewall(port)) as firewall, closing(connect([firewall.url])) as etcd:
        overwrite(etcd)
        firewall.forget()
        until(lambda: etcd.get(KEY), "a new connection")
        assert etcd.get(KEY).kvs[0].value == b"new"
