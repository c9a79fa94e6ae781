import json
import random
import re

import nist
import pytest
from miniatures import GLM, STM_HEADER, write, write_eval2000

from wordctc.corpus.failures import Failures
from wordctc.metrics import sctk
from wordctc.metrics.glm import Glm
from wordctc.metrics.scoring import align_hub5_files
from wordctc.metrics.wer import count

HEARD = {
    "en_4001 A 0.5": "um the it's red [noise]",
    "en_4001 A 2.0": "words in an ignored stretch",
    "en_4001 B 0.5": "go on <unk> now",
    "sw_4002 A 0.5": "i am gonna se- sell i._b._m.s well known color",
    "sw_4002 B 0.5": "uh-huh okay uh the laughter stops",
}


@pytest.fixture
def build(monkeypatch, tmp_path):
    """SCTK as conda-forge builds it, with sclite and none of the scripts."""
    if not sctk.find("sclite"):
        pytest.skip("SCTK is not installed")
    (tmp_path / "sclite").symlink_to(sctk.find("sclite"))
    monkeypatch.setattr(sctk, "find", {"sclite": tmp_path / "sclite"}.get)


@pytest.fixture
def score(cli, tmp_path):
    """Prepare the miniature, and score `HEARD` against it."""
    out = tmp_path / "it's $(here); now"
    cli("prepare", "eval2000", write_eval2000(tmp_path / "hub5"), out)
    lines = [
        f"{side} {float(start) + place / 10:.1f} 0.09 {word} 0.5\n"
        for (side, start), text in ((key.rsplit(" ", 1), text) for key, text in HEARD.items())
        for place, word in enumerate(text.split())
    ]
    files = out / "eval2000.stm", write(out / "hyp.ctm", "".join(reversed(lines)))
    return lambda *options: cli("score", *files, "--glm", out / "eval2000.glm", *options)


def test_the_miniature_scores_as_worked_out_by_hand(build, score):
    outcome = score("--json")
    scored, keys = json.loads(outcome.out), ("words", "substitutions", "deletions", "insertions")
    assert (outcome.status, outcome.err) == (0, "")
    assert [scored["subsets"]["callhome"][key] for key in keys] == [8, 0, 0, 1]  # now
    assert [scored["subsets"]["switchboard"][key] for key in keys] == [16, 1, 0, 0]  # stops
    assert [scored[key] for key in keys] == [24, 1, 0, 1]


@nist.needs("sclite")
def test_the_table_has_a_row_for_each_subset(score):
    assert re.findall(r"^\w+", score().out, re.MULTILINE) == ["Switchboard", "CallHome", "Total"]


@nist.needs("sclite")
def test_without_cleanup_a_slip_in_the_stm_is_named(score):
    outcome = score("--no-cleanup")
    assert outcome.status == 1 and "eval2000.stm:8: a ( that is unpaired" in outcome.err


def test_without_sctk_the_command_says_how_to_install_it(score, monkeypatch):
    monkeypatch.setenv("PATH", "")
    outcome = score()
    assert outcome.status == 1 and "apt-get install sctk" in outcome.err


@pytest.fixture(scope="module")
def random_case(tmp_path_factory):
    """An STM, a CTM and a GLM with every kind of markup, and the counts of `hubscr` for them."""
    words = [
        "it",
        "is",
        "it's",
        "um",
        "uh-huh",
        "gonna",
        "ok",
        "colours",
        "th-",
        "the",
        "-ing",
        "a-b",
    ]
    marked = [*words, "(th-)", "(%hesitation)", "(a-b)", "(gonna)", "{ it / is the / @ }", "going"]
    rng, stm, ctm = random.Random(0), [STM_HEADER], []
    for side in (f"{name}_{n} {side}" for name in ("en", "sw") for n in range(9) for side in "AB"):
        for start in range(0, 12, 3):
            text = " ".join(rng.choices(marked, k=rng.randrange(7))).upper()
            text = text if rng.random() < 0.9 else "IGNORE_TIME_SEGMENT_IN_SCORING"
            stm.append(f"{side} s {start} {start + 2.5} <O,{side[:2]}> {text}\n")
        for start in rng.sample(range(130), rng.choice([0, 15, 15, 25])):
            ctm.append(
                f"{side} {start / 10} 0.3 {rng.choice([*words, '(um)'])} {rng.random():.2f}\n"
            )
    folder = tmp_path_factory.mktemp("hubscr")
    texts = {"ref.stm": "".join(stm), "hyp.ctm": "".join(ctm), "rules.glm": GLM}
    files = [write(folder / name, text) for name, text in texts.items()]
    return files, nist.hubscr(*files)


@nist.needs("hubscr.pl")
def test_counts_equal_hubscrs(random_case, build):
    files, expected = random_case
    alignments = align_hub5_files(*files, Failures(), cleanup=False)
    assert [count(alignment.steps) for alignment in alignments] == expected


@nist.needs("csrfilt.sh")
def test_our_filter_equals_nists_on_every_rule_of_a_real_glm(data, tmp_path):
    glm = Glm(path := data / "hub5" / "en20030506.glm")
    rules = [rule for same_start in glm.rules.values() for rule in same_start]
    texts = [f"{rule.left}{rule.old}{rule.right}".strip() for rule in rules]
    lines = [
        f"({first}) x{second} {first} {second}s"
        for first, second in zip(texts, texts[::-1], strict=True)
    ]
    for_text = write(tmp_path / "g.glm", path.read_text().replace('= "ctm"', '= "txt"'))
    assert [glm.apply(line, "ctm") for line in lines] == nist.csrfilt(for_text, lines)


@pytest.mark.parametrize(
    ("heard", "errors"), [("", 3), ("covid-19 and/or", 0), ('a:b "c", ;; é', 4)]
)
def test_unusual_hypotheses(build, cli, tmp_path, heard, errors):
    stm = write(tmp_path / "r.stm", "a 1 ann 0 9 COVID 19 AND/OR\n")
    ctm = "".join(f"a 1 {start} 1 {word}\n" for start, word in enumerate(heard.split()))
    glm = write(tmp_path / "g.glm", GLM)
    outcome = cli("score", stm, write(tmp_path / "h.ctm", ctm), "--glm", glm, "--json")
    assert json.loads(outcome.out)["wer"] == pytest.approx(100 * errors / 3)


def test_a_reference_that_is_all_ignored_has_no_words(build, cli, tmp_path):
    stm = write(tmp_path / "r.stm", "a 1 ann 0 9 IGNORE_TIME_SEGMENT_IN_SCORING\n")
    ctm, glm = write(tmp_path / "h.ctm", "a 1 0 1 yes\n"), write(tmp_path / "g.glm", GLM)
    assert json.loads(cli("score", stm, ctm, "--glm", glm, "--json").out)["words"] == 0


def test_rules_match_characters_in_order_and_only_their_inputs(tmp_path):
    glm = Glm(write(tmp_path / "g.glm", GLM))
    text = "um umbrella uh-huh (wannagonna) it's well-known th-"
    rewritten = "%HESITATION UMBRELLA %BCACK (WANNAGOING) (TO) {} WELL KNOWN TH-"
    assert glm.apply(text, "stm", "ref") == rewritten.format("IT'S")
    assert glm.apply(text, "ctm", "hyp") == rewritten.format("{IT IS / IT HAS}")
