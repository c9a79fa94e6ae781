"""From the LDC's folders to a Switchboard/CallHome table. docs/switchboard.md explains it."""

import json
import logging
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from wordctc.corpus.eval2000 import prepare_eval2000
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.switchboard import DEV_UTTERANCES, prepare_switchboard
from wordctc.encoders.frame_cache import cached_frames
from wordctc.files import write_text
from wordctc.metrics.hub5 import subsets
from wordctc.metrics.report import error_rates
from wordctc.metrics.scoring import align_hub5_files
from wordctc.metrics.sctk import require_sclite
from wordctc.nn.stored_rows import Mode
from wordctc.progress import track
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options
from wordctc.settings import build, require
from wordctc.training import installed
from wordctc.training.backchannels import plain_text, rejoined
from wordctc.training.recipe import Recipe, read_values
from wordctc.training.tasks.ctc_task import CtcRecipe
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.multiview_task import MultiviewRecipe
from wordctc.vocabulary.tables import RowTables
from wordctc.writing.writers import Result

log = logging.getLogger(__name__)

Train = Callable[[Path, Path, Sequence[str]], None]  # a recipe, a folder and overrides

RECIPES = installed.FOLDER / "switchboard"
STAGES: dict[str, type[Recipe]] = {
    "multiview": MultiviewRecipe,
    "ctc": CtcRecipe,
    "pretrained": CtcRecipe,
    "fine-tuned": FineTuneRecipe,
}
HEADER = "| System | Decoding | Switchboard | CallHome | Total |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class TableRecipe:
    """The keys of the whole experiment, as against those that are passed to its stages."""

    task: str
    switchboard: str
    hub5: str
    vocabularies: tuple[int, ...]
    output_layers: tuple[Mode, ...]
    dev_utterances: int = DEV_UTTERANCES


def write_table(values: Mapping[str, Any], out: Path, train: Train) -> None:
    """Do whatever `out` still lacks. Its `table.md` grows by a row as each system is scored."""
    require(
        all(map(values.get, ("switchboard", "hub5"))),
        "name the LDC's folders, with switchboard=DIR and hub5=DIR",
    )
    require("WORLD_SIZE" not in os.environ, "under torchrun, train one stage from its recipe.yaml")
    passed = {
        key: value
        for key, value in values.items()
        if key not in _keys(TableRecipe) and any(key in _keys(kind) for kind in STAGES.values())
    }
    recipe = build(TableRecipe, {key: values[key] for key in values if key not in passed})
    require_sclite("Hub5 scoring")  # now, and not after days of training
    experiment, lines = Experiment(out, passed, train), [HEADER]
    experiment.prepare(Path(recipe.switchboard), Path(recipe.hub5), recipe.dev_utterances)
    for row in experiment.rows(recipe.vocabularies, recipe.output_layers):
        lines.append(row)
        write_text(out / "table.md", "\n".join(lines) + "\n")
    log.info("%s", "\n".join(lines))


