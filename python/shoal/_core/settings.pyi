"""The table of index settings, and durations and sizes as Elasticsearch writes them."""

__all__ = ["index_settings_table", "parse_bytes", "parse_seconds"]

def index_settings_table() -> bytes:
    """A JSON list with each setting's `name`, `default`, `values` and `dynamic`."""

def parse_seconds(text: str) -> float:
    """`"500ms"` is 0.5. `"-1"`, which turns things off, is -1."""

def parse_bytes(text: str) -> int:
    """`"1.5kb"` is 1536. `"-1"`, which turns things off, is -1."""
