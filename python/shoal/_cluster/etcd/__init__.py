"""What a cluster keeps in etcd.

Under `/shoal/CLUSTER/`:

    head                 the cluster's uuid, and the version and nonce of its newest state
    log/VERSION          the change that made that version, or a whole state
    parts/VERSION/...    the pieces of a change too large for one request
    snapshots/VERSION/   the pieces of the whole state that has replaced the changes up to there
    nodes/ID             a running node; leased
    master               the id of the node that allocates shards; leased, created if absent
"""
