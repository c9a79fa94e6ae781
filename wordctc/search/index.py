"""`Index`: recordings that can be searched by a typed word or a spoken example."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import get_args

import torch

from wordctc import audio
from wordctc.corpus.failures import Failures
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.protocol import Frames
from wordctc.errors import AudioError, InputError
from wordctc.files import AnyPath
from wordctc.progress import track
from wordctc.recognition.inputs import gather
from wordctc.search.discovery import Cluster, discover
from wordctc.search.spans import (
    MOST_EXACT_UNITS,
    Claimed,
    Hit,
    Method,
    Nearest,
    Spans,
    require_faiss,
)
from wordctc.search.store import CONTENTS, Indexed, Store
from wordctc.search.units import (
    Query,
    Units,
    Words,
    open_segmenter,
    spoken_query,
    typed_query,
)
from wordctc.settings import require

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 20.0  # a killed run loses at most this much work, and the current recording
MOST_HITS = 100_000
LEAST_CANDIDATES = 200
CANDIDATES_PER_HIT = 8


@dataclass(frozen=True)
class IndexReport:
    """The ids of the recordings that were added or skipped, and a message for each failure."""

    added: list[str]
    held: list[str]  # already in the index, and unchanged
    failures: list[str]


def build_index(
    inputs: AnyPath | Iterable[AnyPath],
    folder: AnyPath,
    model: AnyPath | None = None,
    device: str = "cpu",
) -> IndexReport:
    """Index `inputs`, which are audio files, folders or manifests, into the index in `folder`.

    A new index uses the recogniser or embedder in the folder `model`, or else the default model. An
    existing index keeps its own model, and gains only the recordings that are new or changed.
    `device` is `cpu`, `cuda` or `cuda:N`. The result lists the ids that were `added`, those that
    were `held` already, and the messages of any `failures`.
    """
    require_faiss()
    utterances = gather(inputs, failures := Failures())
    index = open_or_create(Path(folder), None if model is None else Path(model), device)

    def chunks(utterance: Utterance) -> Iterable[Frames]:
        blocks = audio.as_far_as_possible(utterance.stream(), lambda e: failures.add(str(e)))
        return encode_speech(index.segmenter.open_encoder(), blocks)

    return index.add(utterances, chunks, failures)


def open_or_create(folder: Path, model: Path | None, device: str = "cpu") -> "Index":
    """Open the index in `folder`, or create it. If `model` is given, it must be the index's."""
    if not (folder / CONTENTS).exists():
        Store.create(folder, open_segmenter(model, device))
    elif model and open_segmenter(model, device).key != Store(folder).contents.model:
        raise InputError(f"{folder} was made by another model than {model}; name a new folder")
    return Index(folder, device=device)


