"""The entries and sounds-like forms that mend a model's mistakes against corrected transcripts.

Each is proposed from a mistake, and then tried on the same recordings.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from wordctc.corpus.utterance import Utterance
from wordctc.glossary.scoring import effects, runs
from wordctc.glossary.terms import LONGEST_NAME, is_everyday, is_readable, is_term
from wordctc.text.english import is_ordinary
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.text.wordlist import MAX_CHARACTERS, Entry
from wordctc.writing.forms import safe_form
from wordctc.writing.writers import Result

Transcribe = Callable[[Sequence[Utterance], Sequence[Entry]], Iterable[Result]]
Proposals = dict[str, Entry]  # by the entry's plain words
Tally = Counter[str]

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
    results = list(transcribe(utterances, listed))
    before = {result.id: result.transcript.text for result in results}
    utterances, known = [result.utterance for result in results], {_key(e.text): e for e in listed}

    def tried(entries: Proposals, some: Sequence[Utterance]) -> tuple[list[Result], Tally, Tally]:
        """The results with these entries, and how many words each entry mends and spoils."""
        results = list(transcribe(some, list((known | entries).values()))) if entries else []
        counts = [effects(result, before[result.id]) for result in results]
        return results, sum((m for m, _ in counts), Tally()), sum((s for _, s in counts), Tally())

    spellings = defaultdict[str, Tally](Tally)
    for text, _ in _missed_terms(results):
        spellings[_key(text)][text] += 1
    plain = {k: Entry(c.most_common(1)[0][0]) for k, c in spellings.items() if k not in known}
    with_plain, mended, spoiled = tried(plain, utterances)
    spoilers = {entry.text for entry in plain.values() if spoiled[entry.text]}
    plain = {key: entry for key, entry in plain.items() if entry.text not in spoilers}

    entries = plain | _with_forms(known | plain, results := with_plain or results)
    if entries != plain or spoilers:
        results, mended, spoiled = tried(entries, utterances)
    # Dropping an entry can uncover another's harm, so the rest are tried until all pass.
    while True:
        spoilers |= {entry.text for entry in entries.values() if spoiled[entry.text]}
        kept = {k: e for k, e in entries.items() if mended[e.text] and not spoiled[e.text]}
        kept |= {k: e for k, e in plain.items() if spoiled[e.text] and entries.get(k, e) != e}
        if kept == entries:
            break
        # Fewer entries can change nothing in a recording where none of them came close.
        entries, touched = kept, [r.utterance for r in results if r.transcript.edits]
        results, mended, spoiled = tried(entries, touched)
    ranked = sorted(entries.values(), key=lambda entry: (-mended[entry.text], entry.text))
    left_out = sorted(spoilers - {entry.text for entry in ranked})
    return Learned(ranked, sum(mended[entry.text] for entry in ranked), left_out)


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


def _with_forms(entries: Proposals, results: Sequence[Result]) -> Proposals:
    """The entries that are still missed, with the safe forms of what was recognised instead."""
    texts = [*entries, *(_key(result.utterance.text or "") for result in results)]
    real, formed = " | ".join(f" {text} " for text in texts), Proposals()
    for (text, heard), _ in Counter(_missed_terms(results)).most_common():
        entry = formed.get(key := _key(text)) or entries.get(key)
        if entry and heard and (form := safe_form(entry, heard)) and f" {form} " not in real:
            formed[key] = replace(entry, sounds_like=(*entry.sounds_like, form))
    return formed


def _key(text: str) -> str:
    return " ".join(plain_words(text))
