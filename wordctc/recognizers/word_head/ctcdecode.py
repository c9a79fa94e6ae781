"""The interface of parlance/ctcdecode on our beam search. docs/ctcdecode.md has what differs."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from wordctc.errors import InputError, UsageError
from wordctc.recognizers.word_head.lattice import Arc, LanguageModel, Lattice, beam_search
from wordctc.recognizers.word_head.ngram import NgramModel

UNFINISHED_WORD = -1000.0  # nats before weighting: what ctcdecode gives a word that it lacks


class CTCBeamDecoder:
    """CTC beam search over dense scores, with an optional n-gram model.

    `labels` are the texts of the columns, of which number `blank_id` is the blank. The search keeps
    `beam_width` hypotheses, and takes log-probabilities if `log_probs_input` is set.
    `alpha` weighs the model at `model_path`, and `beta` is a bonus for each of its words. Each
    frame keeps its `cutoff_top_n` best labels, or the fewest whose probabilities reach
    `cutoff_prob`. `num_processes` is accepted and unused.
    """

    def __init__(
        self,
        labels: Iterable[str],
        model_path: Path | str | None = None,
        alpha: float = 0,
        beta: float = 0,
        cutoff_top_n: int = 40,
        cutoff_prob: float = 1.0,
        beam_width: int = 100,
        num_processes: int = 4,
        blank_id: int = 0,
        log_probs_input: bool = False,
    ) -> None:
        self._labels = list(labels)
        if not 0 <= blank_id < len(self._labels):
            raise UsageError(f"blank_id is {blank_id}, but there are {len(self._labels)} labels")
        if beam_width < 1 or cutoff_top_n < 1 or not cutoff_prob > 0:
            raise UsageError("beam_width, cutoff_top_n and cutoff_prob must all be above 0")
        self.cutoff_top_n, self._cutoff_prob = cutoff_top_n, cutoff_prob
        self._width, self._blank, self._takes_logs = beam_width, blank_id, log_probs_input
        ngram = NgramModel(model_path, alpha, beta) if model_path else None
        self._lm = _LabelModel(ngram, self._labels) if ngram else None

    def decode(
        self, probs: Tensor, seq_lens: Tensor | Sequence[int] | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Search `probs` (N, T, labels), of which item i has `seq_lens[i]` frames.

        Returns each beam's labels (N, beams, T), its negative CTC log-probability (N, beams), the
        frame at which each of its labels peaks (N, beams, T) and its length (N, beams).
        """
        probs = torch.as_tensor(probs).detach()
        if probs.ndim != 3 or probs.shape[2] != len(self._labels):
            raise InputError(
                f"probs must be (batch, frames, {len(self._labels)}), not {tuple(probs.shape)}"
            )
        batch, frames, _ = probs.shape
        used = [frames] * batch if seq_lens is None else [int(length) for length in seq_lens]
        if len(used) != batch or min(used, default=0) < 0:
            raise InputError(f"seq_lens must hold {batch} lengths, none below 0")

        results = torch.zeros(batch, self._width, frames, dtype=torch.int32)
        timesteps = torch.zeros_like(results)
        scores = torch.full((batch, self._width), math.inf)
        lengths = torch.zeros(batch, self._width, dtype=torch.int32)
        for i in range(batch):
            log_probs = self._log_probs(probs[i, : used[i]].cpu().float())
            dense = log_probs.numpy()
            paths = beam_search(self._lattice(log_probs), self._width, self._lm)
            for j, (arcs, score) in enumerate(paths):
                ids = [int(arc.text) for arc in arcs]
                edges = [*(arc.frame for arc in arcs), len(dense)]
                peaks = [
                    start + int(dense[start:stop, label].argmax())
                    for label, start, stop in zip(ids, edges, edges[1:], strict=False)
                ]
                results[i, j, : len(ids)] = torch.tensor(ids)
                timesteps[i, j, : len(ids)] = torch.tensor(peaks)
                scores[i, j] = (_share(self._lm, arcs) if self._lm else 0.0) - score
                lengths[i, j] = len(ids)
        return results, scores, timesteps, lengths

    def character_based(self) -> bool | None:
        """Whether every word of the language model is a single character."""
        return self._lm.character_based if self._lm else None

    def max_order(self) -> int | None:
        """The n of the n-gram model."""
        return self._lm.ngram.order if self._lm else None

    def dict_size(self) -> int | None:
        """How many of the language model's words the labels can spell."""
        return len(self._lm.dictionary) if self._lm else None

    def reset_params(self, alpha: float, beta: float) -> None:
        """Change the weights without reading the language model again."""
        if self._lm:
            self._lm.ngram.weight, self._lm.ngram.word_bonus = alpha, beta

    def _log_probs(self, probs: Tensor) -> Tensor:
        log_probs = probs if self._takes_logs else (probs + torch.finfo(probs.dtype).tiny).log()
        if not (log_probs < math.inf).all():
            raise InputError(
                "probs holds a NaN, an infinity or a negative probability; "
                "for log-probabilities, pass log_probs_input=True"
            )
        return log_probs

    def _lattice(self, log_probs: Tensor) -> Lattice:
        """Each frame's best labels. An arc's text is the label's number, as labels may repeat."""
        best, ids = log_probs.topk(min(self.cutoff_top_n, len(self._labels)))  # (T, K)
        if self._cutoff_prob < 1:
            before = best.exp().cumsum(dim=1) - best.exp()
            best = best.masked_fill(before >= self._cutoff_prob, -math.inf)
        blank, arcs = [], []
        for t, (labels, scores) in enumerate(zip(ids.tolist(), best.tolist(), strict=True)):
            kept = {n: score for n, score in zip(labels, scores, strict=True) if score > -math.inf}
            blank.append(kept.pop(self._blank, -math.inf))
            arcs.append([Arc(str(n), t, score) for n, score in kept.items()])
        # A dictionary can rule out every label of a frame, and then only the blank leads on.
        return Lattice(log_probs[:, self._blank].tolist() if self._lm else blank, arcs)


