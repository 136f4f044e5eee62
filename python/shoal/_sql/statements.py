"""From the text of a statement to its syntax tree. No text is parsed twice while it is cached."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from shoal._errors import BadRequest
from shoal._sql.dialect import NAMES, ElasticsearchSql
from shoal._sql.terms import MAX_DEPTH, too_complex, unsupported

MAX_LENGTH = 500_000
_LONG = 4096
_DIALECT = ElasticsearchSql()
_UNSUPPORTED = {
    "JOIN": "joins",
    "OVER": "window functions",
    **{word: word for word in ("UNION", "INTERSECT", "EXCEPT", "PIVOT", "ILIKE", "EXISTS")},
}
_AFTER_A_LIST = ("R_PAREN", "COMMA", "FROM", "HAVING", "ORDER_BY", "LIMIT", "SEMICOLON")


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
    """Room for what it has been compiled to."""


def parse(text: str) -> Statement:
    if len(text) > MAX_LENGTH:
        raise _syntax(f"a statement may have {MAX_LENGTH:,} characters; pass values as parameters")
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
    try:
        tokens = _DIALECT.tokenize(text)
    except TokenError:
        raise _syntax("the statement has a quote or a comment that is never closed") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise _syntax("the statement is empty")
    if tokens[0].token_type != TokenType.SELECT:
        return Statement(_show(tokens), 0, None)
    _screen(tokens)
    # The parser reads a parameter's number from its token.
    marks = [token for token in tokens if token.token_type == TokenType.PLACEHOLDER]
    for number, token in enumerate(marks):
        token.text = str(number)
    try:
        tree = _DIALECT.parser().parse(tokens, text)[0]
    except ParseError as error:
        raise _explained(error) from None
    except RecursionError:
        raise too_complex() from None
    if not isinstance(tree, exp.Select):
        raise unsupported("this form of SELECT")
    source = tree.args.get("from_")
    return Statement(tree, len(marks), source.this.this if source else None)


_parse_short = lru_cache(maxsize=512)(_parse)
_parse_long = lru_cache(maxsize=8)(_parse)


def _screen(tokens: list[Token]) -> None:
    """Names what is unsupported, refuses what sqlglot would let pass, and marks the words that are
    keywords only in one place."""
    depth = 0
    for before, token in pairwise(tokens):
        kind, word = token.token_type, _word(token)
        depth += (kind == TokenType.L_PAREN) - (kind == TokenType.R_PAREN)
        if depth > MAX_DEPTH:
            raise too_complex()
        if kind == TokenType.SELECT and before.token_type != TokenType.SEMICOLON:
            raise unsupported("subqueries")
        if kind == TokenType.SEMICOLON:
            raise _syntax("give one statement at a time")
        if word in _UNSUPPORTED and before.token_type not in (TokenType.DOT, TokenType.ALIAS):
            raise unsupported(_UNSUPPORTED[word])
        if TokenType.COMMA in (before.token_type, kind) and (
            before.token_type.name in ("COMMA", "L_PAREN", "GROUP_BY", "ORDER_BY")
            and kind.name in _AFTER_A_LIST
        ):
            raise _syntax(f"line {token.line}:{token.col}: a comma has nothing beside it")
        if kind in (TokenType.NUMBER, TokenType.PLACEHOLDER) and _word(before) in ("OFFSET", "TOP"):
            before.token_type = TokenType[_word(before)]
    if tokens[-1].token_type.name in ("COMMA", "GROUP_BY", "ALIAS", "WHERE", "HAVING", "LIMIT"):
        raise _syntax(f"the statement ends too early, at [{tokens[-1].text}]")


def _show(tokens: list[Token]) -> Show:
    words = [
        {TokenType.STRING: "'", TokenType.IDENTIFIER: '"'}.get(it.token_type, it.text.upper())
        for it in tokens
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
            return Show(subject, "*", *(it.text for it in tokens[1 - len(rest) :: 2]))
        case [_] if tokens[-1].token_type in NAMES and subject != "FUNCTIONS":
            return Show(subject, tokens[-1].text)
    raise _syntax("expected LIKE 'a%' or a table, in double quotes if it has signs: \"events-*\"")


def _word(token: Token) -> str:
    return token.text.upper() if token.token_type == TokenType.VAR else ""


def _explained(error: ParseError) -> BadRequest:
    about = error.errors[0] if error.errors else {}
    reason, near = str(about.get("description") or error), about.get("highlight") or ""
    if "recursion" in reason:
        return too_complex()
    if "<" in reason or "Unexpected token" in reason:  # These show sqlglot's classes.
        reason = "Something is missing or out of place"
    column = max(1, (about.get("col") or 1) - len(near) + 1)
    place = f"line {about.get('line') or 1}:{column}, near [{near:.40}]"
    return _syntax(f"{place}: {reason[0].lower()}{reason[1:]}")


def _syntax(reason: str) -> BadRequest:
    return BadRequest(reason, type="parsing_exception")
