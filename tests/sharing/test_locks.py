"""Who is kept out of a folder that has an owner."""

import fcntl
import os
import stat
from contextlib import closing, contextmanager

import pytest

import shoal
from shoal._coordinator.single_node import SingleNodeCoordinator


@pytest.fixture
def other_hosts(monkeypatch):
    """As on NFS, a lock on a directory keeps out nobody on another host."""

    def flock(descriptor, operation, real=fcntl.flock):
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)


@contextmanager
def first_release_lock(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def test_another_host_is_kept_out_and_told_by_whom(tmp_path, other_hosts):
    holder = f"process {os.getpid()} on {os.uname().nodename}"
    with closing(SingleNodeCoordinator.open(tmp_path)):
        for _ in range(2):
            with pytest.raises(shoal.FolderLocked, match=holder):
                SingleNodeCoordinator.open(tmp_path)
        (tmp_path / "node.lock").unlink()
        with pytest.raises(shoal.FolderLocked):
            SingleNodeCoordinator.open(tmp_path)
    SingleNodeCoordinator.open(tmp_path).close()


def test_two_hosts_do_not_both_make_a_new_folder(tmp_path, other_hosts, monkeypatch):
    def race(file, uuid, create=shoal._state.local_store.LocalStateStore.create):
        monkeypatch.setattr("shoal._state.local_store.LocalStateStore.create", create)
        with pytest.raises(shoal.FolderLocked):
            SingleNodeCoordinator.open(tmp_path)
        create(file, uuid)

    monkeypatch.setattr("shoal._state.local_store.LocalStateStore.create", race)
    SingleNodeCoordinator.open(tmp_path).close()


def test_this_release_and_the_first_keep_each_other_out(tmp_path):
    with shoal.open(tmp_path), pytest.raises(BlockingIOError), first_release_lock(tmp_path):
        pass
    with first_release_lock(tmp_path), pytest.raises(shoal.FolderLocked):
        SingleNodeCoordinator.open(tmp_path)
