"""The `Encoder` protocol and its plugs."""
