"""The words of a transcript that an entry might replace, as far as their spelling can tell."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from wordctc.text.english import sounds_of
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.vocabulary import Verdict, Vocabulary

WINDOW_WORDS, OVERLAP_WORDS = 100, 6
COMMON_ZIPF, RARE_ZIPF = 4.5, 3.0


def candidates(vocabulary: Vocabulary, words: Sequence[str], cased: bool) -> set[int]:
    """Their places. The judge is asked without the sound, which is what takes the time."""
    places: set[int] = set()
    for first in range(0, len(words) if vocabulary else 0, WINDOW_WORDS):
        window = words[first : first + WINDOW_WORDS + OVERLAP_WORDS]
        untimed = Transcript(tuple(Word(word, 0, 0, 1) for word in window))
        scorer = vocabulary.scorer(Hypothesis(untimed, cased))
        text, verdicts = scorer.text, vocabulary.verdicts(scorer)
        listed = {v.match.run for v in verdicts if v.match.is_exact and v.is_accepted}
        for verdict in verdicts:
            match = verdict.match
            edit = text.splice(*match.run[:2], match.text)
            is_taken = match.run in listed and not match.is_exact  # by another entry, to the letter
            if not (is_taken or text.is_unchanged_by(edit)) and _is_open(verdict, vocabulary):
                places.update(first + place for place in text.words_under(edit))
    return places


def _is_open(verdict: Verdict, vocabulary: Vocabulary) -> bool:
    """The more usual the written words are, the more an entry must resemble them to be heard."""
    match, evidence = verdict.match, verdict.evidence
    if verdict.rule:  # only the phones can tell an acronym from the word that it spells
        return match.has_same_letters and match.text.isupper()
    if vocabulary.boost + match.boost > 0 or match.reading.is_taught:
        return True
    texts = match.spoken, match.run.spoken
    ways = [text.replace(" ", "") for text in texts], map(sounds_of, texts)
    likeness = max(Levenshtein.normalized_similarity(*pair) for pair in ways)
    if evidence.heard_ordinary:
        return likeness >= (0.8 if evidence.heard_frequency >= COMMON_ZIPF else 0.7)
    return likeness >= (0.6 if evidence.heard_frequency >= RARE_ZIPF else 0.45)
