"""Reading a recipe's speech, splitting off a dev set, and normalising and checking the texts."""

import logging
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from wordctc.corpus.utterance import Utterance
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError
from wordctc.files import one_cell, write_text
from wordctc.nn.forward import Floats
from wordctc.training import distributed
from wordctc.training.costs import seconds_of
from wordctc.training.data import Example, listed, read_examples, report_left_out
from wordctc.training.distortion import Distortion
from wordctc.training.long_lines import cut_long_lines
from wordctc.training.spoken_forms import (
    UnspellableError,
    alignment_scores,
    as_said,
    is_mismatch,
    ways_to_say,
)

log = logging.getLogger(__name__)

# Yields the examples whose audio can be read, each with its subwords' scores (T, subwords).
SubwordScores = Callable[[Sequence[Example]], Iterable[tuple[Example, Floats]]]

MISMATCHES = "mismatches.tsv"
MOST_HELD_OUT = 300  # lines, which is enough to choose a checkpoint by
FEWEST_TO_PART = 10  # lines
DEV_FROM_TRAIN = 20  # lines, where nothing is held out
LITTLE_SECONDS = 600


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
        clean = cut_long_lines(read_examples(train))
        if not clean:
            raise InputError(f"no words to train on in {', '.join(train)}")
        examples = clean + cut_long_lines(read_examples(noisy, Distortion()))
        if dev:
            if not (theirs := cut_long_lines(read_examples(dev))):
                raise InputError(f"no lines in {', '.join(dev)}")
            speech = Splits(examples, theirs)
            _notice_overlap(speech)
        elif hold_out and len(clean) >= FEWEST_TO_PART:
            is_held = _held_out([example.utterance for example in clean], hold_out)
            held = [example for example in clean if is_held(example.utterance)]
            speech = Splits(
                [example for example in examples if not is_held(example.utterance)], held
            )
        else:
            log.warning("nothing is held out, so the WER is on lines that are trained on")
            speech = Splits(examples, clean[:DEV_FROM_TRAIN], "training")
        _notice_little(speech.train)
        return speech

    def as_said(
        self, alphabet: str, folder: Path, subwords: Subwords | None, scorer: SubwordScores
    ) -> "Splits":
        """Spell the texts in `alphabet`, and drop training lines that do not match their audio."""
        mismatches: dict[Example, str] = {}
        train, dev = (
            list(_as_said(part, alphabet, subwords, scorer, mismatches))
            for part in (self.train, self.dev)
        )
        if not (train and dev):
            raise InputError(f"no utterance is left {'for dev' if train else 'to train on'}")
        if mismatches and distributed.rank() == 0:
            rows = ((e.utterance.id, e.text, text) for e, text in mismatches.items())
            lines = ("\t".join(map(one_cell, row)) + "\n" for row in rows)
            write_text(folder / MISMATCHES, "id\ttext\theard\n" + "".join(lines))
        wrong, wrong_dev = (
            [e.utterance.id for e in part if e in mismatches] for part in (train, dev)
        )
        reason = f"whose audio does not match their text (see {folder / MISMATCHES})"
        if 2 * len(wrong) > len(train):
            log.warning(
                "training has %d of %d utterances %s. That many are kept, in case the model is at "
                "fault; check that no texts have slipped by a row: %s",
                *(len(wrong), len(train), reason, listed(wrong)),
            )
        else:
            report_left_out(wrong, reason)
            train = [example for example in train if example not in mismatches]
        if wrong_dev and self.dev_name == "dev":  # leaving them out would flatter the model
            log.warning(
                "dev keeps %d utterance(s) %s: %s", len(wrong_dev), reason, listed(wrong_dev)
            )
        return replace(self, train=train, dev=dev)


def _as_said(
    examples: Sequence[Example],
    alphabet: str,
    subwords: Subwords | None,
    scorer: SubwordScores,
    mismatches: dict[Example, str],
) -> Iterator[Example]:
    """Yield the usable examples. `mismatches` gets the decoded text of any that do not match."""
    ways, unspellable = {}, []
    for example in examples:
        try:
            ways[example] = ways_to_say(example.text, alphabet)
        except UnspellableError as error:
            unspellable.append(f"{example.utterance.id} ({error})")
    report_left_out(unspellable, "with letters outside the model's alphabet")
    usable = [example for example in examples if example in ways]
    if subwords is None:
        yield from (replace(example, text=as_said(ways[example])) for example in usable)
        return
    for example, log_probs in scorer(usable):
        score = partial(alignment_scores, log_probs, subwords) if len(log_probs) else None
        said = replace(example, text=as_said(ways[example], score))
        if not said.distortion and is_mismatch(said.text, greedy := subwords.greedy(log_probs)):
            mismatches[said] = greedy
        yield said


def _held_out(utterances: Sequence[Utterance], share: float) -> Callable[[Utterance], bool]:
    """A test for being held out, which takes whole speakers, else recordings, else lines."""
    wanted = min(MOST_HELD_OUT, max(1, round(share * len(utterances))))
    kinds: dict[str, Callable[[Utterance], str]] = {
        "speaker": lambda utterance: utterance.speaker or os.fspath(utterance.path),
        "recording": lambda utterance: os.fspath(utterance.path),
        "line": lambda utterance: utterance.id,
    }
    if not any(utterance.speaker for utterance in utterances):
        del kinds["speaker"]
    kind, key = next(
        (k, key) for k, key in kinds.items() if k == "line" or len(set(map(key, utterances))) > 1
    )
    sizes, held, lines = Counter(map(key, utterances)), set[str](), 0
    # In an order that the names alone decide, so that most stay held out when more speech is added.
    for name in sorted(sizes, key=lambda name: (zlib.crc32(name.encode()), name)):
        if lines < wanted and lines + sizes[name] <= min(2 * wanted, len(utterances) - 1):
            held.add(name)
            lines += sizes[name]
    held = held or {min(sizes, key=sizes.__getitem__)}
    log.info(
        "holding out %d of %d %ss as dev, with %d lines",
        len(held),
        len(sizes),
        kind,
        sum(map(sizes.__getitem__, held)),
    )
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
        notice = (
            "dev shares %d speaker(s) with train, so new voices will fare worse than it says: %s"
        )
        log.warning(notice, len(both), listed(both))


def _overlap(a: Utterance, b: Utterance) -> bool:
    """Whether two stretches of one file share more than the padding that neighbours may."""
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
