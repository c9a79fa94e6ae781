import json
import os
import random
import subprocess
import sys

import jiwer
import nist
import pytest
from miniatures import write

from wordctc.corpus.failures import Failures
from wordctc.metrics.normalising import normalised
from wordctc.metrics.pairing import Pair
from wordctc.metrics.scoring import align_files
from wordctc.metrics.wer import count

REFERENCE = "u1 the cat sat down\nu2 it's José\nu3 gone\n"
HYPOTHESIS = "u3\nu2 It's josé\nu1 the hat sat down here\n"
COUNTS = {"words": 7, "substitutions": 1, "deletions": 1, "insertions": 1}
STM, CTM = "a 1 ann 0 1 yes\n", "a 1 0.1 0.2 yes 0.9\n"


@pytest.fixture
def score(cli, tmp_path):
    """Score two texts, saved under the given names."""

    def run(reference, hypothesis, *options, names=("ref.txt", "hyp.txt")):
        paths = map(write, (tmp_path / name for name in names), (reference, hypothesis))
        return cli("score", *paths, *options)

    return run


def counts(outcome):
    return {key: json.loads(outcome.out)[key] for key in COUNTS}


def test_json_has_the_counts_and_rates(score, tmp_path):
    common = write(tmp_path / "common.txt", "# most frequent first\nThe\nit’s\nsat,120\ndown\n")
    outcome = score(REFERENCE, HYPOTHESIS, "--json", "--common-words", common)
    cer = jiwer.cer(
        ["the cat sat down", "it's josé", "gone"], ["the hat sat down here", "it's josé", ""]
    )
    rates = {"wer": 300 / 7, "u_wer": 25, "b_wer": 200 / 3, "cer": 100 * cer}
    assert json.loads(outcome.out) == pytest.approx(COUNTS | rates)
    assert (outcome.status, outcome.err) == (0, "")


def test_the_table_and_alignments(score):
    assert score("u1 the cat sat", "u1 hat sat down", "--alignments").out.splitlines() == [
        "u1",
        "REF: THE CAT sat ****",
        "HYP: *** HAT sat DOWN",
        "",
        "       words  substitutions  deletions  insertions      WER     CER",
        "Total      3              1          1           1  100.00%  72.73%",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.txt", "\ufeffu1  the cat sat down \r\n\r\nU2 IT’S Jose\u0301\r\nu3 gone"),
        ("r.tsv", 'ID\tText\nu1\t"the cat sat down"\t\n\t\nu2\tit\'s José\nu3 gone\n'),
        ("r.CSV", 'id,text\n"u1","the cat sat down"\n,\nu2,it\'s José\nu3,gone\n'),
        (
            "r.csv",
            'Calls, May\nSpeaker;Text;ID\nann;"the cat\nsat down";u1\n;it\'s José;u2\nbo;gone;u3',
        ),
        ("r.trn", ";; a comment\nthe cat sat down (u1)\nit's José (u2)\ngone (u3)\n"),
        ("r.txt", "the cat sat down (u1)\nit's José (u2)\ngone (u3)\n"),
        (
            "r.json",
            '{"id": "u1", "text": "the cat sat down"}\n{"id": "u2", "text": "it\'s José"}\n'
            '{"audio_filepath": "u3", "text": "gone"}\n',
        ),
    ],
)
def test_references_as_people_save_them(score, name, text):
    outcome = score(text, HYPOTHESIS, "--json", names=(name, "hyp.txt"))
    assert (counts(outcome), outcome.err) == (COUNTS, "")


@pytest.mark.parametrize("space", [" ", "\t"])
def test_an_id_may_be_a_path_with_spaces_even_before_an_empty_text(score, space):
    reference = f"my talk.wav{space}good day\nmy call.wav{space}yes\nno one.wav{space}\n"
    outcome = score(reference, "my talk.wav\tgood day\nmy call.wav\t\nno one.wav\t\n", "--json")
    assert counts(outcome) == {"words": 3, "substitutions": 0, "deletions": 1, "insertions": 0}
    assert outcome.err == ""


def test_ids_that_differ_only_in_case_stay_apart(score):
    assert json.loads(score("a1 yes\nA1 no", "A1 no\na1 yes", "--json").out)["wer"] == 0


def test_a_missing_hypothesis_is_deletions_and_a_notice(score):
    outcome = score(REFERENCE, "u2 it's josé\n", "--json")
    assert (outcome.status, counts(outcome)["deletions"]) == (0, 5)
    assert "no hypothesis for u1, u3" in outcome.err
    assert counts(score(REFERENCE, "", "--json"))["deletions"] == 7


