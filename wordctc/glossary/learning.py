"""The entries and sounds-like forms that mend a model's mistakes against corrected transcripts.

Each is proposed from a mistake, and then tried on the same recordings.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from wordctc.corpus.utterance import Utterance
from wordctc.glossary.terms import LONGEST_NAME, is_everyday, is_readable, is_term
from wordctc.metrics.wer import align
from wordctc.text.english import ENDINGS, is_ordinary
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import MAX_CHARACTERS, MAX_FORMS, Entry
from wordctc.writing.writers import Result

Transcribe = Callable[[Sequence[Utterance], Sequence[Entry]], Iterable[Result]]

# A form that is heard exactly always becomes its entry, so a short one would do harm elsewhere.
SHORTEST_FORM = 4  # letters

_TYPED = re.compile(r"\w[\w+#&.'’]*(?<![.'’])")


class Learned(NamedTuple):
    """`entries` are new, or are the list's own with more forms. The most useful come first."""

    entries: list[Entry]
    mended: int  # words that were wrong, and are right with them
    spoilers: list[str]  # the texts of those left out, since they changed right words


@dataclass
class _Trial:
    """What some entries did. The counts are of words, by the entry's text."""

    results: list[Result]
    mended: Counter[str] = field(default_factory=Counter)
    spoiled: Counter[str] = field(default_factory=Counter)

    def touched(self) -> list[Utterance]:
        """Where any entry came close. Fewer entries can change nothing elsewhere."""
        return [result.utterance for result in self.results if result.transcript.edits]


def learn_entries(
    transcribe: Transcribe, utterances: Sequence[Utterance], listed: Sequence[Entry] = ()
) -> Learned:
    """For utterances that have their `text`. `listed` is in use already, and stays so."""
    first = list(transcribe(utterances, listed))
    before = {result.id: _wrong(result) for result in first}
    utterances, known = [result.utterance for result in first], {_key(e.text): e for e in listed}

    def tried(entries: dict[str, Entry], some: Sequence[Utterance]) -> _Trial:
        results = list(transcribe(some, list((known | entries).values()))) if entries else []
        return _judged(results, before, entries)

    spellings = defaultdict[str, Counter[str]](Counter)
    for text, _ in _missed_terms(first):
        spellings[_key(text)][text] += 1
    plain = {k: Entry(c.most_common(1)[0][0]) for k, c in spellings.items() if k not in known}
    trial = tried(plain, utterances)
    spoilers = set(trial.spoiled)
    plain = {key: entry for key, entry in plain.items() if entry.text not in spoilers}

    formed = _with_forms(known | plain, trial.results or first)
    if formed:
        trial = tried(plain | formed, utterances)
    entries = plain | formed
    # An entry that goes may have hidden another's harm, so the rest are tried until all hold.
    while True:
        spoilers |= set(trial.spoiled)
        kept = {
            k: e for k, e in entries.items() if trial.mended[e.text] and not trial.spoiled[e.text]
        }
        kept |= {k: e for k, e in plain.items() if trial.spoiled[e.text] and entries.get(k, e) != e}
        if kept == entries and not trial.spoiled:
            break
        entries, trial = kept, tried(kept, trial.touched())
    ranked = sorted(entries.values(), key=lambda entry: (-trial.mended[entry.text], entry.text))
    left_out = sorted(spoilers - {entry.text for entry in ranked})
    return Learned(ranked, trial.mended.total(), left_out)


def _missed_terms(results: Iterable[Result]) -> Iterator[tuple[str, str | None]]:
    """Yield each term as it is typed, with what was written for it alone, if that is plain."""
    for result in results:
        reference, typed = _reference(result.utterance.text or "")
        hypothesis = plain_words(result.transcript.text)
        for said, written in _mistakes(reference, hypothesis):
            words = [typed[place] for place in said]
            form = " ".join(hypothesis[written.start : written.stop])
            clear = 0 < len(written) <= LONGEST_NAME
            if 1 < len(words) <= LONGEST_NAME and all(word[0].isupper() for word in words):
                words = [] if all(map(is_everyday, words)) else [" ".join(words)]
            for term in filter(_is_worth_listing, words):
                stem = re.sub("['’]s$", "", term)
                yield stem, form if clear and len(words) == 1 and stem == term else None


