"""What the word head reads of an encoder's frames: posteriors, hidden states, or both."""

import numpy as np

from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, Ints, log_softmax, normalize, top_k

# A temperature above 1 raises the runners-up, which show what else the frame may have been.
POSTERIOR_TEMPERATURES = {"posteriors": 2.0, "both": 1.4}
BEST_SUBWORDS = 8
BLANK_ABOVE = 0.97
HIDDEN_LENGTH = 1.5  # The norm of a hidden state. That of the posteriors is at most 1.


def head_input(config: EncoderConfig, encoder: Encoder, frames: Frames) -> tuple[Floats, Ints]:
    """Turn `frames` into the head's input (K, input_dim), and give the index of each (K,)."""
    if config.input == "hidden" or encoder.subwords is None or not len(frames):
        return frames.hidden, np.arange(len(frames))
    kept = _informative_frames(frames.log_probs, encoder.subwords.blank)
    if not len(kept):
        return np.zeros((0, head_input_dim(config, encoder)), np.float32), kept
    best, columns = top_k(frames.log_probs[kept], BEST_SUBWORDS)
    posteriors = np.zeros((len(kept), frames.log_probs.shape[1]), np.float32)
    softened = np.exp(log_softmax(best / POSTERIOR_TEMPERATURES[config.input]))
    np.put_along_axis(posteriors, columns, softened, 1)
    if config.input == "posteriors":
        return posteriors, kept
    # A subword that lasts two frames was said once, so they are averaged. Summing both of them
    # would turn "is" into "isis".
    held = (columns[1:, 0] == columns[:-1, 0]) & (np.diff(kept) == 1)
    firsts = np.flatnonzero(~np.append(False, held & (columns[1:, 0] != encoder.subwords.blank)))
    both = np.hstack([posteriors, HIDDEN_LENGTH * normalize(frames.hidden[kept])])
    means = [run.mean(axis=0) if len(run) > 1 else run[0] for run in np.split(both, firsts[1:])]
    return np.stack(means), kept[firsts]


def head_input_dim(config: EncoderConfig, encoder: Encoder) -> int:
    """The size of the frames that `head_input` gives for this `config` and `encoder`."""
    if config.input == "hidden":
        return encoder.dim
    if encoder.subwords is None:
        raise InputError(f"{config.source} has no CTC layer: set encoder.input to hidden")
    return len(encoder.subwords.pieces) + (encoder.dim if config.input == "both" else 0)


def _informative_frames(log_probs: Floats, blank: int) -> Ints:
    """The frames that may not be blank, and one blank between any two with the same subword."""
    kept = np.flatnonzero(np.exp(log_probs[:, blank]) < BLANK_ABOVE)
    likeliest = np.delete(log_probs[kept], blank, axis=1).argmax(axis=1)
    repeated = (np.diff(likeliest) == 0) & (np.diff(kept) > 1)
    return np.sort(np.append(kept, kept[:-1][repeated] + 1))
