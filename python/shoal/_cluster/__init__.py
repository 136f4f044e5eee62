"""The cluster state, and the two seams of a cluster: the state store and the transport."""
