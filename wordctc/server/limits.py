"""The limits of one server. A request that exceeds any of them is refused at once."""

from dataclasses import dataclass

BYTES_AN_ENTRY = 50  # on average, which leaves room for sounds-like forms and comments
SHORT_LIST_BYTES = 2**18
VOSK_RATE = 8000  # Hz: the sample rate that vosk-server assumes if a stream states none


@dataclass(frozen=True)
class Limits:
    """The server's limits, each of which has a flag of `wordctc serve`."""

    upload_mb: float = 25  # MiB in a request, as with OpenAI
    audio_minutes: float = 60  # in an uploaded recording; a stream may be of any length
    words: int = 20_000  # entries in a request's or a stream's list
    requests: int = 16  # requests at once, whether uploading, waiting or being transcribed
    streams: int = 8
    stall_seconds: float = 30  # how long a client may send nothing, or read nothing

    @property
    def list_bytes(self) -> int:
        """The most bytes in a word list, and in any message of a stream."""
        return max(SHORT_LIST_BYTES, BYTES_AN_ENTRY * self.words)
