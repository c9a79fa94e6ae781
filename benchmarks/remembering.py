"""An encoder that encodes the same samples only once, for benchmarks of whole commands."""

import numpy as np

from wordctc import Recognizer
from wordctc.encoders.parakeet import Parakeet
from wordctc.files import fingerprint
from wordctc.runtime.cache import cached_arrays


def remembering(model: Recognizer) -> Recognizer:
    """The same model, whose encoder's outputs now go to the cache in float16."""
    encoder = model.encoder
    method = "encode_with_low" if isinstance(encoder, Parakeet) else "encode"
    encode = getattr(encoder, method)

    def remembered(samples: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = cached_arrays(
            f"frames/{encoder.name}-by-samples/{fingerprint(samples.tobytes())}.safetensors",
            lambda: {
                str(i): each.astype(np.float16, "C")
                for i, each in enumerate(encode(samples))
                if each is not None
            },
        )
        found = [outputs[key].astype(np.float32) for key in sorted(outputs)]
        return (*found, None) if len(found) == 1 else tuple(found)  # with no subword layer

    setattr(encoder, method, remembered)
    return model
