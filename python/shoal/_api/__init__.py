"""`Database` and `Index`."""
