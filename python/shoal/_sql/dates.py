"""The functions of dates, intervals, and HISTOGRAM. Each works in the request's time zone."""

from __future__ import annotations

import re

from shoal._sql.functions import Call, Function
from shoal._sql.terms import Term, convert, invalid, literal, term, unsupported

_UNITS = {
    spelling: names.split()[0]
    for names in (
        "century centuries",
        "decade decades",
        "year years yy yyyy",
        "quarter quarters qq q",
        "month months mm m",
        "week weeks wk ww",
        "day days dd d",
        "hour hours hh",
        "minute minutes mi n",
        "second seconds ss s",
        "millisecond milliseconds ms",
    )
    for spelling in names.split()
}
_MILLIS = {"hour": 3_600_000, "minute": 60_000, "second": 1000, "millisecond": 1}
_OTHER_PARTS = {
    **dict.fromkeys(("dayofyear", "dy", "y"), "day_of_year"),
    **dict.fromkeys(("weekday", "weekdays", "dw"), "day_of_week"),
}
_PARTS = {
    "YEAR": "year",
    "QUARTER": "quarter",
    "MONTH MONTH_OF_YEAR": "month",
    "WEEK WEEK_OF_YEAR": "week",
    "ISO_WEEK_OF_YEAR ISOWEEKOFYEAR ISOWEEK IWOY IW": "iso_week",
    "DAY DAY_OF_MONTH DAYOFMONTH DOM": "day",
    "DAY_OF_YEAR DAYOFYEAR DOY": "day_of_year",
    "DAY_OF_WEEK DAYOFWEEK DOW": "day_of_week",
    "ISO_DAY_OF_WEEK ISODAYOFWEEK ISODOW IDOW": "iso_day_of_week",
    "HOUR HOUR_OF_DAY": "hour",
    "MINUTE MINUTE_OF_HOUR": "minute",
    "MINUTE_OF_DAY": "minute_of_day",
    "SECOND SECOND_OF_MINUTE": "second",
}
# MySQL's specifiers, as Java's.
_SPECIFIERS = dict(
    zip(
        "YymcbMdejaWHkhIlispTf",
        "yyyy yy MM M MMM MMMM dd d DDD EEE EEEE HH H hh hh h mm ss a HH:mm:ss SSSSSS".split(),  # noqa: SIM905
        strict=True,
    ),
    S="ss",
    r="hh:mm:ss a",
)


def unit_named(name: str, user: str) -> str:
    if name.lower() not in _UNITS:
        raise invalid(f"{user} needs a unit from millisecond to century, not [{name:.40}]")
    return _UNITS[name.lower()]


def with_interval(call: Call, op: str) -> Term:
    """Arithmetic in which an operand is an interval."""
    first, last = call.args[0], call.args[-1]
    interval, other = (last, first) if last.type == "interval" else (first, last)
    unit, count = interval.args
    if op == "negate" or (op == "subtract" and interval is last):
        count = term("negate", "long", count)
    if op == "multiply":
        count = term(op, "long", count, call.coerce(other, "long"))
    if op in ("negate", "multiply"):
        return term("interval", "interval", unit, count)
    if other.type != "interval" and (op == "add" or (op == "subtract" and interval is last)):
        date = call.coerce(other, "datetime")
        type = "datetime" if unit in _MILLIS else date.type
        return term("date_add", type, unit, count, date, call.zone)
    raise invalid("an INTERVAL can only be multiplied, added to a date or taken from one")


def _part(name: str, date: Term, zone: str) -> Term:
    if name != "week":
        return term("date_part", "integer", name, date, zone)
    # Weeks start on Sunday, and the first holds January 1: so count the year's Saturdays.
    days_left = term("subtract", "long", literal(7), _part("day_of_week", date, zone))
    saturday = term("date_add", "datetime", "day", days_left, date, zone)
    days = term("add", "long", _part("day_of_year", saturday, zone), literal(6))
    return term("divide", "integer", days, literal(7))


def _extractor(name: str) -> Function:
    return lambda call: _part(name, call.take("datetime")[0], call.zone)


def _date_part(call: Call) -> Term:
    unit, date = call.take("keyword", "datetime")
    name = call.setting(unit)
    return _part(_OTHER_PARTS.get(name.lower()) or unit_named(name, call.name), date, call.zone)


