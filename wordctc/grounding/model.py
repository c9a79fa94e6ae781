"""`KeywordModel`: what an utterance is about, and which utterances are about a keyword."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings.evaluation import Discrimination, check_picture, draw
from wordctc.encoders.frame_cache import cached_frames
from wordctc.errors import AudioError, InputError
from wordctc.files import AnyPath
from wordctc.grounding.keywords import column_of
from wordctc.grounding.network import KEYWORDS
from wordctc.grounding.table import ScoreTable
from wordctc.nn.forward import Floats
from wordctc.progress import track
from wordctc.recognition.inputs import gather

THRESHOLD = 0.4


class KeywordModel:
    """Finds keywords in speech, with the model that a `task: keywords` recipe wrote to `folder`.

    It runs on `device`. `keywords` lists what it can find, and its scores run from 0 to 1.
    """

    def __init__(self, folder: AnyPath, device: str = "cpu") -> None:
        self._network = KEYWORDS.read(Path(folder))
        self._encoder = self._network.config.encoder.open(device)
        self.keywords = self._network.config.keywords

    def predict(self, path: AnyPath, threshold: float = THRESHOLD) -> dict[str, float]:
        """Return {keyword: score} for the audio file `path`, best first, if above `threshold`."""
        scores = self._run(Utterance(str(path), Path(path)))[1]
        return above(self.keywords, scores.tolist(), threshold)

    def rank(self, keyword: str, inputs: AnyPath | Iterable[AnyPath]) -> dict[str, float]:
        """Return {id: score} for `keyword`, best first.

        `inputs` are audio files, folders or manifests. An unreadable one is logged and left out.
        """
        column, failures = column_of(keyword, self.keywords), Failures()
        table = self.table(gather(inputs, failures), failures)
        return above(table.ids, table.scores[:, column].tolist())

    def audio(self, manifest: AnyPath) -> Floats:
        """Embed each utterance of `manifest` as a unit vector: (lines, dim). Silence gives 0."""
        return self._run_all(manifest)[0].numpy()

    def plot(self, manifest: AnyPath, output: AnyPath, words: int = 30) -> None:
        """Draw to `output` a t-SNE map of the utterances in `manifest`, for `words` keywords."""
        check_picture(Path(output))
        vectors, scores = self._run_all(manifest)
        if len(vectors) < 2:
            raise InputError(f"{manifest}: a map needs at least two utterances")
        # Each keyword's mean is subtracted, or else a few common ones would label every utterance.
        best = [self.keywords[k] for k in (scores - scores.mean(dim=0)).argmax(dim=1).tolist()]
        draw(Path(output), Discrimination(best, None, {}), vectors.numpy(), None, words)

    def table(self, utterances: Sequence[Utterance], failures: Failures) -> ScoreTable:
        """Score every keyword in every utterance. An unreadable one is reported and left out."""
        ids, rows = [], [torch.zeros(0, len(self.keywords))]
        for utterance in track(utterances, "scoring"):
            try:
                rows.append(self._run(utterance)[1][None])
                ids.append(utterance.id)
            except AudioError as error:
                failures.add(str(error))
        return ScoreTable(ids, self.keywords, torch.cat(rows).numpy())

    def _run_all(self, manifest: AnyPath) -> tuple[Tensor, Tensor]:
        outputs = [self._run(line) for line in track(read_manifest(Path(manifest)), "scoring")]
        if not outputs:
            raise InputError(f"{manifest}: no utterances")
        vectors, scores = map(torch.stack, zip(*outputs, strict=True))
        return vectors, scores

    @torch.no_grad()
    def _run(self, utterance: Utterance) -> tuple[Tensor, Tensor]:
        """Return an utterance's embedding (dim,) and its scores (keywords,)."""
        frames = torch.from_numpy(cached_frames(self._encoder, utterance).hidden)
        if not len(frames):
            return torch.zeros(self._network.config.network.dense), torch.zeros(len(self.keywords))
        embeddings, logits = self._network(frames[None], torch.tensor([len(frames)]))
        return torch.nn.functional.normalize(embeddings)[0], logits[0].sigmoid()


def above(names: Sequence[str], scores: Sequence[float], least: float = -1.0) -> dict[str, float]:
    """Return {name: score} for the scores above `least`, best first."""
    ranked = sorted(zip(names, scores, strict=True), key=lambda pair: -pair[1])
    return {name: score for name, score in ranked if score > least}
