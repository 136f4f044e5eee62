"""Generated queries get the reference's answers, however the documents are laid out."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import shoal
from tests.reference import queries
from tests.reference.corpora import Pair, document

# name: shards, documents in each segment, deletions with each segment, merged at the end
LAYOUTS = {
    "one-segment": (1, [4500], 0, False),  # More than the 4,096 rows that are scored at a time.
    "deletions": (1, [900, 300, 140, 1], 25, False),
    "merged": (1, [500, 400, 130], 25, True),
    "shards": (3, [700, 200], 15, False),
}


@pytest.fixture(scope="module", params=LAYOUTS)
def pair(request):
    shards, segments, deletions, merged = LAYOUTS[request.param]
    rng = random.Random(request.param)
    with shoal.open() as db:
        pair, count = Pair(db, "generated", shards), 0
        for size in segments:
            replaced = rng.sample(range(count), min(count, deletions))
            documents = [document(rng, id) for id in [*range(count, count + size), *replaced]]
            count += size
            pair.add_segment(documents, deleted=rng.sample(range(count), deletions))
        if merged:
            pair.merge()
        yield pair


@pytest.mark.parametrize("kind", queries.EXACT)
@queries.examples(30)
@given(data=st.data(), size=queries.sizes)
def test_simple_queries_agree_to_the_last_bit(pair, kind, data, size):
    pair.check_exactly(data.draw(queries.EXACT[kind]), size)


@pytest.mark.parametrize("kind", queries.COMPOUND)
@queries.examples(8)
@given(data=st.data(), size=queries.sizes)
def test_compound_queries_agree(pair, kind, data, size):
    pair.check_closely(data.draw(queries.COMPOUND[kind]), size)


@queries.examples(10)
@given(query=queries.match | queries.phrase, size=queries.sizes)
def test_shards_can_share_their_statistics(pair, query, size):
    pair.check_exactly(query, size, dfs=True)
