"""What analyzers and regular expressions make of a text. JSON crosses as bytes."""

from typing import Self, final

from shoal._core.mapping import Mapping

__all__ = ["Regex", "analyze", "terms"]

@final
class Regex:
    """A regular expression in Java's syntax. It runs without the GIL, and raises `BadRequest` if it
    backtracks too much or takes more than `seconds`."""

    def __new__(cls, pattern: str) -> Self: ...
    @property
    def size(self) -> int:
        """The bytes that the compiled pattern takes."""

    def check_replacement(self, replacement: str) -> None:
        """Raises `BadRequest` if it is malformed, or names a group that the pattern lacks."""

    def replace(
        self, texts: list[str], replacement: str, most_bytes: int, seconds: float
    ) -> list[str] | None:
        """Each text with its matches replaced, or `None` if together they pass `most_bytes`."""

    def split(self, text: str, most_parts: int, seconds: float) -> list[str] | None:
        """The parts between the matches, or `None` if there are more than `most_parts`."""

def analyze(mapping: Mapping, body: bytes) -> bytes:
    """The answer to an `_analyze` request. Its offsets count UTF-16 units."""

def terms(mapping: Mapping, analyzer: str, text: str) -> list[tuple[str, int]]:
    """Each term and its position, exactly as they would be indexed."""