def _reference(text: str) -> tuple[list[str], list[str]]:
    """Its plain words, and each as it is typed. A capital that is only a matter of style goes."""
    plain, typed, opens = list[str](), list[str](), True
    for word in (text.lower() if text.isupper() else text).split():
        parts, own = plain_words(word), _TYPED.findall(word)
        if opens and own and own[0].istitle() and is_ordinary(own[0].lower()):
            own[0] = own[0].lower()
        plain += parts
        typed += own if [_key(each) for each in own] == parts else parts
        opens = word.rstrip("\"'”’)").endswith((".", "?", "!", ":"))
    return plain, typed


def _is_worth_listing(term: str) -> bool:
    """Whether it is no ordinary word, or has a capital that it may owe to being a name."""
    stem = re.sub("['’]s$", "", term)
    special = (
        is_term(stem) or is_term(stem.title()) or (not stem.islower() and not is_everyday(stem))
    )
    return special and len(stem) <= MAX_CHARACTERS and is_readable(stem)


def _with_forms(entries: dict[str, Entry], results: Sequence[Result]) -> dict[str, Entry]:
    """Those that are still missed, with what was written in their place."""
    said = " | ".join(f" {_key(result.utterance.text or '')} " for result in results)
    forms = defaultdict[str, Counter[str]](Counter)
    for text, form in _missed_terms(results):
        if form and _key(text) in entries and f" {form} " not in said and _is_safe(form):
            forms[_key(text)][form] += 1
    changed = {}
    for key, counts in forms.items():
        old = entries[key].sounds_like
        new = tuple(dict.fromkeys([*old, *(form for form, _ in counts.most_common())]))[:MAX_FORMS]
        if new != old:
            changed[key] = replace(entries[key], sounds_like=new)
    return changed


def _is_safe(form: str) -> bool:
    """Whether it is unlikely ever to be said in earnest."""
    words = form.split()
    usual = all(map(is_everyday, words)) if words[1:] else is_ordinary(form) or is_everyday(form)
    return not usual and len(form) >= SHORTEST_FORM and form.replace(" ", "").isalpha()


def _judged(
    results: list[Result], before: dict[str, set[int]], entries: dict[str, Entry]
) -> _Trial:
    trial, owners = _Trial(results), defaultdict[str, set[str]](set)
    for key, entry in entries.items():
        for word in key.split():
            for ending in ("", *ENDINGS):
                owners[word + ending].add(entry.text)
    for result in results:
        reference, was_wrong = plain_words(result.utterance.text or ""), before[result.id]
        pairs = [(part, w.added) for w in result.transcript.words for part in plain_words(w.text)]
        blamed = [owners[part] if added else set[str]() for part, added in pairs]
        found = _mistakes(reference, [part for part, _ in pairs])
        for said, written in found:
            if spoiled := len(set(said) - was_wrong):
                # An entry that swallowed its neighbour is itself right, and so lies just outside.
                inside = set[str]().union(*blamed[written.start : written.stop])
                beside = set[str]().union(*blamed[max(0, written.start - 1) : written.stop + 1])
                trial.spoiled.update(dict.fromkeys(inside or beside, spoiled))
        for place in was_wrong - {place for said, _ in found for place in said}:
            trial.mended.update(owners[reference[place]])
    return trial


def _wrong(result: Result) -> set[int]:
    """The places of the reference's words that were missed."""
    texts = plain_words(result.utterance.text or ""), plain_words(result.transcript.text)
    return {place for said, _ in _mistakes(*texts) for place in said}


def _mistakes(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[range, range]]:
    """Each run of wrong words, as its places on the two sides. Either may be empty."""
    found, said, written = [], range(0), range(0)
    for right, run in groupby(align(reference, hypothesis), lambda step: step[0] == step[1]):
        steps = list(run)
        said = range(said.stop, said.stop + sum(word is not None for word, _ in steps))
        written = range(written.stop, written.stop + sum(word is not None for _, word in steps))
        if not right:
            found.append((said, written))
    return found


def _key(text: str) -> str:
    return " ".join(plain_words(text))
