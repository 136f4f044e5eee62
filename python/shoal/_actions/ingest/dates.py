"""The processors that read a date: `date` and `date_index_name`."""

from __future__ import annotations

import re
import time
from contextlib import suppress

from shoal import _core
from shoal._actions.ingest.document import Document, Step, as_text
from shoal._actions.ingest.options import Options
from shoal._actions.resolve.names import resolve_date_math
from shoal._errors import BadRequest

_ISO = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
_NAMED = {
    "ISO8601": "strict_date_optional_time",
    "UNIX": "epoch_second",
    "UNIX_MS": "epoch_millis",
}
_TAI64N = re.compile(r"@?4([0-9a-fA-F]{15})([0-9a-fA-F]{8})")
_TAI_AHEAD_MILLIS = 10_000
_YEAR_LETTERS = re.compile(r"[yuY_]")
_QUOTED = re.compile(r"'[^']*'")


class _Reader:
    """The options that both processors have."""

    def __init__(self, options: Options, formats: list[str], name: str) -> None:
        self._field = options.take("field", str)
        self.zone = options.template("timezone", "UTC")
        locale = options.take("locale", str, "ENGLISH")
        if re.split("[-_]", locale.lower())[0] not in ("en", "english", "root", "us", "uk"):
            raise options.error("locale", f"can only be English, not [{locale}]")
        self._formats = [_NAMED.get(format, format) for format in formats]
        with options.checking(name):
            for format in set(self._formats) - {"TAI64N"}:
                _core.mapping.format_date(0, format)

    def millis(self, document: Document) -> int:
        text = as_text(document.get(self._field))
        zone = self.zone(document) or "UTC"
        for format in self._formats:
            with suppress(BadRequest):
                return _parse(text, format, zone)
        raise BadRequest(
            f"[{self._field}] is [{text[:100]}], which is no date "
            f"in the formats {self._formats} and the zone [{zone}]"
        )


def date(options: Options) -> Step:
    reader = _Reader(options, options.take("formats", list[str]), "formats")
    target = options.take("target_field", str, "@timestamp")
    output = options.take("output_format", str, _ISO)
    with options.checking("output_format"):
        _core.mapping.format_date(0, output)

    def step(document: Document) -> None:
        millis, zone = reader.millis(document), reader.zone(document) or "UTC"
        document.set(target, _core.mapping.format_date(millis, output, zone))

    return step


def date_index_name(options: Options) -> Step:
    formats = options.take("date_formats", list[str], ["yyyy-MM-dd'T'HH:mm:ss.SSSXX"])
    reader = _Reader(options, formats, "date_formats")
    prefix = options.template("index_name_prefix", "")
    rounding = options.template("date_rounding")
    name_format = options.template("index_name_format", "yyyy-MM-dd")

    def step(document: Document) -> None:
        style, zone = name_format(document), reader.zone(document) or "UTC"
        day = _core.mapping.format_date(reader.millis(document), style, zone)
        name = f"<{prefix(document)}{{{day}||/{rounding(document)}{{{style}|{zone}}}}}>"
        resolve_date_math(name)  # A bad rounding is this processor's failure.
        document.set("_index", name)

    return step


def _parse(text: str, format: str, zone: str) -> int:
    if format == "TAI64N":
        if not (label := _TAI64N.fullmatch(text)):
            raise BadRequest("not a TAI64N label")
        return 1000 * int(label[1], 16) + int(label[2], 16) // 1_000_000 - _TAI_AHEAD_MILLIS
    if format.startswith("epoch_"):
        return _core.mapping.parse_date(text, format)
    if format == _NAMED["ISO8601"]:
        text = text.replace(" ", "T", 1)
    elif "M" in format and not _YEAR_LETTERS.search(_QUOTED.sub("", format)):
        # As in syslog, a date with no year is of this one.
        text, format = f"{time.gmtime().tm_year} {text}", f"yyyy {format}"
    return _core.mapping.parse_date(text, format, zone)
