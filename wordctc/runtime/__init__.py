"""What networks run on: ONNX graphs, devices and threads, the hub, and the cache."""
