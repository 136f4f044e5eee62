"""Elasticsearch's dialect, for sqlglot.

sqlglot's parser cannot be subclassed where its compiled build is installed. So the dialect is a
tokenizer, and a pass that respells the tokens as SQL that the stock parser takes literally:

| Written | Respelled |
| --- | --- |
| `date`, `author.name` | `"date"`, `"author.name"`: no field is taken for a keyword |
| `Left(a, 1)` | `"LEFT()"(a, 1)`: no function is taken for another database's |
| `?`, `INTERVAL 3 DAYS`, `DATE '2025-01-01'`, `CURRENT_DATE` | calls |
| `CAST(a AS INT)`, `EXTRACT(YEAR FROM a)`, `POSITION(a IN b)` | calls with commas |
| `a::INT` | `a['INT']` |
"""

from __future__ import annotations

from typing import ClassVar

from sqlglot import tokens
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as Kind

from shoal._core import cancel
from shoal._errors import BadRequest
from shoal._sql.terms import too_complex, unsupported

_RESERVED = """
    ALL AND AS ASC BETWEEN CASE DESC DISTINCT ELSE END ESCAPE FALSE FROM HAVING IN IS LIKE LIMIT NOT
    NULL OR RLIKE SELECT THEN TRUE WHEN WHERE :: || >= <= <> !=
""".split()  # noqa: SIM905
_UNSUPPORTED = {
    "JOIN": "joins",
    "OVER": "window functions",
    **{word: word for word in ("UNION", "INTERSECT", "EXCEPT", "PIVOT", "ILIKE", "EXISTS")},
}
_FOREIGN_SIGNS = {"[": "arrays", "{": "escapes in braces", "`": "backquotes; use double quotes"}
NAMES = (Kind.VAR, Kind.IDENTIFIER)
_BARE_FUNCTIONS = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP")
_COUNTS = (Kind.NUMBER, Kind.STRING, Kind.PLACEHOLDER)
_CLAUSES = (Kind.FROM, Kind.WHERE, Kind.GROUP_BY, Kind.HAVING, Kind.ORDER_BY, Kind.LIMIT)
_ENDINGS = (*_CLAUSES, Kind.COMMA, Kind.R_PAREN, Kind.SEMICOLON)
_OPENINGS = (*_CLAUSES, Kind.COMMA, Kind.ALIAS, Kind.SELECT, Kind.DISTINCT)
# The parser takes some 25 of Python's 1,000 frames for each.
_MOST_PARENTHESES = 32


class _Tokenizer(tokens.Tokenizer):
    KEYWORDS: ClassVar = {
        word: tokens.Tokenizer.KEYWORDS[word] for word in (*_RESERVED, "GROUP BY", "ORDER BY")
    } | {"<=>": Kind.NULLSAFE_EQ}
    # `@timestamp` is a name.
    SINGLE_TOKENS: ClassVar = {k: v for k, v in tokens.Tokenizer.SINGLE_TOKENS.items() if k != "@"}


class ElasticsearchSql(Dialect):
    NULL_ORDERING = "nulls_are_large"
    Tokenizer = _Tokenizer


