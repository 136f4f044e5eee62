"""tantivy, through its Python binding."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import tantivy
from tantivy import Occur, Query


class _Row(msgspec.Struct):
    id: int
    text: str


def index_command(corpus: Path, folder: Path, merge: bool) -> list[str | Path]:
    return [sys.executable, "-m", __spec__.name, corpus, folder, str(merge)]


def _index(corpus: str, folder: str, merge: str) -> None:
    start = time.perf_counter()
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", tokenizer_name="raw", index_option="basic")
    schema.add_text_field("text")
    schema.add_bytes_field("source", stored=True)
    index = tantivy.Index(schema.build(), path=folder)
    # The binding cannot force a merge, but one thread with room for everything makes one segment.
    threads, heap = (1, 3_000_000_000) if merge == "True" else (os.cpu_count() or 1, 512_000_000)
    writer, decode = index.writer(heap, threads), msgspec.json.Decoder(_Row).decode
    with Path(corpus).open("rb") as lines:
        for line in lines:
            row, document = decode(line), tantivy.Document()
            document.add_text("id", str(row.id))
            document.add_text("text", row.text)
            document.add_bytes("source", line)
            writer.add_document(document)
    writer.commit()
    print(time.perf_counter() - start)
    writer.wait_merging_threads()


def _query(schema: tantivy.Schema, kind: str, text: str) -> Query:
    if kind == "phrase":
        return Query.phrase_query(schema, "text", text.split())
    terms = [Query.term_query(schema, "text", word, "freq") for word in text.split()]
    occur = Occur.Must if kind == "and" else Occur.Should
    return terms[0] if kind == "term" else Query.boolean_query([(occur, term) for term in terms])


class Searcher:
    def __init__(self, index: tantivy.Index, queries: dict[str, list[str]]) -> None:
        self._searcher = index.searcher()
        if self._searcher.num_segments != 1:
            sys.exit(f"tantivy made {self._searcher.num_segments} segments instead of one")
        self._queries = {
            kind: [_query(index.schema, kind, text) for text in texts]
            for kind, texts in queries.items()
        }

    def times(self, kind: str, k: int, count: bool) -> list[float]:
        times = []
        for query in self._queries[kind]:
            start = time.perf_counter()
            _ = self._searcher.search(query, k, count).hits
            times.append(time.perf_counter() - start)
        return times


@contextmanager
def searcher(folder: Path, queries: dict[str, list[str]]) -> Iterator[Searcher]:
    yield Searcher(tantivy.Index.open(str(folder)), queries)


if __name__ == "__main__":
    _index(*sys.argv[1:])
