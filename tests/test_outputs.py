import re
from pathlib import Path

import av
from hypothesis import given
from hypothesis import strategies as st

from wordctc.corpus.utterance import Utterance
from wordctc.text.transcript import Transcript, Word
from wordctc.writing.turns import merged_sides
from wordctc.writing.writers import Result


def said(text, start=0.0):
    words = text.split()
    return Transcript(
        tuple(Word(w, start + i / 2, start + i / 2 + 0.4, 1) for i, w in enumerate(words))
    )


def render(format, *sides):
    return Result(Utterance("call", Path("call.wav")), merged_sides(sides)).render(format, False)


def test_a_turn_stays_whole_when_the_other_side_cuts_in():
    agent = Transcript(said("how can i help you").words + said("certainly", 6).words)
    caller = Transcript(said("hi", 0.7).words + said("my card", 3).words)
    assert render("txt", agent, caller) == "A: how can i help you\nB: hi my card\nA: certainly\n"


@given(st.lists(st.text("abc", min_size=1, max_size=14), min_size=1, max_size=60))
def test_cues_are_short_and_hold_every_word_in_order(words):
    cues = [cue.splitlines() for cue in render("srt", said(" ".join(words))).split("\n\n")]
    assert [cue[0] for cue in cues] == [str(n + 1) for n in range(len(cues))]
    assert " ".join(line for cue in cues for line in cue[2:]).split() == words
    assert all(len(cue) <= 4 and max(map(len, cue)) <= 42 for cue in cues)
    times = [time for cue in cues for time in cue[1].split(" --> ")]
    assert times == sorted(times)


def test_ffmpeg_reads_users_text_back_as_text(tmp_path):
    text = "<b> AT&T --> x"
    for format in ("srt", "vtt"):
        path = tmp_path / f"a.{format}"
        path.write_text(render(format, said(text, 3661.5)), encoding="utf-8")
        with av.open(path) as file:
            (packet,) = (packet for packet in file.demux() if packet.size)
            assert packet.pts * packet.time_base == 3661.5
            assert re.sub("\u2060", "", packet.decode()[0].dialogue.decode()) == text
