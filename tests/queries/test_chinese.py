"""A mapping written for the IK plugin, from indexing to highlights.

With SHOAL_WORKLOAD set, every fiftieth document of its zh.jsonl joins the sample.
"""

import json
import os
import re
from pathlib import Path

import pytest

import shoal
from bench.reference import analysis

TEXT = {"type": "text", "analyzer": "ik_max_word", "search_analyzer": "ik_smart"}
SAMPLE = [
    "你们的激情是因为什么事情来的",
    "🐟渔船清晨出海，傍晚满载而归；码头上挤满了买鱼的人。",
    "这台iPhone15的电池（容量３．５Ah）比去年多了12%！",
    "𠮷野家的工程师说：“中华人民共和国的南京市长江大桥很长……”",
    "客户尚有未还款项，请于月底前还款。",
]


@pytest.fixture(scope="module")
def texts():
    if "SHOAL_WORKLOAD" not in os.environ:
        return SAMPLE
    lines = Path(os.environ["SHOAL_WORKLOAD"], "zh.jsonl").read_bytes().splitlines()
    return SAMPLE + [json.loads(line)["text"] for line in lines[::50]]


@pytest.fixture(scope="module")
def db(texts):
    with shoal.open() as db:
        index = db.create_index("zh", mappings={"properties": {"text": TEXT}})
        documents = ({"id": id, "text": text} for id, text in enumerate(texts))
        index.bulk(documents, id_field="id", refresh=True)
        yield db


def han_clauses(text):
    return [part for part in re.split(r"[\W_]+", text) if re.fullmatch("[一-鿕]+", part)]


@pytest.mark.parametrize("word", ["你们", "激情"])
def test_a_word_finds_its_sentence(db, word):
    assert db["zh"].count({"match": {"text": word}}, filter={"ids": {"values": ["0"]}}) == 1


def test_a_clause_finds_its_document_and_is_marked_there(db, texts):
    tags = {"pre_tags": ["⟦"], "post_tags": ["⟧"], "number_of_fragments": 0}
    for id, text in enumerate(texts):
        for clause in han_clauses(text)[:3]:
            [hit] = (
                db["zh"]
                .search(
                    {"match_phrase": {"text": clause}},
                    filter={"ids": {"values": [str(id)]}},
                    highlight={"fields": {"text": tags}},
                )
                .hits
            )
            [marked] = hit.highlight["text"]
            assert re.sub("[⟦⟧]", "", marked) == re.sub("[⟦⟧]", "", text).strip()
            assert f"⟦{clause}⟧" in marked.replace("⟧⟦", "")


def test_the_words_of_a_clause_are_python_jiebas(db, texts):
    for clause in (clause for text in texts for clause in han_clauses(text)[:3]):
        tokens = db.request("POST", "/_analyze", {"analyzer": "ik_smart", "text": clause})["tokens"]
        assert [token["token"] for token in tokens] == analysis.chinese(clause)
