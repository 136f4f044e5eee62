"""The expressions of searches, evaluated on rows that the caller has."""

from collections.abc import Sequence

__all__ = ["evaluate"]

def evaluate(expressions: bytes, types: Sequence[str], rows: bytes) -> bytes:
    """Evaluates each expression on each row. The expressions, rows and results are JSON lists.
    `{"column": n}` reads a row's nth value, of the nth type: boolean, long, double, date or
    keyword. Dates are milliseconds since the epoch."""
