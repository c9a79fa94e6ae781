"""Finding a listed phrase that lies across a cut in live audio.

Final words are never revised, so those that may begin such a phrase are held back until the next
words are known. This changes when a word is written, and never which words were recognised.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

from wordctc.text.spelling import words_of
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.vocabulary import Vocabulary

_OPENINGS = WeakKeyDictionary[CompiledWords, frozenset[str]]()


def joined(held: Transcript, new: Transcript, vocabulary: Vocabulary, cased: bool) -> Transcript:
    """`held` and `new` as one transcript, with any entry that spans them written.

    No hypothesis has the words of both, so the entry is judged on the text alone.
    """
    whole, seam = Transcript.join([held, new], len(new.nbest)), len(held.heard)
    edits = list(whole.edits)
    for edit in vocabulary.edits(Hypothesis(Transcript(whole.heard), cased)):
        if edit.is_made and edit.first < seam < edit.stop:
            edits = [edit, *(e for e in edits if e.stop <= edit.first or edit.stop <= e.first)]
    return whole.edited(edits)


def split(
    transcript: Transcript, vocabulary: Vocabulary, last: Hypothesis
) -> tuple[Transcript, Transcript]:
    """The words that can be made final, and the words to hold back.

    `last` is the hypothesis of the phrase's last chunk, which may go on past the cut.
    """
    heard = transcript.heard
    firsts = {len(heard)} | {
        first
        for words in vocabulary.lists
        if words.most_words > 1
        for first in range(len(heard))[-words.most_words :]
        if "".join(words_of(_from(transcript, first).text)) in _openings(words)
    }
    if last.transcript.words[-1:] != last.kept.words[-1:]:
        ahead = vocabulary.edits(replace(last, selected=None))
        crossing = (e for e in ahead if e.is_made and e.heard[-1] not in heard)
        firsts |= {heard.index(e.heard[0]) for e in crossing if e.heard[0] in heard}
    first = min(firsts)
    for edit in reversed(transcript.edits):  # an edit is never divided
        first = edit.first if edit.first < first < edit.stop else first
    if first == len(heard):
        return transcript, Transcript()
    ready = transcript.edited(()).only(lambda word: word.start < heard[first].start)
    edits = (edit for edit in transcript.edits if edit.stop <= first)
    return replace(ready, words=heard[:first]).edited(edits), _from(transcript, first)


def _from(transcript: Transcript, first: int) -> Transcript:
    edits = (replace(e, first=e.first - first) for e in transcript.edits if e.first >= first)
    return Transcript(transcript.heard[first:], language=transcript.language).edited(edits)


def _openings(words: CompiledWords) -> frozenset[str]:
    """The letters of each listed phrase, up to each of its spaces."""
    if words not in _OPENINGS:
        spoken = (each.spoken.split() for each in words.readings() if " " in each.spoken)
        _OPENINGS[words] = frozenset("".join(s[:n]) for s in spoken for n in range(1, len(s)))
    return _OPENINGS[words]
