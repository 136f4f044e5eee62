from array import array
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoal._kernels.merge import merge

KEYS = st.lists(st.sampled_from([0, 1, 255]), max_size=3).map(bytes)


def views(offsets, starts):
    return memoryview(array("Q", offsets)), memoryview(array("I", starts))


@given(st.lists(st.lists(KEYS, max_size=6).map(sorted), max_size=9), st.integers(0, 60))
def test_merging_is_a_stable_sort(lists, limit):
    keys = [key for keys in lists for key in keys]
    bounds = views(accumulate(map(len, keys), initial=0), accumulate(map(len, lists), initial=0))
    expected = sorted(range(len(keys)), key=keys.__getitem__)[:limit]
    assert list(merge(b"".join(keys), *bounds, limit)) == expected


@pytest.mark.parametrize(
    ("offsets", "starts"),
    [
        ([], [0]),
        ([0], []),
        ([0, 3], [0, 1]),
        ([1, 0], [0, 1]),
        ([0, 1], [0, 2]),
        ([0, 1], [0, 2, 1]),
    ],
)
def test_bounds_that_do_not_fit_are_refused(offsets, starts):
    with pytest.raises(ValueError, match="must"):
        merge(b"ab", *views(offsets, starts), 1)
