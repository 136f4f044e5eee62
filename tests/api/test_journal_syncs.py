"""The journal of the cluster's state, on a disk whose syncs fail."""

import errno
import os
from itertools import count

import pytest

import shoal
from shoal._node import files, journal
from shoal._state.local_store import LocalStateStore


def add_script(state):
    return state.with_entry("scripts", str(len(state.scripts)), {})


def fail_second_sync(patch, number):
    """The one that commits, whether a record is added or the journal rewritten."""
    calls = count(1)

    def sync(descriptor):
        if next(calls) == 2:
            raise OSError(number, os.strerror(number))

    for module in (journal, files):
        patch.setattr(module, "sync", sync)


@pytest.fixture
def path(tmp_path):
    LocalStateStore.create(tmp_path / "state", "uuid")
    return tmp_path / "state"


@pytest.mark.parametrize("number", [errno.EIO, errno.ENOSPC])
@pytest.mark.parametrize("write", ["append", "rewrite"])
def test_a_record_that_may_count_has_an_unknown_outcome(path, monkeypatch, write, number):
    writer = journal.Journal(path)
    writer.read()
    fail_second_sync(monkeypatch, number)
    with pytest.raises(shoal.OutcomeUnknown, match=os.strerror(number)):
        getattr(writer, write)(b"doubtful")
    with pytest.raises(shoal.Error, match="open the folder again"):
        writer.append(b"refused")
    assert journal.Journal(path).read()[-1] == b"doubtful"


def test_opening_makes_a_doubtful_change_durable_before_it_is_used(path, monkeypatch):
    store, calls, pwrite = LocalStateStore(path), [], os.pwrite

    def sync(descriptor):
        calls.append("sync")
        if calls == ["sync", "header", "sync"]:
            raise OSError(errno.EIO, "failed")

    monkeypatch.setattr(journal, "sync", sync)
    monkeypatch.setattr(os, "pwrite", lambda *given: calls.append("header") or pwrite(*given))
    with pytest.raises(shoal.OutcomeUnknown):
        store.update(add_script)
    assert LocalStateStore(path).state.scripts
    assert calls[3:] == ["header", "sync"]
