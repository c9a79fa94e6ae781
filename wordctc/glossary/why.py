"""`wordctc vocab why`: where an entry fits a recording best, and the list line that writes it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.glossary.scoring import Mentions
from wordctc.recognition import pipeline
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import Edit, Transcript, text_of
from wordctc.text.wordlist import Entry
from wordctc.vocabulary.hypothesis import Hypothesis, heard_in
from wordctc.vocabulary.namesakes import is_homophone
from wordctc.vocabulary.vocabulary import Vocabulary
from wordctc.writing.forms import is_in_any, safe_form

PLACES = 3  # that are shown, besides any further ones at which the entry is written
SCORED_MATCHES = 40  # in each chunk: those whose rows are nearest to the entry's
SPARE_NATS = 0.5  # in a proposed boost, since another CPU rounds the scores differently
MILD_BOOST = 3  # a higher one does more harm than a sounds-like form that is no word
LOSS_WEIGHT = 0.2  # the judge alone would rank any garbled word first, however unlike the entry
# A place gets a line if it ranks above `FAR_NATS`. If the transcript has the entry nowhere, it need
# only rank above `FARTHEST_NATS`.
FAR_NATS, FARTHEST_NATS = -6.0, -22.0
RIVAL_BOOSTS = (-3.0, -6.0, -12.0)  # that are tried on another entry, if it holds the place

Chunks = Sequence[Sequence[Hypothesis]]


class Place(NamedTuple):
    """Some recognised words that the entry resembles."""

    edit: Edit  # with the `reason` why it is not made, unless it is
    closeness: float  # the judge's log odds, which no rule lowers
    rank: float  # the same, less a share of any loss against those words
    spoken: str  # those words in lower case, with no punctuation
    rival: str | None  # another entry that is written there
    is_missing: bool  # False if the transcript has the entry's words there, in whatever form


@dataclass(frozen=True)
class Explanation:
    """`line` writes the entry at `target`. It also makes `side_effects`, which are new changes."""

    places: Sequence[Place]
    target: Place | None = None
    line: Entry | None = None
    side_effects: Sequence[str] = ()

    def lines(self) -> Iterator[str]:
        """What the command prints."""
        for edit, *_ in self.places:
            odds = f", probability {edit.probability:.3f}" * (edit.probability > 0)
            outcome = "written" if edit.is_made else "not written"
            why = f": {edit.reason}" if edit.reason else ""
            place = f'{edit.heard[0].start:.2f} s: heard "{text_of(edit.heard)}"'
            yield f"{place}, {outcome}{odds}{why}"
        if not self.target:
            yield "No other place comes close; give --at SECONDS if you know of one."
        elif not self.line:
            start = self.target.edit.heard[0].start
            yield f"No line writes it at {start:.2f} s; try `wordctc vocab teach`."
        else:
            yield f"If it is said at {self.target.edit.heard[0].start:.2f} s, this line writes it:"
            yield f"    {self.line.line()}"
            yield "It would also change:" if self.side_effects else "It changes nothing else here."
            yield from (f"    {change}" for change in self.side_effects)


@dataclass(frozen=True)
class _Recorder(Vocabulary):
    """Keeps each chunk's hypotheses, so that many lists can be tried without decoding again."""

    chunks: list[Sequence[Hypothesis]] = field(default_factory=list)

    def apply(self, *hypotheses: Hypothesis) -> Transcript:
        self.chunks.append(hypotheses)
        return heard_in(hypotheses)


def explain_entry(
    model: Recognizer, entry: Entry, utterance: Utterance, at: float | None = None
) -> Explanation:
    """Explain `entry` in `utterance`, beside the added words of `model`.

    The line is for the place nearest to `at` seconds, or else the best one that lacks the entry.
    """
    decoder = model.decoder(Options())
    if entry == Entry(entry.text):  # a bare text stands for its line on the list
        entry = model.head.added.entry(entry.text) or entry
    alone = model.compile_words([entry])
    if alone.report.refused:
        raise InputError(f"{entry.text}: {alone.report.reasons[entry.text]}")
    alone = alone or model.compile_words([replace(entry, boost=0.0)])  # it is an everyday word
    recorder = _Recorder(decoder.vocabulary.rows)
    job = pipeline.Input(utterance, utterance.path, replace(decoder, vocabulary=recorder))
    list(pipeline.run(model.encoder, [job], _raise))

    def vocabulary(line: Entry) -> Vocabulary:
        """The added words and the line as it is printed, which cannot hold a taught sound."""
        longer = model.head.added.plus([line.line()])
        return replace(decoder.vocabulary, lists=[longer] if longer else [])

    chunks, listed = recorder.chunks, vocabulary(entry)
    made = _made(listed, chunks)
    found = _places(replace(listed, lists=[alone]), listed, chunks, made)
    if at is None:
        least = FARTHEST_NATS if all(place.is_missing for place in found) else FAR_NATS
        # Among the close places, those where only the entry's form differs come last.
        found.sort(key=lambda p: (p.rank <= FAR_NATS, not (p.is_missing or p.edit.is_made)))
        left = [place for place in found if not place.edit.is_made and place.rank > least]
    else:
        found.sort(key=lambda place: _seconds_from(place.edit, at))
        left = [place for place in found[:1] if not place.edit.is_made]
    places = [p for rank, p in enumerate(found) if rank < PLACES or p.edit.is_made or p in left[:1]]
    if not left:
        return Explanation(places)
    target, trials = left[0], []
    own = [c for c in chunks if any(target.edit.heard[0] in h.kept.words for h in c)]
    for line in _lines(entry, target, model):
        tried = vocabulary(line)
        if any(e.entry == entry.text and e.heard == target.edit.heard for e in _made(tried, own)):
            changes = list(_differences(made, _made(tried, chunks), target))
            trials.append(Explanation(places, target, line, changes))
            if not changes:
                break
    return min(trials, key=lambda t: len(t.side_effects), default=Explanation(places, target))


