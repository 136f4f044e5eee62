"""The native analyzers give the reference's terms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import shoal
from bench.reference import analysis
from tests.reference.corpora import Pair
from tests.reference.queries import examples

CHINESE = (
    "你们 的 激情 是 因为 未 还款 项 北京 大学 生 中华人民共和国 华人 产品 和 服 务 孙录 "
    "很 慢 鱼群 在 海里 ， 。 Ab Ｃ 5 . %"
)
chinese_texts = st.lists(st.sampled_from(CHINESE.split()), min_size=1, max_size=12).map("".join)


@pytest.fixture(scope="module")
def db():
    with shoal.open() as db:
        yield db


def terms(db, analyzer, text):
    answer = db.request("POST", "/_analyze", {"analyzer": analyzer, "text": text})
    return [token["token"] for token in answer["tokens"]]


@examples(200)
@given(st.text("abZ019_.,;:'-@ \n", min_size=1) | st.text("aÉßЖ7_.,:'’· 中文。", min_size=1))
def test_standard_terms(db, text):
    assert terms(db, "standard", text) == analysis.standard(text)


@pytest.mark.parametrize("length", [254, 255, 256, 600])
def test_long_words_are_cut_alike(db, length):
    text = f"a {'x' * length} b"
    assert terms(db, "standard", text) == analysis.standard(text)


@examples(60)
@given(chinese_texts)
def test_chinese_words_are_jiebas(db, text):
    assert terms(db, "jieba", text) == analysis.chinese(text)


@examples(15)
@given(st.lists(chinese_texts, min_size=5, max_size=20))
def test_chinese_is_ranked_alike(texts):
    mappings = {"properties": {"text": {"type": "text", "analyzer": "jieba"}}}
    with shoal.open() as db:
        pair = Pair(db, "chinese", mappings=mappings)
        pair.add_segment([{"id": id, "text": text} for id, text in enumerate(texts)])
        for text in [*texts[:3], *(text[1:3] for text in texts[:3]), "华人", "人民", "鱼", "ab5"]:
            pair.check_closely({"match": {"text": text}}, 3)
            pair.check_closely({"match": {"text": {"query": text, "operator": "and"}}}, 3)
            pair.check_closely({"match_phrase": {"text": text[:4]}}, 3)
