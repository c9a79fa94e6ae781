"""The words of a transcript that an entry might replace, as far as their spelling can tell."""

from collections.abc import Sequence

from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.vocabulary import Verdict, Vocabulary

WINDOW_WORDS, OVERLAP_WORDS = 100, 6
LEAST_PROBABILITY = 0.02  # by spelling alone; below it the sound seldom makes up the rest


def candidates(vocabulary: Vocabulary, words: Sequence[str], cased: bool) -> set[int]:
    """Their places. The judge is asked without the sound, which is what takes the time."""
    places: set[int] = set()
    for first in range(0, len(words) if vocabulary else 0, WINDOW_WORDS):
        window = words[first : first + WINDOW_WORDS + OVERLAP_WORDS]
        untimed = Transcript(tuple(Word(word, 0, 0, 1) for word in window))
        scorer = vocabulary.scorer(Hypothesis(untimed, cased))
        for verdict in vocabulary.verdicts(scorer):
            edit = scorer.text.edit(*verdict.match.run[:2], verdict.match.text)
            if edit.text != scorer.text.text[edit.start : edit.stop] and _is_open(
                verdict, vocabulary
            ):
                places.update(first + place for place in scorer.text.words_under(edit))
    return places


def _is_open(verdict: Verdict, vocabulary: Vocabulary) -> bool:
    match = verdict.match
    if verdict.rule:  # only the phones can tell an acronym from the word that it spells
        return match.has_same_letters and match.text.isupper()
    insisted = match.reading.insisted or vocabulary.boost > 0
    return insisted or verdict.probability >= LEAST_PROBABILITY
