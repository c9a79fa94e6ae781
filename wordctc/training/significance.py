"""Whether one recogniser's lower WER on a dev set is more than chance."""

from collections.abc import Sequence

import numpy as np

from wordctc.metrics.wer import word_errors

Texts = Sequence[tuple[str, str]]  # each utterance's reference and hypothesis


def chance_of_gain(before: Texts, after: Texts, tries: int = 1) -> float:
    """The probability that a recogniser which is no better would save so many errors.

    This is the exact, one-sided permutation test on matched pairs: between two equal recognisers,
    each utterance's difference in errors is as likely to have one sign as the other. If `after` is
    the best of several `tries` on this same speech, each had that chance (Bonferroni's bound).
    """
    saved = [
        word_errors([old]).total - word_errors([new]).total
        for old, new in zip(before, after, strict=True)
    ]
    # The probability of each total of the differences whose sign falls in favour of `after`.
    chances = np.ones(1)
    for size in filter(None, map(abs, saved)):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return min(1.0, tries * float(chances[sum(max(0, each) for each in saved) :].sum()))
