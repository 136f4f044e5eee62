import numpy as np
import pytest
from pyroaring import BitMap, BitMap64

import shoal


def test_search_many_gives_what_each_search_does(shop):
    queries = ["name:(shoe boot)", {"match": {"name": "sandal"}}, "name:slipper"] * 200
    ids, scores, lengths = shop.search_many(iter(queries), size=2)
    assert ids.shape == scores.shape == (600, 2)
    assert lengths.tolist() == [2, 1, 0] * 200
    for row in 0, 1, 2, 598:
        hits, length = shop.search(queries[row], size=2).hits, lengths[row]
        assert ids[row].tolist() == [hit.id for hit in hits] + [""] * (2 - length)
        assert scores[row, :length].tolist() == [float(np.float32(hit.score)) for hit in hits]
        assert np.isnan(scores[row, length:]).all()


def test_search_many_of_nothing_or_of_a_bad_query(shop):
    assert shop.search_many([]).ids.shape == (0, 10)
    with pytest.raises(shoal.BadRequest, match="mach"):
        shop.search_many(["boot", {"mach": {}}])
    with pytest.raises(shoal.BadRequest, match="iterable of queries"):
        shop.search_many("boot")


def test_values_go_back_into_a_filter(shop):
    sizes = shop.values("sizes", "brand:kite")
    assert sizes == BitMap64([38, 40, 41, 44, 45])
    for bitmap in sizes, BitMap(sizes):
        assert {hit.id for hit in shop.scan(filter={"terms": {"sizes": bitmap}})} == {"1", "2"}


@pytest.mark.parametrize("field", ["brand", "weight", "absent", "offers.cost"])
def test_values_needs_an_integer_field(shop, field):
    with pytest.raises(shoal.BadRequest, match=field):
        shop.values(field)


def test_values_refuses_only_the_negatives_that_match(db):
    db["n"].bulk([{"n": -1}, {"n": 2**62}], refresh=True)
    assert db["n"].values("n", "n:>0") == BitMap64([2**62])
    with pytest.raises(shoal.BadRequest, match="negative"):
        db["n"].values("n")
