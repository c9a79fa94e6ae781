"""Other recognisers' files are read as words, and come back with only those changed."""

import codecs
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordctc.errors import InputError
from wordctc.transcript_files.editing import Replacement
from wordctc.transcript_files.reading import parse_text, parse_transcript, read_transcript
from wordctc.transcript_files.scored import ScoredFile

SAID = ["We run cooper netties, and café neurelic.", "Ask shove on about speech-to-text."]
WORDS = " ".join(SAID).split()
SRT = (
    "1\n00:00:01,000 --> 00:00:04,000\n{\\an8}We run <i>cooper</i>\nnetties, and café neurelic.\n\n"
    "2\n00:00:04,000 --> 00:01:06,500 X1:40\nAsk shove on about speech-to-text.\n"
)
VTT = (
    "WEBVTT - cooper\n\nNOTE cooper\nnetties\n\nfirst\n00:01.000 --> 00:04.000 align:start\n"
    "<v Ann>We run cooper<00:02.000><c> netties</c>&#44; and caf&eacute; neurelic.\n\n"
    "00:04.000 --> 01:06.500\n<v Ann>Ask shove on about speech-to-text.</v>\n"
)
PLAIN = f"[00:01] Dr. Ann Lee: {SAID[0]} [laughs]\n{SAID[1]}"


def timed(text, start, lead=""):
    return [
        {"word": lead + word, "start": start + i / 2, "end": start + i / 2 + 0.4, "score": 0.9}
        for i, word in enumerate(text.split())
    ]


def segments(lead=None):
    return [
        {"start": 4.0 * i, "end": 4.0 * i + 4, "text": f" {text}", "tokens": [1, 2]}
        | {"words": None if lead is None else timed(text, 4.0 * i, lead)}
        for i, text in enumerate(SAID)
    ]


BARE = " ".join(SAID).replace("-", " ").replace(",", "").replace(".", "")
WHISPER = {"text": " " + " ".join(SAID), "segments": segments(" "), "language": "en"}
WHISPERX = {"segments": segments(""), "word_segments": timed(SAID[0], 0) + timed(SAID[1], 4)}
OPENAI = {"text": " ".join(SAID), "segments": segments(), "words": timed(BARE, 0)}
SPOKEN = WHISPERX["word_segments"]
CHUNKS = [{"text": f" {w['word']}", "timestamp": [w["start"], w["end"]]} for w in SPOKEN]
PHRASES = [{"text": f" {text}", "timestamp": [4 * i, None]} for i, text in enumerate(SAID)]
VOSK = [{"result": timed(text, 4 * i), "text": text} for i, text in enumerate(SAID)]
MILLISECONDS = [
    {"text": w["word"], "start": round(1000 * w["start"]), "end": round(1000 * w["end"])}
    for w in SPOKEN
]
UTTERANCES = [
    {"speaker": "A", "text": SAID[0], "start": 0, "end": 3400, "words": MILLISECONDS[:7]},
    {"speaker": "B", "text": SAID[1], "start": 4000, "end": 6400, "words": MILLISECONDS[7:]},
]
ASSEMBLY = {"id": "7", "audio_url": "a.wav", "text": " ".join(SAID), "words": MILLISECONDS}
ASSEMBLY |= {"utterances": UTTERANCES, "sentiment_analysis_results": UTTERANCES, "entities": None}
LINES = ["We run cooper netties,", "and café neurelic.", SAID[1]]


def subrip(cues):
    """From each cue's milliseconds and text."""
    edges = [sum(length for length, _ in cues[:i]) for i in range(len(cues) + 1)]
    times = [f"00:00:{edge // 1000:02},{edge % 1000:03}" for edge in edges]
    return "".join(
        f"{i + 1}\n{times[i]} --> {times[i + 1]}\n{c[1]}\n\n" for i, c in enumerate(cues)
    )


def rolling(lines):
    """As YouTube shows them: under the line before, and then alone for an instant."""
    pairs = zip([" ", *lines], lines, strict=False)
    return subrip([cue for a, b in pairs for cue in [(2000, f"{a}\n{b}"), (10, f"{b}\n ")]])


