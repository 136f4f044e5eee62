"""Recommends online people to a user, by weights that can change while it runs.

    python examples/recommendation.py [FOLDER or URL]

docs/recommendation.md explains it.
"""

import sys
import time
from base64 import b64encode
from typing import Any

import shoal

Person = dict[str, Any]

# Numbers, not keywords: a match on a number scores exactly its boost.
NUMBERS = {"user_id": "long", "age": "byte", "city": "short", "province": "short", "time": "long"}
PEOPLE = {
    "properties": {
        **{name: {"type": type} for name, type in NUMBERS.items()},
        "gender": {"type": "keyword"},
        "online": {"type": "boolean"},
    }
}
WEIGHTS = {"close_age": 19, "near_age": 16, "city": 5, "province": 20, "recent": 0}
RECENT_MILLIS = 3_600_000


def publish(db: shoal.Database, weights: dict[str, int]) -> None:
    """Stores the ranking. Every program that uses the database follows it from its next search."""
    clauses = {
        "close_age": "age:[{{close_from}} TO {{close_to}}]",
        "near_age": "age:[{{near_from}} TO {{near_to}}]",
        "city": "city:{{city}}",
        "province": "province:{{province}}",
        "recent": "time:[{{since}} TO *]",
    }
    ranking = " OR ".join(f"{clauses[name]}^{weight}" for name, weight in weights.items() if weight)
    query = {
        "filter": [{"term": {"online": True}}, {"term": {"gender": "{{gender}}"}}],
        "must_not": {"terms": {"user_id": {"bitmap": "{{seen}}"}}},
        "should": {"query_string": {"query": ranking}},
    }
    source = {"query": {"bool": query}, "size": "{{size}}", "track_total_hits": False}
    db.request("PUT", "/_scripts/recommend", {"script": {"lang": "mustache", "source": source}})


def recommend(db: shoal.Database, user: Person, size: int = 10) -> list[tuple[int, float]]:
    """The ids and scores of the best people whom the user has not seen."""
    seen = db["views"].values("seen", {"term": {"viewer": user["user_id"]}})
    seen.add(user["user_id"])
    age = user["age"]
    params = {
        "gender": user["seeks"],
        "seen": b64encode(seen.serialize()).decode(),
        "close_from": age - 3,
        "close_to": age + 3,
        "near_from": age - 6,
        "near_to": age + 6,
        "city": int(user["city"]),
        "province": int(user["province"]),
        "since": now() - RECENT_MILLIS,
        "size": size,
    }
    found = db.request("POST", "/people/_search/template", {"id": "recommend", "params": params})
    return [(hit["_source"]["user_id"], hit["_score"]) for hit in found["hits"]["hits"]]


def mark_seen(db: shoal.Database, user: Person, ids: list[int]) -> None:
    views = (
        {"key": f"{user['user_id']}|{id}", "viewer": user["user_id"], "seen": id} for id in ids
    )
    db["views"].bulk(views, id_field="key")


def by_url(db: shoal.Database) -> list[tuple[int, float]]:
    """The second page of three, with no template: `fq` picks the people, and `q` ranks them."""
    params = {
        "q": "(age:[17 TO 23]^19 OR age:[14 TO 26]^16) OR city:287^5 OR province:9^20",
        "fq": "online:true AND gender:f",
        "start": 3,
        "rows": 3,
    }
    found = db.request("GET", "/people/_search", params=params)
    return [(hit["_source"]["user_id"], hit["_score"]) for hit in found["hits"]["hits"]]


def now() -> int:
    return time.time_ns() // 1_000_000


def populate(db: shoal.Database) -> None:
    """Nine women online, of whom the last two were just active; one offline; and a man."""
    db.create_index("people", mappings=PEOPLE)
    db.create_index("views", mappings={"properties": {"seen": {"type": "long"}}})
    lives = [(20, 287, 9), (23, 289, 9), (24, 287, 9), (26, 288, 9), (18, 101, 3), (35, 287, 9)]
    lives += [(27, 288, 9), (25, 100, 3), (40, 100, 3), (20, 287, 9), (20, 287, 9)]
    people = (
        {
            "user_id": id,
            **dict(zip(("age", "city", "province"), life, strict=True)),
            "online": id != 10,
            "gender": "m" if id == 11 else "f",
            "time": now() - (0 if id in (8, 9) else 5 * RECENT_MILLIS),
        }
        for id, life in enumerate(lives, 1)
    )
    # `by_url` searches through REST, which sees a write only after a refresh.
    db["people"].bulk(people, id_field="user_id", refresh=True)


def show(title: str, ranked: list[tuple[int, float]]) -> None:
    print(f"{title}:", ", ".join(f"#{id} {score:g}" for id, score in ranked))


def main(target: str | None = None) -> None:
    user = {"user_id": 11, "age": 20, "city": 287, "province": 9, "seeks": "f"}
    with shoal.connect(target) if target and "://" in target else shoal.open(target) as db:
        populate(db)
        publish(db, WEIGHTS)
        show("Ranked", best := recommend(db, user))
        mark_seen(db, user, [id for id, _ in best[:3]])
        show("Without the three seen", recommend(db, user))
        publish(db, WEIGHTS | {"province": 8, "recent": 10})
        show("With new weights", recommend(db, user))
        show("By URL, from the fourth", by_url(db))


if __name__ == "__main__":
    main(*sys.argv[1:2])
