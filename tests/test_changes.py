"""The lines that say what a list changed."""

from dataclasses import replace
from pathlib import Path

from wordctc import Edit, Result, Transcript, Word
from wordctc.corpus.utterance import Utterance
from wordctc.vocabulary.written import in_place_of


def said(text, start, channel=None):
    times = ((word, start + i / 2) for i, word in enumerate(text.split()))
    return Transcript(tuple(Word(word, t, t + 0.5, 1.0, channel) for word, t in times))


def edited(transcript, *edits):
    runs = ((transcript.words[first:stop], text, first) for first, stop, text in edits)
    return transcript.edited(
        Edit(text, text, heard, in_place_of(heard, text, 0.9), 0.9, first=first)
        for heard, text, first in runs
    )


def test_changes_have_their_time_and_the_words_around_them():
    heard = said("so we all moved to neurelic and shove on uses git", 3657.46)
    transcript = edited(heard, (5, 6, "New Relic"), (7, 9, "Siobhan"), (10, 11, "git"))
    assert Result(Utterance("a\tb", Path()), transcript).render("changes").splitlines() == [
        "a b\t1:01:00.0\tneurelic\tNew Relic\twe all moved to [New Relic] and Siobhan uses git",
        "a b\t1:01:01.0\tshove on\tSiobhan\tto New Relic and [Siobhan] uses git",
    ]
    assert transcript.heard == heard.words


def test_changes_of_two_sides_come_in_order_of_time_with_their_own_context():
    first, second = said("ask an", 5, channel=0), said("bow left", 1, channel=1)
    sides = edited(first, (1, 2, "Ann")), edited(second, (0, 1, "Bo"))
    assert Transcript(sides=sides).render("changes") == (
        "0:00:01.0\tbow\tBo\t[Bo] left\n0:00:05.5\tan\tAnn\task [Ann]\n"
    )


def test_an_entry_that_is_said_twice_is_two_changes():
    transcript = edited(said("apixaben apixaben", 0), (0, 1, "apixaban"), (1, 2, "apixaban"))
    rows = [line.split("\t")[1:3] for line in transcript.render("changes").splitlines()]
    assert rows == [["apixaben", "apixaban"]] * 2


def test_explanations_leave_out_what_changes_nothing_and_a_rule_has_no_number():
    transcript = edited(said("china sold six", 0), (0, 1, "china"), (1, 2, "Solde"), (2, 3, "7"))
    *made, last = transcript.edits
    ruled_out = replace(last, probability=0.0, reason="a number never changes")
    assert Result(Utterance("a", Path()), transcript.edited([*made, ruled_out])).explanations() == [
        'a 0.50 s: wrote "Solde" for "sold", probability 0.900',
        'a 1.00 s: refused "7" for "six": a number never changes',
    ]
