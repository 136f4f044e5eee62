"""What runs an action: a node's view of the state, and its way to the copies of a shard."""
