"""An encoder that hears the same samples only once, for benchmarks of whole commands."""

import numpy as np
from safetensors.numpy import load_file, save_file

from wordctc import Recognizer
from wordctc.files import fingerprint
from wordctc.runtime.cache import cached


def remembering(model: Recognizer) -> Recognizer:
    """The same model, whose encoder's outputs now go to the cache in float16."""
    encoder = model.encoder
    encode = encoder.encode_with_low

    def remembered(samples: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = cached(
            f"frames/{encoder.name}-by-samples/{fingerprint(samples.tobytes())}.safetensors",
            lambda: {
                str(i): each.astype(np.float16, "C") for i, each in enumerate(encode(samples))
            },
            write=lambda outputs, path: save_file(outputs, path),
            read=load_file,
        )
        return tuple(outputs[key].astype(np.float32) for key in sorted(outputs))

    encoder.encode_with_low = remembered
    return model
