"""The one exception that stands for a user's mistake rather than ours."""


class InputError(ValueError):
    """A file or argument that cannot be used. The message is one line that names the cause."""


class UsageError(InputError):
    """A wrong call, such as an unknown recipe key or an option that would have no effect."""


class AudioError(InputError):
    """A recording that cannot be read. Whatever else was asked for can still be done."""


class TruncatedAudioError(AudioError):
    """A recording that breaks off. It is raised after all that could be read."""
