"""A field's terms are listed in memory once requests have read enough of them. Answers must be the
same before that, after it, and when the list covers only some of the segments."""

import re
from collections import Counter
from random import Random

import pytest

from shoal._core import memory

LETTERS = "abcdeF1-é还"


def word(random, longest=6):
    return "".join(random.choices(LETTERS, k=random.randint(1, longest)))


def edits(one, other):
    row = list(range(len(other) + 1))
    for at, letter in enumerate(one, 1):
        above, row = row, [at]
        for place, other_letter in enumerate(other):
            changed = above[place] + (letter != other_letter)
            row.append(min(changed, above[place + 1] + 1, row[-1] + 1))
    return row[-1]


def query_and_test(random):
    piece, other = word(random, 2), word(random, 2)
    typo, most = word(random), random.choice([1, 2])
    fuzzy = {"value": typo, "fuzziness": most, "transpositions": False, "max_expansions": 1000}
    folded = {"value": f"*{piece.lower()}*", "case_insensitive": True}
    low, high = sorted([piece, other], key=str.encode)
    either = f".*({piece}|{other}).?".replace("-", "\\-")
    return random.choice(
        [
            ({"wildcard": {"k": f"*{piece}"}}, lambda term: term.endswith(piece)),
            ({"wildcard": {"k": f"{piece}*{other}?"}}, re.compile(f"{piece}.*{other}.").fullmatch),
            ({"wildcard": {"k": folded}}, lambda term: piece.lower() in term.lower()),
            ({"regexp": {"k": either}}, re.compile(either).fullmatch),
            ({"fuzzy": {"k": fuzzy}}, lambda term: edits(term, typo) <= most),
            ({"prefix": {"k": piece}}, lambda term: term.startswith(piece)),
            ({"range": {"k": {"gt": low, "lte": high}}}, lambda term: low < term <= high),
        ]
    )


def check(db, values, random):
    index = db["words"]
    for _ in range(40):
        query, test = query_and_test(random)
        accepted = set(filter(test, set(values.values())))
        hits = index.search(query, size=len(values), source=False).hits
        assert {hit.id for hit in hits} == {id for id in values if values[id] in accepted}, query
    counts = Counter(values.values())
    top = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:20]
    aggs = {
        "top": {"terms": {"field": "k", "size": 20}},
        "distinct": {"cardinality": {"field": "k", "exact": True}},
    }
    for _ in range(3):
        found = index.search(size=0, aggs=aggs).aggregations
        assert [(bucket["key"], bucket["doc_count"]) for bucket in found["top"]["buckets"]] == top
        assert found["distinct"]["value"] == len(counts)
        rows = db.sql("SELECT k, COUNT(*) FROM words GROUP BY k").rows
        assert rows == sorted(map(list, counts.items()))


@pytest.mark.parametrize("is_guessed", [False, True], ids=["declared", "guessed, with long values"])
def test_answers_hold_as_the_list_is_built_and_outdated(db, is_guessed):
    random, values = Random(is_guessed), {}
    keyword = {"type": "keyword"}
    index = db.create_index("words", mappings={"properties": {} if is_guessed else {"k": keyword}})
    if is_guessed:
        index.put({"text": "first"}, id="0")
        alias = {"type": "alias", "path": "text.keyword"}
        db.request("PUT", "/words/_mapping", {"properties": {"k": alias}})

    def add(count):
        more = {str(len(values) + at): word(random) for at in range(count)}
        if is_guessed:
            more |= {id: more[id] * 300 for id in list(more)[::100]}
        name = "text" if is_guessed else "k"
        index.bulk(({"id": id, name: value} for id, value in more.items()), id_field="id")
        index.refresh()
        values.update(more)

    for count in (700, 300, 5):
        add(count)
    before = memory.cached()
    check(db, values, random)
    assert memory.cached() > before
    add(40)
    check(db, values, random)
    for id in list(values)[::7]:
        index.delete(id)
        del values[id]
    check(db, values, random)
    index.force_merge(max_num_segments=1)
    check(db, values, random)
