"""Hearing the clips in which a word is said, for the vocabulary to learn it from."""

from collections.abc import Sequence

from wordctc.encoders.encoding import encode_speech
from wordctc.recognition.clips import ReadClip
from wordctc.recognition.decoder import Decoder
from wordctc.text.languages import ENGLISH, Language
from wordctc.text.wordlist import Entry, parse_entry
from wordctc.vocabulary.teaching import take_of, taught


def taught_entry(decoder: Decoder, text: str, clips: Sequence[ReadClip]) -> Entry:
    """The entry for a line of a word list, with the sound that the clips have in common."""
    entry, rows, takes = parse_entry(text), decoder.vocabulary.rows, []
    # One word says little of its language, and TDT might write it in Cyrillic.
    latin = Language(ENGLISH, fixed=True) if ENGLISH in decoder.backend.languages else None
    for name, samples, start, end in clips:
        chunks = encode_speech(decoder.backend.encoder, [samples])
        heard = (decoder.hypothesis(frames, latin) for frames in chunks)
        takes.append(take_of(name, heard, start, end, rows))
    return taught(entry, takes, rows)
