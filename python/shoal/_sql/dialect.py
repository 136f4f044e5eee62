"""Elasticsearch's dialect, for sqlglot.

sqlglot knows the clauses and the operators. Operands are read here, since it would otherwise take
hundreds of words for keywords, and fields are called `date`, `index`, `values` and so on.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp, parser, tokens
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import TokenType

_RESERVED = """
    ALL AND AS ASC BETWEEN CASE DESC DISTINCT ELSE END ESCAPE FALSE FROM HAVING IN IS LIKE LIMIT NOT
    NULL OR RLIKE SELECT THEN TRUE WHEN WHERE :: || >= <= <> !=
""".split()  # noqa: SIM905
NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_BARE_FUNCTIONS = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP")
_COUNTS = (TokenType.NUMBER, TokenType.STRING, TokenType.PLACEHOLDER)


class _Tokenizer(tokens.Tokenizer):
    KEYWORDS: ClassVar = {
        word: tokens.Tokenizer.KEYWORDS[word] for word in (*_RESERVED, "GROUP BY", "ORDER BY")
    } | {"<=>": TokenType.NULLSAFE_EQ}
    # `@timestamp` is a name.
    SINGLE_TOKENS: ClassVar = {k: v for k, v in tokens.Tokenizer.SINGLE_TOKENS.items() if k != "@"}


class _Parser(parser.Parser):
    """A call is an `Anonymous` whatever its name, and a column's whole path is its `this`."""

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        return self._parse_csv(self._parse_item), None

    def _parse_item(self) -> exp.Expr:
        """Keeps its text, which names the column."""
        if self._match(TokenType.STAR):
            return exp.Star()
        start = self._curr.start
        item = self._required(self._parse_expression())
        item.meta["text"] = self.sql[start : self._prev.end + 1]
        return item

    def _parse_table(self, *args: Any, **options: Any) -> exp.Expr:
        name = self._name()
        if self._match_set((TokenType.DASH, TokenType.STAR, TokenType.DOT), advance=False):
            self.raise_error('A name with signs in it needs double quotes, as in "events-*"')
        if self._match(TokenType.COMMA, advance=False):
            self.raise_error("Joins are not supported")
        aliased = self._match(TokenType.ALIAS) or self._curr.token_type in NAMES
        return exp.Table(this=name, alias=self._name() if aliased else None)

    def _parse_type(self, *args: Any, **options: Any) -> exp.Expr | None:
        operand = self._parse_operand()
        while operand is not None and self._match(TokenType.DCOLON):
            operand = self._cast(operand)
        return operand

    def _parse_operand(self) -> exp.Expr | None:
        token, after = self._curr, self._next
        if self._match(TokenType.PLACEHOLDER):
            return exp.Placeholder(this=token.text)
        if self._match(TokenType.CASE):
            return self._parse_case()
        if self._match(TokenType.L_PAREN):
            inner = self._argument()
            self._match_r_paren()
            return exp.Paren(this=inner)
        if token.token_type not in NAMES:
            return None if token.token_type == TokenType.STAR else self._parse_primary()
        word = token.text.upper() if token.token_type == TokenType.VAR else ""
        if word and after.token_type == TokenType.L_PAREN:
            self._advance(2)
            return self._call(word)
        if word in _BARE_FUNCTIONS:
            self._advance()
            return exp.Anonymous(this=word, expressions=[])
        if word in ("DATE", "TIMESTAMP") and after.token_type == TokenType.STRING:
            self._advance(2)
            return exp.Cast(this=exp.Literal.string(after.text), to=word)
        if word == "INTERVAL" and after.token_type in _COUNTS:
            self._advance()
            interval = exp.Interval(this=self._parse_operand(), unit=exp.var(self._name()))
            if self._match_text_seq("TO"):
                self.raise_error("An INTERVAL of several units is not supported; add them up")
            return interval
        path = [self._name()]
        while self._match(TokenType.DOT):
            if self._match(TokenType.STAR):
                return exp.Star(this=".".join(path))
            path.append(self._name())
        return exp.Column(this=".".join(path))

    def _call(self, name: str) -> exp.Expr:
        special: dict[str, Callable[[], exp.Expr]] = {
            "CAST": lambda: self._cast(self._argument(TokenType.ALIAS)),
            "CONVERT": lambda: self._cast(self._argument(TokenType.COMMA)),
            "EXTRACT": self._extract,
        }
        call = special[name]() if name in special else self._plain_call(name)
        self._match_r_paren()
        if self._match_text_seq("FILTER", "(", "WHERE"):
            call = exp.Filter(this=call, expression=self._argument(TokenType.R_PAREN))
        return call

    def _plain_call(self, name: str) -> exp.Expr:
        call = exp.Anonymous(this=name, expressions=[])
        call.meta["distinct"] = bool(self._match(TokenType.DISTINCT))
        self._match(TokenType.ALL)
        if self._match(TokenType.STAR):
            call.append("expressions", exp.Star())
        elif name == "POSITION":
            call.append("expressions", self._required(self._parse_bitwise()))
            self._expect(TokenType.COMMA if self._curr.text == "," else TokenType.IN)
            call.append("expressions", self._argument())
        elif not self._match(TokenType.R_PAREN, advance=False):
            call.set("expressions", self._parse_csv(self._argument))
        return call

    def _extract(self) -> exp.Expr:
        part = self._name().upper()
        self._expect(TokenType.FROM)
        return exp.Anonymous(this=part, expressions=[self._argument()])

    def _cast(self, value: exp.Expr) -> exp.Expr:
        type = self._name().upper().removeprefix("SQL_")
        self._match_text_seq("PRECISION")
        if self._match(TokenType.L_PAREN, advance=False):
            self.raise_error("A type with a length or a precision is not supported")
        return exp.Cast(this=value, to=type)

    def _argument(self, then: TokenType | None = None) -> exp.Expr:
        argument = self._required(self._parse_disjunction())
        if then:
            self._expect(then)
        return argument

    def _name(self) -> str:
        if not self._match_set(NAMES) or not self._prev.text:
            self.raise_error("Expected a name")
        return self._prev.text

    def _expect(self, kind: TokenType) -> None:
        if not self._match(kind):
            self.raise_error(f"Expected {_SPELLINGS.get(kind, kind.name)}")

    def _required(self, expression: exp.Expr | None) -> exp.Expr:
        if expression is None:
            self.raise_error("Expected an expression")
        assert expression is not None
        return expression


_SPELLINGS = {TokenType.ALIAS: "AS", TokenType.COMMA: "a comma", TokenType.R_PAREN: ")"}


class ElasticsearchSql(Dialect):
    NULL_ORDERING = "nulls_are_large"
    Tokenizer = _Tokenizer
    Parser = _Parser
