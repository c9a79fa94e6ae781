"""Reading a recipe's speech, splitting off a dev set, and normalising and checking the texts."""

import logging
import math
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from wordctc.alignment.cutting import Transcribed, cut_recording
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError
from wordctc.files import one_cell, write_text
from wordctc.nn.forward import Floats
from wordctc.nn.losses import ctc_loss, frames_needed
from wordctc.runtime.hub import EncoderUnavailableError
from wordctc.text.foreign import is_foreign
from wordctc.training import distributed
from wordctc.training.data import (
    Example,
    listed,
    padded,
    read_examples,
    report_left_out,
    seconds_of,
)
from wordctc.training.distortion import Distortion
from wordctc.training.spoken_forms import as_said, ways_to_say

log = logging.getLogger(__name__)

SubwordScores = Callable[[Example], Floats]  # gives an example's log-probabilities (T, subwords)

LONGEST_LINE_SECONDS = 90  # since all of a line's activations are in memory at once
LONG_LINE_WORDS = 30  # a line with fewer is not worth opening its file to see how long it is
MOST_HELD_OUT = 300  # lines, which is enough to choose a checkpoint by
FEWEST_TO_SPLIT = 10  # with fewer lines than this, none is held out
DEV_LINES_FROM_TRAIN = 20  # the lines that are measured when none is held out
LITTLE_SECONDS = 600

MISMATCHES = "mismatches.tsv"
# A mismatch needs this share of a line's letters to differ, and this many edits. Two unrelated
# sentences differ by about 0.8, while a poor transcript seldom differs by over 0.7.
MISMATCH_SHARE, MISMATCH_EDITS = 0.72, 10


@dataclass(frozen=True)
class Splits:
    """What a task trains on, and what it reports on."""

    train: list[Example]
    dev: list[Example]
    dev_name: str = "dev"  # or "training", if its lines are trained on

    @staticmethod
    def read(
        train: Sequence[str], dev: Sequence[str], hold_out: float, noisy: Sequence[str] = ()
    ) -> "Splits":
        """Read manifests. If `dev` names none, the share `hold_out` of `train` takes its place."""
        if not (clean := _cut_long_lines(read_examples(train))):
            raise InputError(f"no words to train on in {', '.join(train)}")
        examples = clean + _cut_long_lines(read_examples(noisy, Distortion()))
        if dev:
            speech = Splits(examples, _cut_long_lines(read_examples(dev)))
            if not speech.dev:
                raise InputError(f"no lines in {', '.join(dev)}")
            _notice_overlap(speech)
        elif hold_out and len(clean) >= FEWEST_TO_SPLIT:
            is_held = _held_out([example.utterance for example in clean], hold_out)
            rest = [example for example in examples if not is_held(example.utterance)]
            speech = Splits(rest, [example for example in clean if is_held(example.utterance)])
        else:
            log.warning("nothing is held out, so the WER is on lines that are trained on")
            speech = Splits(examples, clean[:DEV_LINES_FROM_TRAIN], "training")
        _notice_little(speech.train)
        return speech

    def each(self, change: Callable[[list[Example]], list[Example]]) -> "Splits":
        """Apply `change` to both sets. It may leave lines out, but not all of them."""
        train, dev = change(self.train), change(self.dev)
        if not (train and dev):
            raise InputError(f"no utterance is left {'for dev' if train else 'to train on'}")
        return replace(self, train=train, dev=dev)

    def as_said(
        self, alphabet: str, folder: Path, subwords: Subwords | None, scores: SubwordScores
    ) -> "Splits":
        """Spell the texts in `alphabet`, and drop training lines that do not match their audio."""
        speech = self.each(lambda examples: _spelt_out(examples, alphabet, subwords, scores))
        if subwords is None:
            return speech
        clean = (example for example in speech.train + speech.dev if not example.distortion)
        decoded = {example: subwords.greedy(scores(example)) for example in clean}
        mismatches = {e: text for e, text in decoded.items() if _is_mismatch(e.text, text)}
        if mismatches and distributed.rank() == 0:
            rows = ((e.utterance.id, e.text, text) for e, text in mismatches.items())
            lines = ("\t".join(map(one_cell, row)) + "\n" for row in rows)
            write_text(folder / MISMATCHES, "id\ttext\theard\n" + "".join(lines))
        reason = f"whose audio does not match their text (see {folder / MISMATCHES})"
        wrong = [example.utterance.id for example in speech.dev if example in mismatches]
        if wrong and self.dev_name == "dev":  # leaving them out would flatter the model
            log.warning("dev keeps %d utterance(s) %s: %s", len(wrong), reason, listed(wrong))
        wrong = [example.utterance.id for example in speech.train if example in mismatches]
        if 2 * len(wrong) > len(speech.train):
            log.warning(
                "training has %d of %d utterances %s. That many are kept, in case the model is at "
                "fault; check that no texts have slipped by a row: %s",
                *(len(wrong), len(speech.train), reason, listed(wrong)),
            )
            return speech
        report_left_out(wrong, reason)
        return replace(speech, train=[e for e in speech.train if e not in mismatches])


