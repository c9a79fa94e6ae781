"""Estimates of the disk space and the time that a run will need."""

import math
import shutil
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from wordctc.audio import SAMPLE_RATE
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.errors import AudioError, InputError
from wordctc.runtime.cache import cache_folder


@cache
def seconds_of(utterance: Utterance) -> float:
    """The length in the manifest or the file's header. Bad audio, reported later, has 0."""
    if utterance.duration is not None:
        return utterance.duration
    try:
        whole = Recording.describe(utterance.path).seconds
        if math.isinf(whole):
            return len(utterance.read()) / SAMPLE_RATE
        return max(0.0, whole - utterance.offset)
    except AudioError:
        return 0.0


def check_disk(needs: Mapping[Path, float]) -> None:
    """Refuse work that would put more bytes into some folders than their disks have free."""
    places = {
        folder: next(p for p in (folder.absolute(), *folder.absolute().parents) if p.exists())
        for folder in needs
    }
    by_disk = Counter[int]()
    for folder, place in places.items():
        by_disk[place.stat().st_dev] += round(needs[folder])
    for folder, place in places.items():
        needed, free = by_disk[place.stat().st_dev], shutil.disk_usage(place).free
        if needed > free:
            other = "set WORDCTC_CACHE to" if folder == cache_folder() else "name a folder on"
            raise InputError(
                f"{folder}: the run needs {needed / 1e6:,.0f} MB of its disk, which has "
                f"{free / 1e6:,.0f} MB free; make room, or {other} another"
            )


def in_words(seconds: float) -> str:
    """A rough length of time."""
    if seconds < 90:
        return "about a minute" if seconds > 45 else "under a minute"
    for unit, size, limit in (("minutes", 60, 120), ("hours", 3600, 72)):
        if seconds < size * limit:
            return f"about {seconds / size:.0f} {unit}"
    return f"about {seconds / 86_400:.0f} days"
