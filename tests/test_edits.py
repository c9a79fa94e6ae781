"""A list changes its own words and nothing else, through every call that takes a list."""

import json
import random
import re
from pathlib import Path

import pytest
from test_published import TDT

from benchmarks.neighbours import with_unsaid_words
from wordctc import Transcript
from wordctc.corpus.manifest import read_manifest
from wordctc.metrics.wer import align
from wordctc.text.spelling import plain_words

UNSAID = ["5 mg", "Junior", "Holdings", "Street"]
DISTRACTORS = ["Zojirushi", "tirzepatide", "Kubernetes :2", "New Relic", "IBM = big blue"]


def drawn_list(said, rng):
    """Words, phrases and abbreviations that were said, and phrases of which only some was."""
    long = [word for word in said if len(word) > 5] or said
    first = rng.randrange(max(1, len(said) - 5))
    phrase = said[first : first + rng.randint(2, 5)]
    abbreviations = {"".join(word[0] for word in phrase).upper() + "X": " ".join(phrase)}
    texts = [*rng.sample(long, min(3, len(long))), f"{rng.choice(long)} {rng.choice(UNSAID)}"]
    texts.append(" ".join(said[rng.randrange(len(said) - 1) :][:2]))
    lines = [text.title() + rng.choice(["", "", " :0", " :3"]) for text in texts if "'" not in text]
    return [*lines, *map(" = ".join, abbreviations.items()), *DISTRACTORS], abbreviations


def undone(transcript):
    """The words with each edit taken back, worked out from the edits alone."""
    words = list(transcript.words)
    for edit in (edit for edit in transcript.edits if edit.is_made):
        assert tuple(words[edit.first : edit.first + len(edit.written)]) == edit.written
        words[edit.first : edit.first + len(edit.written)] = edit.heard
    return tuple(words)


def mistakes(said, text):
    """The places of the words that the text lacks, and the number that it adds."""
    steps = align(said, plain_words(text))
    spoken = [step for step in steps if step[0]]
    return {i for i, (word, ours) in enumerate(spoken) if word != ours}, len(steps) - len(spoken)


def streamed(model, samples, lines):
    session = model.stream(add_words=lines)
    return Transcript.join([*session.feed(samples, provisional=False), *session.finish()])


@pytest.mark.parametrize("call", ["transcribe", "stream", "mend"])
@pytest.mark.parametrize("name", [None, TDT])
def test_undoing_the_edits_gives_the_transcript_with_no_list(models, data, name, call):
    rng, model, changes = random.Random(0), models[name], 0
    utterances = [u for u in read_manifest(data / "common-voice/dev.jsonl") if len(u.text) > 50]
    for utterance in rng.sample(utterances, 6):
        said, samples = plain_words(utterance.text), utterance.read()
        theirs = model.transcribe(samples, 16_000)
        run = {
            "transcribe": lambda lines, x=samples: model.transcribe(x, 16_000, add_words=lines),
            "stream": lambda lines, x=samples: streamed(model, x, lines),
            "mend": lambda lines, x=samples, t=theirs: models[None].mend(
                x, t, 16_000, add_words=lines
            ),
        }[call]
        plain = run([])
        missed, added = mistakes(said, plain.text)
        for lines, abbreviations in (drawn_list(said, rng) for _ in range(4)):
            listed = run(lines)
            assert undone(listed) == listed.heard == plain.words
            assert all(edit.is_made == (edit.probability > 0.5) for edit in listed.edits)
            ((short, phrase),) = abbreviations.items()
            now_missed, now_added = mistakes(said, listed.text.replace(short, phrase))
            assert now_missed <= missed and now_added <= added, (lines, listed.text)
            changes += sum(edit.is_made and edit.changes_text for edit in listed.edits)
    assert changes > 30


def test_every_known_fault_is_mended(cli, models, data, tmp_path, monkeypatch):
    folder, wrong = data / "faults/edits", []
    for case in map(json.loads, (folder / "cases.jsonl").read_text().splitlines()):
        model, clip = models[case.get("model")], folder / case["audio_filepath"]
        if "transcript" not in case:
            text = model.transcribe(clip, add_words=case["add_words"]).text
        else:
            monkeypatch.setattr("wordctc.load", lambda *_, m=model: m)
            (words := tmp_path / "words.txt").write_text("\n".join(case["add_words"]))
            done = cli("mend", clip, folder / case["transcript"], "--words", words)
            model.remove_words(case["add_words"])
            if done.status and case.get("may_refuse"):
                assert Path(case["transcript"]).suffix[1:].upper() in done.err
                continue
            text = done.out
        phrases = case["contains"] + case["lacks"]
        held = [p for p in phrases if re.search(rf"(?<![^\W_]){re.escape(p)}(?![^\W_])", text)]
        wrong += [(case, text)] * (held != case["contains"] or not text)
    assert wrong == []


def test_mending_keeps_the_words_that_were_typed_and_not_said(models, data):
    outcomes = with_unsaid_words(models[None], data)
    assert outcomes["lost"] == 0
    assert outcomes["spoiled"] + outcomes["refused"] <= 0.03 * outcomes.total()