def _with_unit(op: str, gives: str, *takes: str) -> Function:
    def make(call: Call) -> Term:
        unit, *values = call.take("keyword", *takes)
        return term(op, gives, unit_named(call.setting(unit), call.name), *values, call.zone)

    return make


def _formatted(pattern: str) -> Function:
    return lambda call: term("date_format", "keyword", pattern, *call.take("datetime"), call.zone)


def _format(call: Call) -> Term:
    date, given = call.take("datetime", "keyword")
    pattern = call.setting(given)
    if call.name == "DATE_FORMAT":
        pattern = re.sub(r"%[^%]|(?:%%|[^%])+|%", _from_mysql, pattern)
    return term("date_format", "keyword", pattern, date, call.zone)


def _from_mysql(found: re.Match[str]) -> str:
    piece = found[0]
    if not piece.startswith("%") or piece.startswith("%%"):
        return "'{}'".format(piece.replace("%%", "%").replace("'", "''"))
    if piece[1:] not in _SPECIFIERS:
        raise unsupported(f"[{piece}] in DATE_FORMAT")
    return _SPECIFIERS[piece[1:]]


def _parse(call: Call) -> Term:
    text, pattern = call.take("keyword", "keyword")
    parsed = term("date_parse", "datetime", call.setting(pattern), text, call.zone)
    return convert(parsed, "date", call.zone) if call.name == "DATE_PARSE" else parsed


def _now(call: Call) -> Term:
    return term("now", "datetime", *call.take())


def _histogram(call: Call) -> Term:
    if len(call.args) != 2:
        raise invalid("HISTOGRAM takes a number and a step, or a date and an INTERVAL")
    value, step = call.args
    by_date = step.type == "interval"
    size = call.setting(step.args[1], int) if by_date else call.setting(step, (int, float))
    if size <= 0:
        raise invalid("the step of HISTOGRAM must be more than 0")
    if not by_date:
        return _rounded_down(call.coerce(value, "number"), literal(size))
    date, unit = call.coerce(value, "datetime"), step.args[0]
    if unit in _MILLIS:
        return term("histogram", "datetime", date, size * _MILLIS[unit], call.zone)
    if size == 1:
        return term("date_trunc", date.type, unit, date, call.zone)
    epoch = convert(literal("1970-01-01"), "datetime", call.zone)
    origin = term("date_trunc", "datetime", unit, epoch, call.zone)
    count = _rounded_down(term("date_diff", "long", unit, origin, date, call.zone), literal(size))
    return term("date_add", date.type, unit, count, origin, call.zone)


def _rounded_down(value: Term, step: Term) -> Term:
    if value.family == step.family == "long":
        # A remainder has the sign of the value.
        rest = term("add", "long", term("modulo", "long", value, step), step)
        return term("subtract", "long", value, term("modulo", "long", rest, step))
    steps = term("floor", "double", term("divide", "double", value, step))
    return term("multiply", "double", steps, step)


_BY_NAMES: dict[str, Function] = {
    **{names: _extractor(part) for names, part in _PARTS.items()},
    "CURRENT_DATE CURDATE TODAY": lambda call: convert(_now(call), "date", call.zone),
    "CURRENT_TIMESTAMP NOW": _now,
    "DATE_ADD DATEADD TIMESTAMP_ADD TIMESTAMPADD": _with_unit(
        "date_add", "datetime", "long", "datetime"
    ),
    "DATE_DIFF DATEDIFF TIMESTAMP_DIFF TIMESTAMPDIFF": _with_unit(
        "date_diff", "long", "datetime", "datetime"
    ),
    "DATE_FORMAT DATETIME_FORMAT": _format,
    "DATE_PARSE DATETIME_PARSE": _parse,
    "DATE_PART DATEPART": _date_part,
    "DATE_TRUNC DATETRUNC": _with_unit("date_trunc", "datetime", "datetime"),
    "DAY_NAME DAYNAME": _formatted("EEEE"),
    "HISTOGRAM": _histogram,
    "MONTH_NAME MONTHNAME": _formatted("MMMM"),
}
OF_DATES = {name: function for names, function in _BY_NAMES.items() for name in names.split()}
