"""`Index`: recordings that can be searched by a typed word or a spoken example."""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import get_args

import torch

from wordctc.audio import as_far_as_possible
from wordctc.corpus.failures import Failures
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import encode_speech
from wordctc.errors import AudioError
from wordctc.files import AnyPath
from wordctc.progress import track
from wordctc.recognition.inputs import gather
from wordctc.recognition.recognizer import Recognizer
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
from wordctc.search.store import Indexed, Store
from wordctc.search.units import Query, Segmenter, Units, spoken_query, typed_query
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
    store = Store.open_or_create(Path(folder), model, device)
    with store.adding():
        report = _add(store, store.segmenter(device), utterances, failures)
    sizes = (len(units.vectors) for _, units in store.shards())
    if report.added and sum(sizes) > MOST_EXACT_UNITS:
        log.info("compressing the index, so that the first search need not")
        Index(folder, device=device).nearest  # noqa: B018
    return report


def _add(
    store: Store, segmenter: Segmenter, utterances: Sequence[Utterance], failures: Failures
) -> IndexReport:
    """Index those of the utterances that are new or changed, and save them now and then."""
    stamps = {source.place: source.stamp for sources, _ in store.shards() for source in sources}
    added, held, unsaved, dim = [], [], dict[Indexed, Units](), segmenter.embedder.dim
    due = time.monotonic() + SAVE_EVERY_SECONDS
    try:
        for utterance in track(utterances, "indexing"):
            try:
                source = Indexed.of(utterance)
                if stamps.get(source.place) == source.stamp:
                    held.append(source.id)
                    continue
                blocks = as_far_as_possible(utterance.stream(), lambda e: failures.add(str(e)))
                chunks = encode_speech(segmenter.embedder.encoder, blocks)
                units = Units.join([segmenter.units(c, utterance.offset) for c in chunks], dim)
            except AudioError as error:
                failures.add(str(error))
                continue
            stamps[source.place] = source.stamp
            unsaved[replace(source, units=len(units.vectors))] = units
            added.append(source.id)
            if time.monotonic() > due:
                store.append(list(unsaved), Units.join(list(unsaved.values()), dim))
                unsaved, due = {}, time.monotonic() + SAVE_EVERY_SECONDS
    finally:  # so that Ctrl-C loses no finished recording
        if unsaved:
            store.append(list(unsaved), Units.join(list(unsaved.values()), dim))
    return IndexReport(added, held, sorted(failures.messages))


class Index:
    """Opens the index that `build_index` wrote to `folder`, for searching.

    `method` says how candidates are found: `exact`, `lsh` or `compressed`. By default it is `exact`
    up to about 15 hours of speech, and `compressed` above. The model runs on `device`.
    """

    def __init__(self, folder: AnyPath, method: Method | None = None, device: str = "cpu") -> None:
        methods = get_args(Method)
        require(method in (None, *methods), f"the method is one of {', '.join(methods)}")
        self._store, self._method = Store(Path(folder)), method
        self.segmenter = self._store.segmenter(device)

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
        model = self.segmenter.embedder.model
        known = model.head.knows if isinstance(model, Recognizer) else bool
        return discover(self.spans, self.nearest, similarity, min_size, known)

    # What follows is for the commands and benchmarks.

    @cached_property
    def spans(self) -> Spans:
        return Spans(self._store.shards(), self.segmenter.embedder.dim, self.segmenter.longest_run)

    @cached_property
    def nearest(self) -> Nearest:
        return Nearest(self.spans, self._method, self._store.contents)

    def find(self, query: Query, top: int) -> list[Hit]:
        require(1 <= top <= MOST_HITS, f"the number of hits is 1 to {MOST_HITS:,}")
        count = max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * top)
        while len(self.spans.vectors):
            (found,) = self.nearest(query.vector[None], count)
            claimed, is_all = Claimed(self.spans), len(found) < count
            if query.words >= self.segmenter.longest_run > 1:
                found = torch.cat([found, self._around_anchors(query, count)])
            ranked = self.spans.ranked(found, query.vector)
            hits = list(islice((hit for span, hit in ranked if claimed.claim(span, hit)), top))
            if len(hits) == top or is_all:
                return hits
            count *= 4
        return []

    def _around_anchors(self, query: Query, count: int) -> torch.Tensor:
        """Return (n, 2) spans of about the query's length that contain one of its longest words."""
        firsts = torch.cat(self.nearest(query.anchors, count))[:, 0].unique()
        lengths = range(max(2, query.words - 1), query.words + 3)
        shifts = torch.tensor([(-back, n - back) for n in lengths for back in range(n)])
        return (firsts[:, None, None] + shifts).flatten(0, 1)
