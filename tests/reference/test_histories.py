"""Any run of additions, replacements, deletions and merges leaves the reference's answers."""

import random

from hypothesis import given
from hypothesis import strategies as st

import shoal
from tests.reference import queries
from tests.reference.corpora import Pair, document

# Enough documents stay alive that no merge starts by itself to reclaim the deleted ones.
RESIDENTS = range(100, 250)

ids = st.lists(st.integers(0, 15), max_size=6)
steps = st.just("merge") | st.tuples(ids, ids)


@queries.examples(12)
@given(
    shards=st.integers(1, 3),
    history=st.lists(steps, min_size=1, max_size=6),
    asked=st.lists(queries.leaves, min_size=1, max_size=3),
)
def test_answers_agree_after_each_step(shards, history, asked):
    rng = random.Random(0)
    with shoal.open() as db:
        pair = Pair(db, "history", shards)
        pair.add_segment([document(rng, id) for id in RESIDENTS])
        for step in history:
            if step == "merge":
                pair.merge()
            else:
                written, deleted = step
                pair.add_segment([document(rng, id) for id in written], deleted)
            for query in [{"match_all": {}}, {"match": {"body": "ban can"}}, *asked]:
                pair.check_exactly(query, 200)
