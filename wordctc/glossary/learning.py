"""The entries and sounds-like forms that mend a model's mistakes against corrected transcripts.

Each is proposed from a mistake, and then tried on the same recordings.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from wordctc.corpus.utterance import Utterance
from wordctc.glossary.scoring import Effects, runs
from wordctc.glossary.terms import LONGEST_NAME, is_everyday, is_readable, is_term
from wordctc.text.english import is_ordinary
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.text.wordlist import MAX_CHARACTERS, MAX_FORMS, Entry
from wordctc.writing.forms import safe_form
from wordctc.writing.writers import Result

Transcribe = Callable[[Sequence[Utterance], Sequence[Entry]], Iterable[Result]]

_TYPED = re.compile(r"\w[\w+#&.'’]*(?<![.'’])")


class Learned(NamedTuple):
    """`entries` are new, or are the list's own with more forms. The most useful come first."""

    entries: list[Entry]
    mended: int  # words that were wrong, and are right with them
    spoilers: list[str]  # the texts of those left out, since they changed right words


def learn_entries(
    transcribe: Transcribe, utterances: Sequence[Utterance], listed: Sequence[Entry] = ()
) -> Learned:
    """Learn from `utterances` that have their right `text`. The `listed` entries stay in use."""
    first = list(transcribe(utterances, listed))
    before = {result.id: result.transcript.text for result in first}
    utterances, known = [result.utterance for result in first], {_key(e.text): e for e in listed}

    def tried(entries: dict[str, Entry], some: Sequence[Utterance]) -> tuple[list[Result], Effects]:
        results = list(transcribe(some, list((known | entries).values()))) if entries else []
        effects, texts = Effects(), {entry.text for entry in entries.values()}
        for result in results:
            reference = plain_words(result.utterance.text or "")
            effects.add(reference, result.transcript, before[result.id])
        own = (Counter({t: n for t, n in c.items() if t in texts}) for c in vars(effects).values())
        return results, Effects(*own)

    spellings = defaultdict[str, Counter[str]](Counter)
    for text, _ in _missed_terms(first):
        spellings[_key(text)][text] += 1
    plain = {k: Entry(c.most_common(1)[0][0]) for k, c in spellings.items() if k not in known}
    results, trial = tried(plain, utterances)
    spoilers = set(trial.spoiled)
    plain = {key: entry for key, entry in plain.items() if entry.text not in spoilers}

    formed = _with_forms(known | plain, results or first)
    if formed:
        results, trial = tried(plain | formed, utterances)
    entries = plain | formed
    # Dropping an entry can uncover another's harm, so the rest are tried until all pass.
    while True:
        spoilers |= set(trial.spoiled)
        kept = {
            k: e for k, e in entries.items() if trial.mended[e.text] and not trial.spoiled[e.text]
        }
        kept |= {k: e for k, e in plain.items() if trial.spoiled[e.text] and entries.get(k, e) != e}
        if kept == entries and not trial.spoiled:
            break
        # Fewer entries can change nothing in a recording where none of them came close.
        touched = [result.utterance for result in results if result.transcript.edits]
        entries, (results, trial) = kept, tried(kept, touched)
    ranked = sorted(entries.values(), key=lambda entry: (-trial.mended[entry.text], entry.text))
    left_out = sorted(spoilers - {entry.text for entry in ranked})
    return Learned(ranked, trial.mended.total(), left_out)


def _missed_terms(results: Iterable[Result]) -> Iterator[tuple[str, str | None]]:
    """Yield each missed term as it is typed, with the words that were recognised for it alone.

    Those are None where the mistake spans other words too, or where an edit wrote them.
    """
    for result in results:
        reference, typed = _reference(result.utterance.text or "")
        hypothesis = plain_words(result.transcript.text)
        edited = {
            w for e in result.transcript.edits if e.is_made for w in plain_words(text_of(e.written))
        }
        for said, written, _ in (run for run in runs(reference, hypothesis) if run.is_wrong):
            words = [typed[place] for place in said]
            form = " ".join(hypothesis[written.start : written.stop])
            clear = 0 < len(written) <= LONGEST_NAME and edited.isdisjoint(form.split())
            if 1 < len(words) <= LONGEST_NAME and all(word[0].isupper() for word in words):
                words = [] if all(map(is_everyday, words)) else [" ".join(words)]
            for term in filter(_is_worth_listing, words):
                stem = re.sub("['’]s$", "", term)
                yield stem, form if clear and len(words) == 1 and stem == term else None


def _reference(text: str) -> tuple[list[str], list[str]]:
    """The text's plain words, and each as it is typed, less a capital that opens a sentence."""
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
    """The entries that are still missed, with the safe forms of what was recognised instead."""
    said = " | ".join(f" {_key(result.utterance.text or '')} " for result in results)
    forms = defaultdict[str, Counter[str]](Counter)
    for text, heard in _missed_terms(results):
        entry = entries.get(_key(text))
        if entry and heard and (form := safe_form(entry, heard)) and f" {form} " not in said:
            forms[_key(text)][form] += 1
    changed = {}
    for key, counts in forms.items():
        old = entries[key].sounds_like
        new = tuple(dict.fromkeys([*old, *(form for form, _ in counts.most_common())]))[:MAX_FORMS]
        if new != old:
            changed[key] = replace(entries[key], sounds_like=new)
    return changed


def _key(text: str) -> str:
    return " ".join(plain_words(text))
