"""The exceptions for input that cannot be used, as distinct from bugs in wordctc."""

from collections.abc import Iterator
from contextlib import contextmanager

_TRAIN_EXTRA = ("sentencepiece", "tensorboardX", "torch", "torchaudio", "transformers")


class InputError(ValueError):
    """A file or argument that cannot be used. Its one argument is a line that names the cause."""


class UsageError(InputError):
    """A wrong call, such as an unknown recipe key or an option that would have no effect."""


class AudioError(InputError):
    """A recording that cannot be read. A command can still go on with its other inputs."""


class TruncatedAudioError(AudioError):
    """A recording that is cut short or damaged. It is raised after the readable audio is given."""


class MissingPyTorchError(InputError, ImportError):
    """A feature needs PyTorch, which a plain install does not include."""


@contextmanager
def needing_pytorch(purpose: str) -> Iterator[None]:
    """Turn a failed import of the `train` extra into a message that `purpose` needs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
            raise
        raise MissingPyTorchError(
            f"{purpose} needs PyTorch: pip install 'wordctc[train]'"
        ) from None


def in_one_line(name: object, error: Exception) -> str:
    """One line for any `error` on the input `name`, which is not blamed for a bug in wordctc."""
    if isinstance(error, InputError):
        return str(error)
    cause = " ".join([f"{type(error).__name__}:", *str(error).split()])
    return f"{name}: wordctc itself failed with {cause}"
