"""What one server takes on. Past any of these it refuses at once."""

from dataclasses import dataclass

BYTES_AN_ENTRY = 50  # on average, which leaves room for sounds-like forms and comments
SHORT_LIST_BYTES = 2**18
VOSK_RATE = 8000  # Hz: what vosk-server takes a stream to have, unless it is told


@dataclass(frozen=True)
class Limits:
    """Each has a flag of `wordctc serve`."""

    upload_mb: float = 25  # MiB in a request, as with OpenAI
    audio_minutes: float = 60  # in an uploaded recording; a stream may be of any length
    words: int = 20_000  # entries in a request's or a stream's list
    requests: int = 16  # being uploaded, waiting or being transcribed
    streams: int = 8
    stall_seconds: float = 30  # for which a client may send nothing, or read nothing

    @property
    def list_bytes(self) -> int:
        """In a word list, and in any message of a stream."""
        return max(SHORT_LIST_BYTES, BYTES_AN_ENTRY * self.words)
