"""Dates at the end of the calendar, such as the 9999-12-31 that stands for "never"."""

from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

MAPPINGS = {"properties": {"at": {"type": "date"}}}
NEVER = datetime(9999, 12, 31, 23, 59, 59, 999_000, UTC)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "America/Sao_Paulo"])
def test_functions_agree_with_pythons_calendar(db, zone):
    random, days = Random(0), 1100 * 365
    times = [NEVER - timedelta(days=random.randrange(days), hours=hour) for hour in range(200)]
    times = sorted([NEVER, NEVER - timedelta(hours=25), *times])
    db.create_index("t", mappings=MAPPINGS).bulk({"at": at} for at in times)
    statement = (
        "SELECT YEAR(at), DAY_OF_YEAR(at), HOUR(at), DATE_TRUNC('month', at), "
        "DATE_ADD('year', -7200, at), DATE_DIFF('day', DATE_TRUNC('year', at), at) "
        "FROM t ORDER BY at"
    )
    for row, at in zip(db.sql(statement, time_zone=zone), times, strict=True):
        local = at.astimezone(ZoneInfo(zone))
        day, month = local.timetuple().tm_yday, datetime(local.year, local.month, 1)
        moved = [month.replace(tzinfo=local.tzinfo), local.replace(year=local.year - 7200, fold=0)]
        assert row[:3] + row[5:] == [local.year, day, local.hour, day - 1]
        assert [time.timestamp() for time in row[3:5]] == [time.timestamp() for time in moved]


@pytest.mark.parametrize(
    ("interval", "start"),
    [
        ({"calendar_interval": "year"}, "9999-01-01T00:00:00.000Z"),
        ({"calendar_interval": "week"}, "9999-12-27T00:00:00.000Z"),
        ({"fixed_interval": "90m"}, "9999-12-31T22:30:00.000Z"),
        (
            {"calendar_interval": "day", "time_zone": "America/Denver"},
            "9999-12-31T00:00:00.000-07:00",
        ),
    ],
)
def test_a_histogram_has_the_bucket(db, interval, start):
    index = db.create_index("t", mappings=MAPPINGS)
    index.bulk([{"at": "2025-06-01"}, {"at": NEVER}])
    histogram = {"date_histogram": {"field": "at", "min_doc_count": 1, **interval}}
    buckets = index.search(aggs={"it": histogram}).aggregations["it"]["buckets"]
    assert [bucket["key_as_string"] for bucket in buckets[1:]] == [start]


def test_the_year_after_the_last(db):
    db.create_index("t", mappings=MAPPINGS).put({"at": NEVER})
    assert db.sql("SELECT YEAR(at), DAY(at) FROM t", time_zone="+08:00").rows == [[10000, 1]]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York"])
def test_a_zone_does_not_push_a_date_off_the_calendar(db, zone):
    ends = [datetime.min.replace(tzinfo=UTC), NEVER]
    db.create_index("t", mappings=MAPPINGS).bulk(({"at": at} for at in ends), refresh=True)
    statement = "SELECT at FROM t ORDER BY at"
    assert db.sql(statement, time_zone=zone).rows == [[at] for at in ends]
    [text] = db.request("POST", "/_sql", {"query": statement, "time_zone": zone})["rows"][1]
    assert text.startswith("9999-12-31T")
    assert datetime.fromisoformat(text) == NEVER