class Index:
    """Opens the index that `build_index` wrote to `folder`, for searching.

    `method` says how candidates are found: `exact`, `lsh` or `compressed`. By default it is `exact`
    up to about 15 hours of speech, and `compressed` above. The model runs on `device`.
    """

    def __init__(self, folder: AnyPath, method: Method | None = None, device: str = "cpu") -> None:
        methods = get_args(Method)
        require(method in (None, *methods), f"the method is one of {', '.join(methods)}")
        self._store, self._method = Store(Path(folder)), method
        self.segmenter = open_segmenter(self._store.model, device)
        if self.segmenter.key != self._store.contents.model:
            raise InputError(f"{folder} was made by another model than the one that it now holds")

    def search_text(self, text: str, top: int = 10) -> list[Hit]:
        """Return the `top` best hits for the word or phrase `text`, best first. None overlap."""
        return self.find(typed_query(self.segmenter, text), top)

    def search_audio(
        self, path: AnyPath, start: float | None = None, end: float | None = None, top: int = 10
    ) -> list[Hit]:
        """Return the `top` best hits for the spoken example in the file `path`, best first.

        `start` and `end` select the example, in seconds. It may last 10 s at most.
        """
        return self.find(spoken_query(self.segmenter, Path(path), start, end), top)

    def discover(self, similarity: float | None = None, min_size: int = 3) -> list[Cluster]:
        """Return the words that recur at least `min_size` times, the largest cluster first.

        `similarity` is the least cosine between a member and its cluster's most typical member. By
        default it is 0.9 for a recogniser, and 0.8 for an embedder of isolated words.
        """
        similarity = self.segmenter.same_word if similarity is None else similarity
        require(0 < similarity < 1, "the similarity is a cosine between 0 and 1")
        require(min_size >= 2, "a cluster has at least 2 members")
        segmenter = self.segmenter
        known = segmenter.recognizer.head.knows if isinstance(segmenter, Words) else bool
        return discover(self.spans, self._nearest, similarity, min_size, known)

    # What follows is for the commands and benchmarks.

    @cached_property
    def spans(self) -> Spans:
        return Spans(self._store.shards(), self.segmenter.embedder.dim, self.segmenter.longest_run)

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(self.spans, self._method, self._store.contents)

    def find(self, query: Query, top: int) -> list[Hit]:
        require(1 <= top <= MOST_HITS, f"the number of hits is 1 to {MOST_HITS:,}")
        count = max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * top)
        while len(self.spans.vectors):
            (found,) = self._nearest(query.vector[None], count)
            claimed, is_all = Claimed(self.spans), len(found) < count
            if query.words >= self.segmenter.longest_run > 1:
                found = torch.cat([found, self._around_anchors(query, count)])
            ranked = self.spans.ranked(found, query.vector)
            hits = list(islice((hit for span, hit in ranked if claimed.claim(span, hit)), top))
            if len(hits) == top or is_all:
                return hits
            count *= 4
        return []

    def add(
        self,
        utterances: Sequence[Utterance],
        chunks: Callable[[Utterance], Iterable[Frames]],
        failures: Failures,
    ) -> IndexReport:
        """Index those of the utterances that are new or changed, saving as it goes."""
        store, dim, report = self._store, self.segmenter.embedder.dim, IndexReport([], [], [])
        cut, unsaved = self.segmenter.units, dict[Indexed, Units]()

        def save() -> float:
            if unsaved:
                store.append(list(unsaved), Units.join(list(unsaved.values()), dim))
                unsaved.clear()
            return time.monotonic() + SAVE_EVERY_SECONDS

        with store.adding():
            held = {source.place: source for sources, _ in store.shards() for source in sources}
            due = save()
            try:
                for utterance in track(utterances, "indexing"):
                    try:
                        source = Indexed.of(utterance)
                        if source.place in held and held[source.place].stamp == source.stamp:
                            report.held.append(source.id)
                            continue
                        parts = [cut(frames, utterance.offset) for frames in chunks(utterance)]
                    except AudioError as error:
                        failures.add(str(error))
                        continue
                    units = Units.join(parts, dim)
                    held[source.place] = source = replace(source, units=len(units.vectors))
                    unsaved[source] = units
                    report.added.append(source.id)
                    due = save() if time.monotonic() > due else due
            finally:  # so that Ctrl-C loses no finished recording
                save()
        vars(self).pop("spans", None)
        vars(self).pop("_nearest", None)
        if report.added and sum(source.units for source in held.values()) > MOST_EXACT_UNITS:
            log.info("compressing the index, so that the first search need not")
            self._nearest  # noqa: B018
        return replace(report, failures=sorted(failures.messages))

    def _around_anchors(self, query: Query, count: int) -> torch.Tensor:
        """Return (n, 2) spans of about the query's length that contain one of its longest words."""
        firsts = torch.cat(self._nearest(query.anchors, count))[:, 0].unique()
        lengths = range(max(2, query.words - 1), query.words + 3)
        shifts = torch.tensor([(-back, n - back) for n in lengths for back in range(n)])
        return (firsts[:, None, None] + shifts).flatten(0, 1)
