"""The entries and sounds-like forms that mend a model's mistakes against corrected transcripts.

Each is proposed from a mistake, and then tried on the same recordings.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from wordctc.corpus.utterance import Utterance
from wordctc.glossary.scoring import Mentions, effects, runs
from wordctc.glossary.terms import extract_terms, is_readable, is_term
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.text.wordlist import Entry
from wordctc.writing.forms import is_in_any, safe_form
from wordctc.writing.writers import Result

Transcribe = Callable[[Sequence[Utterance], Sequence[Entry]], Iterable[Result]]
Proposals = dict[str, Entry]  # by the entry's plain words
Tally = Counter[str]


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

    terms = _terms_in([utterance.text or "" for utterance in utterances])
    plain = {key: terms[key] for key, _ in _mistakes(terms, results) if key not in known}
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


def _terms_in(texts: Sequence[str]) -> Proposals:
    """The names and rare words of `texts`. A word in lower case may be a name too."""
    texts = [text.lower() if text.isupper() else text for text in texts]
    words = {w.removesuffix("'s") for text in texts for w in plain_words(text) if w in text}
    names = {word: Entry(word) for word in words if is_term(word.title()) and is_readable(word)}
    return names | {_key(entry.text): entry for entry in extract_terms(texts)}


def _mistakes(entries: Proposals, results: Iterable[Result]) -> Iterator[tuple[str, str]]:
    """Yield the key of each entry that is missed, with the words that were recognised for it alone.

    Those are empty where the mistake spans other words too, or where an edit wrote them.
    """
    mentions = Mentions(entries.values())
    for result in results:
        reference = plain_words(result.utterance.text or "")
        hypothesis = plain_words(result.transcript.text)
        edited = plain_words(text_of(word for word in result.transcript.words if word.added))
        wrong = [run for run in runs(reference, hypothesis) if run.is_wrong]
        for (text, place), (said, written, _) in product(mentions.find(reference), wrong):
            if not set(place).isdisjoint(said):
                heard = hypothesis[written.start : written.stop]
                is_alone = reference[said.start : said.stop] == plain_words(text)
                is_clear = is_alone and set(heard).isdisjoint(edited)
                yield _key(text), " ".join(heard) if is_clear else ""


def _with_forms(entries: Proposals, results: Sequence[Result]) -> Proposals:
    """The entries that are still missed, with the safe forms of what was recognised instead."""
    real, formed = [*entries, *(result.utterance.text or "" for result in results)], Proposals()
    for (key, heard), _ in Counter(_mistakes(entries, results)).most_common():
        entry = formed.get(key, entries[key])
        if (form := safe_form(entry, heard)) and not is_in_any(form, real):
            formed[key] = replace(entry, sounds_like=(*entry.sounds_like, form))
    return formed


def _key(text: str) -> str:
    return " ".join(plain_words(text))
