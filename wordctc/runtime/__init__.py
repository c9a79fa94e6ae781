"""What networks run on: ONNX graphs, devices and threads, the hub, and the cache."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
