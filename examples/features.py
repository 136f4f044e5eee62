"""Features of a user from months of events, each computed by one SQL statement.

    python examples/features.py [FOLDER or URL]

docs/features.md explains it.
"""

import random
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

import shoal

Event = dict[str, Any]

TEMPLATE = {
    "index_patterns": ["events-*"],
    "template": {
        "settings": {"number_of_shards": 9},
        "mappings": {
            "dynamic": False,
            "properties": {
                "user_id": {"type": "long"},
                "phone": {"type": "keyword"},
                "type": {"type": "keyword"},
                "amount": {"type": "double"},
                "inserttime": {"type": "date"},
                "content": {
                    "type": "text",
                    "analyzer": "jieba_search",
                    "search_analyzer": "jieba",
                    "fields": {"whole": {"type": "wildcard"}},
                },
            },
        },
    },
}

BY_USER = """
    SELECT COUNT(*) AS events,
           SUM(CASE WHEN type = 'pay' THEN amount ELSE 0 END) AS paid,
           MAX(amount) AS largest,
           COUNT(DISTINCT type) AS kinds,
           MAX(inserttime) AS last_seen
    FROM "events-*" WHERE user_id = ?"""
LAST_30_DAYS = """
    SELECT type, COUNT(*) AS events, ROUND(AVG(amount), 2) AS mean
    FROM "events-*" WHERE user_id = ? AND inserttime > NOW() - INTERVAL 30 DAYS
    GROUP BY type ORDER BY events DESC, type"""
BY_PHONE_AND_MONTH = """
    SELECT HISTOGRAM(inserttime, INTERVAL 1 MONTH) AS month, ROUND(SUM(amount), 2) AS paid
    FROM "events-*" WHERE phone = ? AND type = 'pay' AND inserttime >= ? AND inserttime < ?
    GROUP BY month"""
BY_KEYWORD = """
    SELECT user_id, COUNT(*) AS mentions FROM "events-*" WHERE content LIKE ?
    GROUP BY user_id ORDER BY mentions DESC, user_id LIMIT 3"""
BY_WORDS = """
    SELECT COUNT(*) AS complaints FROM "events-*" WHERE user_id = ? AND MATCH(content, ?)"""


def month(event: Event) -> str:
    return f"events-{event['inserttime'][:7]}"


def write(db: shoal.Database, events: Iterable[Event]) -> None:
    """An event's index and id follow from its own fields, so a repeat overwrites it."""
    for name, of_the_month in groupby(events, month):
        keyed = (
            {"key": "{user_id}|{type}|{inserttime}|{amount}".format_map(event)} | event
            for event in of_the_month
        )
        db[name].bulk(keyed, id_field="key")


def sample(today: datetime, days: int) -> Iterator[Event]:
    """A day's events depend on its date alone, so that every run makes the same ones."""
    remarks = [
        "物流很快，非常满意",
        "质量太差，申请退款",
        "客服态度不好",
        "已经收到退款了",
        "还会再来买",
    ]
    for ago in range(days, 0, -1):
        day = today - timedelta(days=ago)
        rng = random.Random(day.toordinal())
        for second in sorted(rng.sample(range(86_400), 10)):
            user = rng.choice([7, 7, 7, rng.randint(1, 20)])
            yield {
                "user_id": user,
                "phone": f"100{user:08d}",
                "type": rng.choice(["view", "view", "click", "pay"]),
                "amount": rng.randint(100, 20_000) / 100,
                "inserttime": (day + timedelta(seconds=second)).isoformat(),
                "content": rng.choice(remarks),
            }


def show(title: str, result: shoal.SqlResult) -> None:
    print(f"\n{title}")
    for row in result:
        print(" ", *(f"{name}={value}" for name, value in zip(result.columns, row, strict=True)))


def main(target: str | None = None) -> None:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    with shoal.connect(target) if target and "://" in target else shoal.open(target) as db:
        db.request("PUT", "/_index_template/events", TEMPLATE)
        for delivery in ("first", "second"):
            write(db, sample(today, days=90))
            print(f"After the {delivery} delivery there are {db['events-*'].count()} events.")

        show("User 7", db.sql(BY_USER, [7]))
        show("User 7, in the last 30 days", db.sql(LAST_30_DAYS, [7]))
        period = [today - timedelta(days=60), today]
        show("Paid from one phone", db.sql(BY_PHONE_AND_MONTH, ["10000000007", *period]))
        show("Who writes 退款 most", db.sql(BY_KEYWORD, ["%退款%"]))
        show("User 7's complaints", db.sql(BY_WORDS, [7, "质量 客服"]))


if __name__ == "__main__":
    main(*sys.argv[1:2])
