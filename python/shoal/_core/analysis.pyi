"""What an index's analyzers make of a text. JSON crosses as bytes."""

from shoal._core.mapping import Mapping

__all__ = ["analyze", "terms"]

def analyze(mapping: Mapping, body: bytes) -> bytes:
    """The answer to an `_analyze` request. Its offsets count UTF-16 units."""

def terms(mapping: Mapping, analyzer: str, text: str) -> list[tuple[str, int]]:
    """Each term and its position, exactly as they would be indexed."""
