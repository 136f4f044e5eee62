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
        it | {"at": datetime.fromisoformat(it["inserttime"])} for it in events if it["user_id"] == 7
    ]
    paid = [it for it in own if it["type"] == "pay"]

    total = pytest.approx(sum(it["amount"] for it in paid))
    largest = max(it["amount"] for it in own)
    assert db.sql(features.BY_USER, [7]).rows == [[len(own), total, largest, 3, own[-1]["at"]]]

    since, months = today - timedelta(days=15), Counter()
    for it in paid:
        months[it["at"].month] += it["amount"] * (it["at"] >= since)
    found = db.sql(features.BY_PHONE_AND_MONTH, ["10000000007", since, today])
    assert {month.month: amount for month, amount in found} == pytest.approx(months)

    mentions = Counter(it["user_id"] for it in events if "退款" in it["content"])
    most = sorted(map(list, mentions.items()), key=lambda it: (-it[1], it[0]))[:3]
    assert db.sql(features.BY_KEYWORD, ["%退款%"]).rows == most
    complaints = sum("质量" in it["content"] or "客服" in it["content"] for it in own)
    assert db.sql(features.BY_WORDS, [7, "质量 客服"]).rows == [[complaints]]
