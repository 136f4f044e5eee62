"""What only several nodes need: etcd, the network, membership, allocation and replication."""
