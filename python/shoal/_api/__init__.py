"""`Database` and `Index`, and the backends behind them."""
