"""Reading the options of one processor."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from shoal._actions.ingest.document import MISSING, Document, Step
from shoal._actions.ingest.templates import Template, text_template
from shoal._core.analysis import Regex
from shoal._errors import BadRequest, with_details
from shoal._state.cluster_state import Json

_MAX_PATTERN_BYTES = 128 << 20


class Patterns:
    """Compiles the regular expressions of one pipeline. A short one can take a megabyte."""

    def __init__(self) -> None:
        self._bytes = 0

    def compile(self, pattern: str) -> Regex:
        regex = Regex(pattern)
        self._bytes += regex.size
        if self._bytes > _MAX_PATTERN_BYTES:
            most = _MAX_PATTERN_BYTES >> 20
            raise BadRequest(f"the patterns of a pipeline may take {most} MB once compiled")
        return regex


class Options:
    """Each option is taken once, so what is left at the end is unknown."""

    def __init__(self, kind: str, given: Json, patterns: Patterns) -> None:
        self.kind = kind
        self.patterns = patterns
        self.tag: str | None = None
        self._left = dict(given)
        self.tag = self.take("tag", str, None)

    def has(self, name: str) -> bool:
        return self._left.get(name) is not None

    def take(self, name: str, expected: Any, default: Any = MISSING) -> Any:
        if (value := self._left.pop(name, None)) is None:
            if default is MISSING:
                raise self.error(name, "is required")
            return default
        try:
            return msgspec.convert(value, expected, strict=False)
        except msgspec.ValidationError as error:
            raise self.error(name, f"is malformed: {error}") from None

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.take(name, bool, default))

    def choice(self, name: str, choices: Collection[str], default: Any = MISSING) -> str:
        value: str = self.take(name, str, default)
        if value not in choices:
            raise self.error(name, f"is one of {', '.join(choices)}, not [{value}]")
        return value

    def template(self, name: str, default: Any = MISSING) -> Template:
        text = self.take(name, str, default)
        with self.checking(name):
            return text_template(text)

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """Blames the option for a `BadRequest`."""
        try:
            yield
        except BadRequest as error:
            raise self.error(name, f"is not valid: {error}") from None

    def converting(self, convert: Callable[[Any], Any]) -> Step:
        """The step of a processor that has `field`, `target_field` and `ignore_missing`."""
        return self.converting_within(lambda value, _: convert(value))

    def converting_within(self, convert: Callable[[Any, Document], Any]) -> Step:
        """As `converting`, for a processor that needs the document too."""
        field = self.take("field", str)
        target = self.take("target_field", str, field)
        ignore_missing = self.flag("ignore_missing")

        def step(document: Document) -> None:
            if ignore_missing and document.find(field) in (MISSING, None):
                return
            value = document.get(field)
            try:
                if value is None:
                    raise BadRequest("it is null")
                converted = convert(value, document)
            except BadRequest as error:
                raise BadRequest(f"[{self.kind}] cannot take [{field}]: {error}") from None
            document.set(target, converted)

        return step

    def check_all_taken(self) -> None:
        for name in self._left:
            raise self.error(name, "does not exist")

    def error(self, name: str, fault: str) -> BadRequest:
        tag = {"processor_tag": self.tag} if self.tag else {}
        reason = f"the option [{name}] of the processor [{self.kind}] {fault}"
        error = BadRequest(reason, type="parse_exception")
        return with_details(error, processor_type=self.kind, property_name=name, **tag)
