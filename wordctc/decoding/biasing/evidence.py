"""What speaks for and against a match: the sound, the lexicon and the subword layer."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from wordctc.decoding.biasing.spotting import FirstPass, Match, differing_words, unexplained
from wordctc.decoding.rescoring import Hypothesis
from wordctc.text.english import is_ordinary, sounds_of

# Further than this, a subword score says only that the spelling does not fit the frames.
SUBWORD_NATS = (-50.0, 20.0)
# Entries. Down to here, a shorter list has fewer that fit by chance. Below it the danger is the
# near miss, which is no less likely for being alone.
SHORT_LIST = 300
_VOWELS = re.compile("[aeiou]+")


class Evidence(NamedTuple):
    """A verifier's input. Its names are stored with each verifier, so they keep their meaning.

    Where a phrase shares words with the run, `entry` and `heard` are those that differ.
    """

    list_size: float  # the log of the number of entries
    exact: float
    same_letters: float
    has_ending: float
    is_part: float  # one word of a longer entry
    shared_letters: float  # the log of 1 + the letters of the shared words
    entry_words: float
    heard_words: float
    entry_letters: float  # their log
    extra_letters: float  # the log of the heard letters over the entry's

    head_gain: float  # the cosine of the entry's row with the sound, less that of the run's own
    heard_cosine: float
    confidence: float  # the log of the first pass's doubt in its least sure word
    chunk_confidence: float  # its mean over all the words: low where the speech is garbled

    entry_zipf: float  # of the rarest word
    heard_zipf: float
    heard_rarity: float  # of all the words together
    entry_known: float  # to the lexicon
    heard_known: float
    entry_ordinary: float
    heard_ordinary: float

    edits: float  # the log of 1 + the Levenshtein distance
    edit_share: float
    sound_edits: float
    sound_edit_share: float
    consonant_edits: float
    syllable_change: float
    same_start: float  # the share of the shorter spelling that the other begins with
    same_end: float
    same_first_sound: float
    same_last_sound: float
    entry_unexplained: float
    heard_unexplained: float

    # From the subword layer, if it takes part.
    subword_gain: float = 0.0  # nats more than the run's own words get
    subword_gain_log: float = 0.0  # with its sign: a few nats matter most near zero
    subword_gain_per_edit: float = 0.0
    subword_heard: float = 0.0  # the log of 1 + the nats that the run's own words cost
    greedy_edit_share: float = 0.0  # of the entry from the layer's own spelling
    greedy_is_heard: float = 0.0
    greedy_sound_edits: float = 0.0  # from the entry, less those from the run's own words
    heard_sound_edits: float = 0.0  # of the run's own words from the layer's spelling
    subword_doubt: float = 0.0  # its log, over the whole chunk

    # For a recogniser with a decoder of its own.
    heard_capitals: float = 0.0  # the share of the run's words with one; a sentence's first is half
    long_list: float = 0.0  # `list_size`, less that of a list of `SHORT_LIST`, and never below 0


HEAD_FEATURES = tuple(name for name in Evidence._fields if name not in Evidence._field_defaults)
RESCORED_FEATURES = Evidence._fields[: Evidence._fields.index("heard_capitals")]


def gather_evidence(first: FirstPass, matches: Sequence[Match], entries: int) -> list[Evidence]:
    """For each match, on a list of so many entries."""
    return _with_subwords(first, matches, [_from_the_head(first, m, entries) for m in matches])


def _from_the_head(first: FirstPass, match: Match, entries: int) -> Evidence:
    entry_words, heard_words = differing_words(match)
    if not (entry_words and heard_words):
        entry_words, heard_words = match.spoken.split(), match.run.text.split()
    run, zipf_of = match.run, first.vocabulary.lexicon.zipf_of
    entry, heard = "".join(entry_words), "".join(heard_words)
    typed = match.reading.respells.split() if match.reading.respells else entry_words
    entry_zipfs, heard_zipfs = ([zipf_of(w) for w in ws] for ws in (typed, heard_words))
    sounds = sounds_of(" ".join(entry_words)), sounds_of(" ".join(heard_words))
    consonants, syllables = zip(*(_VOWELS.subn("", each) for each in sounds), strict=True)
    shorter = min(len(entry), len(heard))
    return Evidence(
        list_size=math.log(entries),
        exact=match.is_exact,
        same_letters=entry.replace("'", "") == heard.replace("'", ""),
        has_ending=bool(match.ending),
        is_part=match.reading.is_part,
        shared_letters=math.log1p(len(match.spoken.replace(" ", "")) - len(entry)),
        entry_words=min(4, len(entry_words)),
        heard_words=min(4, len(heard_words)),
        entry_letters=math.log(len(entry)),
        extra_letters=math.log(len(heard) / len(entry)),
        head_gain=match.cosine - first.cosine(run),
        heard_cosine=first.cosine(run),
        confidence=math.log(1.0001 - min(first.confidences[run.first : run.stop])),
        chunk_confidence=sum(first.confidences) / len(first.confidences),
        entry_zipf=min(entry_zipfs),
        heard_zipf=min(heard_zipfs),
        heard_rarity=min(24.0, sum(9 - zipf for zipf in heard_zipfs)),
        entry_known=all(entry_zipfs),
        heard_known=all(heard_zipfs),
        entry_ordinary=all(map(is_ordinary, typed)),
        heard_ordinary=all(map(is_ordinary, heard_words)),
        edits=math.log1p(Levenshtein.distance(entry, heard)),
        edit_share=Levenshtein.normalized_distance(entry, heard),
        sound_edits=math.log1p(Levenshtein.distance(*sounds)),
        sound_edit_share=Levenshtein.normalized_distance(*sounds),
        consonant_edits=math.log1p(Levenshtein.distance(*consonants)),
        syllable_change=min(2, abs(syllables[0] - syllables[1])),
        same_start=Prefix.similarity(entry, heard) / shorter,
        same_end=Postfix.similarity(entry, heard) / shorter,
        same_first_sound=sounds[0][:1] == sounds[1][:1],
        same_last_sound=sounds[0][-1:] == sounds[1][-1:],
        entry_unexplained=unexplained(entry_words, heard_words),
        heard_unexplained=unexplained(heard_words, entry_words),
    )


def _with_subwords(
    first: FirstPass, matches: Sequence[Match], evidence: list[Evidence]
) -> list[Evidence]:
    if (rescorer := first.rescorer) is None:
        return evidence
    heard = [
        Hypothesis(m.run.text, first.edges[m.run.first], first.edges[m.run.stop]) for m in matches
    ]
    spoken = [run._replace(text=match.spoken) for match, run in zip(matches, heard, strict=True)]
    hypotheses = list(dict.fromkeys([*heard, *spoken]))
    scores = dict(zip(hypotheses, rescorer.scores(hypotheses), strict=True))
    greedy = {run: rescorer.own_spelling(run.start, run.stop) for run in set(heard)}

    def completed(known: Evidence, entry: Hypothesis, run: Hypothesis) -> Evidence:
        gain = min(SUBWORD_NATS[1], max(SUBWORD_NATS[0], scores[entry] - scores[run]))
        letters = (text.replace(" ", "") for text in (entry.text, greedy[run]))
        to_entry, to_heard = (
            math.log1p(Levenshtein.distance(sounds_of(greedy[run]), sounds_of(each.text)))
            for each in (entry, run)
        )
        return known._replace(
            subword_gain=gain,
            subword_gain_log=math.copysign(math.log1p(abs(gain)), gain),
            subword_gain_per_edit=gain / max(1, math.expm1(known.edits)),
            subword_heard=math.log1p(min(50.0, max(0.0, -scores[run]))),
            greedy_edit_share=Levenshtein.normalized_distance(*letters),
            greedy_is_heard=greedy[run] == run.text,
            greedy_sound_edits=to_entry - to_heard,
            heard_sound_edits=to_heard,
            subword_doubt=math.log(0.01 + rescorer.doubt),
        )

    return list(map(completed, evidence, spoken, heard))
