"""Choosing the language of a chunk for Whisper, and finding where in the chunk it changes."""

import torch
from torch import Tensor

from wordctc.recognizers.whisper.network import WhisperNetwork
from wordctc.text.languages import Language

CHANGE_NATS = 3.0  # the margin by which a new language must beat the previous one
PROBE_FRAMES, HOP_FRAMES = 100, 25  # Whisper can tell the language of two seconds


def choose_language(nats: dict[str, float], language: Language) -> str:
    """Return the likeliest code. A change of language is penalised, or forbidden if it is fixed."""
    likeliest = max(nats, key=nats.__getitem__)
    if language.code is None or language.code not in nats:
        return likeliest
    stays = language.fixed or nats[likeliest] - nats[language.code] < CHANGE_NATS
    return language.code if stays else likeliest


def first_change(network: WhisperNetwork, begin: int, languages: list[int], frames: int) -> int:
    """Return the frame at which the speech changes language, or `frames` if it does not.

    Whisper writes a chunk in one language, and leaves out or translates the rest. `languages` holds
    the languages' token ids, and `begin` is the id of the start token.
    """
    if frames < 2 * PROBE_FRAMES:
        return frames
    middles = torch.arange(0, frames, HOP_FRAMES)[:, None]
    places = torch.arange(network.frames)
    # Each window also attends to the padding after the audio, without which the scores are noise.
    windows = ((places - middles).abs() < PROBE_FRAMES // 2) | (places >= frames)
    alone = torch.eye(len(middles), dtype=torch.bool)
    step = network(torch.full((len(middles),), begin), alone, network.nothing, windows)
    nats = network.logits(step.output)[:, languages].log_softmax(dim=1)
    path = _likeliest_path(nats * HOP_FRAMES / PROBE_FRAMES)  # the windows overlap
    change = next((i for i, each in enumerate(path) if each != path[0]), None)
    return frames if change is None else int(middles[change])


def _likeliest_path(nats: Tensor) -> list[int]:
    """A language for each row of (windows, languages), by Viterbi's algorithm."""
    totals, sources = nats[0], list[Tensor]()
    for row in nats[1:]:
        changed = totals.max() - CHANGE_NATS
        sources.append(torch.arange(len(row)).where(totals >= changed, totals.argmax()))
        totals = totals.clamp(min=changed) + row
    path = [int(totals.argmax())]
    for source in reversed(sources):
        path.insert(0, int(source[path[0]]))
    return path
