"""The processors that rewrite strings."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from typing import Any

from shoal._actions.ingest.document import Step, as_text
from shoal._actions.ingest.options import Options
from shoal._errors import BadRequest

_BLANKS = "".join(map(chr, range(0x21)))
_JAVA_GROUPS = re.compile(r"\\k<(\w+)>|\\Q(.*?)(?:\\E|$)|\\.|(\(\?<)(?=[A-Za-z])", re.DOTALL)
_REFERENCE = re.compile(r"\\(.)|\$(\d+)|\$\{(\w+)\}|([$\\])", re.DOTALL)


def lowercase(options: Options) -> Step:
    return _on_strings(options, str.lower)


def uppercase(options: Options) -> Step:
    return _on_strings(options, str.upper)


def trim(options: Options) -> Step:
    return _on_strings(options, lambda text: text.strip(_BLANKS))


def gsub(options: Options) -> Step:
    pattern = _regex(options, "pattern")
    given = options.take("replacement", str)
    with options.checking("replacement"):
        replacement = _REFERENCE.sub(lambda found: _reference(found, pattern), given)
    return _on_strings(options, lambda text: pattern.sub(replacement, text))


def split(options: Options) -> Step:
    separator = _regex(options, "separator")
    preserve_trailing = options.flag("preserve_trailing")

    def pieces(value: Any) -> list[str]:
        text, start, found = _string(value), 0, []
        for match in separator.finditer(text):
            if match.end():  # An empty match at the start makes no empty piece.
                found.append(text[start : match.start()])
                start = match.end()
        found.append(text[start:])
        while text and found and not found[-1] and not preserve_trailing:
            found.pop()
        return found

    return options.converting(pieces)


def join(options: Options) -> Step:
    separator: str = options.take("separator", str)

    def joined(value: Any) -> str:
        if not isinstance(value, list):
            raise BadRequest("it is not a list")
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


def _regex(options: Options, name: str) -> re.Pattern[str]:
    """Java's syntax, as far as Python's engine can follow it. The rest is refused."""

    def translated(found: re.Match[str]) -> str:
        named, quoted, opening = found.groups()
        if quoted is not None:
            return re.escape(quoted)
        return f"(?P={named})" if named else "(?P<" if opening else found[0]

    source = _JAVA_GROUPS.sub(translated, options.take(name, str))
    try:
        # Nested sets and `&&` mean something in Java, and Python only warns that they will.
        with warnings.catch_warnings(action="error", category=FutureWarning):
            return re.compile(source, re.ASCII)
    except (re.error, FutureWarning, RecursionError, OverflowError, ValueError) as error:
        raise options.error(
            name, f"is not a regular expression that shoal reads: {error}"
        ) from None


def _reference(found: re.Match[str], pattern: re.Pattern[str]) -> str:
    """One of Java's `\\x`, `$1` and `${name}`, as Python writes it."""
    escaped, digits, name, stray = found.groups()
    if stray:
        raise BadRequest(f"a lone [{stray}] needs a backslash before it")
    if escaped:
        return escaped.replace("\\", "\\\\")
    if name in pattern.groupindex:
        return f"\\g<{name}>"
    # A number is read for as long as it names a group.
    for end in range(min(len(digits or ""), 3), 0, -1):
        if int(digits[:end]) <= pattern.groups:
            return f"\\g<{int(digits[:end])}>{digits[end:]}"
    raise BadRequest(f"the pattern has no group [{found[0]}]")