def test_a_hypothesis_without_a_reference_is_named_and_the_rest_scored(score):
    outcome = score(STM, CTM + "b 1 0 1 no\n", "--json", names=("r.stm", "h.ctm"))
    assert (outcome.status, json.loads(outcome.out)["wer"]) == (1, 0)
    assert "no reference for b channel 1" in outcome.err


def test_bare_text_gets_a_notice(score):
    assert "first word is read as the line's id" in score("good day", "good bay").err


def test_references_without_words_get_a_notice(score):
    outcome = score("u1\nu2\n", "u1 um\nu2\n", "--json")
    assert counts(outcome)["insertions"] == 1 and "no words in any reference" in outcome.err


def test_punctuation_counts_unless_ignored(score):
    texts = "u1 “Well—it's a well-known (C#) 'tool', no?”", "u1 well it's a well known c# tool no"
    assert json.loads(score(*texts, "--json").out)["wer"] > 50
    assert json.loads(score(*texts, "--json", "--ignore-punctuation").out)["wer"] == 0


@pytest.mark.parametrize(
    ("names", "reference", "hypothesis", "options", "status", "cause"),
    [
        ("r h", "u1 a\nu1 b", "u1 a", [], 1, "r:2: the id 'u1' is already used"),
        ("r h", "u1 a", "u2 a", [], 1, "no id in common"),
        ("r h", "", "u1 a", [], 1, "r: no references"),
        ("r h", "u1\tann\thello", "u1 a", [], 1, "r:1: more than 2 columns"),
        ("r.csv h", "id,text\nu1,well, no", "u1 a", [], 1, "r.csv:2: more than 2 columns"),
        ("r.jsonl h", '{"id": "u1"}', "u1 a", [], 1, 'r.jsonl:1: no "text"'),
        ("r.trn h", "a (u1)\nb", "u1 a", [], 1, "r.trn:2: expected `text (id)`"),
        ("r.stm h.ctm", "a 1 ann 0,5 1 yes", CTM, [], 1, "r.stm:1: the start must be seconds"),
        ("r.stm h.ctm", "a 1 ann 2 1 yes", CTM, [], 1, "r.stm:1: the end, 1, lies before"),
        ("r.stm h.ctm", STM, "a 1 0 1 new york", [], 1, "h.ctm:1: expected one word"),
        ("r.stm h.jsonl", STM, "{}", [], 2, "--format ctm"),
        ("h.ctm r.stm", CTM, STM, [], 2, "must be an STM"),
        ("r.trn h.trn", "a (u1)", "a (u1)", ["--glm", "g"], 2, "needs an STM"),
        ("r h", "u1 a", "u1 a", ["--glm", "g"], 2, "needs an STM"),
        ("r h", "the cat\nthe dog", "the cat\na dog", [], 1, "pass --no-ids"),
        ("r h", "a\nb\nc\n", "a\nc\n", ["--no-ids"], 1, "has 3 lines"),
        ("r.srt h", "hello", "hello", [], 1, "r.srt:1: no cue times"),
        ("r.srt h", "1\n00:00:01,000 -> 00:00:02,000\nhi", "hi", [], 1, "r.srt:2: expected times"),
        ("r h.ass", "u1 a", "[Script Info]\n[Events]", [], 1, "h.ass: this is SubStation Alpha"),
        ("r h", "u1 a", "0:00:00.599,0:00:04.160\na", [], 1, "h: this is SubViewer"),
        ("r h.json", "u1 a", '{"results": [1]}', [], 1, "convert other JSON"),
        ("r.srt h.ctm", "", CTM, [], 2, "must be an STM"),
        ("r.stm h.ctm", STM, CTM, ["--no-ids"], 2, "by time"),
        ("r.stm h.ctm", STM, CTM, ["--glm", "g", "--normalise"], 2, "cannot go with"),
        ("r h", "u1 a", "u1 a", ["--normalise", "--ignore-punctuation"], 2, "no effect"),
        ("r.stm h.ctm", STM, CTM, ["--no-cleanup"], 2, "no effect"),
        ("r.stm h.ctm", STM, CTM, ["--glm", "g", "--ignore-punctuation"], 2, "cannot go with"),
    ],
)
def test_bad_input_is_one_line(score, names, reference, hypothesis, options, status, cause):
    outcome = score(reference, hypothesis, *options, names=names.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert cause in outcome.err


def test_overlapping_segments_get_a_notice(score):
    names = ("r.stm", "h.ctm")
    assert score(STM + "a 1 bob 1 2 no\na 2 cy 0 1\n", CTM + "a 2 0 1 x", names=names).err == ""
    assert "r.stm:2: this segment overlaps" in score(STM + "a 1 bob 0.9 2 no", CTM, names=names).err
    for times in ("0 9", "0.9 2"):
        ignored = f"a 1 gap {times} IGNORE_TIME_SEGMENT_IN_SCORING\na 1 bob 1.5 3 no"
        assert score(STM + ignored, CTM, names=names).err == ""


@nist.needs("sclite")
def test_words_go_to_the_segments_that_sclite_gives_them(tmp_path):
    rng, stm, ctm = random.Random(0), [], []
    for side in (f"r{number:02} {channel}" for number in range(40) for channel in "AB"):
        for start in sorted(rng.sample(range(100), 5)):
            text = " ".join(rng.choices("abc", k=rng.randrange(5)))
            text = text if rng.random() < 0.85 else "IGNORE_TIME_SEGMENT_IN_SCORING"
            stm.append(f"{side} s {start / 10} {(start + rng.randrange(1, 20)) / 10} {text}\n")
        for start in sorted(rng.sample(range(120), rng.choice([0, 10, 30]))):
            ctm.append(f"{side.lower()} {start / 10} {rng.randrange(5) / 5} {rng.choice('ABC')}\n")
    ref, hyp = write(tmp_path / "r.stm", "".join(stm)), write(tmp_path / "h.ctm", "".join(ctm))
    expected = nist.sclite("-r", ref, "stm", "-h", hyp, "ctm")
    assert [count(each.steps) for each in align_files(ref, hyp, Failures())] == expected


@nist.needs("sclite")
@pytest.mark.parametrize("options", [[], ["--ignore-punctuation"], ["--normalise"]])
def test_alternatives_and_optional_words(score, options):
    reference = "it { is / was / @ } (very) red (s-1)\nplain (s-2)\n{ a b / c } d (s-3)\n"
    outcome = score(reference, "s-1 it was red\ns-2 plain\ns-3 c e", "--json", *options)
    assert counts(outcome) == {"words": 7, "substitutions": 1, "deletions": 0, "insertions": 0}


@nist.needs("sclite")
def test_alternatives_survive_normalising(score):
    reference = "{ um / Mr. } Lee (uh) paid $5 { 2nd / twice } (it's so) (s-1)\n"
    outcome = score(reference, "s-1 lee paid five dollars second", "--json", "--normalise")
    assert json.loads(outcome.out)["wer"] == 0


def test_written_and_spoken_english_are_the_same_on_request(cli, data):
    files = data / "faults/text/written.ref", data / "faults/text/spoken.hyp"
    plain, normal = (cli("score", *files, "--json", *more) for more in ([], ["--normalise"]))
    assert json.loads(plain.out)["wer"] > 50 and "--normalise" in plain.err
    assert (json.loads(normal.out)["wer"], normal.err) == (0, "")


def test_normalising_forgives_the_writing_and_nothing_else(score, tmp_path):
    written = "u1 Dr. Grey’s colour rose 15% in 1999, didn’t it? £20."
    spoken = (
        "u1 doctor gray's color rose fifteen percent in nineteen ninety nine did not it {} pounds"
    )
    common = write(tmp_path / "common.txt", "dr\ncolour\nrose\nin\ndidn't\nit\nis")
    right = score(written, spoken.format("twenty"), "--json", "--normalise")
    wrong = score(written, spoken.format("two"), "--json", "--normalize", "--common-words", common)
    assert json.loads(right.out)["wer"] == 0
    rates = json.loads(wrong.out)
    assert (rates["u_wer"], rates["b_wer"]) == (0, 25)  # of gray, 15%, 1999 and £20


def test_errors_that_normalising_would_not_remove_get_no_notice(score):
    assert score("u1 take 2 pills", "u1 take three pills").err == ""
    assert score("u1 end." + " yes" * 20, "u1 end" + " no" * 20).err == ""


def test_the_normaliser_is_the_one_that_figures_are_published_with(data):
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer
    from whisper_normalizer.english import EnglishSpellingNormalizer

    oracle = EnglishTextNormalizer(EnglishSpellingNormalizer().mapping)
    lines = (data / "text/libritts-train-clean-100.txt").read_text("utf-8").splitlines()[::20]
    for line in [*lines, "I dunno, the cause kinda cost $1,200.50 on May 21st."]:
        assert normalised(Pair("", line, "")).reference == oracle(line).strip()


def test_only_scoring_imports_the_normaliser():
    code = "import sys, wordctc.cli.main, wordctc.recognition.recognizer; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "wordctc.cli.score" in modules and "whisper_normalizer" not in modules


def test_lines_without_ids_are_named_and_paired_on_request(cli, data):
    files = data / "faults/text/no-ids.ref", data / "faults/text/no-ids.hyp"
    assert "--no-ids" in cli("score", *files).err
    outcome = cli("score", *files, "--no-ids", "--json")
    expected = jiwer.wer(*(file.read_text().splitlines() for file in files))
    assert (json.loads(outcome.out)["wer"], outcome.err) == (pytest.approx(100 * expected), "")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "deletions"),
    [
        ("I\nit is\nred\n", "I\n\nred\n", 2),
        ("I\nit is\nred\n", "I\nit is\n\n", 1),
        ("\ufeffI\r\n\r\nit is\r\n\r\nred", "I\nit is\nred\n", 0),
        ('{"id": 1, "text": "I"}\n{"id": 2, "text": "it is red"}', "I\nit is\n", 1),
    ],
)
def test_an_empty_line_keeps_its_place(score, reference, hypothesis, deletions):
    outcome = score(reference, hypothesis, "--no-ids", "--json")
    expected = {"words": 4, "substitutions": 0, "deletions": deletions, "insertions": 0}
    assert (counts(outcome), outcome.err) == (expected, "")