class _LabelModel:
    """An n-gram model over numbered labels: each a word, or letters of the words between spaces.

    A state is the n-gram model's own, and the letters since the last space.
    """

    def __init__(self, ngram: NgramModel, labels: Sequence[str]) -> None:
        self.ngram, self.labels = ngram, labels
        words = ngram.vocabulary()
        self.character_based = all(len(word) == 1 for word in words)
        self.spelt = " " in labels and not self.character_based
        letters = set("".join(labels).lower()) if self.spelt else set()
        self.dictionary = sorted(w for w in set(map(str.lower, words)) if letters.issuperset(w))

    def start(self) -> tuple[Any, str]:
        return self.ngram.start(), ""

    def advance(self, state: tuple[Any, str], arc: Arc) -> tuple[float, tuple[Any, str]]:
        (history, letters), label = state, self.labels[int(arc.text)]
        if self.spelt and label != " ":
            letters += label.lower()
            begins_a_word = self._nearest(letters).startswith(letters)
            return 0.0 if begins_a_word else -math.inf, (history, letters)
        if self.spelt and not self._is_word(letters):
            return -math.inf, state
        score, history = self.ngram.advance(history, arc._replace(text=letters or label))
        return score, (history, "")

    def finish(self, state: tuple[Any, str]) -> float:
        """The last word's score. As in ctcdecode, the end of the sentence has none."""
        history, letters = state
        if self._is_word(letters):
            return self.ngram.advance(history, Arc(letters, 0, 0.0))[0]
        return self.ngram.weight * UNFINISHED_WORD if letters else 0.0

    def _is_word(self, letters: str) -> bool:
        return self._nearest(letters) == letters != ""

    def _nearest(self, letters: str) -> str:
        """The first word from these letters on, which starts with them if any word does."""
        place = bisect_left(self.dictionary, letters)
        return self.dictionary[place] if place < len(self.dictionary) else ""


def _share(lm: LanguageModel, arcs: Iterable[Arc]) -> float:
    """What the language model added to a path's score."""
    total, state = 0.0, lm.start()
    for arc in arcs:
        score, state = lm.advance(state, arc)
        total += score
    return total + lm.finish(state)
