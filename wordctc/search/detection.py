"""Measuring how well a search finds the utterances that contain a word, against two baselines."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from wordctc import audio
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings.dtw import Haystack
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.features import Features
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import InputError
from wordctc.metrics.retrieval import Detection
from wordctc.progress import track
from wordctc.recognition.inputs import MANIFEST_SUFFIXES
from wordctc.search.index import Index
from wordctc.search.units import clip_query
from wordctc.text.spelling import words_of
from wordctc.text.wordlist import read_word_list

Q = TypeVar("Q")
Ranker = Callable[[Q], Sequence[str]]  # a query → ids, best first

TABLE_HEADER = "| Search | P@10 | P@N | FOM | OTWV | ms a query |\n|---|---|---|---|---|---|"


class GroundTruth:
    """The transcripts of the indexed utterances, against which a search is scored."""

    def __init__(self, reference: Sequence[Utterance]) -> None:
        self.utterances = reference
        self.holding = transcript_search({u.id: u.text or "" for u in reference})
        self.seconds = sum(u.duration or Recording.describe(u.path).seconds for u in reference)
        self.depth = 50 + round(10 * self.seconds / 3600)  # enough for ten false alarms an hour

    def row(self, name: str, rank: Ranker[Q], asked: Iterable[tuple[str, Q]]) -> str:
        """Score (word, query) pairs as a table row: each word's median, averaged over the words."""
        figures, seconds = defaultdict(list), []
        for word, query in track(list(asked), name):
            if wanted := set(self.holding(word)):
                started = time.perf_counter()
                ids = dict.fromkeys(rank(query))
                seconds.append(time.perf_counter() - started)
                right = np.array([id in wanted for id in ids], bool)
                figures[word].append(Detection.of(right, len(wanted), self.seconds))
        if not figures:
            raise InputError("no query's word is said in the reference")
        means = np.mean([np.median(each, axis=0) for each in figures.values()], axis=0)
        cells = [name, *(f"{mean:.3f}" for mean in means), f"{1000 * np.median(seconds):.1f}"]
        return f"| {' | '.join(cells)} |"

    def by_text(self, index: Index) -> Ranker[str]:
        return lambda word: [hit.id for hit in index.search_text(word, self.depth)]

    def by_example(self, index: Index) -> Ranker[audio.Samples]:
        def rank(samples: audio.Samples) -> Sequence[str]:
            try:
                query = clip_query(index.segmenter, samples, "a query")
            except InputError:  # the clip has no speech, so nothing is found
                return []
            return [hit.id for hit in index.find(query, self.depth)]

        return rank

    def by_warping(self, encoder: Encoder) -> Ranker[audio.Samples]:
        """Rank the utterances by subsequence DTW on an encoder's frames."""
        haystack = Haystack(
            torch.from_numpy(cached_frames(encoder, u).hidden) for u in self.utterances
        )

        def rank(samples: audio.Samples) -> Sequence[str]:
            frames = torch.from_numpy(Frames.join(list(encode_speech(encoder, [samples]))).hidden)
            order = haystack.distances(frames).argsort(stable=True).tolist() if len(frames) else []
            return [self.utterances[i].id for i in order]

        return rank


def transcript_search(transcripts: Mapping[str, str]) -> Ranker[str]:
    """Return a search for the ids whose transcript contains exactly a given word or phrase."""
    padded = {id: f" {' '.join(words_of(text))} " for id, text in transcripts.items()}

    def rank(term: str) -> list[str]:
        wanted = f" {' '.join(words_of(term))} "
        return [id for id, text in padded.items() if wanted in text]

    return rank


def evaluate(index: Index, asked: Path, reference: Path) -> str:
    """Return a table of results. `asked` is a word list, or a manifest of spoken words."""
    spans = index.spans
    indexed = {source.id for source in spans.sources}
    texts = {u.id: u for u in read_manifest(reference) if u.id in indexed and u.text is not None}
    if missing := sorted(indexed - texts.keys()):
        raise InputError(f"{reference}: no text for {len(missing):,} indexed ids, as {missing[0]}")
    truth = GroundTruth(list(texts.values()))
    if asked.suffix.lower() in MANIFEST_SUFFIXES:
        clips = [(line.text or "", line.read()) for line in read_manifest(asked)]
        rows = [
            truth.row("the index, by example", truth.by_example(index), clips),
            truth.row("DTW on MFCCs", truth.by_warping(Features("mfcc")), clips),
        ]
    else:
        words, spelt = [(entry.text,) * 2 for entry in read_word_list(asked)], defaultdict(list)
        for owner, spelling in zip(spans.owners.tolist(), spans.spellings, strict=True):
            spelt[spans.sources[owner].id].append(spelling)
        plain = transcript_search({id: " ".join(said) for id, said in spelt.items()})
        rows = [truth.row("the index, by text", truth.by_text(index), words)]
        rows += [truth.row("the encoder's transcript", plain, words)] * any(spans.spellings)
    return "\n".join([TABLE_HEADER, *rows])
