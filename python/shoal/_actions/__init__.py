"""The coordinator, one file an action. The Python API and the REST routes both call these."""
