"""The one exception that stands for a user's mistake rather than ours."""

from collections.abc import Iterator
from contextlib import contextmanager

_TRAIN_EXTRA = ("sentencepiece", "tensorboardX", "torch", "torchaudio", "transformers")


class InputError(ValueError):
    """A file or argument that cannot be used. The message is one line that names the cause."""


class UsageError(InputError):
    """A wrong call, such as an unknown recipe key or an option that would have no effect."""


class AudioError(InputError):
    """A recording that cannot be read. Whatever else was asked for can still be done."""


class TruncatedAudioError(AudioError):
    """A recording that breaks off or is badly damaged. It is raised after what could be read."""


class MissingPyTorchError(InputError, ImportError):
    """Something was asked for that a plain install cannot do."""


@contextmanager
def needing_pytorch(purpose: str) -> Iterator[None]:
    """Around imports that only the `train` extra can satisfy."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
            raise
        raise MissingPyTorchError(
            f"{purpose} needs PyTorch: pip install 'wordctc[train]'"
        ) from None


def in_one_line(name: object, error: Exception) -> str:
    """The message for an input's failure of any kind, foreseen or not."""
    if isinstance(error, InputError):
        return str(error)
    return " ".join([f"{name}: failed with {type(error).__name__}:", *str(error).split()])