@dataclass(frozen=True)
class Experiment:
    """Every stage leaves a file in `out`, and is not done again once that is there."""

    out: Path
    values: Mapping[str, Any]  # for each stage whose recipe has such a key
    trainer: Train

    @property
    def data(self) -> Path:
        return self.out / "data"

    def prepare(self, switchboard: Path, hub5: Path, dev_utterances: int) -> None:
        if not (self.data / "dev-plain.jsonl").exists():
            prepare_eval2000(hub5, self.data, Failures())
            prepare_switchboard(switchboard, self.data, Failures(), None, dev_utterances)
        for name in ("train", "dev"):  # each time, since a release once split the backchannels
            utterances = read_manifest(self.data / f"{name}.jsonl")
            plain = [replace(u, text=plain_text(u.text or "")) for u in utterances]
            write_manifest(self.data / f"{name}-plain.jsonl", [u for u in plain if u.text])

    def rows(self, vocabularies: Sequence[int], layers: Sequence[str]) -> Iterator[str]:
        """Train, decode and score each system in turn."""
        data: dict[str, object] = {part: self.data / f"{part}.jsonl" for part in ("train", "dev")}
        start = self.train("multiview", "multiview", data | {"times": self.data / "words.ctm"})
        for size in vocabularies:
            for layer in layers:
                settings = data | {"head.rows": layer, "head.trained_words": size}
                settings |= {} if layer == "random" else {"init": start}
                model = self.train("ctc", f"{layer}-{size}", settings)
                name = f"BiLSTM, {layer}, {size:,} words"
                yield f"| {name} | those words | {self.score(model, 'own')} |"
                if layer != "random":
                    yield f"| {name} | all training words | {self.score(model, 'extended')} |"
        # The shipped head's shape is fixed, and its encoder writes no markup.
        shipped = replace(self, values={k: v for k, v in self.values.items() if k != "head"})
        for stage, name in (("pretrained", "head adapted"), ("fine-tuned", "fine-tuned")):
            model, name = shipped.adapt(stage), f"Parakeet, pretrained on Switchboard, {name}"
            yield f"| {name} | `--no-rescore` | {self.score(model, 'own')} |"
            yield f"| {name} | rescored | {self.score(model, 'rescored')} |"

    def train(self, stage: str, name: str, settings: Mapping[str, object]) -> Path:
        folder = self.out / name
        if not (folder / "config.json").exists():
            log.info("training %s", name)
            self.trainer(
                RECIPES / f"{stage}.yaml",
                folder,
                [*self._overrides(stage), *_as_overrides(settings)],
            )
        return folder

    def adapt(self, stage: str) -> Path:
        """Train a stage from the shipped model, encoding no more speech than its steps can use."""
        recipe = read_values(RECIPES / f"{stage}.yaml", self._overrides(stage))
        utterances = read_manifest(self.data / "train-plain.jsonl")
        if stage == "pretrained":
            real_steps = recipe["steps"] * (1 - (recipe["splice"] or {}).get("share", 0))
            every = len(utterances) / max(1, real_steps * recipe["batch_size"])
        else:
            seconds = recipe["steps"] * recipe["batches_per_step"] * recipe["batch_seconds"]
            every = sum(utterance.duration or 0 for utterance in utterances) / seconds
        write_manifest(
            drawn := self.data / f"train-{'drawn' if stage == 'pretrained' else stage}.jsonl",
            utterances[:: math.ceil(every)],
        )
        return self.train(stage, stage, {"train": drawn, "dev": self.data / "dev-plain.jsonl"})

    def score(self, model: Path, decoding: str) -> str:
        if not (ctm := model / f"{decoding}.ctm").exists():
            write_text(ctm, "".join(self._decode(model, decoding)))
        stm, glm = self.data / "eval2000.stm", self.data / "eval2000.glm"
        aligned = align_hub5_files(stm, ctm, glm, Failures())
        parts = [*(subsets(aligned).get(name) for name in ("Switchboard", "CallHome")), aligned]
        return " | ".join(f"{error_rates(part, None)['wer']:.1f}" if part else "" for part in parts)

    def _overrides(self, stage: str) -> list[str]:
        return list(
            _as_overrides({k: v for k, v in self.values.items() if k in _keys(STAGES[stage])})
        )

    def _decode(self, model: Path, decoding: str) -> Iterator[str]:
        recognizer = load(model, self.values.get("device", "cpu"))
        head, tables = recognizer.head, recognizer.head.row_tables()
        decoder = recognizer.decoder(options := Options(rescore=decoding == "rescored"))
        words = None
        if decoding == "own" and tables.rows.mode == "frozen":  # which would look `<unk>` up
            words = tables.rows.words
        elif decoding == "extended" and tables.rows.mode != "frozen":
            more = head.lexicon.words[head.config.trained_words :]
            words = [*head.lexicon.words[: head.config.trained_words], *filter(str.isalpha, more)]
        if words:
            backend = recognizer.word_head(options)
            rows = RowTables(head.lexicon, tables.rows, tables.scale, words)
            backend = replace(backend, search=replace(backend.search, rows=rows))
            decoder = replace(decoder, backend=replace(decoder.backend, backend=backend))
        for utterance in track(read_manifest(self.data / "eval2000.jsonl"), "decoding"):
            frames = cached_frames(recognizer.encoder, utterance)
            transcript = decoder(replace(frames, times=frames.times + utterance.offset))
            if not tables.can_spell("-"):
                transcript = rejoined(transcript)
            yield Result(utterance, transcript.on_channel(utterance.channel)).render("ctm")


def _keys(kind: type) -> set[str]:
    return {field.name for field in fields(kind)}


def _as_overrides(values: Mapping[str, object], section: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _as_overrides(value, f"{section}{key}.")
        else:
            yield f"{section}{key}={json.dumps(value, default=str, ensure_ascii=False)}"
