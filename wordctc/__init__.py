"""Whole-word speech recognition that learns a new word from its spelling alone."""

import os

import lazy_loader

from wordctc.errors import needing_pytorch

# These libraries send usage reports unless told not to. Each reads its variable once, on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")

# Each name is imported on first use, since only some need PyTorch, and `--help` needs none.
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import distributions  # imported late, because it is slow

        for installed in distributions(name=__name__):
            return installed.version
    with needing_pytorch(f"wordctc.{name}"):
        return _imported(name)
