"""Whole-word speech recognition that learns a new word from its spelling alone."""

import os

import lazy_loader

# These libraries report on their use unless told not to, and each looks only once, as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")

# Each name is imported on first use, so that `wordctc --help` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
