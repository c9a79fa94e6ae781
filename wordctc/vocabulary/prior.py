"""How likely a match is to be a distractor, by what the rest of its chunk says about the list.

The longer a list is, the more of its entries fit some word by chance. The judge is therefore given
the list's length, which is scaled here by the evidence of the other words.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from wordctc.text.english import is_ordinary
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.judge import SHORT_LIST
from wordctc.vocabulary.scorer import Scorer
from wordctc.vocabulary.spotting import Run

RARE_ZIPF = 4.0
USUAL_COVERAGE = 0.04  # the share of the rare words in speech that a list usually holds
# A glossary holds the hardest words and not all the rare ones, so those that it lacks say little.
LEAST_COVERAGE = 0.02
DOUBT_NATS = 25.0  # the length grows by the exponential of this times the other words' mean doubt
SURE_WORDS = 2  # are added to that mean, so that one doubtful neighbour does not decide it
# A given text spells its names right more often than the judge expects, and a long list has other
# spellings of many. So in `mend`, each entry beyond a short list counts this many times more.
GIVEN_CROWDING = 10


def effective_lengths(
    runs: Iterable[Run], scorer: Scorer, lists: Sequence[CompiledWords]
) -> Iterator[float]:
    """For each run, the number of entries that `lists` count as.

    A list that holds the chunk's other rare words probably holds this one too, so it counts as
    shorter. Among doubtful words it counts as longer, since some entry fits any garbled word.
    """
    text, entries = scorer.text, sum(map(len, lists))
    if scorer.hypothesis.is_given:
        entries += GIVEN_CROWDING * max(0, entries - SHORT_LIST)
    is_listed = {  # for each rare word
        term.spoken: any(words.reading(term.spoken.replace(" ", "")) for words in lists)
        for term in text.terms
        if scorer.lexicon.zipf_of(term.spoken) < RARE_ZIPF
    }
    for run in runs:
        others = text.terms[: run.first] + text.terms[run.stop :]
        rare = [is_listed[word] for word in {term.spoken for term in others} if word in is_listed]
        coverage = max(LEAST_COVERAGE, (sum(rare) + USUAL_COVERAGE) / (len(rare) + 1))
        # An ordinary word is seldom a misrecognised name, so coverage counts only half against it.
        if coverage > USUAL_COVERAGE and all(map(is_ordinary, run.spoken.split())):
            coverage = math.sqrt(coverage * USUAL_COVERAGE)
        doubts = [1 - text.words[term.word].confidence for term in others]
        doubt = sum(doubts) / (len(doubts) + SURE_WORDS)
        yield entries * USUAL_COVERAGE / coverage * math.exp(DOUBT_NATS * doubt)
