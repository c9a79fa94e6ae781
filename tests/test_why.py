"""`wordctc vocab why`, whose proposed line must really write the entry."""

import re

import pytest
from sounds import SAMPLE

from wordctc.corpus.utterance import Utterance
from wordctc.glossary.scoring import Mentions
from wordctc.glossary.why import explain_entry
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import Entry, read_word_list


@pytest.fixture
def model(models, monkeypatch):
    model = models[None]
    monkeypatch.setattr("wordctc.load", lambda *_: model)
    yield model
    model.remove_words(list(model.head.added))


@pytest.mark.parametrize(
    ("entry", "cause"),
    [("stitched", "probability 0.[0-4]"), ("aspirin 5 mg", "(must be said|number never changes)")],
)
def test_it_says_what_held_an_entry_back(cli, model, entry, cause):
    assert re.search(f"not written.*{cause}", cli("vocab", "why", entry, SAMPLE).out)


def test_the_proposed_line_writes_the_entry_and_a_written_one_needs_none(cli, model):
    first, *_, line, effect = cli("vocab", "why", "stitched", SAMPLE).out.splitlines()
    assert '"switched", not written' in first and effect == "It changes nothing else here."
    plain = model.transcribe(SAMPLE).text
    assert model.transcribe(SAMPLE, add_words=[line]).text == plain.replace("switched", "stitched")
    lines = cli("vocab", "why", "Apixaban", SAMPLE).out.splitlines()
    assert ", written" in lines[0] and lines[-1].startswith("No other place comes close")


@pytest.mark.parametrize("text", ["Siri", "Kubernetes", "Siobhan"])
def test_a_real_word_is_never_proposed_as_a_form(model, text):
    word = next(word for word in model.transcribe(SAMPLE).words if word.text == "switched")
    explanation = explain_entry(model, Entry(text), Utterance("", SAMPLE), word.start + 0.1)
    assert explanation.target and not (explanation.line and explanation.line.sounds_like)


def test_bad_input_gets_one_line(cli, model, tmp_path):
    for arguments in (["北京", SAMPLE], ["Apixaban", tmp_path / "gone.wav"], ["", SAMPLE]):
        done = cli("vocab", "why", *arguments)
        assert done.status and len(done.err.splitlines()) == 1


def count(entry, text):
    return len(list(Mentions([entry]).find(plain_words(text))))


def test_each_missed_term_of_a_real_glossary_gets_a_working_line(model, data):
    folder = data / "dictation"
    model.add_words(entries := read_word_list(folder / "glossary.txt"))
    said, audio = (folder / "dictation.txt").read_text(), folder / "dictation.opus"
    text = model.transcribe(audio).text
    missed = [entry for entry in entries if count(entry, text) < count(entry, said)]
    assert missed
    for entry in missed:
        line = explain_entry(model, entry, Utterance("", audio)).line
        model.add_words([line.line()])  # as at the end of the list, where it replaces its entry
        assert count(entry, model.transcribe(audio).text) > count(entry, text)
        model.add_words(entries)


def test_a_place_that_a_rival_holds_comes_before_one_that_lacks_only_a_hyphen(model, data):
    """The recording has "to do list" twice, and before that a "to do" that stands alone."""
    utterance = Utterance("", data / "dictation/dictation.opus")
    model.add_words(["Todoist = to do list", "to-do"])
    explanation = explain_entry(model, Entry("to-do"), utterance)
    first = next(place for place in explanation.places if not place.edit.is_made)
    assert first == explanation.target and first.rival == "Todoist"
    model.add_words([explanation.line.line()])
    made = (edit for edit in model.transcribe(utterance.path).edits if edit.is_made)
    assert ("to-do", first.edit.heard) in [(edit.entry, edit.heard) for edit in made]
