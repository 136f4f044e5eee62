"""Chinese words inside longer words, and phrases that ignore where words were cut."""

import random
import re
import shutil

import pytest

import shoal
from bench.reference.analysis import segmenter
from bench.reference.substrings import characters
from tests.promises.make_folder import FOLDERS

USER_WORDS = ["云原生", "5G网络", "C++", "A股", "A股市场"]
SYNONYMS = ["土豆, 马铃薯", "央行, 人民银行", "电脑, 电子 计算器"]


def custom(tokenizer, *filters):
    return {"tokenizer": tokenizer, "filter": ["lowercase", *filters]}


ANALYSIS = {
    "filter": {
        "few": {"type": "stop", "stopwords": ["的", "是"]},
        "flat": {"type": "synonym", "synonyms": SYNONYMS[:2]},
        "graph": {"type": "synonym_graph", "synonyms": SYNONYMS},
    },
    "analyzer": {
        "own_max": {"type": "jieba_search", "user_words": USER_WORDS},
        "own_smart": {"type": "jieba", "user_words": USER_WORDS},
        "stop_max": custom("ik_max_word", "few"),
        "stop_smart": custom("ik_smart", "few"),
        "flat_max": custom("ik_max_word", "flat", "few"),
        "graph_smart": custom("ik_smart", "graph", "few"),
    },
}
ANALYZERS = {
    "usual": ("ik_max_word", "ik_smart"),
    "max": ("ik_max_word", "ik_max_word"),
    "smart": ("ik_smart", "ik_smart"),
    "own": ("own_max", "own_smart"),
    "stop": ("stop_max", "stop_smart"),
    "indexed_synonyms": ("flat_max", "stop_smart"),
    "searched_synonyms": ("ik_smart", "graph_smart"),
}
PIECES = (
    "中国人民银行 中华人民共和国 南京市长江大桥 产品 和 服务 和服 大学生 北京 研究生命 起源 "
    "目的 的 是 确 鱼 鱼群 孙录 未 还款 项 𠮷 野家 云原生 5G网络 A股市场 C++ Mate60Pro "
    "１９９８ 年 3.5 Wi-Fi ， 。 “"
)
MARKS = {"pre_tags": ["["], "post_tags": ["]"], "number_of_fragments": 0}

each_field = pytest.mark.parametrize("field", ANALYZERS)


def load(db, name, texts):
    properties = {
        field: {"type": "text", "analyzer": indexing, "search_analyzer": searching}
        for field, (indexing, searching) in ANALYZERS.items()
    }
    index = db.create_index(
        name, mappings={"properties": properties}, settings={"analysis": ANALYSIS}
    )
    for id, text in enumerate(texts):
        index.put(dict.fromkeys(ANALYZERS, text), id=id, refresh=id % 50 == 49)
    index.refresh()
    return index


def ranked(index, query):
    return [int(hit.id) for hit in index.search(query, size=1000, source=False).hits]


@pytest.fixture(scope="module")
def db():
    with shoal.open() as db:
        yield db


@pytest.fixture(scope="module")
def texts():
    draw, pieces = random.Random(13), [*PIECES.split(), " "]
    return ["".join(draw.choices(pieces, k=draw.randint(2, 12))) for _ in range(150)]


@pytest.fixture(scope="module")
def drawn(db, texts):
    return load(db, "drawn", texts)


def random_runs(texts, count):
    draw = random.Random(count)
    for text in draw.choices(texts, k=count):
        start = draw.randrange(len(text))
        run = text[start : start + draw.randint(2, 7)]
        if set(characters(run)) - {"的", "是"}:
            yield run


@each_field
@pytest.mark.parametrize("kind", ["match_phrase", "match_phrase_prefix"])
def test_a_phrase_finds_the_texts_that_hold_its_characters(drawn, texts, field, kind):
    spelled = ["".join(characters(text)) for text in texts]
    for run in random_runs(texts, 200):
        found = set(ranked(drawn, {kind: {field: run}}))
        assert found >= {id for id, text in enumerate(texts) if run in text}, run
        if "synonyms" not in field and " " not in run and "+" not in run:
            sought = "".join(characters(run))
            assert found <= {id for id, text in enumerate(spelled) if sought in text}, run


