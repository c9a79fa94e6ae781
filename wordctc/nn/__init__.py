"""The networks in PyTorch, for training; and in NumPy, as `forward` and `stored_*` run them."""
