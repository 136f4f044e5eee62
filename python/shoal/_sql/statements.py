"""From the text of a statement to its syntax tree. No text is parsed twice while it is cached."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from shoal._core import cancel
from shoal._core.memory import Reservation
from shoal._errors import BadRequest
from shoal._sql.dialect import NAMES, ElasticsearchSql, Respelling, syntax_error
from shoal._sql.stoppable import make_stoppable
from shoal._sql.terms import too_complex, unsupported

MAX_LENGTH = 500_000
_LONG = 4096
# A token, its respelling and its node in the tree.
_BYTES_PER_TOKEN = 600
_DIALECT = ElasticsearchSql()


class Show(NamedTuple):
    subject: str
    """TABLES, COLUMNS or FUNCTIONS."""
    table: str
    pattern: str | None = None
    escape: str | None = None


@dataclass
class Statement:
    tree: exp.Select | Show
    parameters: int
    table: str | None
    plans: dict[Any, Any] = field(default_factory=dict)
    """A cache of the plans that the statement has been compiled to."""


def parse(text: str) -> Statement:
    if len(text) > MAX_LENGTH:
        raise syntax_error(
            f"a statement may have {MAX_LENGTH:,} characters; pass values as parameters"
        )
    return _parse_long(text) if len(text) > _LONG else _parse_short(text)


def split(text: str) -> tuple[list[str], str]:
    """The statements that a semicolon ends, and what is left."""
    try:
        tokens = _DIALECT.tokenize(text)
    except TokenError:
        return [], text
    whole, start = [], None
    for token in tokens:
        if token.token_type != TokenType.SEMICOLON:
            start = token.start if start is None else start
        elif start is not None:
            whole.append(text[start : token.start])
            start = None
    return whole, "" if start is None else text[start:]


def _parse(text: str) -> Statement:
    tokenizer, parser = _DIALECT.tokenizer(), _DIALECT.parser()
    if len(text) > _LONG:
        make_stoppable(tokenizer, parser)
    try:
        tokens = tokenizer.tokenize(text)
    except TokenError:
        # The tokenizer reports every exception as this one, a stop included.
        cancel.check()
        raise syntax_error("the statement has a quote or a comment that is never closed") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise syntax_error("the statement is empty")
    if tokens[0].token_type != TokenType.SELECT:
        return Statement(_show(tokens), 0, None)
    try:
        with Reservation() as memory:
            memory.add(_BYTES_PER_TOKEN * len(tokens))
            respelled = Respelling(tokens, text)
            tree = parser.parse(respelled.tokens, text)[0]
    except ParseError as error:
        raise _explained(error) from None
    except RecursionError:
        raise too_complex() from None
    if not isinstance(tree, exp.Select) or len(tree.expressions) != len(respelled.items):
        raise unsupported("this form of SELECT")
    if tree.args.get("joins"):
        raise unsupported("joins")
    for item, written in zip(tree.expressions, respelled.items, strict=True):
        item.meta["text"] = written
    source = tree.args.get("from_")
    return Statement(tree, respelled.parameters, source.this.name if source else None)


_parse_short = lru_cache(maxsize=512)(_parse)
_parse_long = lru_cache(maxsize=8)(_parse)


def _show(tokens: list[Token]) -> Show:
    words = [
        {TokenType.STRING: "'", TokenType.IDENTIFIER: '"'}.get(token.token_type, token.text.upper())
        for token in tokens
    ]
    match words:
        case ["DESCRIBE" | "DESC", *rest] | ["SHOW", "COLUMNS", "FROM" | "IN", *rest] if rest:
            subject = "COLUMNS"
        case ["SHOW", "TABLES" | "FUNCTIONS" as subject, *rest]:
            pass
        case ["SHOW" | "DESCRIBE" | "DESC", *_]:
            raise unsupported(f"[{' '.join(words[:3]):.60}]; try SHOW TABLES or DESCRIBE a_table")
        case _:
            raise unsupported(f"[{tokens[0].text:.40}]; it has SELECT, SHOW and DESCRIBE")
    match rest:
        case []:
            return Show(subject, "*")
        case ["LIKE", "'"] | ["LIKE", "'", "ESCAPE", "'"]:
            return Show(subject, "*", *(token.text for token in tokens[1 - len(rest) :: 2]))
        case [_] if tokens[-1].token_type in NAMES and subject != "FUNCTIONS":
            return Show(subject, tokens[-1].text)
    raise syntax_error(
        "expected LIKE 'a%' or a table, in double quotes if it has signs: \"events-*\""
    )


def _explained(error: ParseError) -> BadRequest:
    about = error.errors[0] if error.errors else {}
    reason, near = str(about.get("description") or error), about.get("highlight") or ""
    if "recursion" in reason:
        return too_complex()
    if "<" in reason or "Unexpected token" in reason:  # These show sqlglot's classes.
        reason = "Something is missing or out of place"
    column = max(1, (about.get("col") or 1) - len(near) + 1)
    place = f"line {about.get('line') or 1}:{column}, near [{near:.40}]"
    return syntax_error(f"{place}: {reason[0].lower()}{reason[1:]}")