@each_field
def test_slop_and_all_words_find_what_the_exact_phrase_finds(drawn, texts, field):
    for run in random_runs(texts, 100):
        holding = {id for id, text in enumerate(texts) if run in text}
        assert (
            set(ranked(drawn, {"match_phrase": {field: {"query": run, "slop": 1}}})) >= holding
        ), run
        if re.fullmatch("[一-鿕]+", run):
            query = {"match": {field: {"query": run, "operator": "and"}}}
            assert set(ranked(drawn, query)) >= holding, run


@pytest.mark.parametrize("field", ["usual", "max", "smart"])
def test_slop_moves_words_and_never_splits_them(drawn, texts, field):
    draw, words = random.Random(3), ["人民", "银行", "大桥", "和服", "学生", "生命", "还款", "长江"]
    spelled = ["".join(characters(text)) for text in texts]
    for _ in range(60):
        (first, second), slop = draw.sample(words, 2), draw.randint(1, 12)
        query = {"match_phrase": {field: {"query": f"{first} {second}", "slop": slop}}}
        near = re.compile(f"{first}.{{0,{slop}}}{second}")
        found = set(ranked(drawn, query))
        assert found >= {id for id, text in enumerate(spelled) if near.search(text)}, query
        assert all(first in texts[id] and second in texts[id] for id in found), query


@each_field
def test_every_dictionary_word_finds_its_texts(drawn, texts, field):
    runs = {
        text[at : at + size] for text in texts for at in range(len(text)) for size in range(1, 8)
    }
    words = [run for run in runs if segmenter().dt.FREQ.get(run) and re.fullmatch("[一-鿕]+", run)]
    for word in sorted(set(words) - {"的", "是"}):
        found = set(ranked(drawn, {"match": {field: word}}))
        holding = {id for id, text in enumerate(texts) if word in text}
        assert found >= holding, word
        if field == "usual" and segmenter().lcut(word) == [word]:
            assert found == holding, word


@each_field
def test_explanations_give_the_scores(drawn, texts, field):
    for run in random_runs(texts, 60):
        hits = drawn.search({"match": {field: run}}, size=3, explain=True).hits
        scores = [hit.score for hit in hits]
        assert [hit.explanation["value"] for hit in hits] == pytest.approx(scores), run


@pytest.mark.parametrize("analyzer", ["ik_max_word", "ik_smart"])
def test_pruning_keeps_the_best_over_many_blocks_and_windows(local_db, texts, analyzer):
    draw, pieces = random.Random(5), [*PIECES.split(), "人民", "银行", "华人", "大学", "学生"]
    weights = [1 / rank for rank in draw.sample(range(1, len(pieces) + 1), len(pieces))]
    mappings = {"properties": {"text": {"type": "text", "analyzer": analyzer}}}
    index = local_db.create_index("many", mappings=mappings)
    for ids in (range(9000), range(8900, 9500)):
        drawn = ("".join(draw.choices(pieces, weights, k=draw.randint(1, 12))) for _ in ids)
        documents = [{"id": id, "text": text} for id, text in zip(ids, drawn, strict=True)]
        index.bulk(documents, id_field="id", refresh=True)
    for text in [*pieces, *random_runs(texts, 40)]:
        query, filter = (
            {"match": {"text": text}},
            draw.choice([None, {"range": {"id": {"gt": 99}}}]),
        )
        # With a second sort key, every match is scored.
        plainly = index.search(query, filter=filter, sort=["_score", "_doc"], source=False).hits
        pruned = index.search(query, filter=filter, track_total_hits=False, source=False).hits
        assert [(hit.id, hit.score) for hit in pruned] == [
            (hit.id, hit.score) for hit in plainly
        ], text


