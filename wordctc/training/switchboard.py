"""From the LDC's folders to a Switchboard/CallHome table. docs/switchboard.md explains it."""

import logging
import math
import os
import re
from collections.abc import Callable, Iterator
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
from wordctc.text.transcript import Transcript, Word
from wordctc.training import installed
from wordctc.training.recipe import Recipe, merged, read_values
from wordctc.training.tasks.ctc_task import CtcRecipe
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.multiview_task import MultiviewRecipe
from wordctc.vocabulary.tables import RowTables
from wordctc.writing.writers import Result

log = logging.getLogger(__name__)

RECIPES = installed.FOLDER / "switchboard"
STAGES: dict[str, type[Recipe]] = {
    "multiview": MultiviewRecipe,
    "ctc": CtcRecipe,
    "pretrained": CtcRecipe,
    "fine-tuned": FineTuneRecipe,
}
HEADER = "| System | Decoding | Switchboard | CallHome | Total |\n|---|---|---|---|---|"

NOISE_OR_FRAGMENT = re.compile(r"\[.*\]|-.*|.*-")
# Hub5's references require a backchannel, but scoring deletes its halves as hesitations. A model
# with no hyphen must therefore write it whole, as the shipped lexicon and NIST's GLM spell it.
BACKCHANNELS = {
    "uh-huh": "uhhuh",
    **dict.fromkeys(["um-hum", "uh-hum", "um-hmm", "uh-hmm", "mm-hm", "mm-hmm", "mm-huh"], "mhm"),
    **dict.fromkeys(["uh-uh", "huh-uh", "hum-um", "um-um"], "uhuh"),
}
# Two of the same are more often a hesitation said twice. "uh-oh" would lose its first half too.
HALVES = {k: v for k, v in BACKCHANNELS.items() if k not in ("uh-uh", "um-um")} | {"uh-oh": "uh-oh"}


@dataclass(frozen=True)
class TableRecipe:
    """The keys of the whole experiment, as against those that are passed to its stages."""

    task: str
    switchboard: str
    hub5: str
    vocabularies: tuple[int, ...]
    output_layers: tuple[Mode, ...]
    dev_utterances: int = DEV_UTTERANCES