FILES = {
    "a.md": f"**Ann:** _{SAID[0]}_\n\n[Ask](a.html) `shove on` <b>about</b> speech-to-text.",
    "rolling.srt": rolling(LINES),
    "chunks.json": json.dumps({"text": " ".join(SAID), "chunks": CHUNKS}),
    "phrases.json": json.dumps({"text": " ".join(SAID), "chunks": PHRASES}),
    "vosk.json": "\n".join(json.dumps(each, indent=2) for each in [*VOSK, {"text": ""}]),
    "assembly.json": json.dumps(ASSEMBLY),
    "cpp.json": json.dumps({"result": {"language": "en"}, "transcription": segments()}),
    "a.txt": PLAIN,
    "a.srt": SRT,
    "a.vtt": VTT,
    "whisper.json": json.dumps(WHISPER),
    "whisperx.json": json.dumps(WHISPERX, ensure_ascii=False),
    "faster.json": json.dumps(segments(" "), indent=2),
    "openai.json": json.dumps(OPENAI, separators=(",", ":")),
    "words.json": json.dumps(OPENAI | {"segments": None}),
    "a.jsonl": "".join(json.dumps({"audio_filepath": "a.wav", "text": t}) + "\n" for t in SAID),
}
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
MENDS = [
    Replacement(2, 4, "Kubernetes,"),
    Replacement(6, 7, "New Relic."),
    Replacement(8, 10, "Siobhán"),
]
MENDED = "We run Kubernetes, and café New Relic. Ask Siobhán about speech-to-text."


def parsed(name, text=None):
    return parse_transcript(name, (FILES[name] if text is None else text).encode())


def texts(file):
    return [word.text for word in file.words]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_words_and_comes_back_as_it_was(name, saved):
    written = SAVED[saved](FILES[name])
    file = parse_transcript(name, written)
    assert texts(file) == WORDS
    assert file.rewritten() == written
    assert texts(parse_transcript("unnamed", written)) == WORDS
    assert texts(parse_transcript(name, file.rewritten(MENDS))) == MENDED.split()


@pytest.mark.parametrize("name", FILES)
def test_a_string_is_read_as_its_file_is_and_no_copy_keeps_an_old_word(name):
    mended = parse_text(FILES[name]).rewritten(MENDS)
    assert mended == parsed(name).rewritten(MENDS)
    assert b"neurelic" not in mended and b"shove" not in mended
    assert mended.count(b"New Relic") == FILES[name].count("neurelic")


@pytest.mark.parametrize("saved", SAVED)
def test_times_tags_escapes_and_lines_stay(saved):
    rest = {"neurelic": "New Relic", "shove on": "Siobhán"}
    changes = {
        "a.txt": {"cooper netties": "Kubernetes"},
        "a.srt": {"cooper</i>\nnetties, ": "Kubernetes</i>,\n"},
        "a.vtt": {"cooper<00:02.000><c> netties": "Kubernetes<00:02.000><c>"},
    }
    for name, own in changes.items():
        expected = FILES[name]
        for old, new in (own | rest).items():
            expected = expected.replace(old, new)
        file = parse_transcript(name, SAVED[saved](FILES[name]))
        assert file.rewritten(MENDS) == SAVED[saved](expected)


def test_a_line_that_is_used_up_leaves_no_empty_line_in_its_cue():
    times = "1\n00:00:01,000 --> 00:00:02,000\n"
    file = parsed("a.srt", f"{times}cooper\nnetties \nruns\n")
    assert file.rewritten([Replacement(0, 2, "K8s")]).decode() == f"{times}K8s \nruns\n"


def test_every_copy_in_json_stays_in_step():
    whisper = json.loads(parsed("whisper.json").rewritten(MENDS))
    assert whisper["text"] == "".join(s["text"] for s in whisper["segments"]) == f" {MENDED}"
    assert "".join(w["word"] for s in whisper["segments"] for w in s["words"]) == f" {MENDED}"
    merged = {"word": " Kubernetes,", "start": 1.0, "end": 1.9, "score": 0.9}
    assert whisper["segments"][0]["words"][2] == merged
    whisperx = json.loads(parsed("whisperx.json").rewritten(MENDS))
    assert whisperx["word_segments"] == [w for s in whisperx["segments"] for w in s["words"]]
    openai = json.loads(parsed("openai.json").rewritten([*MENDS, Replacement(11, 12, "STT.")]))
    assert [word["word"] for word in openai["words"]] == [
        *("We", "run", "Kubernetes", "and", "café", "New Relic", "Ask", "Siobhán", "about", "STT")
    ]


