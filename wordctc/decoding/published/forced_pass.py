"""Added words for a recogniser with a decoder of its own, whose forced scores test them."""

import math
import re
from collections.abc import Sequence

from tokenizers import Tokenizer

from wordctc.decoding.biasing.evidence import SHORT_LIST, Evidence, gather_evidence
from wordctc.decoding.biasing.placing import judge
from wordctc.decoding.biasing.spotting import FirstPass, Match, is_coincidence, spot
from wordctc.decoding.decoder import Decoder
from wordctc.decoding.published.forced_scores import ForcedScorer, Score
from wordctc.decoding.published.forcing import Decoding
from wordctc.decoding.published.spelt_pass import first_pass, fits, second_pass
from wordctc.decoding.published.tokens import words_of_tokens
from wordctc.decoding.transcript import Transcript
from wordctc.text.english import is_mixed_case, is_ordinary

OWN_COSINE = 0.85  # below 1, since a misheard word's spelling is only a guess at its sound
# Forcing is costly, and an entry that differs in more of both its letters and its sounds is wrong.
FURTHEST_SHARE, FURTHEST_IN_A_PHRASE = 0.5, 0.7  # the second, where its other words were heard
# In another language, the English lexicon cannot say which words are real. Any in lower case is
# taken for an ordinary one, and gets an entry's capitals or accents only if they cost so little.
FOREIGN_ZIPF, FOREIGN_NATS = 4.0, -3.0
ENDING_NATS = 3.0  # a plural or possessive that was heard stays, unless it costs more than this
_HISSES = re.compile(r"([szx]|[scz]e)$")  # such an entry may explain the ending by itself


def decode_tokens(decoding: Decoding, tokenizer: Tokenizer, decoder: Decoder) -> Transcript:
    """One chunk's words. Times count its frames."""
    score = sum(token.nats for token in decoding.tokens)
    if not decoder.added:
        return Transcript(tuple(words_of_tokens(decoding.tokens, tokenizer)[0]), score)
    scorer = ForcedScorer(decoding, tokenizer, decoder.added[0].alphabet)
    first = first_pass(scorer.written, decoder.vocabulary, OWN_COSINE)
    spotted = spot(first, decoder.added, decoder.boost)
    weighed = weigh(first, scorer, spotted, sum(map(len, decoder.added)), decoder.boost)
    matches, evidence = [match for match, _ in weighed], [known for _, known in weighed]
    verdicts = judge(matches, evidence, decoder.verifier, decoder.boost) if matches else []
    english = scorer.written.is_english(decoder.vocabulary.lexicon)
    for word in (
        m for m in matches if (m.is_exact and is_coincidence(m)) or _is_word(m, scorer, english)
    ):
        verdicts = [  # nor may the entry get there by another reading, or with a neighbour
            v._replace(gain=-math.inf)
            if v.match.text == word.text and v.match.run.overlaps(word.run)
            else v
            for v in verdicts
        ]
    return second_pass(scorer.written, first, verdicts, score)


def weigh(
    first: FirstPass, scorer: ForcedScorer, matches: Sequence[Match], entries: int, boost: float = 0
) -> list[tuple[Match, Evidence]]:
    """The matches that are worth forcing, each with its evidence on a list of so many entries."""
    matches = [match for match in matches if fits(scorer.written, match)]
    near = [
        (match, known)
        for match, known in zip(matches, gather_evidence(first, matches, entries), strict=True)
        if min(known.edit_share, known.sound_edit_share)
        <= (FURTHEST_IN_A_PHRASE if known.shared_letters else FURTHEST_SHARE)
        or boost + (match.reading.entry.boost or 0.0) > 0
    ]
    scores = scorer.scores([match for match, _ in near])
    with_ending = {
        match._replace(ending=""): score.gain + ENDING_NATS
        for (match, _), score in zip(near, scores, strict=True)
        if match.ending
        and match.run.text.endswith("s")
        and not _HISSES.search(match.reading.spoken)
    }
    english = scorer.written.is_english(first.vocabulary.lexicon)
    return [
        (match, _completed(match, known, score, scorer, english))
        for (match, known), score in zip(near, scores, strict=True)
        if score.gain > with_ending.get(match, -math.inf)
    ]


def _completed(
    match: Match, known: Evidence, score: Score, scorer: ForcedScorer, english: bool
) -> Evidence:
    """With the decoder's scores where the subword layer's would be."""
    written = scorer.written
    terms = written.terms[match.run.first : match.run.stop]
    if not english and written.is_lower_case(match.run.first, match.run.stop):
        zipf = max(FOREIGN_ZIPF, known.heard_zipf)
        known = known._replace(heard_known=True, heard_ordinary=True, heard_zipf=zipf)
    return known._replace(
        # An ending helps a name to pass for a real plural. On a misspelling it says nothing.
        has_ending=known.has_ending and known.heard_known,
        confidence=math.log(1.0001 - min(written.words[term.word].confidence for term in terms)),
        subword_gain=score.gain,
        subword_gain_log=math.copysign(math.log1p(abs(score.gain)), score.gain),
        subword_gain_per_edit=score.gain / max(1, math.expm1(known.edits)),
        subword_heard=math.log1p(-score.heard),
        subword_doubt=math.log(0.01 + scorer.doubt),
        heard_capitals=written.capitals(match.run.first, match.run.stop),
        long_list=max(0.0, known.list_size - math.log(SHORT_LIST)),
    )


def _is_word(match: Match, scorer: ForcedScorer, english: bool) -> bool:
    """Whether the recogniser wrote ordinary words, which an entry only happens to be said like.

    It writes names with capitals, so "the best buy" is no shop and "a one-way street" no "A1". And
    it knows "a version" from "aversion".
    """
    written, (first, stop, spoken) = scorer.written, match.run
    heard = written.heard(first, stop)
    same_letters = match.spoken.replace(" ", "") == spoken.replace(" ", "")
    if not (same_letters and written.is_lower_case(first, stop)) or match.text == heard:
        return False
    if match.reading.insisted or any(map(is_mixed_case, match.text.split())):
        return False
    if not english:
        return scorer.scores([match], as_typed=True)[0].gain < FOREIGN_NATS
    only_case = match.text.lower() == heard.lower()
    by_chance = only_case or spoken.startswith("a ") or is_ordinary(match.text.lower())
    return by_chance and all(map(is_ordinary, spoken.split()))