class Experiment:
    """Every stage leaves a file in `out`, and is not done again once that is there."""

    def __init__(
        self, values: dict[str, Any], out: Path, train: Callable[[dict[str, Any], Path], None]
    ) -> None:
        """`values` are the recipe's keys, and `train` runs one stage's keys into a folder."""
        named = values.get("switchboard") and values.get("hub5")
        require(bool(named), "name the LDC's folders, with switchboard=DIR and hub5=DIR")
        require("WORLD_SIZE" not in os.environ, "under torchrun, train one stage's recipe.yaml")
        of_stages = set[str]().union(*map(_keys, STAGES.values())) - _keys(TableRecipe)
        self.passed = {key: value for key, value in values.items() if key in of_stages}
        self.recipe = build(TableRecipe, {k: v for k, v in values.items() if k not in of_stages})
        self.out, self.data, self.train = out, out / "data", train

    def run(self) -> None:
        """Do whatever `out` still lacks. Its `table.md` grows by a row as each system is scored."""
        require_sclite("Hub5 scoring")  # checked now, and not after days of training
        recipe, data, lines = self.recipe, self.data, [HEADER]
        if not (data / "dev-plain.jsonl").exists():
            prepare_eval2000(Path(recipe.hub5), data, Failures())
            source = Path(recipe.switchboard)
            prepare_switchboard(source, data, Failures(), None, recipe.dev_utterances)
        for name in ("train", "dev"):  # always, since an older folder has the backchannels split
            utterances = read_manifest(data / f"{name}.jsonl")
            plain = [replace(u, text=plain_text(u.text or "")) for u in utterances]
            write_manifest(data / f"{name}-plain.jsonl", [u for u in plain if u.text])
        for row in self._rows():
            lines.append(row)
            write_text(self.out / "table.md", "\n".join(lines) + "\n")
        log.info("%s", "\n".join(lines))

    def _rows(self) -> Iterator[str]:
        """Train, decode and score each system in turn."""
        speech = {part: str(self.data / f"{part}.jsonl") for part in ("train", "dev")}
        times = {"times": str(self.data / "words.ctm")}
        start = self._trained("multiview", self._values("multiview") | speech | times)
        for size in self.recipe.vocabularies:
            for layer in self.recipe.output_layers:
                head = {"head": {"rows": layer, "trained_words": size}}
                init = {} if layer == "random" else {"init": str(start)}
                values = merged(self._values("ctc"), speech | init | head)
                model = self._trained(f"{layer}-{size}", values)
                name = f"BiLSTM, {layer}, {size:,} words"
                yield f"| {name} | those words | {self._score(model, 'own')} |"
                if layer != "random":
                    yield f"| {name} | all training words | {self._score(model, 'extended')} |"
        for stage, name in (("pretrained", "head adapted"), ("fine-tuned", "fine-tuned")):
            model, name = self._adapted(stage), f"Parakeet, pretrained on Switchboard, {name}"
            yield f"| {name} | `--no-rescore` | {self._score(model, 'own')} |"
            yield f"| {name} | rescored | {self._score(model, 'rescored')} |"

    def _values(self, stage: str) -> dict[str, Any]:
        """A stage's keys, with the user's on top. The shipped head's shape cannot be changed."""
        keys = _keys(STAGES[stage]) - ({"head"} if stage == "pretrained" else set())
        passed = {key: value for key, value in self.passed.items() if key in keys}
        return merged(read_values(RECIPES / f"{stage}.yaml"), passed)

    def _trained(self, name: str, values: dict[str, Any]) -> Path:
        if not (self.out / name / "config.json").exists():
            log.info("training %s", name)
            self.train(values, self.out / name)
        return self.out / name

    def _adapted(self, stage: str) -> Path:
        """Train a stage from the shipped model, encoding no more speech than its steps can use."""
        values, utterances = self._values(stage), read_manifest(self.data / "train-plain.jsonl")
        if stage == "pretrained":
            real_steps = values["steps"] * (1 - (values["splice"] or {}).get("share", 0))
            every = len(utterances) / max(1, real_steps * values["batch_size"])
        else:
            seconds = values["steps"] * values["batches_per_step"] * values["batch_seconds"]
            every = sum(utterance.duration or 0 for utterance in utterances) / seconds
        drawn = self.data / f"train-{'drawn' if stage == 'pretrained' else stage}.jsonl"
        write_manifest(drawn, utterances[:: math.ceil(every)])
        speech = {"train": str(drawn), "dev": str(self.data / "dev-plain.jsonl")}
        return self._trained(stage, values | speech)

    def _score(self, model: Path, decoding: str) -> str:
        if not (ctm := model / f"{decoding}.ctm").exists():
            write_text(ctm, "".join(self._decode(model, decoding)))
        stm, glm = self.data / "eval2000.stm", self.data / "eval2000.glm"
        aligned = align_hub5_files(stm, ctm, glm, Failures())
        parts = [*(subsets(aligned).get(name) for name in ("Switchboard", "CallHome")), aligned]
        return " | ".join(f"{error_rates(part, None)['wer']:.1f}" if part else "" for part in parts)

    def _decode(self, model: Path, decoding: str) -> Iterator[str]:
        recognizer = load(model, self.passed.get("device", "cpu"))
        head, tables = recognizer.head, recognizer.head.row_tables()
        decoder = recognizer.decoder(options := Options(rescore=decoding == "rescored"))
        words = None
        if decoding == "own" and tables.rows.mode == "frozen":  # or `<unk>` would be looked up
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


def plain_text(text: str) -> str:
    """Write a text as the pretrained encoder would: `i._b._m.'s` becomes `i b m's`."""
    words = (BACKCHANNELS.get(w, w) for w in text.split() if not NOISE_OR_FRAGMENT.fullmatch(w))
    return re.sub(r"[_-]", " ", " ".join(words).replace(".s", "'s").replace(".", ""))


def rejoined(transcript: Transcript) -> Transcript:
    """Join each backchannel that the pretrained encoder wrote as two words into one."""
    words: list[Word] = []
    for word in transcript.words:
        if words and (whole := HALVES.get(f"{words[-1].text}-{word.text}")):
            words[-1] = replace(words[-1], text=whole, end=word.end)
        else:
            words.append(word)
    return replace(transcript, words=tuple(words))


def _keys(kind: type) -> set[str]:
    return {field.name for field in fields(kind)}
