"""Many utterances, one after another, where one that fails does not stop the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wordctc import audio
from wordctc.corpus.failures import Failures
from wordctc.corpus.recordings import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.decoding.transcript import Transcript
from wordctc.encoders.protocol import encode_speech
from wordctc.errors import AudioError
from wordctc.progress import track
from wordctc.recognition.outputs import Result
from wordctc.recognition.recognizer import Options, Recognizer


def transcribe_all(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    options: Options,
    split_channels: bool,
    failures: Failures,
) -> Iterator[Result]:
    """Yield each result as soon as it is done."""

    def transcribe(side: Utterance) -> Transcript:
        blocks = audio.as_far_as_possible(side.stream(), failures.add)
        if len(utterances) == 1:
            blocks = track(blocks, "seconds heard", Recording.describe(side.path).seconds)
        search = recognizer.search(options, side.add_words)
        return recognizer.decode(encode_speech(recognizer.encoder, blocks), search, side.offset)

    for utterance in track(utterances, "transcribing") if len(utterances) > 1 else utterances:
        try:
            channels: Sequence[int | None] = [utterance.channel]
            if split_channels and utterance.channel is None:
                channels = range(Recording.describe(utterance.path).channels)
            yield Result(
                utterance, {c: transcribe(replace(utterance, channel=c)) for c in channels}
            )
        except AudioError as error:
            failures.add(str(error))
