"""Where the cues and lines of punctuated text break."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordctc import Transcript, Word, to_srt


def shown(text, seconds=0.3):
    """Each cue's lines, for words that follow one another with no pause."""
    words = [Word(w, i * seconds, (i + 1) * seconds, 1.0) for i, w in enumerate(text.split())]
    blocks = to_srt(Transcript(tuple(words))).split("\n\n")
    return [block.splitlines()[2:] for block in blocks]


@pytest.mark.parametrize(
    "cues",
    [
        [["We left the house early."], ["Did it rain all day?"], ["It did."]],
        [["Yes. We left the house early."]],  # too short to be read alone
        [["We went to see Dr. Patel and J. K. Smith."]],
        [["We went to Acme Inc. for the parts."]],
        [["It was bought by Acme Corp. Tuesday", "morning for cash."]],
        [["We met on Elm Blvd. Monday at 9 p.m."], ["Then we left."]],
        [["It was sold to Acme Inc."], ["The staff stayed."]],
        [["We asked Prof. An and Sgt. Lee for No. 5."]],
        [["We watched the BBC."], ["Anna did not. Hmm."]],
        [
            ["on that day we all drove down the long", "road that goes from the hills down"],
            ["to St. Louis and back"],
        ],
        [['She said, "That is all."'], ["Then she left."]],
        [["That is not what it's."], ["Then she left."]],
        [
            ["When the last of the guests had gone home,"],
            ["we carried all the tables and chairs back", "into the barn."],
        ],
        [["If it rains tomorrow,", "we will stay at home and read."]],
    ],
)
def test_cues_and_lines_break_at_sentences_and_clauses(cues):
    assert shown(" ".join(line for cue in cues for line in cue)) == cues


@given(st.lists(st.sampled_from(["a", "Word,", "end.", "internationalisation", "Dr."]), min_size=1))
def test_every_word_is_shown_once_in_cues_that_fit(words):
    cues = shown(" ".join(words * 4))
    assert " ".join(line for cue in cues for line in cue).split() == words * 4
    assert all(len(cue) <= 2 and max(map(len, cue)) <= 42 for cue in cues)