def test_words_have_their_own_times_or_else_their_cues():
    assert [(w.start, w.end) for w in parsed("a.srt").words[6:8]] == [(1, 4), (4, 66.5)]
    assert [(w.start, w.end) for w in parsed("whisperx.json").words[6:8]] == [(3, 3.4), (4, 4.4)]
    assert [word.cue for word in parsed("a.jsonl").words] == [0] * 7 + [1] * 5


HOSTILE = [
    "<b>",
    "AT&T",
    "&amp;",
    "-->",
    '"',
    "\\",
    "{\\an8}",
    "\\N",
    "é😀",
    "1 --> 2",
    "</v>",
    "}",
]


@pytest.mark.parametrize("name", [name for name in FILES if name != "rolling.srt"])
@settings(max_examples=40)
@given(
    first=st.integers(1, 6),
    size=st.integers(1, 3),
    entry=st.lists(st.sampled_from(HOSTILE), max_size=3),
)
def test_an_entry_stays_text(name, first, size, entry):
    new, stop = f"x{' '.join(entry)}y", min(7, first + size)
    written = parsed(name).rewritten([Replacement(first, stop, new)])
    expected = [*WORDS[:first], *new.split(), *WORDS[stop:]]
    assert texts(parse_transcript(name, written)) == expected
    if name == "whisper.json":
        assert json.loads(written)["text"].split() == expected
    if name == "a.vtt":
        assert written.count(b"-->") == 2


@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_the_scorers_own_reader_finds_the_mended_text(name, tmp_path):
    (tmp_path / name).write_bytes(parsed(name).rewritten([*MENDS[:2], Replacement(8, 10, "a<b>c")]))
    assert ScoredFile(tmp_path / name).texts() == {"a": MENDED.replace("Siobhán", "a<b>c")}


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "whisper.json"])
def test_a_run_crosses_cues_only_word_for_word(name):
    file = parsed(name)
    assert not file.can_replace(Replacement(6, 8, "One"))
    with pytest.raises(ValueError, match="cannot be written"):
        file.rewritten([Replacement(6, 8, "One")])
    mended = parse_transcript(name, file.rewritten([Replacement(6, 8, "One Two")]))
    assert [(word.text, word.cue) for word in mended.words[6:8]] == [("One", 0), ("Two", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Ann: new\nSpeaker\xa02: relic",
        "new [laughs] relic",
        "[SPEAKER_00]: new\n[SPEAKER_01]: relic",
        "Ann Lee  0:03\nnew\nBo  0:05\nrelic",
        "1\n00:00:01,000 --> 00:00:02,000\n- new\n- relic",
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>new</v> <v Bo>relic",
        "WEBVTT\n\n00:01.000 --> 00:02.000\nnew &gt;&gt; relic",
        '[{"text": "new", "speaker": "A"}, {"text": "relic", "speaker": "B"}]',
        '{"audio_filepath": "a", "text": "new"}\n{"audio_filepath": "b", "text": "relic"}',
    ],
)
def test_no_run_crosses_speakers(text):
    file = parsed("unnamed", text)
    assert texts(file) == ["new", "relic"]
    assert not file.can_replace(Replacement(0, 2, "New Relic"))
    assert file.rewritten([Replacement(1, 2, "Relic")]).decode() == text.replace("relic", "Relic")


def test_a_line_that_is_shown_again_is_read_once_and_mended_everywhere():
    shown = ["<u>ask</u> shove on", "ask <u>shove</u> on", "ask shove <u>on</u>", "shove on left"]
    cues = (f"{i}\n00:00:0{i},000 --> 00:00:0{i},900\n{text}\n\n" for i, text in enumerate(shown))
    file = parsed("a.srt", "".join(cues))
    assert texts(file) == ["ask", "shove", "on", "shove", "on", "left"]
    assert file.rewritten([Replacement(1, 3, "Siobhan")]).decode().split("\n")[2::4] == [
        *("<u>ask</u> Siobhan", "ask <u>Siobhan</u>", "ask Siobhan<u></u>", "shove on left")
    ]


def test_a_copy_that_lacks_a_segment_is_left_alone_there():
    first, second = segments("")
    file = parsed("a.json", json.dumps([first | {"words": []}, second]))
    mended = json.loads(file.rewritten(MENDS))
    assert [w["word"] for s in mended for w in s["words"]] == MENDED.split()[7:]


