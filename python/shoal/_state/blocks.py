"""The `index.blocks.*` settings, which forbid kinds of access to an index."""

from __future__ import annotations

from typing import Literal

from shoal._errors import error_for
from shoal._state.cluster_state import IndexMetadata

Access = Literal["read", "write", "read_metadata", "write_metadata"]

_BLOCKED_BY: dict[Access, tuple[str, ...]] = {
    "read": ("read",),
    "write": ("write", "read_only", "read_only_allow_delete"),
    "read_metadata": ("metadata",),
    "write_metadata": ("metadata", "read_only"),
}


def check_access(index: IndexMetadata, access: Access) -> None:
    for block in _BLOCKED_BY[access]:
        if index.settings.get(f"index.blocks.{block}") == "true":
            raise error_for(
                "cluster_block_exception",
                429 if block == "read_only_allow_delete" else 403,
                f"the index [{index.name}] is blocked until index.blocks.{block} is set to false",
            )
