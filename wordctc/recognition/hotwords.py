"""`Hotwords`: added words for a CTC model that wordctc did not train."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wordctc.encoders.labels import Labels
from wordctc.errors import InputError
from wordctc.model.head import StoredHead
from wordctc.nn.forward import as_floats
from wordctc.recognition.decoder import Options
from wordctc.recognizers.ctc import greedy_hypothesis
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.compiled import Lines


class Hotwords(StoredHead):
    """Puts added words into any CTC model's greedy output, with no training.

    The shipped character RNN finds the entries that sound like each run of words, and the model's
    own scores decide. `labels` name the model's columns, and `words` is a word list. The column
    of `blank` is found by its name unless it is given.
    """

    def __init__(self, labels: Sequence[str], words: Lines = (), blank: int | None = None) -> None:
        super().__init__()
        self._labels = Labels(labels, blank)
        self.add_words(words).log_refusals()

    def decode(
        self, log_probs: ArrayLike, *, add_words: Lines = (), boost: float | None = None
    ) -> Transcript:
        """Decode one utterance's `log_probs` or logits (T, labels). Times count those frames.

        `add_words` holds for this call alone, and `boost` is added to every entry's log odds.
        """
        converted = self._labels.convert(as_floats(log_probs), greedy=True)
        if np.isnan(converted).any():
            raise InputError("expected log-probabilities or logits; got values that are no number")
        vocabulary = self.vocabulary(add_words, Options(boost=boost).boost)
        return vocabulary.apply(greedy_hypothesis(self._labels.subwords, converted))
