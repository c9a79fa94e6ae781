"""Compiled word lists, and one recogniser shared between threads."""

import dataclasses
import json
import subprocess
import sys
import threading
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sounds import SAMPLE, STORED_MODEL, hum

import wordctc
from wordctc.nn.forward import normalize
from wordctc.text.wordlist import parse_entry
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.row_index import RowIndex

HEAD = wordctc.WordCTC.load(STORED_MODEL)
EMPTY = CompiledWords(HEAD.lexicon, HEAD.config.alphabet)
ENGLISH = CompiledWords(wordctc.load().head.lexicon, HEAD.config.alphabet)
TEXTS = ["Wynn", "WYNN", "Nguyen", "Ab Cd", "abcd", "Zed", "B2"]
LINES = st.builds(
    "{}{}{}".format,
    st.sampled_from(TEXTS),
    st.sampled_from(["", " = win", " = zed"]),
    st.sampled_from(["", " :1", " :2"]),
)


@given(st.lists(st.tuples(st.booleans(), st.lists(LINES, max_size=5)), max_size=12))
def test_a_list_that_was_edited_is_the_list_of_what_is_left(edits):
    edited, left = EMPTY, {}
    for adding, lines in edits:
        entries = {entry.text: entry for entry in map(parse_entry, lines)}
        if adding:
            edited, left = edited.plus(lines), left | entries
        else:
            edited, _ = edited.minus(lines)
            left = {t: e for t, e in left.items() if t.lower() not in map(str.lower, entries)}
    afresh = EMPTY.plus(left.values())
    assert (set(edited), len(edited)) == (set(left.values()), len(left))

    def nearest(words):
        queries = HEAD.row_tables().embed(["win", "abcd"])
        found = HEAD.row_tables().nearest_readings(words, queries, 3)
        return [[(r.spoken.replace(" ", ""), r.entry.boost) for _, r in hits] for hits in found]

    assert nearest(edited) == nearest(afresh)


def test_a_compiled_list_never_changes(tiny):
    model, said = wordctc.load(tiny), hum("fox sings")
    words = model.compile_words(["Fox :1", "北京"])
    model.add_words(words)
    model.add_words(["FOX :2"])
    model.remove_words(["fox"])
    assert model.transcribe(said, 16_000, add_words=words).text == "Fox sings"
    assert model.transcribe(said, 16_000).text == "fox sings"
    assert (words.report.known, words.report.refused) == (["Fox"], ["北京"])
    with pytest.raises(dataclasses.FrozenInstanceError):
        words.size = 0


def test_adding_a_word_computes_only_its_own_row(monkeypatch):
    head = wordctc.WordCTC(4, ["one"])
    head.add_words(f"{a}{b}x" for a in "abcdefgh" for b in "abcdefgh")
    head.decode(torch.randn(1, 9, 4), [9])
    spelt = []
    tables = head.row_tables()
    monkeypatch.setattr(tables, "embed", lambda words: spelt.extend(words) or tables.rows(words))
    head.add_words(["Traefik"])
    head.compile_words(head.added)
    assert spelt == ["traefik"]


def test_lines_are_read_as_a_word_list_has_them():
    head = wordctc.WordCTC(4, wordctc.WordCTC.load().lexicon)
    assert head.add_words(["# a comment", "Nguyễn = win :2"]).added == ["Nguyễn"]
    assert head.remove_words(["Nguyễn = win :2"]) == ["Nguyễn"]
    head.add_words(["will :2"])
    assert "everyday" in head.add_words(["will"]).reasons["will"]
    assert not head.added


@given(
    st.lists(LINES | st.sampled_from(["will", "will :2", "北京", "北京 = bay jing"]), max_size=8)
)
def test_the_report_tells_of_each_entrys_last_line(lines):
    last = {entry.text: entry for entry in map(parse_entry, lines)}
    if last.get("北京") == parse_entry("北京") and "北京 = bay jing" in lines:
        return  # that line is refused, so the earlier one stays
    given_all, given_last = ENGLISH.plus(lines).report, ENGLISH.plus(last.values()).report
    for part in ("added", "known", "refused", "ignored", "boosted"):
        assert sorted(getattr(given_all, part)) == sorted(getattr(given_last, part))


