import pytest

import shoal
from examples import recommendation

PRINTED = """\
Ranked: #1 60, #2 55, #3 41, #4 36, #5 35, #6 25, #7 20, #8 16, #9 0
Without the three seen: #4 36, #5 35, #6 25, #7 20, #8 16, #9 0
With new weights: #5 35, #8 26, #4 24, #6 13, #9 10, #7 8
By URL, from the fourth: #4 36, #5 35, #6 25
"""


def test_the_program_embedded_and_on_a_server(capsys, shoal_server):
    for target in (None, shoal_server):
        recommendation.main(target)
        assert capsys.readouterr().out == PRINTED


def test_fq_alone_picks_the_documents(db):
    recommendation.populate(db)

    def scores(query, body=None):
        hits = db.request("GET", f"/people/_search?{query}", body)["hits"]["hits"]
        return [(int(hit["_id"]), hit["_score"]) for hit in hits]

    assert scores("q=age:40^3&fq=province:3") == [(9, 3), (5, 0), (8, 0)]
    assert scores("q=age:40^3&fq=province:3&fq=city:100") == [(9, 3), (8, 0)]
    assert scores("fq=3&df=province&start=1&rows=1") == [(8, 0)]
    assert scores("fq=province:3", {"query": {"range": {"age": {"gt": 30}}}}) == [(9, 1)]
    with pytest.raises(shoal.BadRequest, match="another name"):
        scores("rows=1&size=2")
