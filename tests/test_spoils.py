"""A list must never spoil a word that was heard right: the shipped model on real speech."""

import csv
import json
import random
import re

import numpy as np
import pytest
from sounds import SAMPLE
from test_published import TDT

from benchmarks.lists import read_samples
from benchmarks.neighbours import jargon_pairs, outcomes, rare_pairs
from benchmarks.systems import ours
from wordctc import audio
from wordctc.corpus.failures import Failures
from wordctc.corpus.librispeech import read_librispeech
from wordctc.corpus.manifest import read_manifest
from wordctc.metrics.wer import align, split_errors
from wordctc.recognition.recognizer import Options
from wordctc.text.spelling import plain_words

BOTH_MODES = pytest.mark.parametrize("rescore", [True, False])


def part_of_dev_clean(data, every):
    """Some utterances by their ids, each with its words and its file."""
    utterances = read_librispeech(data / "LibriSpeech/dev-clean", Failures())[::every]
    return {u.id: (u.text.lower().split(), u.path) for u in utterances}


@pytest.fixture(scope="module")
def english(models):
    return models[None]


@pytest.fixture(scope="module")
def speech(data):
    return part_of_dev_clean(data, 32)


@pytest.fixture(scope="module")
def common(data):
    return set((data / "words/common_words_5k.txt").read_text().split())


def words(model, path, rescore, entries=()):
    return model.transcribe(path, add_words=entries, rescore=rescore).text.lower().split()


@pytest.mark.parametrize("kind", ["words", "spoils"])
def test_every_known_fault_is_mended(models, data, kind):
    folder, wrong = data / "faults" / kind, []
    for case in map(json.loads, (folder / "cases.jsonl").read_text().splitlines()):
        model, clip = models[case.get("model")], folder / case["audio_filepath"]
        text = model.transcribe(clip, add_words=case.get("add_words", ())).text
        phrases = case["contains"] + case["lacks"]
        held = [p for p in phrases if re.search(rf"(?<![\w'-]){re.escape(p)}(?![\w'-])", text)]
        wrong += [text] * (held != case["contains"])
    assert wrong == []


@pytest.mark.parametrize("name", [None, TDT])
def test_jargon_is_seldom_spoiled_and_mostly_rescued(models, data, name):
    samples = read_samples(models[name].encoder, data / "jargon/pairs.jsonl")
    found = outcomes(ours(models[name], Options()), jargon_pairs(data, samples))
    assert len(found.spoiled) > 50 and len(found.rescued) > 50
    assert np.mean(found.spoiled) <= 0.03
    assert np.mean(found.rescued) >= 0.7


def test_a_real_glossary_changes_no_right_word(english, data):
    folder = data / "dictation"
    said = plain_words((folder / "dictation.txt").read_text())
    glossary = english.compile_words((folder / "glossary.txt").read_text().splitlines())
    texts = (
        english.transcribe(folder / "dictation.opus", add_words=w).text for w in ((), glossary)
    )
    before, after = (align(said, plain_words(text)) for text in texts)
    rights = ([ours == theirs for ours, theirs in steps if ours] for steps in (before, after))
    changes = [(word, now) for word, was, now in zip(said, *rights, strict=True) if was != now]
    assert changes and [word for word, is_right in changes if not is_right] == []


def test_real_rare_words_are_seldom_spoiled(english, data):
    samples = read_samples(english.encoder, data / "common-voice/dev.jsonl")
    spoiled = outcomes(ours(english, Options()), rare_pairs(data, samples)).spoiled
    assert len(spoiled) > 600
    assert np.mean(spoiled) <= 0.02


@pytest.mark.parametrize(("rescore", "most"), [(True, 0.03), (False, 0.06)])
def test_traps_seldom_spoil(english, data, speech, rescore, most):
    speech = speech | part_of_dev_clean(data, 80)
    with open(data / "words/traps.tsv") as file:
        traps = [trap for trap in csv.DictReader(file, delimiter="\t") if trap["id"] in speech]
    spoilt = []
    for trap in traps:
        said, path = speech[trap["id"]]
        heard = words(english, path, rescore)
        if (trap["said"],) * 2 in align(said, heard):
            spoilt.append(words(english, path, rescore, [trap["entry"]]) != heard)
    assert len(spoilt) > 150
    assert np.mean(spoilt) <= most


def test_a_rare_word_that_was_missed_is_rescued(english, speech, common):
    rescued = [
        word in words(english, path, True, [word])
        for said, path in speech.values()
        for word in set(said) - common - set(words(english, path, True))
    ]
    assert len(rescued) > 10
    assert np.mean(rescued) >= 0.8


