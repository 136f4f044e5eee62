"""Requests past each limit. As a program, it sends them with little memory and time to spare.

It prints a line of JSON for each: its name, the status and the reason.
"""

import base64
import json
import resource

from pyroaring import BitMap

import shoal

MEMORY, CPU_SECONDS = 1500 << 20, 120
DEEP = 1_000_000
FIELDS = {
    "t": {"type": "text"},
    "k": {"type": "keyword"},
    "i": {"type": "long"},
    "n": {"type": "nested"},
    "grams": {"type": "text", "analyzer": "grams"},
}
EDGES = {"type": "edge_ngram", "max_gram": 1_000_000}
SETTINGS = {
    "analysis": {
        "filter": {"edges": EDGES},
        "analyzer": {"grams": {"tokenizer": "keyword", "filter": ["edges"]}},
    }
}


def search(**body):
    return "POST", "/it/_search", body


def query(kind, body):
    return search(query={kind: body})


def write(document):
    return "PUT", "/it/_doc/1", document


def create(**body):
    return "PUT", "/other", body


def analyze(text, **chain):
    return "POST", "/_analyze", {"text": text, "tokenizer": "keyword", **chain}


def within(opening, closing, depth, middle=""):
    return opening * depth + middle + closing * depth


def nested_bools(depth):
    inner = within('{"bool": {"must": ', "}}", depth, '{"match_all": {}}')
    return "POST", "/it/_search", f'{{"query": {inner}}}'.encode()


def full_bitmap(size):
    bitmap = BitMap()
    bitmap.add_range(0, size)
    bitmap.run_optimize()
    return {"i": [base64.b64encode(bitmap.serialize()).decode()], "value_type": "bitmap"}


def words(count):
    return [f"w{number}" for number in range(count)]


def synonyms(rule):
    return analyze("a", filter=[{"type": "synonym", "synonyms": [rule]}], tokenizer="whitespace")


def cases():
    """By name: a word of the refusal, and the request."""
    longer = {"type": "mapping", "mappings": ["a => " + "a" * 10_000]}
    repeated = {"type": "pattern_replace", "pattern": "^.*", "replacement": "$0" * 1000}
    word_lists = {name: {"type": "jieba", "user_words": [name]} for name in words(17)}
    patterns = {name: {"type": "pattern", "pattern": name} for name in words(300)}
    templates = [{"a": {"match": words(300), "match_pattern": "regex", "mapping": {}}}]
    return {
        "deep JSON": ("recursion", nested_bools(DEEP)),
        "deep queries": ("levels deep", nested_bools(40)),
        "deep groups": ("deep", query("query_string", {"query": within("(", ")", DEEP, "a")})),
        "words": ("clauses", query("match", {"t": "a " * DEEP})),
        "words of a string": ("clauses", query("query_string", {"query": "t:a " * DEEP})),
        "terms": ("max_terms_count", query("terms", {"k": words(70_000)})),
        "bitmap": ("bitmap", query("terms", full_bitmap(2**32 - 1))),
        "regexp": ("max_regex_length", query("regexp", {"k": "a" * DEEP})),
        "automaton": ("too complex", query("regexp", {"k": "[ab]*a[ab]{50}"})),
        "pattern": ("32766", query("wildcard", {"k": "*a" * DEEP})),
        "fuzzy word": ("fuzzy", query("fuzzy", {"k": "a" * DEEP})),
        "date format": ("date format", search(fields=[{"field": "d", "format": "y" * DEEP}])),
        "window": ("max_result_window", search(size=2**31 - 1)),
        "sort keys": ("keys", search(sort=["i"] * 1000)),
        "fields": ("[fields]", search(fields=["*"] * 100_000)),
        "stored fields": ("[stored_fields]", search(stored_fields=["*"] * 100_000)),
        "source patterns": ("[_source]", search(_source=words(100_000))),
        "highlighted fields": (
            "[fields]",
            search(highlight={"fields": {w: {} for w in words(5000)}}),
        ),
        "groups": (
            "inner_hits",
            search(collapse={"field": "k", "inner_hits": [{"name": "a"}] * 99}),
        ),
        "tags": ("tags", search(highlight={"pre_tags": ["<" * DEEP], "post_tags": [">"]})),
        "buckets": (
            "buckets",
            search(aggs={"a": {"histogram": {"field": "i", "interval": 1e-9}}}),
        ),
        "deep arrays": ("levels", write(f'{{"t": {within("[", "]", DEEP)}}}'.encode())),
        "deep objects": ("levels", write(within('{"o": ', "}", DEEP, "1").encode())),
        "deep name": ("levels", write({"o." * DEEP + "o": 1})),
        "new fields": ("total_fields", write(dict.fromkeys(words(100_000), 1))),
        "nested objects": ("nested_objects", write({"n": [{}] * 100_000})),
        "keyword": ("32766", write({"k": "a" * DEEP})),
        "id": ("512", ("PUT", f"/it/_doc/{'a' * 513}", {})),
        "name": ("255", ("PUT", "/" + "a" * 256, {})),
        "shards": ("number_of_shards", create(settings={"number_of_shards": 2**31 - 1})),
        "deep mapping": (
            "too deeply",
            ("PUT", "/it/_mapping", within('{"properties": {"o": ', "}}", DEEP, "{}").encode()),
        ),
        "mapped fields": (
            "total_fields",
            create(mappings={"properties": {name: {"type": "long"} for name in words(20_000)}}),
        ),
        "tokens shown": ("max_token_count", analyze("a " * 20_000, tokenizer="standard")),
        "grams of a document": ("MB of tokens", write({"grams": "a" * 100_000})),
        "grams of a query": ("MB of tokens", query("match", {"grams": "a" * 100_000})),
        "grams of a tokenizer": ("MB of tokens", analyze("a" * 100_000, tokenizer=EDGES)),
        "grams of grams": ("MB of tokens", analyze("a" * 2000, filter=[EDGES] * 9)),
        "shingles of shingles": (
            "MB of tokens",
            analyze(("a" * 250 + " ") * 9, tokenizer="whitespace", filter=["shingle"] * 60),
        ),
        "replacements": ("MB of tokens", analyze("a", char_filter=[longer] * 9)),
        "repetitions": ("MB of tokens", analyze("a" * 900, filter=[repeated] * 9)),
        "filters": ("64", analyze("a", filter=["trim"] * 100_000)),
        "synonyms": ("pairs", synonyms(",".join(words(50_000)))),
        "long synonym": ("256", synonyms("a, " + "b " * 1000)),
        "patterns": ("256", create(settings={"analysis": {"analyzer": patterns}})),
        "large pattern": (
            "pattern",
            analyze("a", tokenizer={"type": "pattern", "pattern": r"\p{L}{100}"}),
        ),
        "template patterns": ("256", create(mappings={"dynamic_templates": templates})),
        "copies": (
            "copy_to",
            create(mappings={"properties": {"a": {"type": "text", "copy_to": words(999)}}}),
        ),
        "dictionaries": ("user_words", create(settings={"analysis": {"analyzer": word_lists}})),
    }


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    with shoal.open() as db:
        index = db.create_index("it", mappings={"properties": FIELDS}, settings=SETTINGS)
        index.bulk([{"i": 0, "d": "2024-01-01"}, {"i": 1000}], refresh=True)
        for name, (_, request) in cases().items():
            try:
                db.request(*request)
                outcome = [200, ""]
            except shoal.Error as error:
                outcome = [error.status, error.reason[:1000]]
            print(json.dumps([name, *outcome]), flush=True)


if __name__ == "__main__":
    main()