@pytest.mark.parametrize("field", ["usual", "max", "smart", "stop"])
def test_a_phrase_is_marked_where_it_stands_and_nowhere_else(drawn, texts, field):
    for run in (run for run in random_runs(texts, 200) if re.fullmatch("[一-鿕]+", run)):
        for hit in drawn.search(
            {"match_phrase": {field: run}}, highlight={"fields": {field: MARKS}}
        ).hits:
            text = texts[int(hit.id)].strip()
            starts = [found.start() for found in re.finditer(f"(?={run})", text)]
            expected = {at for start in starts for at in range(start, start + len(run))}
            marked, at = set(), 0
            for number, part in enumerate(re.split(r"[][]", hit.highlight[field][0])):
                marked.update(range(at, at + len(part)) if number % 2 else ())
                at += len(part)
            assert (marked, at) == (expected, len(text)), (run, text)


TEXTS = [
    "中国人民银行调整利率",
    "人民的银行",
    "新款Mate60Pro手机",
    "Mate600",
    "她穿着和服，" + "在樱花树下慢慢地走过一条很长很长的小路，" * 5,
    "产品和服务，产品和服务",
    "中华人民共和国",
    "海外华人很多，他们都想回家看看",
    "我爱中国。人民万岁",
    ["云南的天", "空气"],
    "马铃薯的做法",
    "一群鱼群",
    "会C++的工程师",
    "会C的工程师",
    "一台电子计算器",
]


@pytest.fixture(scope="module")
def index(db):
    return load(db, "written", TEXTS)


@each_field
@pytest.mark.parametrize(
    ("kind", "text", "options", "expected"),
    [
        ("match", "人民银行", {"operator": "and"}, [0]),
        ("match", "人民银行", {"minimum_should_match": "100%"}, [0]),
        ("match", "人民银行 手机 利率", {"minimum_should_match": 3}, []),
        ("match", "华人 共和国 手机", {"minimum_should_match": 2, "analyzer": "ik_smart"}, [6]),
        ("match", "mate60", {"operator": "and"}, [2]),
        ("match", "60pro", {}, [2]),
        ("match", "60", {}, [2]),
        ("match", "mate", {}, [3, 2]),
        ("match", "和服", {}, [4, 5]),
        ("match", "华人", {}, [7, 6]),
        ("match", "华人", {"fuzziness": "AUTO"}, [7, 6]),
        ("match", "鱼", {}, [11]),
        ("match", "鱼肉", {}, []),
        ("match", "云原生", {}, []),
        ("match_bool_prefix", "利率 和服", {"operator": "and"}, []),
        ("match_bool_prefix", "银行 利", {"operator": "and"}, [0]),
        ("match_phrase", "和服", {}, [4, 5]),
        ("match_phrase", "民银行调", {}, [0]),
        ("match_phrase", "款mate6", {}, [2]),
        ("match_phrase", "Mate 60 Pro 手机", {}, [2]),
        ("match_phrase", "爱中国人民", {}, []),
        ("match_phrase", "爱中国，人民", {}, [8]),
        ("match_phrase", "爱 中国 人民", {"slop": 1}, [8]),
        ("match_phrase", "调整 利率", {}, [0]),
        ("match_phrase", "天空", {}, []),
        ("match_phrase", "人民银行 利率", {"slop": 2}, [0]),
        ("match_phrase", "人民银行 利率", {}, []),
        ("match_phrase", "和谐", {"slop": 50}, []),
        ("match_phrase_prefix", "银行调整利", {}, [0]),
    ],
)
def test_what_a_query_finds_and_in_which_order(index, field, kind, text, options, expected):
    assert ranked(index, {kind: {field: {"query": text, **options}}}) == expected