class Respelling:
    """Rewrites the tokens of one SELECT, and refuses the slips that sqlglot would pass over."""

    def __init__(self, given: list[Token], text: str) -> None:
        self.tokens: list[Token] = []
        self.parameters = 0
        self.items: list[str] = []
        """The text of each selected item, which names its column."""
        end = Token(Kind.SEMICOLON, "the end", given[-1].line, given[-1].col)
        self._given, self._at = [*given, *[end] * 4], 0
        self._calls: list[str] = []
        self._head()
        start: int | None = self._peek().start
        while self._at <= len(given):
            cancel.check()
            token, before = self._peek(), self._peek(-1)
            kind = token.token_type
            ends = kind in _ENDINGS and not self._compares()
            if ends and before.token_type in _OPENINGS:
                raise fault(token, f"something is missing after [{before.text}]")
            if ends and start is not None and not self._calls:
                self.items.append(text[start : before.end + 1])
                start = self._peek(1).start if kind == Kind.COMMA else None
            if token is end:
                return
            self._step()

    def _head(self) -> None:
        self._copy()
        for _ in range(2):
            if self._word() == "TOP" and self._peek(1).token_type in (
                Kind.NUMBER,
                Kind.PLACEHOLDER,
            ):
                self._put(Kind.TOP, self._take().text)
                self._put(Kind.L_PAREN)
                self._step()
                self._put(Kind.R_PAREN)
            elif self._peek().token_type in (Kind.DISTINCT, Kind.ALL):
                # sqlglot wants it before TOP.
                self.tokens.insert(1, self._take())

    def _step(self) -> None:
        token, word, after = self._peek(), self._word(), self._peek(1)
        kind, before = token.token_type, self._peek(-1).token_type
        if kind == Kind.SELECT:
            raise unsupported("subqueries")
        if kind == Kind.SEMICOLON:
            raise fault(token, "give one statement at a time")
        if word in _UNSUPPORTED and before != Kind.ALIAS:
            raise unsupported(_UNSUPPORTED[word])
        within = self._calls[-1] if self._calls else ""
        if (kind, within) in ((Kind.FROM, "EXTRACT"), (Kind.IN, "POSITION")):
            self._put(Kind.COMMA, self._take().text)
        elif kind == Kind.FROM and not self._compares():
            if self._calls:
                raise unsupported(f"FROM inside {within:.40}(); write the arguments with commas")
            self._table()
        elif kind == Kind.LIMIT and after.token_type == Kind.ALL:
            self._at += 2
        elif kind == Kind.PLACEHOLDER:
            self._take()
            self._call("?", (Kind.NUMBER, str(self.parameters)))
            self.parameters += 1
        elif kind == Kind.DCOLON or (kind == Kind.ALIAS and within == "CAST"):
            self._type()
        elif kind not in NAMES:
            self._sign()
        elif word == "FILTER" and self._peek(2).token_type == Kind.WHERE and after.text == "(":
            self._put(Kind.FILTER, self._take().text)
        elif word and after.token_type == Kind.L_PAREN:
            self._put(Kind.IDENTIFIER, f"{self._take().text.upper()}()")
        elif word == "OFFSET" and after.token_type in (Kind.NUMBER, Kind.PLACEHOLDER):
            self._put(Kind.OFFSET, self._take().text)
        elif word == "NULLS" and self._word(1) in ("FIRST", "LAST"):
            self._copy()
            self._copy()
        elif word in _BARE_FUNCTIONS:
            self._call(self._take().text.upper())
        elif word in ("DATE", "TIMESTAMP") and after.token_type == Kind.STRING:
            self._at += 2
            self._call("CAST", (Kind.STRING, after.text), (Kind.COMMA, ""), (Kind.STRING, word))
        elif word == "INTERVAL" and (after.token_type in _COUNTS or self._is_negative_count()):
            self._interval()
        else:
            self._path()

    def _compares(self) -> bool:
        """Whether this is the FROM of IS [NOT] DISTINCT FROM."""
        kinds = [self._peek(ahead).token_type for ahead in (-2, -1, 0)]
        return kinds[0] in (Kind.IS, Kind.NOT) and kinds[1:] == [Kind.DISTINCT, Kind.FROM]

    def _sign(self) -> None:
        token, word = self._peek(), self._word(-1)
        if token.token_type != Kind.STRING and token.text in _FOREIGN_SIGNS:
            raise unsupported(_FOREIGN_SIGNS[token.text])
        if (
            token.token_type == Kind.NUMBER
            and self._word(1)
            and self._peek(1).start == token.end + 1
        ):
            raise fault(token, "a number runs into a word")
        if token.token_type == Kind.L_PAREN:
            self._calls.append(word)
            if len(self._calls) > _MOST_PARENTHESES:
                raise too_complex()
            if self._peek(1).token_type == Kind.COMMA:
                raise fault(token, "something is missing after [(]")
        elif token.token_type == Kind.R_PAREN and self._calls:
            self._calls.pop()
        self._copy()

    def _table(self) -> None:
        self._copy()
        if self._peek(1).token_type == Kind.SELECT:
            raise unsupported("subqueries")
        self._put(Kind.IDENTIFIER, self._name())
        if self._peek().token_type in (Kind.DASH, Kind.STAR, Kind.DOT):
            raise fault(self._peek(), 'a name with signs in it needs double quotes: "events-*"')

    def _type(self) -> None:
        """Respells a type as a string: the last argument of CAST, or an index after what `::`
        follows."""
        postfix = self._take().token_type == Kind.DCOLON
        self._put(Kind.L_BRACKET if postfix else Kind.COMMA)
        self._put(Kind.STRING, self._name())
        self._at += self._word() == "PRECISION"
        if self._peek().token_type == Kind.L_PAREN:
            raise unsupported("a type with a length or a precision")
        if postfix:
            self._put(Kind.R_BRACKET)

    def _is_negative_count(self) -> bool:
        kinds = [self._peek(ahead).token_type for ahead in (1, 2, 3)]
        return kinds == [Kind.DASH, Kind.NUMBER, Kind.VAR]

    def _interval(self) -> None:
        self._put(Kind.IDENTIFIER, f"{self._take().text.upper()}()")
        self._put(Kind.L_PAREN)
        if self._peek().token_type == Kind.DASH:
            self._copy()
        self._step()
        self._put(Kind.COMMA)
        self._put(Kind.STRING, self._name())
        self._put(Kind.R_PAREN)
        if self._word() == "TO":
            raise unsupported("an INTERVAL of several units; add them up")

    def _path(self) -> None:
        path = [self._name()]
        while self._peek().token_type == Kind.DOT and self._peek(1).token_type != Kind.STAR:
            self._take()
            path.append(self._name())
        if self._peek().token_type == Kind.L_PAREN:
            raise unsupported(f"the function [{'.'.join(path):.40}]")
        self._put(Kind.IDENTIFIER, ".".join(path))

    def _call(self, name: str, *inside: tuple[Kind, str]) -> None:
        for kind, text in ((Kind.IDENTIFIER, f"{name}()"), (Kind.L_PAREN, ""), *inside):
            self._put(kind, text)
        self._put(Kind.R_PAREN)

    def _name(self) -> str:
        if (token := self._take()).token_type not in NAMES or not token.text:
            raise fault(token, "expected a name")
        return token.text

    def _peek(self, ahead: int = 0) -> Token:
        return self._given[self._at + ahead]

    def _word(self, ahead: int = 0) -> str:
        token = self._peek(ahead)
        return token.text.upper() if token.token_type == Kind.VAR else ""

    def _take(self) -> Token:
        self._at += 1
        return self._peek(-1)

    def _copy(self) -> None:
        self.tokens.append(self._take())

    def _put(self, kind: Kind, text: str = "") -> None:
        """A token in the place of the last one taken, for errors to point at."""
        at = self._peek(-1)
        self.tokens.append(Token(kind, text, at.line, at.col, at.start, at.end))


def fault(token: Token, reason: str) -> BadRequest:
    place = f"line {token.line}:{max(1, token.col - (token.end - token.start))}"
    return syntax_error(f"{place}, near [{token.text:.40}]: {reason}")


def syntax_error(reason: str) -> BadRequest:
    return BadRequest(reason, type="parsing_exception")