@BOTH_MODES
def test_a_list_halves_the_errors_on_rare_words_and_spares_the_rest(
    english, data, speech, common, rescore
):
    rare = (data / "words/all_rare_words.txt").read_text().split()
    distractors = english.compile_words(random.Random(0).sample(rare, 1000))
    (usual_before, rare_before), (usual_after, rare_after) = (
        split_errors(
            [
                (" ".join(said), " ".join(words(english, path, rescore, listed(said))))
                for said, path in speech.values()
            ],
            common,
        )
        for listed in (lambda said: (), lambda said: distractors.plus(sorted(set(said) - common)))
    )
    assert rare_after.wer <= rare_before.wer / 2
    assert usual_after.wer <= usual_before.wer + 0.1


def test_a_boost_works_both_ways_and_adds_to_the_log_odds(english):
    def log_odds(entry, boost=None):
        (edit,) = english.transcribe(SAMPLE, add_words=[entry], boost=boost).edits
        assert edit.is_made == (edit.probability > 0.5)
        return np.log(edit.probability / (1 - edit.probability))

    assert "stitched" not in english.transcribe(SAMPLE, add_words=["stitched"]).text
    assert 0 < log_odds("stitched :10") == log_odds("stitched", 10)
    assert log_odds("stitched :12") == pytest.approx(log_odds("stitched :10") + 2, abs=0.01)
    assert log_odds("Apixaban") > 2
    for entry, boost in ("Apixaban :-15", None), ("Apixaban", -15):
        assert "Apixaban" not in english.transcribe(SAMPLE, add_words=[entry], boost=boost).text


def test_no_boost_writes_a_word_that_was_not_said_or_takes_a_neighbour(english):
    entries = ["apixaban 5 mg :3", "Aspirin Junior :3", "witch doctor :3"]
    text = english.transcribe(SAMPLE, add_words=entries).text
    assert text == "the doctor switched her from aspirin to apixaban last week"


@BOTH_MODES
def test_garbled_speech_gives_no_string_of_entries(english, data, rescore):
    names = english.compile_words((data / "words/contacts.txt").read_text().split())
    for utterance in read_manifest(data / "common-voice/dev.jsonl")[:6]:
        backwards = utterance.read()[::-1]
        result = english.transcribe(backwards, 16_000, add_words=names, rescore=rescore)
        assert sum(word.added and word.text.lower() != word.heard for word in result.words) <= 1


@pytest.mark.parametrize("hertz", [[], [50], [60, 120, 180], [440], [350, 440]])
def test_hum_and_tones_give_no_entry(english, hertz):
    seconds = np.arange(5 * audio.SAMPLE_RATE) / audio.SAMPLE_RATE
    samples = sum((0.2 * np.sin(2 * np.pi * f * seconds) for f in hertz), 0 * seconds)
    assert english.transcribe(samples, 16_000, add_words=["Ahn", "Mmm", "Ai", "Ee"]).text == ""


def test_explain_gives_each_replacement_and_near_miss(english, cli, tmp_path):
    (edit,) = english.transcribe(SAMPLE, add_words=["stitched :10"]).edits
    boost = 9.3 - np.log(edit.probability / (1 - edit.probability))  # which leaves it just short
    (tmp_path / "words.txt").write_text(f"Apixaban\nstitched :{boost:.2f}\nZojirushi\naspirin\n")
    options = "--words", tmp_path / "words.txt", "--explain", "--format", "jsonl"
    outcome = cli("transcribe", SAMPLE, *options)
    lines = re.findall(r's: (\w+) "(.*)" for "(.*)", probability ([\d.]+)', outcome.err)
    assert [line[:2] for line in lines] == [("refused", "stitched"), ("wrote", "Apixaban")]
    record, plain = json.loads(outcome.out), english.transcribe(SAMPLE).text
    assert " ".join(w["heard"] if w["added"] else w["text"] for w in record["words"]) == plain
    assert [(w["text"], w["confidence"]) for w in record["refused"]] == [
        ("stitched", float(lines[0][3]))
    ]


def test_check_names_only_what_needs_a_change(cli, tmp_path):
    listed = "will\nGrant\nhypotension\nJon\nJohn\nNite\nZojirushi\n北京\n"
    (tmp_path / "words.txt").write_text(listed)
    outcome = cli("vocab", "check", tmp_path / "words.txt")
    rows = {tuple(line.split("\t")[:2]): line for line in outcome.out.splitlines()}
    assert {("ignored", "will"), ("ordinary", "Grant"), ("refused", "北京")} <= rows.keys()
    assert "John" in rows["same", "Jon"] and "night" in rows["same", "Nite"]
    assert "Zojirushi" not in outcome.out and "hypotension" not in outcome.out
    assert "6 in use, 1 ignored, 1 refused" in outcome.err
    assert "boosted" not in outcome.out + outcome.err


@pytest.mark.parametrize("language", ["fr", "es"])
def test_english_names_spoil_no_other_language(models, data, language):
    model = models[TDT]
    names = model.compile_words((data / "words/contacts.txt").read_text().split())
    utterances = read_manifest(data / f"common-voice/{language}.jsonl")[::3]
    assert len(utterances) > 30
    for utterance in utterances:
        for word in model.transcribe(utterance.path, add_words=names).words:
            assert not word.added or word.heard == word.text or word.heard not in utterance.text
