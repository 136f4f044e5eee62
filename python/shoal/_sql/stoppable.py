"""sqlglot's tokenizer and parser, made to stop with the request. A long statement takes seconds.

sqlglot has no hook for this, so a method that it calls for each token is overridden. Its compiled
build cannot be subclassed, and runs to the end.
"""

from __future__ import annotations

from functools import cache
from inspect import isfunction
from typing import Any

from sqlglot.parser import Parser
from sqlglot.tokens import Tokenizer

from shoal._core import cancel


def make_stoppable(tokenizer: Tokenizer, parser: Parser) -> None:
    for worker, method in ((tokenizer._core, "_add"), (parser, "_advance")):
        base: type = type(worker)
        worker.__class__ = _checking(base, method)


@cache
def _checking(base: type, name: str) -> type:
    """A subclass whose method `name` first looks for a reason to stop."""
    method = getattr(base, name, None)
    if not isfunction(method):
        return base

    def checked(*args: Any, **options: Any) -> Any:
        cancel.check()
        return method(*args, **options)

    return type(base.__name__, (base,), {"__slots__": (), name: checked})
