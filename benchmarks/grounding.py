"""Semantic retrieval of speech: `python -m benchmarks.grounding CORPORA runs`.

docs/grounding.md says how to prepare `data/flickr` first.
"""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.runs import trained
from wordctc import KeywordModel, load
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cached_frames
from wordctc.files import write_text
from wordctc.grounding.keywords import mentions
from wordctc.grounding.model import THRESHOLD
from wordctc.grounding.semantic import Judgements
from wordctc.grounding.table import ScoreTable
from wordctc.grounding.tagger import read_photos, tag
from wordctc.metrics.retrieval import Scores, precision_at
from wordctc.recognition.recognizer import Options

DATA, RECIPES = Path("data/flickr"), Path("recipes/grounding")
FROM_TEXTS = ["labels=null", f"keywords={DATA / 'keywords.txt'}", "commonest=300"]
MODELS = {  # the recipe and its overrides
    "text-pooled": ("pooled", FROM_TEXTS),
    "grounded-cnn": ("cnn", []),
    "grounded-pooled": ("pooled", []),
}


def train_all(flickr: Path, runs: Path) -> dict[str, KeywordModel]:
    shutil.copyfile(flickr / "semantic/keywords.txt", DATA / "keywords.txt")
    write_manifest(DATA / "train-sixth.jsonl", read_manifest(DATA / "train.jsonl")[::6])
    trained(RECIPES / "tagger.yaml", runs / "tagger")
    if not (DATA / "labels.tsv").exists():
        photos = list(read_photos(DATA / "train.jsonl"))
        labels = tag(runs / "tagger", photos, [], "cpu", Failures())
        write_text(DATA / "labels.tsv", "".join(labels.lines()))
    for name, (recipe, overrides) in MODELS.items():
        seconds = trained(RECIPES / f"{recipe}.yaml", runs / name, overrides)
        print(f"{name}: trained in {seconds:.0f} s", flush=True)
    return {name: KeywordModel(runs / name) for name in MODELS}


def baselines(
    judged: Sequence[Utterance], keywords: list[str], tagger: Path
) -> dict[str, ScoreTable]:
    ids, texts = [u.id for u in judged], [u.text or "" for u in read_manifest(DATA / "train.jsonl")]
    prior = np.tile(mentions(texts, keywords).mean(dim=0), (len(ids), 1))
    seen = tag(tagger, [u.image for u in judged if u.image], keywords, "cpu", Failures())
    rows = [seen.ids.index(u.image.name) for u in judged if u.image]
    model = load()
    decoder = model.decoder(Options())
    heard = [decoder(cached_frames(model.encoder, u)).text for u in judged]
    return {
        "text prior": ScoreTable(ids, keywords, prior),
        "the tagger on the true photo": ScoreTable(ids, keywords, seen.scores[rows]),
        "the recogniser's transcript": ScoreTable(ids, keywords, mentions(heard, keywords).numpy()),
    }


def exact_p_at_n(judgements: Judgements, scores: Scores) -> float:
    """The part of P@N, times 100, that is due to utterances that say the keyword itself."""
    columns = zip(scores.T, judgements.relevant.T, judgements.said.T, strict=True)
    return 100 * float(np.mean([precision_at(s, r & said, r.sum()) for s, r, said in columns]))


def retrieval(tables: dict[str, ScoreTable], judgements: Judgements) -> None:
    print("\n| Synthetic speech | P@10 | P@N | exact | non-exact | EER | AP | ρ |")
    print("|---" * 8 + "|")
    for name, table in tables.items():
        scores = judgements.align(table, name)
        (at_10, at_n, *rest), exact = judgements.figures(scores), exact_p_at_n(judgements, scores)
        print(f"| {name} |", *(f"{x:.1f} |" for x in (at_10, at_n, exact, at_n - exact, *rest)))


def spotting(model: KeywordModel, utterances: Sequence[Utterance]) -> str:
    """Precision and recall of the keywords above the threshold, against those that are said."""
    found = model.table(utterances, Failures()).scores > THRESHOLD
    said = mentions([u.text or "" for u in utterances], model.keywords).numpy() > 0
    right = 100 * (found & said).sum()
    return f"{right / max(1, found.sum()):.1f} / {right / said.sum():.1f}"


def main(flickr: Path, runs: Path) -> None:
    models, judgements = train_all(flickr, runs), Judgements.read(flickr / "semantic")
    test = {utterance.id: utterance for utterance in read_manifest(DATA / "test.jsonl")}
    judged = [test[id] for id in judgements.ids]
    tables = baselines(judged, judgements.keywords, runs / "tagger")
    retrieval(tables | {k: m.table(judged, Failures()) for k, m in models.items()}, judgements)

    real = [replace(test[p.stem], path=p) for p in sorted((flickr / "flickr_audio/wavs").iterdir())]
    print("\n| Precision / recall | Real speech | Synthetic speech |\n|---|---|---|")
    for name, model in models.items():
        synthetic = [test[utterance.id] for utterance in real]
        print(f"| {name} | {spotting(model, real)} | {spotting(model, synthetic)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "flickr", Path(sys.argv[2]))