@pytest.mark.parametrize(
    ("name", "written", "message"),
    [
        ("a.srt", SRT.replace("--> 00:01:06", "-> 00:01:06").encode(), "a.srt:7: expected times"),
        ("a.srt", b"\nhello", "a.srt:2: no cue times"),
        ("a.srt", SRT.encode("cp1252"), "a.srt:4: not UTF-8"),
        ("a.json", b'{\n"text": "a",\n"segments": [}', "a.json:3: not valid JSON"),
        ("a.json", b'{"segments": [\n{"text": 4}]}', 'a.json:2: "text" must be text'),
        ("a.json", b'{"segments": [\n4]}', "a.json:2: expected a segment"),
        ("a.json", b'[{"text": "a", "words":\n[[0, 1, "a"]]}]', "a.json:2: expected a word"),
        ("a.json", b'{"results": []}', 'a.json:1: expected "text" or "segments"'),
        ("a.json", b"[" * 100_000, "a.json:1: not valid JSON"),
        ("a.csv", b"u1,well", "a.csv: this is a table"),
        ("a.txt", b"a " * 3_000_000, "a.txt: over 5 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_named_with_its_line(name, written, message):
    with pytest.raises(InputError, match=message):
        parse_transcript(name, written)


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"none\.srt: No such file"):
        read_transcript(Path("none.srt"))


@pytest.mark.parametrize("name", ["chunks.json", "vosk.json", "assembly.json"])
def test_times_are_seconds_and_words_that_are_joined_share_theirs(name):
    assert [(w.start, w.end) for w in parsed(name).words[6:8]] == [(3, 3.4), (4, 4.4)]
    joined = parse_transcript(name, parsed(name).rewritten(MENDS)).words[2]
    assert (joined.text, joined.start, joined.end) == ("Kubernetes,", 1, 1.9)


def test_a_copy_in_another_order_is_mended_too():
    file = parsed("a.json", json.dumps(ASSEMBLY | {"text": " ".join(SAID[::-1])}))
    assert json.loads(file.rewritten(MENDS))["text"].startswith("Ask Siobhán about")


@given(st.lists(st.sampled_from(["no", "no no", "ask her", "[Music]"]), min_size=1, max_size=12))
def test_rolling_captions_give_each_line_once_and_others_keep_what_is_said_twice(lines):
    said = " ".join(lines).replace("[Music]", "").split()
    assert texts(parse_text(subrip([(900, line) for line in lines]))) == said
    assert texts(parse_text(rolling(lines).replace("ask her", "ask\xa0her", 1))) == said
    file = parse_text(rolling(lines))
    assert texts(file) == said
    mended = file.rewritten(Replacement(i, i + 1, "No") for i, w in enumerate(said) if w == "no")
    assert mended.decode() == rolling(lines).replace("no", "No")


@pytest.mark.parametrize(
    "marked", ["_{}_", "**{}**,", "(*{}*)", "***{}***", "`{}`", "~~{}~~", "[{}](a_b)", "<i>{}</i>"]
)
@pytest.mark.parametrize("entry", ["Relic", "New Relic", "snake_case"])
def test_emphasis_and_links_stay(marked, entry):
    file = parse_text(f"Ask {marked.format('relick')} now.")
    new = file.words[1].text.replace("relick", entry)
    assert not set(new.replace(entry, "")) - set("(),")
    assert file.rewritten([Replacement(1, 2, new)]).decode() == f"Ask {marked.format(entry)} now."


def test_marks_are_neither_doubled_nor_left_without_their_word():
    file = parse_text("A* calls __innit__ on cooper _netties too_")
    assert not file.can_replace(Replacement(4, 6, "Kubernetes"))
    mended = file.rewritten([Replacement(0, 1, "A*"), Replacement(2, 3, "__init__")])
    assert mended == b"A* calls __init__ on cooper _netties too_"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "She takes\nWarfarin: daily and\nAspirin: not",
            "She takes Warfarin: daily and Aspirin: not",
        ),
        ("One drug.\n\nWarfarin: daily.", "One drug. Warfarin: daily."),
        (subrip([(900, "She takes"), (900, "Warfarin: daily")]), "She takes Warfarin: daily"),
        ("Ann: I\ntake\nWarfarin: daily\nAnn: yes", "I take Warfarin: daily yes"),
        ("Ann: so\nwe left\nBo: yes\nand then\nBo: no", "so we left yes and then no"),
        ("\nAnn: hello\nBo: yes\nCy: no", "hello yes no"),
        ("A talk\n\nAnn: Hello.\nBo: Yes.", "A talk Hello. Yes."),
        ("and so\nDR LEE: yes", "and so yes"),
    ],
)
def test_a_word_before_a_colon_is_not_always_a_speaker(text, said):
    assert texts(parse_text(text)) == said.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ufeff[Script Info]\r\nScriptType: v4.00+", "this is SubStation Alpha"),
        ("0:00:00.599,0:00:04.160\nhello", r"this is SubViewer \(SBV\)"),
        ('<?xml version="1.0"?>\n<tt xmlns="http://www.w3.org/ns/ttml">', "this is TTML"),
        ("<SAMI>\n<BODY>", "this is XML or HTML"),
        ("[ti:A song]\n[00:12.00]hello", "this is LRC"),
        ("{0}{25}hello", "this is MicroDVD"),
        (";; a call\ncall A 13.10 0.25 red 0.93", "this is NIST's CTM"),
        ("call 1 13.10 0.25 red", "this is NIST's CTM"),
        ("call A ann 12.30 14.10 it is red", "this is NIST's STM"),
        ("{\\rtf1 hello}", "this is rich text"),
        ("0.00,3.20,hello there", r"this is a table \(CSV or TSV\)"),
        ("0.000000\t3.200000\thello there", r"this is a table \(CSV or TSV\)"),
        ("A call\nStart;End;Text\n0,5;3,2;hello", "this is a table"),
        ('"text","speaker"\r\n"hello","Ann"', "this is a table"),
        ("start\tend\ttext\n0\t3200\thello", "this is a table"),
        ('["hello", "there"]', "expected a segment"),
        ("{'text': 'hello'}", "not valid JSON"),
        ('{"results": {"transcripts": [{"transcript": "hello"}]}}', "convert other JSON"),
        (json.dumps(ASSEMBLY | {"entities": [{"text": "café"}]}), '"entities" holds another copy'),
        (json.dumps(WHISPER | {"display": BARE}), '"display" holds another copy'),
        (json.dumps(WHISPER | {"nbest": [{"text": "we"}]}), '"nbest" holds another copy'),
        (json.dumps([{"text": "hi", "chars": [{"char": "h"}]}]), '"chars" holds another copy'),
        (json.dumps({"text": "red", "chunks": [{"text": c} for c in "red"]}), '"chunks" holds'),
    ],
    ids=lambda value: value[:20],
)
def test_a_format_that_is_not_read_is_refused_by_name_and_not_taken_for_prose(text, cause):
    with pytest.raises(InputError, match=f"^the transcript.*{cause}"):
        parse_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "1,000,000 people came, in 2019, 2020, 2021.",
        "It takes time, text, and money.",
        "Dialogue matters.\nTake 1 or 2.5 mg.",
        '"Yes," she said, "it is."',
        "See the i._b._m. file, or f*ck 3 * 4",
    ],
)
def test_prose_is_not_taken_for_another_format(text):
    assert texts(parse_text(text)) == text.split()


