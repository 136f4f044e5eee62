"""Every call that one node can make to another, by the name that it has on the wire.

A handler can move or be renamed, as long as its row here follows. Its name, and the types of its
arguments and answer, belong to the protocol, and `tests/promises/protocols.txt` pins them.
"""

PROTOCOL = 2
"""Nodes of different protocols do not join. It is raised when a released call changes."""

HANDLERS = {
    "backup.read": "shoal._actions.admin.backup:_read",
    "backup.stage": "shoal._actions.admin.backup:_stage",
    "backup.unstage": "shoal._actions.admin.backup:_unstage",
    "document.bulk": "shoal._actions.documents.bulk_shards:_write_on_primaries",
    "document.get": "shoal._actions.documents.get:_get",
    "document.write": "shoal._actions.documents.write:_write_on_primary",
    "node.info": "shoal._actions.admin.nodes:_info",
    "node.ping": "shoal._cluster.wire:ping",
    "node.refresh_copies": "shoal._actions.indices.visibility:_refresh_copies",
    "node.stats": "shoal._actions.admin.nodes:_statistics",
    "node.usage": "shoal._actions.admin.nodes:_usage",
    "pit.close": "shoal._actions.search.contexts.pit:_close",
    "pit.search": "shoal._actions.search.contexts.pit:_search",
    "replica.agree": "shoal._cluster.replication.replica:agree",
    "replica.append": "shoal._cluster.replication.replica:append",
    "replica.install": "shoal._cluster.replication.replica:install",
    "replica.receive": "shoal._cluster.replication.replica:receive",
    "replica.refresh": "shoal._cluster.replication.replica:refresh",
    "scroll.clear": "shoal._actions.search.contexts.scroll:_clear",
    "scroll.next_page": "shoal._actions.search.contexts.scroll:_next_page",
    "search.can_match": "shoal._actions.search.distributed.handlers:can_match",
    "search.explain": "shoal._actions.search.distributed.handlers:explain",
    "search.fetch": "shoal._actions.search.distributed.handlers:fetch",
    "search.pin": "shoal._actions.search.distributed.handlers:pin",
    "search.rank": "shoal._actions.search.distributed.handlers:rank",
    "search.refine": "shoal._actions.search.distributed.handlers:refine",
    "search.statistics": "shoal._actions.search.distributed.handlers:statistics",
    "search.unpin": "shoal._actions.search.distributed.handlers:unpin",
    "search.values": "shoal._actions.search.distributed.handlers:values",
    "shard.check": "shoal._actions.admin.check:_check",
    "shard.flush": "shoal._actions.indices.maintenance:_flush",
    "shard.force_merge": "shoal._actions.indices.maintenance:_force_merge",
    "shard.has_files": "shoal._actions.admin.reroute:_has_files",
    "shard.make_visible": "shoal._actions.indices.visibility:_make_visible",
    "shard.refresh": "shoal._actions.indices.maintenance:_refresh",
    "shard.segments": "shoal._actions.admin.stats:_segments",
    "shard.size": "shoal._actions.admin.stats:_size",
    "shard.stats": "shoal._actions.admin.stats:_stats",
    "sql.close": "shoal._sql.cursors:_close",
    "sql.next_page": "shoal._sql.cursors:_next_page",
    "task.cancel": "shoal._actions.admin.task_lookup:_cancel",
    "task.cancel_all": "shoal._actions.admin.task_lookup:_cancel_all",
    "task.cancel_children": "shoal._cluster.child_tasks:_cancel_children",
    "task.get": "shoal._actions.admin.task_lookup:_get",
    "task.list": "shoal._actions.admin.task_lookup:_list",
    "task.rethrottle": "shoal._actions.admin.task_lookup:_rethrottle",
}
"""A handler is imported at its first call, so a node that runs no SQL never loads the SQL
parser."""
