"""The cluster state, its changes, and the store that one node keeps it in."""