def test_a_manifests_other_texts_and_a_results_settings_are_no_copies():
    line = {"audio_filepath": "a.wav", "text": SAID[0], "pred_text": SAID[0]}
    mended = json.loads(parse_text(json.dumps(line)).rewritten(MENDS[:1]))
    assert mended == line | {"text": SAID[0].replace("cooper netties", "Kubernetes")}
    assert texts(parse_text(json.dumps(WHISPER | {"prompt": "We run cooper"}))) == WORDS


@pytest.mark.parametrize(
    "name", ["italic.md", "colon.txt", "rolling.srt", "chunks.json", "vosk.json"]
)
def test_stored_files_change_in_one_word_and_in_every_copy_of_it(data, name):
    written = (data / "faults/edits" / name).read_bytes()
    file = parse_transcript(name, written)
    said = "the doctor prescribed terzepatide for her diabetes"
    assert [text.lower().strip(".:") for text in texts(file)] == said.split()
    mended = file.rewritten([Replacement(3, 4, "tirzepatide" + texts(file)[3][11:])])
    assert mended == written.replace(b"Terz", b"terz").replace(b"terz", b"tirz")


@pytest.mark.parametrize(("name", "kind"), [("table.csv", "CSV"), ("break.ass", "ASS")])
def test_stored_files_that_are_not_read_are_named_whatever_their_suffix(data, name, kind):
    with pytest.raises(InputError, match=f"this is .*{kind}.*convert it to SubRip"):
        parse_text((data / "faults/edits" / name).read_text())
