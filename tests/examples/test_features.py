from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from examples import features


def test_the_program_runs_and_a_repeat_is_harmless(capsys):
    features.main()
    out = capsys.readouterr().out
    assert out.count("there are 900 events") == 2
    assert all(
        name in out for name in ("last_seen=", "mean=", "month=", "mentions=", "complaints=")
    )


def test_the_features_are_those_that_python_computes(db):
    today = datetime(2025, 3, 10, tzinfo=UTC)
    events = list(features.sample(today, days=20))
    db.request("PUT", "/_index_template/events", features.TEMPLATE)
    features.write(db, events)
    assert len(db.request("GET", "/_cat/shards?format=json&h=prirep")) >= 2 * 9
    own = [
        event | {"at": datetime.fromisoformat(event["inserttime"])}
        for event in events
        if event["user_id"] == 7
    ]
    paid = [event for event in own if event["type"] == "pay"]

    total = pytest.approx(sum(event["amount"] for event in paid))
    largest = max(event["amount"] for event in own)
    assert db.sql(features.BY_USER, [7]).rows == [[len(own), total, largest, 3, own[-1]["at"]]]

    since, months = today - timedelta(days=15), Counter()
    for event in paid:
        months[event["at"].month] += event["amount"] * (event["at"] >= since)
    found = db.sql(features.BY_PHONE_AND_MONTH, ["10000000007", since, today])
    assert {month.month: amount for month, amount in found} == pytest.approx(months)

    mentions = Counter(event["user_id"] for event in events if "退款" in event["content"])
    most = sorted(map(list, mentions.items()), key=lambda mention: (-mention[1], mention[0]))[:3]
    assert db.sql(features.BY_KEYWORD, ["%退款%"]).rows == most
    complaints = sum("质量" in event["content"] or "客服" in event["content"] for event in own)
    assert db.sql(features.BY_WORDS, [7, "质量 客服"]).rows == [[complaints]]