def test_check_goes_by_the_last_line_and_names_what_that_drops(cli, tmp_path):
    (tmp_path / "a.txt").write_text("Will\nZed = zee\nWill :2\nZed\n")
    outcome = cli("vocab", "check", tmp_path / "a.txt")
    assert "Will" not in outcome.out and "Zed\tlisted again" in outcome.out
    assert "2 in use, 0 ignored" in outcome.err


def test_a_path_is_read_as_a_lists_file(tiny, tmp_path):
    (path := tmp_path / "terms.csv").write_text("word,boost\nFox,1\n")
    model, said = wordctc.load(tiny), hum("fox sings")
    assert model.transcribe(said, 16_000, add_words=path).text == "Fox sings"
    assert model.add_words([path, "Wren"]).active == ["Wren", "Fox"]
    assert model.remove_words(path) == ["Fox"]
    with pytest.raises(wordctc.InputError, match=r"absent\.txt: No such file"):
        model.add_words(tmp_path / "absent.txt")


def test_a_files_name_is_a_word_only_inside_a_list(tmp_path):
    (bare := tmp_path / "terms").write_text("Fox")
    for name in ("terms.txt", "lists/Terms.CSV", str(bare)):
        with pytest.raises(wordctc.InputError, match=r"give Path\("):
            EMPTY.plus(name)
    assert EMPTY.plus(["robots.txt"]).report.added == ["robots.txt"]
    assert EMPTY.plus("Node.js").report.added == ["Node.js"]


def test_a_dict_gives_boosts_and_a_counter_does_not():
    words = EMPTY.plus({"Traefik": 2.5, "Nguyen = win": -1, "Zed": None, "Wynn": float("nan")})
    assert [entry.line() for entry in words] == ["Traefik :2.5", "Nguyen = win :-1", "Zed"]
    assert words.report.refused == ["Wynn :nan"]
    assert [entry.line() for entry in EMPTY.plus(Counter(Zed=500))] == ["Zed"]


@pytest.mark.parametrize("lines", [{"trafic": "Traefik"}, [("Zed", 2)], b"Zed", [None], None, 7])
def test_what_is_no_list_is_refused(lines):
    with pytest.raises(wordctc.InputError, match="expected a"):
        EMPTY.plus(lines)


def test_a_long_lists_rows_are_never_all_copied():
    count, dim = 100_000, 128
    rows = normalize(np.random.default_rng(0).standard_normal((count, 2), np.float32))
    rows = np.tile(rows, dim // 2) / 8
    tracemalloc.start()
    RowIndex.build(rows)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 0.8 * rows.nbytes


def test_words_added_from_many_threads_are_all_kept(tiny):
    model = wordctc.load(tiny)
    texts = [f"{a}{b}z" for a in "abcdefghijkl" for b in "abcdefghijkl"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(model.add_words, texts))
    assert sorted(model.remove_words(texts)) == texts


def eight_threads():
    """Run as a process of its own, whose peak is then this work's alone."""
    model, done = wordctc.load(), threading.Event()
    lists = [[f"Drug{n} = apixaban", f"Salicylate{n} = aspirin"] for n in range(8)]
    lists[::2] = map(model.compile_words, lists[::2])

    def keep_adding():
        for n in range(10**6):
            model.add_words([f"Zojirushi {n}"])
            if done.wait(0.02):
                return

    def transcribe(words):
        return model.transcribe(SAMPLE, add_words=words).text

    with ThreadPoolExecutor(9) as pool:
        adding = pool.submit(keep_adding)
        together = list(pool.map(transcribe, 3 * lists))  # long enough to pack the weights
        done.set()
        adding.result()
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return together, list(map(transcribe, lists)), len(model.head.added), peak * 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.usefixtures("downloads")
def test_eight_threads_with_their_own_lists_share_one_encoder(english):
    together, serial, added, peak_bytes = json.loads(
        subprocess.check_output([sys.executable, __file__])
    )
    assert together == 3 * serial
    assert all(f"Salicylate{n} to Drug{n} last" in text for n, text in enumerate(serial))
    assert added > 1
    assert peak_bytes < 2.5e9


if __name__ == "__main__":
    print(json.dumps(eight_threads()))