def _cut_long_lines(examples: Sequence[Example]) -> list[Example]:
    """Cut whole recordings into utterances. The default encoder aligns them, so only English."""
    encoder, kept, refused = cache(EncoderConfig().open), list[Example](), []
    for example in examples:
        words, utterance = example.text.split(), example.utterance
        is_long = len(words) >= LONG_LINE_WORDS and seconds_of(utterance) > LONGEST_LINE_SECONDS
        if not is_long or is_foreign(words):
            kept.append(example)
            continue
        try:
            cuts = cut_recording(encoder(), Transcribed.of(utterance))
        except EncoderUnavailableError:
            raise
        except InputError as error:
            refused.append(str(error))
            continue
        kept += (replace(example, utterance=u, text=u.text or "") for u in cuts.utterances)
        if places := [f"{each.kind} at {each.start:.0f} s" for each in cuts.disagreements]:
            notice = "%s, which `wordctc prepare long` shows in full: %s"
            log.warning(notice, cuts.summary(), listed(places))
        else:
            log.info("%s", cuts.summary())
    report_left_out(refused, "that cannot be aligned")
    return kept


def _spelt_out(
    examples: Sequence[Example], alphabet: str, subwords: Subwords | None, scores: SubwordScores
) -> list[Example]:
    """Give each example the reading of its text that the subword layer, if any, finds likeliest."""

    def likelihood(example: Example, text: str) -> float:
        log_probs, tokens = scores(example), subwords.split(text) if subwords else []
        if subwords is None or len(log_probs) < max(1, frames_needed(tokens)):
            return -math.inf
        batch, lengths = padded([log_probs])
        return -max(1, len(tokens)) * ctc_loss(batch, lengths, [tokens], subwords.blank).item()

    spelt, unspellable = [], []
    for example in examples:
        try:
            ways = ways_to_say(example.text, alphabet)
        except InputError as error:
            unspellable.append(f"{example.utterance.id} ({error})")
        else:
            spelt.append(replace(example, text=as_said(ways, partial(likelihood, example))))
    report_left_out(unspellable, "with letters outside the model's alphabet")
    return spelt


def _is_mismatch(said: str, decoded: str) -> bool:
    """Whether the `decoded` text is too far from `said` to be only a poor transcript of it."""
    said, decoded = said.replace(" ", ""), decoded.replace(" ", "")
    edits = Levenshtein.distance(said, decoded)
    return edits >= max(MISMATCH_EDITS, MISMATCH_SHARE * max(len(said), len(decoded)))


def _held_out(utterances: Sequence[Utterance], share: float) -> Callable[[Utterance], bool]:
    """Return a test of whether a line is held out: by speaker, else by recording, else alone."""
    wanted = min(MOST_HELD_OUT, max(1, round(share * len(utterances))))
    kinds: dict[str, Callable[[Utterance], str]] = {
        "speaker": lambda utterance: utterance.speaker or os.fspath(utterance.path),
        "recording": lambda utterance: os.fspath(utterance.path),
        "line": lambda utterance: utterance.id,
    }
    if not any(utterance.speaker for utterance in utterances):
        del kinds["speaker"]
    kind = next((k for k, key in kinds.items() if len(set(map(key, utterances))) > 1), "line")
    sizes, held, lines = Counter(map(key := kinds[kind], utterances)), set[str](), 0
    # The names alone decide the order, so that most stay held out when more speech is added.
    for name in sorted(sizes, key=lambda name: (zlib.crc32(name.encode()), name)):
        if lines < wanted and lines + sizes[name] <= min(2 * wanted, len(utterances) - 1):
            held.add(name)
            lines += sizes[name]
    held = held or {min(sizes, key=sizes.__getitem__)}
    lines = sum(sizes[name] for name in held)
    log.info("holding out %d of %d %ss as dev, with %d lines", len(held), len(sizes), kind, lines)
    if kind != "speaker":
        log.warning(
            'the lines do not name two "speaker"s, so dev may have the voices of training, and '
            "then says nothing of other voices"
        )
    return lambda utterance: key(utterance) in held


def _notice_overlap(speech: Splits) -> None:
    by_file = defaultdict(list)
    for example in speech.train:
        by_file[os.path.realpath(example.utterance.path)].append(example.utterance)
    dev = [example.utterance for example in speech.dev]
    shared = [
        u.id for u in dev if any(_overlap(u, other) for other in by_file[os.path.realpath(u.path)])
    ]
    speakers = {example.utterance.speaker for example in speech.train}
    if shared:
        notice = "dev overlaps train in %d of its %d utterances, so its WER will be too low: %s"
        log.warning(notice, len(shared), len(dev), listed(shared))
    elif both := sorted({u.speaker for u in dev if u.speaker and u.speaker in speakers}):
        notice = "dev shares %d speaker(s) with train, so new voices will have a higher WER: %s"
        log.warning(notice, len(both), listed(both))


def _overlap(a: Utterance, b: Utterance) -> bool:
    """Whether two stretches of one file overlap by more than neighbours' padding would."""
    shared = min(u.offset + seconds_of(u) for u in (a, b)) - max(a.offset, b.offset)
    same_side = a.channel == b.channel or None in (a.channel, b.channel)
    return same_side and shared > min(0.5, seconds_of(a) / 2)


def _notice_little(examples: Sequence[Example]) -> None:
    seconds = 0.0
    for example in examples:
        if (seconds := seconds + seconds_of(example.utterance)) >= LITTLE_SECONDS:
            return
    log.warning(
        "there are only %.1f minutes of speech to train on, and under %d seldom help. To teach a "
        "few words, see `wordctc vocab`",
        *(seconds / 60, LITTLE_SECONDS // 60),
    )
