"""The work on an answer's JSON that `filter_path` and `pretty` ask for."""

from collections.abc import Sequence

__all__ = ["filter_paths", "indented_size"]

def filter_paths(json: bytes, paths: Sequence[str]) -> bytes:
    """Keeps what the paths reach, and drops what those with a leading `-` do."""

def indented_size(json: bytes) -> int:
    """An upper bound on the length of `json` once it is indented by two spaces a level."""