def test_parts_of_a_query_word_stand_in_only_with_max_word_and_rank_below_it(index):
    assert ranked(index, {"match": {"usual": "人民银行"}}) == [0]
    assert ranked(index, {"match": {"max": "人民银行"}})[:2] == [0, 1]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            {
                "multi_match": {
                    "query": "人民银行 利率",
                    "fields": ["usual", "smart"],
                    "type": kind,
                    "operator": "and",
                }
            },
            [0],
        )
        for kind in ("best_fields", "most_fields", "cross_fields", "bool_prefix")
    ]
    + [
        (
            {"multi_match": {"query": "民银行调", "fields": ["usual", "smart"], "type": "phrase"}},
            [0],
        ),
        ('smart:"民银行调" AND smart:人民银行', [0]),
        ({"query_string": {"query": "smart:人民银行*", "analyze_wildcard": True}}, [0]),
        ({"simple_query_string": {"query": '"民银行调" | mate60', "fields": ["smart"]}}, [0, 2]),
        ({"term": {"usual": "人民银行"}}, [0]),
        ({"term": {"smart": "人民银行"}}, []),
        ({"term": {"usual": "鱼"}}, []),
        ({"match": {"stop": "的"}}, []),
        ({"match_phrase": {"stop": "的"}}, []),
        ({"match_phrase": {"stop": "的银行"}}, [1]),
        ({"match_phrase": {"own": "会c++"}}, [12]),
        ({"match_phrase": {"own": "c++"}}, [12]),
        ({"match": {"indexed_synonyms": "央行"}}, [0]),
        ({"match": {"searched_synonyms": "央行"}}, [0]),
        ({"match": {"searched_synonyms": "电脑"}}, [14]),
        ({"match_phrase": {"indexed_synonyms": "土豆的做法"}}, [10]),
        ({"match_phrase": {"searched_synonyms": "土豆的做法"}}, [10]),
        ({"match_phrase": {"searched_synonyms": "央行调整"}}, [0]),
    ],
)
def test_other_queries_and_token_filters(index, query, expected):
    assert sorted(ranked(index, query)) == expected


@each_field
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("人民银行", "中国[人民银行]调整利率"),
        ("60pro", "新款Mate[60Pro]手机"),
        ("鱼", "一群[鱼]群"),
        ('"民银行调"', "中国人[民银行调]整利率"),
        ('"爱中国,人民"', "我[爱中国]。[人民]万岁"),
        ('"民银 利率"~3', "中国人[民银]行调整[利率]"),
    ],
)
def test_highlights(index, field, query, expected):
    [hit] = index.search(f"{field}:{query}", size=1, highlight={"fields": {field: MARKS}}).hits
    assert hit.highlight == {field: [expected]}


def test_a_phrase_marks_other_fields_when_asked(index):
    highlight = {"require_field_match": False, "fields": {"smart": MARKS}}
    [hit] = index.search('usual:"民银行调"', highlight=highlight).hits
    assert hit.highlight == {"smart": ["中国人[民银行调]整利率"]}


@pytest.mark.parametrize("analyzer", ["ik_max_word", "ik_smart"])
@pytest.mark.parametrize("options", ["docs", "freqs"])
def test_a_field_without_positions_finds_inner_words_and_refuses_phrases(
    local_db, analyzer, options
):
    text = {"type": "text", "analyzer": analyzer, "index_options": options}
    index = local_db.create_index("zh", mappings={"properties": {"text": text}})
    index.put({"text": "中国人民银行的产品和服务"}, refresh=True)
    assert [
        index.count({"match_phrase": {"text": word}}) for word in ("人民银行", "和服", "品")
    ] == [1, 1, 1]
    with pytest.raises(shoal.BadRequest, match="needs positions"):
        index.count({"match_phrase": {"text": "产品和服务"}})


def test_a_query_has_a_limit_on_its_characters(index):
    with pytest.raises(shoal.BadRequest, match="65536 characters"):
        index.count({"match_phrase": {"stop": "的，" * 40_000}})


def test_an_index_of_the_first_analysis_version_answers_as_it_did(tmp_path):
    with shoal.open(shutil.copytree(FOLDERS / "1" / "data", tmp_path / "data")) as db:
        sea = db["sea"]
        sea.put({"chinese": "中国人民银行，利率Mate60Pro"}, refresh=True)
        queries = ["人民银行", "mate60", '"民银"', "银行", '"人民利率"']
        assert [sea.count(f"chinese:{query}") for query in queries] == [0, 0, 0, 1, 1]
