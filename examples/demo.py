"""Indexes a few English and Chinese sentences about the sea, and prints ranked hits."""

from pathlib import Path

import shoal

MAPPINGS = {
    "properties": {
        "kind": {"type": "keyword"},
        "en": {"type": "text", "analyzer": "english"},
        "zh": {"type": "text", "analyzer": "jieba_search", "search_analyzer": "jieba"},
    }
}

SEARCHES = [
    ("Words are stemmed, and rare ones count for more", {"match": {"en": "swimming shoals"}}),
    ("A phrase", {"match_phrase": {"en": "deep sea"}}),
    ("A query string", "en:(reef OR fish) AND kind:place"),
    ("Chinese needs no spaces", {"match": {"zh": "深海的鱼群"}}),
]


def main() -> None:
    with shoal.open() as db:  # Give it a folder to keep the data.
        sea = db.create_index("sea", mappings=MAPPINGS)
        loaded = sea.load(Path(__file__).with_suffix(".jsonl"), id_field="id").loaded
        print(f"Indexed {loaded} documents.")

        for title, query in SEARCHES:
            found = sea.search(query, size=3)
            print(f"\n{title}: {query}\nThe best {len(found.hits)} of {found.total}:")
            for hit in found.hits:
                print(f"  {hit.score:5.2f}  {hit.id}  {hit.source.get('en') or hit.source['zh']}")


if __name__ == "__main__":
    main()
