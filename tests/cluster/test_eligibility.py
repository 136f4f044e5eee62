"""Whom the master keeps, from leases and reports."""

import pytest

from shoal._cluster.eligibility import Report, eligible_members
from shoal._state.cluster_state import Member


def named(names):
    return {name: Member(name, name, "", "", 1) for name in names}


@pytest.mark.parametrize(
    ("members", "leased", "unreachable", "stalled", "kept"),
    [
        pytest.param("", "abc", {}, "", "abc", id="a new cluster"),
        pytest.param("abc", "a", {}, "", "abc", id="etcd has lost leases"),
        pytest.param("abc", "ab", {"b": "c"}, "", "ab", id="one is frozen"),
        pytest.param("abc", "a", {"a": "bc"}, "", "a", id="all others are frozen"),
        pytest.param("abc", "abc", {"a": "bc"}, "", "bc", id="the master reaches nobody"),
        pytest.param("abc", "abc", {"b": "a", "c": "a"}, "", "bc", id="nobody reaches it"),
        pytest.param("abc", "abc", {"a": "b", "c": "a"}, "", "bc", id="one of each"),
        pytest.param("abc", "abc", {"a": "b"}, "", "abc", id="one link is down"),
        pytest.param("abc", "ab", {"a": "bc"}, "", "bc", id="one cut off is not believed"),
        pytest.param("bc", "abc", {"a": "bc"}, "", "bc", id="one cut off stays out"),
        pytest.param("ab", "ab", {"a": "b", "b": "a"}, "", "a", id="two are apart"),
        pytest.param("b", "ab", {"a": "b", "b": "a"}, "", "b", id="and stay so"),
        pytest.param("abc", "abc", {}, "a", "bc", id="the master has stalled"),
    ],
)
def test_under_the_master_a(members, leased, unreachable, stalled, kept):
    reports = {id: Report(id in stalled, frozenset(unreachable.get(id, ""))) for id in leased}
    assert eligible_members(named(members), named(leased), reports, "a") == named(kept)


def test_a_node_that_answers_but_has_long_had_no_lease_is_removed():
    members = named("ab")
    assert eligible_members(members, named("a"), {}, "a", [members["b"]]) == named("a")
