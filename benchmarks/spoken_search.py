"""Search and discovery: `python -m benchmarks.spoken_search CORPORA runs [SET]`.

SET is dev-clean, or dev-hard to tune on. Every fifth speaker is left out, to speak the queries.
"""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from recipes.splits import hold_out
from wordctc import Cluster, Hit, Index, Recognizer, WordCTC, build_index, load
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.features import Features
from wordctc.encoders.frame_cache import cached_frames
from wordctc.recognition.recognizer import Options
from wordctc.search.detection import TABLE_HEADER, GroundTruth, transcript_search
from wordctc.text.spelling import words_of
from wordctc.text.wordlist import read_word_list
from wordctc.training.segments import aligned_segments, timed_segments
from wordctc.vocabulary.lexicon import Lexicon

NAMES = [entry.text for entry in read_word_list(Path("lexicons/recurring-names.txt"))]
LETTERS = 6
TIMED_UTTERANCES = 60


def without_names() -> Recognizer:
    """The shipped model, with the names taken out of its lexicon."""
    shipped = load()
    words = [word for word in shipped.head.lexicon.words if word not in NAMES]
    lexicon = Lexicon(words, list(map(shipped.head.lexicon.zipf_of, words)))
    head = WordCTC(shipped.head.input_dim, lexicon, shipped.head.config)
    head.load_state_dict(WordCTC.load().state_dict())
    return Recognizer(head.eval(), shipped.encoder_config)


def is_long(word: str) -> bool:
    return sum(map(str.isalpha, word)) >= LETTERS


def query_words(indexed: Sequence[Utterance]) -> list[str]:
    counts = Counter(word for u in indexed for word in set(words_of(u.text or "")))
    return sorted(word for word, count in counts.items() if is_long(word) and 3 <= count <= 10)


def searching(
    folder: Path, model: Recognizer, truth: GroundTruth, spoken: Sequence[Utterance]
) -> None:
    index, words = Index(folder), query_words(truth.utterances)
    decoder = model.decoder(Options())
    frames = ((u.id, cached_frames(model.encoder, u)) for u in truth.utterances)
    transcript = transcript_search({id: decoder(f).text for id, f in frames})
    clips = [(u.text or "", u.read()) for u in spoken if u.text in words]
    print(f"{len(words)} words; {len(clips)} clips of {len(dict(clips))} of them\n\n{TABLE_HEADER}")
    for name, asked in (("words", words), ("names", [n for n in NAMES if truth.holding(n)])):
        if pairs := [(word, word) for word in asked]:
            print(truth.row(f"{name}: the index, by text", truth.by_text(index), pairs))
            print(truth.row(f"{name}: the transcript", transcript, pairs), flush=True)
    hashed = truth.by_text(Index(folder, "lsh"))
    print(truth.row("words: by text, hashed", hashed, [(word, word) for word in words]))
    print(truth.row("words: the index, by example", truth.by_example(index), clips), flush=True)
    print(truth.row("words: DTW on MFCCs", truth.by_warping(Features("mfcc")), clips), flush=True)


def discovering(clusters: Sequence[Cluster], said: Sequence[tuple[Utterance, Utterance]]) -> str:
    """A member stands for the reference words whose middles it holds, by forced alignment."""
    middles = defaultdict(list)
    for utterance, word in said:
        middles[utterance.id].append((word.offset + (word.duration or 0) / 2, word.text or ""))

    def label(hit: Hit) -> str:
        return " ".join(word for time, word in middles[hit.id] if hit.start <= time < hit.end)

    majorities = [Counter(map(label, cluster.members)).most_common(1)[0] for cluster in clusters]
    counts = Counter(word.text or "" for _, word in said)
    wanted = {word: count for word, count in counts.items() if is_long(word) and count >= 3}
    purity = sum(n for word, n in majorities if word) / sum(len(c.members) for c in clusters)
    covered = sum(n for word, n in majorities if word in wanted) / sum(wanted.values())
    clustered = {word for word, _ in majorities}.intersection(NAMES)
    proposed = {cluster.spelling for cluster in clusters if cluster.new}.intersection(NAMES)
    return (
        f"{len(clusters)} clusters, {purity:.1%} pure, covering {covered:.1%}; "
        f"{len(clustered)} names have a cluster, and {len(proposed)} are proposed to the letter"
    )


def indexing_time(utterances: Sequence[Utterance]) -> str:
    """From audio, each with its model's loading."""
    with tempfile.TemporaryDirectory() as folder:
        write_manifest(manifest := Path(folder, "speech.jsonl"), utterances)
        started = time.process_time()
        build_index(manifest, Path(folder, "index"))
        indexed, model = time.process_time(), load()
        for utterance in utterances:
            model.transcribe(utterance.path)
    ratio = (indexed - started) / (time.process_time() - indexed)
    return f"indexing takes {ratio:.2f} times as long as transcribing"


def main(corpora: Path, runs: Path, name: str = "dev-clean") -> None:
    indexed, left_out = hold_out(read_manifest(Path(f"data/{name}.jsonl")), int)
    model, folder = without_names(), runs / f"index-{name}"
    model.save(runs / "without-names", overwrite=True)
    write_manifest(manifest := runs / f"indexed-{name}.jsonl", indexed)
    build_index(manifest, folder, runs / "without-names")
    times = corpora / f"word-times/{name.replace('hard', 'other')}.csv"
    spoken = [
        replace(word, text=(word.text or "").lower())
        for _, word in timed_segments(left_out, times, Failures())
    ]
    said = list(aligned_segments(indexed, model.encoder, Failures()))
    print(discovering(Index(folder).discover(), said), flush=True)
    searching(folder, model, GroundTruth(indexed), spoken)
    print(f"\n{indexing_time(indexed[:TIMED_UTTERANCES])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
