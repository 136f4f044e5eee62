"""The coordinator's loops over buffers, compiled from `cython/`."""
