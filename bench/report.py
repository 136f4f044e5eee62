"""Results go to standard output as Markdown, and progress to standard error."""

import sys
from collections.abc import Iterable, Sequence


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)


def figure(value: float) -> str:
    """At least three significant digits, with no exponent."""
    decimals = 0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}"


def ratio(value: float) -> str:
    return f"{figure(value)}x"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    lines = [header, ["---", *["---:"] * (len(header) - 1)]]
    lines += ([cell if isinstance(cell, str) else figure(cell) for cell in row] for row in rows)
    print(
        f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True
    )
