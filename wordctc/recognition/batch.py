"""Many utterances as one stream of pieces, where one that fails does not stop the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from wordctc import audio
from wordctc.corpus.failures import Failures
from wordctc.corpus.recordings import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.decoding.transcript import Transcript
from wordctc.encoders.encoding import encode_pieces
from wordctc.encoders.pieces import Piece, speech_pieces
from wordctc.errors import AudioError
from wordctc.progress import track
from wordctc.recognition.outputs import Result
from wordctc.recognition.recognizer import Options, Recognizer


class _Side(NamedTuple):
    """In the stream: the pieces that follow are of this channel of an utterance."""

    utterance: Utterance
    channel: int | None


class _End(NamedTuple):
    """In the stream: the utterance is over, or else it could not be read."""

    utterance: Utterance | None


def transcribe_all(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    options: Options,
    split_channels: bool,
    failures: Failures,
) -> Iterator[Result]:
    """Yield each result as soon as it is done."""
    sides: dict[int | None, list[Transcript]] = {}
    for item in encode_pieces(recognizer.encoder, _stream(utterances, split_channels, failures)):
        if isinstance(item, _Side):
            search = recognizer.search(options, item.utterance.add_words)
            parts, offset = sides.setdefault(item.channel, []), item.utterance.offset
        elif not isinstance(item, _End):
            parts.append(recognizer.decode([item], search, offset))
        else:
            if item.utterance:
                joined = {c: Transcript.join(said, search.beam or 0) for c, said in sides.items()}
                yield Result(item.utterance, joined)
            sides = {}


def _stream(
    utterances: Sequence[Utterance], split_channels: bool, failures: Failures
) -> Iterator[Piece | _Side | _End]:
    for utterance in track(utterances, "transcribing") if len(utterances) > 1 else utterances:
        try:
            channels: Sequence[int | None] = [utterance.channel]
            if split_channels and utterance.channel is None:
                channels = range(Recording.describe(utterance.path).channels)
            for channel in channels:
                yield _Side(utterance, channel)
                side = replace(utterance, channel=channel)
                blocks = audio.as_far_as_possible(side.stream(), failures.add)
                if len(utterances) == 1:
                    blocks = track(blocks, "seconds heard", Recording.describe(side.path).seconds)
                yield from speech_pieces(blocks)
            yield _End(utterance)
        except AudioError as error:
            failures.add(str(error))
            yield _End(None)
