"""The processors that rewrite strings."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shoal._actions.ingest.allowance import MAX_BYTES, too_large
from shoal._actions.ingest.document import Document, Step, as_text
from shoal._actions.ingest.options import Options
from shoal._core.analysis import Regex
from shoal._errors import BadRequest

_BLANKS = "".join(map(chr, range(0x21)))
_LEAST_PART_BYTES = len('"",')


def lowercase(options: Options) -> Step:
    return _on_strings(options, str.lower)


def uppercase(options: Options) -> Step:
    return _on_strings(options, str.upper)


def trim(options: Options) -> Step:
    return _on_strings(options, lambda text: text.strip(_BLANKS))


def gsub(options: Options) -> Step:
    pattern = options.take("pattern", str)
    regex = _regex(options, "pattern", pattern)
    replacement = options.take("replacement", str)
    with options.checking("replacement"):
        regex.check_replacement(replacement)

    def replaced(value: Any, document: Document) -> Any:
        texts = list(map(_string, value if isinstance(value, list) else [value]))
        most = max(MAX_BYTES, document.allowance.size)
        with document.allowance.matching() as seconds:
            if (results := regex.replace(texts, replacement, most, seconds)) is None:
                raise too_large()
        return results if isinstance(value, list) else results[0]

    return options.converting_within(replaced)


def split(options: Options) -> Step:
    separator = _regex(options, "separator", options.take("separator", str))
    preserve_trailing = options.flag("preserve_trailing")

    def parts(value: Any, document: Document) -> list[str]:
        text = _string(value)
        with document.allowance.matching() as seconds:
            if (found := separator.split(text, MAX_BYTES // _LEAST_PART_BYTES, seconds)) is None:
                raise too_large()
        while text and found and not found[-1] and not preserve_trailing:
            found.pop()
        return found

    return options.converting_within(parts)


def join(options: Options) -> Step:
    separator: str = options.take("separator", str)

    def joined(value: Any) -> str:
        if not isinstance(value, list):
            raise BadRequest("it is not a list")
        if len(separator) * (len(value) - 1) > MAX_BYTES:
            raise too_large()
        return separator.join(map(as_text, value))

    return options.converting(joined)


def _on_strings(options: Options, change: Callable[[str], str]) -> Step:
    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [change(_string(item)) for item in value]
        return change(_string(value))

    return options.converting(changed)


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise BadRequest(f"[{as_text(value)[:100]}] is not a string")
    return value


def _regex(options: Options, name: str, source: str) -> Regex:
    try:
        return options.patterns.compile(source)
    except BadRequest as error:
        raise options.error(
            name, f"is not a regular expression that shoal takes: {error}"
        ) from None