def test_nemos_predictions_are_scored_and_not_the_references_beside_them(score):
    line = '{"audio_filename": "a.wav", "text": "it is red", "pred_text": "it is"}'
    assert counts(score(line, line, "--json"))["deletions"] == 1


def test_only_the_text_of_cues_is_scored(cli, data):
    outcome = cli("score", data / "faults/text/ref.srt", data / "faults/text/hyp.srt", "--json")
    assert counts(outcome) == {"words": 10, "substitutions": 1, "deletions": 0, "insertions": 1}


SRT = "1\n00:00:00,000 --> 00:00:01,000\nQ&A in room\n42\n\n2\n00:00:01,000 --> 00:00:02,000\nnow\n"
VTT = """WEBVTT - a talk
Kind: captions

STYLE
::cue { color: red }

intro
00:00.000 --> 00:01.000 align:start
<v Ann Lee>Q&amp;A <i>in</i> room</v>

NOTE not
spoken

00:01.000 --> 00:01.500
42

00:01.500 --> 00:02.000
&gt;&gt; now
"""
ROLLING = """WEBVTT

00:00.000 --> 00:01.000
Q&amp;A<00:00.300><c> in</c><00:00.600><c> room</c>

00:01.000 --> 00:02.000
Q&amp;A in room
42<00:01.500><c> now</c>
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("h.SRT", "\ufeff" + SRT.replace("\n", "\r\n")),
        ("h.srt", SRT.replace("\n\n", "\n")),
        ("h.srt", SRT.replace("\n", "\n\n")),
        ("h.srt", "\n\n".join(reversed(SRT.split("\n\n")))),
        ("h.srt", SRT.replace("now", "{\\an8}- <font color=red>now</font>").replace("Q", "B: Q")),
        ("h.txt", SRT),
        ("h.vtt", VTT),
        ("h.vtt", ROLLING),
        ("h.txt", "[music] Q&A in room\n42 now"),
        (
            "h.json",
            json.dumps({"segments": [{"text": " Q&A in room 42 now"}]}, indent=1),
        ),
        ("h.txt", json.dumps([{"text": "Q&A in"}, {"text": "room 42 now"}], indent=1)),
        ("h.json", '{"result": [], "text": "Q&A in"}\n{"text": "room 42 now"}'),
        ("h.txt", "u1 Q&A in\nu2 room 42 now"),
        ("h.jsonl", '{"id": "talk.wav", "text": "q&a in room 42 now"}'),
    ],
    ids=range(14),
)
def test_subtitles_are_one_text_however_they_are_cut(score, name, text):
    outcome = score(SRT, text, "--json", names=("r.srt", name))
    assert counts(outcome) == {"words": 5, "substitutions": 0, "deletions": 0, "insertions": 0}


@pytest.mark.parametrize("name", ["rolling.srt", "chunks.json", "vosk.json"])
def test_a_text_that_a_file_holds_several_times_counts_once(score, data, name):
    text = (data / "faults/edits" / name).read_text()
    said = "the doctor prescribed tirzepatide for her diabetes"
    outcome = score(said, text, "--json", "--ignore-punctuation", names=("r.txt", name))
    assert counts(outcome) == {"words": 7, "substitutions": 1, "deletions": 0, "insertions": 0}


def test_subtitles_score_the_bare_text_that_transcribe_prints(score):
    outcome = score(SRT.replace("Q&A ", ""), "in room 42 now", "--json", names=("r.srt", "h.txt"))
    assert (json.loads(outcome.out)["wer"], outcome.err) == (0, "")


def test_output_is_utf_8_whatever_the_locale(tmp_path):
    (tmp_path / "ref.txt").write_text("u1 nguyễn", encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "wordctc",
        "score",
        *2 * [tmp_path / "ref.txt"],
        "--alignments",
    ]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert "REF: nguyễn".encode() in done.stdout
