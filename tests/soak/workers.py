"""The soak's work. Each writer owns some ids, so it knows exactly what they must hold."""

import json
import random
import sys

import shoal

IDS = 5000
WORDS = [f"w{n}" for n in range(5000)] + ["鱼群", "海洋", "搜索"]
MAPPINGS = {
    "properties": {
        "text": {"type": "text"},
        "writer": {"type": "keyword"},
        "n": {"type": "long"},
        "double": {"type": "long"},
        "at": {"type": "date"},
    }
}


def words(rng, count):
    return " ".join(WORDS[int(len(WORDS) ** rng.random()) - 1] for _ in range(count))


def numbers(rng):
    """Always changed together, so that a reader can tell a write half done."""
    n = rng.randrange(10**6)
    return {"n": n, "double": 2 * n}


def document(rng, writer):
    id = f"{writer}-{rng.randrange(IDS)}"
    at = 1_700_000_000_000 + rng.randrange(30 * 86_400_000)
    return {"id": id, "writer": writer, "text": words(rng, 40), "at": at, **numbers(rng)}


def write(index, rng, writer, model):
    new, dice = document(rng, writer), rng.random()
    id = new["id"]
    if dice < 0.05:
        batch = [document(rng, writer) for _ in range(rng.randint(1, 300))]
        index.bulk(batch, id_field="id")
        model.update((each["id"], each) for each in batch)
    elif dice < 0.5:
        assert index.put(new, id).result == ("updated" if id in model else "created")
        model[id] = new
    elif dice < 0.7 and id in model:
        change = numbers(rng)
        index.update(id, change)
        model[id] |= change
    elif dice < 0.9:
        assert index.delete(id).result == ("deleted" if model.pop(id, None) else "not_found")
    got = index.get(id)
    assert (got and got.source) == model.get(id)


def search(index, rng):
    query = rng.choice(
        [
            {"match": {"text": words(rng, 3)}},
            {"match_phrase": {"text": words(rng, 2)}},
            {"prefix": {"text": f"w{rng.randrange(100)}"}},
            f"text:({words(rng, 1)} AND {words(rng, 1)}) AND n:>{rng.randrange(10**6)}",
        ]
    )
    sums = {field: {"sum": {"field": field}} for field in ("n", "double")}
    days = {"date_histogram": {"field": "at", "calendar_interval": "day"}, "aggs": sums}
    found = index.search(query, sort=rng.choice([None, ["n"]]), aggs={"days": days})
    assert all(hit.source["double"] == 2 * hit.source["n"] for hit in found.hits)
    buckets = found.aggregations["days"]["buckets"]
    assert sum(bucket["doc_count"] for bucket in buckets) == found.total
    assert all(bucket["double"]["value"] == 2 * bucket["n"]["value"] for bucket in buckets)
    assert len(index.search(query, size=5, track_total_hits=False).hits) <= 5


def maintain(index, rng):
    rng.choices([index.refresh, index.flush, lambda: index.force_merge(1)], [20, 2, 1])[0]()


def write_until_killed(folder, seed):
    """Prints each batch before it is sent, so the next line shows that it was acknowledged."""
    rng, index = random.Random(seed), shoal.open(folder)["soak"]
    for _ in range(100_000):
        batch = [document(rng, "killed") for _ in range(rng.randint(1, 20))]
        print(json.dumps(batch), flush=True)
        index.bulk(batch, id_field="id", refresh=rng.random() < 0.1)


if __name__ == "__main__":
    write_until_killed(*sys.argv[1:])
