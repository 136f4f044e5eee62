"""The state's table of indices, with the lookups that every request needs of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shoal._state.cluster_state import IndexMetadata


class IndexTable(dict[str, "IndexMetadata"]):
    """The indices by name. A changed table takes over the lookups of the one before, and runs no
    Python for the indices that stay. It is never changed in place."""

    def __init__(self) -> None:
        self.by_uuid: dict[str, IndexMetadata] = {}
        self.open_shards = 0
        self._behind: dict[str, tuple[str, ...]] = {}

    @property
    def aliases(self) -> Mapping[str, list[IndexMetadata]]:
        return _Aliases(self, self._behind)

    def changed(self, changes: Mapping[str, IndexMetadata | None]) -> IndexTable:
        """The table with these indices added or replaced, and without those that are `None`."""
        table = IndexTable()
        table.update(self)
        table.by_uuid, table.open_shards = self.by_uuid.copy(), self.open_shards
        edited: dict[str, dict[str, None]] = {}
        for name, new in changes.items():
            if old := self.get(name):
                table.open_shards -= 0 if old.closed else len(old.shards)
                if not new or new.uuid != old.uuid:
                    del table.by_uuid[old.uuid]
            if new:
                table[name] = table.by_uuid[new.uuid] = new
                table.open_shards += 0 if new.closed else len(new.shards)
            else:
                table.pop(name, None)
            had, has = old.aliases if old else {}, new.aliases if new else {}
            for alias in () if had is has else had.keys() ^ has.keys():
                if alias not in edited:
                    edited[alias] = dict.fromkeys(self._behind.get(alias, ()))
                if alias in has:
                    edited[alias][name] = None
                else:
                    del edited[alias][name]
        table._behind = self._behind.copy() if edited else self._behind
        for alias, names in edited.items():
            if names:
                table._behind[alias] = tuple(sorted(names))
            else:
                del table._behind[alias]
        return table


class _Aliases(Mapping[str, list["IndexMetadata"]]):
    def __init__(self, indices: IndexTable, behind: dict[str, tuple[str, ...]]) -> None:
        self._indices = indices
        self._behind = behind

    def __getitem__(self, alias: str) -> list[IndexMetadata]:
        return list(map(self._indices.__getitem__, self._behind[alias]))

    def __contains__(self, alias: object) -> bool:
        return alias in self._behind

    def __iter__(self) -> Iterator[str]:
        return iter(self._behind)

    def __len__(self) -> int:
        return len(self._behind)
