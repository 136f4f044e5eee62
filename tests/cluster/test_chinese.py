"""Every copy indexes the inner words and characters of Chinese text."""

import pytest

TEXTS = ["中国人民银行调整利率", "人民银行", "产品和服务", "她穿着和服", "新款Mate60Pro"] * 4
TEXT = {"type": "text", "analyzer": "ik_max_word", "search_analyzer": "ik_smart"}


def fill(db, **settings):
    index = db.create_index("zh", mappings={"properties": {"text": TEXT}}, settings=settings)
    index.bulk(({"n": n, "text": text} for n, text in enumerate(TEXTS)), id_field="n")
    return index


def answer(index, query):
    options = {"search_type": "dfs_query_then_fetch", "highlight": {"fields": {"text": {}}}}
    hits = index.search(query, size=len(TEXTS), **options).hits
    return {hit.id: hit.score for hit in hits}, {hit.id: hit.highlight for hit in hits}


def test_three_nodes_answer_as_one_shard_does(cluster, local_db):
    spread, alone = fill(cluster["n1"].db, number_of_shards=5, number_of_replicas=1), fill(local_db)
    cluster.settle()
    spread.refresh()
    for query, count in [("text:(人民银行 mate60)", 12), ("text:和服", 8), ('text:"民银行调"', 4)]:
        scores, highlights = answer(alone, query)
        assert len(scores) == count
        for node in cluster.running.values():
            assert answer(node.db["zh"], query) == (pytest.approx(scores), highlights)