def _places(
    alone: Vocabulary, listed: Vocabulary, chunks: Chunks, made: Sequence[Edit]
) -> list[Place]:
    """The best first, and none that overlaps a better one."""
    found = []
    for hypothesis in (h for chunk in chunks for h in chunk if h.kept.words and not h.stands_for):
        scorer = alone.scorer(hypothesis)
        matches = alone.matches(scorer, everywhere=True)
        nearest = sorted(matches, key=lambda match: match.run.cosine - match.cosine)
        matches = {match: matches[match] for match in nearest[:SCORED_MATCHES]}
        weighed = {verdict.match: verdict for verdict in listed.weighed(matches, scorer)}
        for verdict in listed.verdicts(matches, scorer):
            match, edit = verdict.match, listed.refusal(verdict, scorer)
            scored = weighed.get(match, verdict)
            odds, loss = scored.log_odds, min(0.0, scored.evidence.nats)
            odds = math.inf if match.is_exact or is_homophone(match, scorer) else odds
            over = [other for other in made if _overlap(other, edit)]
            own = next((other for other in over if other.entry == edit.entry), None)
            rival = over[0] if over and not own else None
            if rival and not verdict.is_forbidden:
                edit = replace(edit, probability=0.0, reason=f'"{rival.form}" fits better')
            elif verdict.is_accepted:
                edit = replace(edit, probability=0.0, reason="other entries were spotted first")
            standing = plain_words(text_of(rival.written if rival else edit.heard))
            is_missing = not (own or any(Mentions([match.reading.entry]).find(standing)))
            rank, holder = max(odds, FAR_NATS) + LOSS_WEIGHT * loss, rival.entry if rival else None
            found.append(Place(own or edit, odds, rank, match.run.spoken, holder, is_missing))
    places: list[Place] = []
    for place in sorted(found, key=lambda p: (p.rank, p.edit.probability), reverse=True):
        if not any(_overlap(place.edit, other.edit) for other in places):
            places.append(place)
    return places


def _lines(entry: Entry, target: Place, model: Recognizer) -> Iterator[Entry]:
    """Yield lines that may write the entry there, the mildest first."""
    needed = math.ceil(SPARE_NATS - max(target.closeness, -100)) if target.closeness < 0 else 0
    boosts = [replace(entry, boost=(entry.boost or 0) + needed + more) for more in (0, 2, 5)]
    yield from (line for line in boosts if (line.boost or 0) <= MILD_BOOST)
    listed = (other.text for other in model.head.added)
    if (form := safe_form(entry, target.spoken)) and not is_in_any(form, listed):
        yield replace(entry, sounds_like=(*entry.sounds_like, form))
    yield from (line for line in boosts if (line.boost or 0) > MILD_BOOST)
    if target.rival and (rival := model.head.added.entry(target.rival)):
        yield from (replace(rival, boost=boost) for boost in RIVAL_BOOSTS)


def _made(vocabulary: Vocabulary, chunks: Chunks) -> list[Edit]:
    return [edit for chunk in chunks for edit in vocabulary.apply(*chunk).edits if edit.is_made]


def _differences(before: Sequence[Edit], after: Sequence[Edit], target: Place) -> Iterator[str]:
    """Yield a line for each place other than the target at which the text is now different."""
    old, new = ({e.heard: text_of(e.written) for e in edits} for edits in (before, after))
    for heard in sorted(old.keys() | new.keys(), key=lambda words: words[0].start):
        was, now = (texts.get(heard, text_of(heard)) for texts in (old, new))
        if was != now and set(heard).isdisjoint(target.edit.heard):
            yield f'{heard[0].start:.2f} s: "{was}" to "{now}"'


def _overlap(one: Edit, other: Edit) -> bool:
    return not set(one.heard).isdisjoint(other.heard)


def _seconds_from(edit: Edit, time: float) -> float:
    return max(0.0, edit.heard[0].start - time, time - edit.heard[-1].end)


def _raise(_: Utterance, error: Exception) -> None:
    raise error
