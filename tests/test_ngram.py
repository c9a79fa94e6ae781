import bz2
import gzip
import lzma
import math
import random
import sys

import pytest

from wordctc.errors import InputError
from wordctc.recognizers.word_head import arpa as arpa_reader
from wordctc.recognizers.word_head.lattice import Arc, Lattice, beam_search
from wordctc.recognizers.word_head.ngram import VERY_RARE, NgramModel

UNIGRAMS = {"<s>": (-99, -0.5), "</s>": (-1, 0), "new": (-1.5, -0.25), "york": (-2, -0.125)}
UNIGRAMS |= {"knew": (-1.25, 0), "o'er": (-6, 0), "<unk>": (-5.5, 0)}
BIGRAMS = {"<s> new": -0.75, "new york": -0.25, "york </s>": -0.5}


@pytest.fixture(params=["python", pytest.param("kenlm", marks=pytest.mark.kenlm)])
def either_reader(request, monkeypatch):
    """KenLM takes over past the limit."""
    if request.param == "kenlm":
        monkeypatch.setattr(arpa_reader, "MAX_NGRAMS", 0)


@pytest.fixture
def arpa(tmp_path):
    def write(case=str.lower, without=None):
        def cased(words):
            return " ".join(word if "<" in word else case(word) for word in words.split())

        ones = [
            f"{p}\t{cased(w)}\t{backoff}" for w, (p, backoff) in UNIGRAMS.items() if w != without
        ]
        twos = [f"{p}\t{cased(words)}" for words, p in BIGRAMS.items()]
        lines = ["\\data\\", f"ngram 1={len(ones)}", f"ngram 2={len(twos)}", ""]
        lines += ["\\1-grams:", *ones, "", "\\2-grams:", *twos, "", "\\end\\", ""]
        path = tmp_path / "modèle 2.arpa"
        path.write_text("\n".join(lines))
        return path

    return write


def first_word(path, text):
    """The log10 probability of a text at the start of a sentence."""
    lm = NgramModel(path, 1.0, 0.0)
    return lm.advance(lm.start(), Arc(text, 0, 0.0))[0] / math.log(10)


def test_a_sentence_scores_as_worked_out_by_hand(arpa, either_reader):
    arcs = [[Arc("knew", 0, -0.5), Arc("new", 0, -1.0)], [Arc("york", 1, 0.0)]]
    paths = beam_search(Lattice([-math.inf] * 2, arcs), 4, NgramModel(arpa(), 0.5, 2.0))
    assert [path.arcs[0].text for path in paths] == ["new", "knew"]
    assert [path.score for path in paths] == pytest.approx(
        [
            -1.0 + 0.5 * math.log(10) * (-0.75 - 0.25 - 0.5) + 2 * 2.0,
            -0.5 + 0.5 * math.log(10) * ((-0.5 - 1.25) - 2 - 0.5) + 2 * 2.0,
        ]
    )


@pytest.mark.parametrize("case", [str.lower, str.upper, str.capitalize])
def test_case_and_punctuation_do_not_matter(arpa, either_reader, case):
    assert first_word(arpa(case), "New YORK,") == pytest.approx(-0.75 - 0.25)
    assert first_word(arpa(case), "O’er") == pytest.approx(-0.5 - 6)
    assert NgramModel(arpa(case), 1, 0).vocabulary() == set(
        map(case, ["new", "york", "knew", "o'er"])
    )


def test_a_model_without_unk_allows_other_words_and_prints_nothing(arpa, either_reader, capfd):
    assert first_word(arpa(without="<unk>"), "traefik") == pytest.approx(VERY_RARE)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda _: b"some\nwords\n", lambda _: b"\xff\xfe\0\n", lambda b: b[:90]],
    ids=["empty", "text", "binary", "truncated"],
)
def test_a_broken_file_gets_one_line(arpa, either_reader, capfd, spoil):
    path = arpa()
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=r"^.*2\.arpa(:\d+)?: cannot read .* ARPA .*$"):
        NgramModel(path, 1.0, 0.0)
    assert capfd.readouterr() == ("", "")


def test_other_mistakes_say_what_to_do(arpa, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        NgramModel(tmp_path / "absent", 1.0, 0.0)
    with pytest.raises(InputError, match="finite weight"):
        NgramModel(arpa(), math.nan, 0.0)
    monkeypatch.setitem(sys.modules, "kenlm", None)
    (tmp_path / "lm.bin").write_bytes(b"mmap lm ")
    with pytest.raises(InputError, match=r"binary model needs kenlm.*pip install 'wordctc\[lm\]'"):
        NgramModel(tmp_path / "lm.bin")
    (tmp_path / "huge.arpa").write_text("\\data\\\nngram 1=9\nngram 2=900000000\n")
    with pytest.raises(InputError, match=r"900,000,009 n-grams, and the limit.*wordctc\[lm\]"):
        NgramModel(tmp_path / "huge.arpa")


def test_an_arpa_file_with_spaces_needs_no_kenlm(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    path = data / "faults/text/tiny.arpa"
    assert first_word(path, "the the") == pytest.approx(-1 + (-1 - 1))
    assert NgramModel(path).vocabulary() == {"the"}


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"Made on Monday\n\n" + text.replace(b"\t", b"  ").replace(b"\n\n", b"\n"),
        lambda text: text.replace(b"<unk>", b"<UNK>").replace(b"=", b"=   "),
    ],
    ids=["gzip", "bzip2", "xz", "windows", "preamble", "irstlm"],
)
def test_a_model_as_toolkits_save_it(arpa, save):
    path = arpa()
    path.write_bytes(save(path.read_bytes()))
    assert first_word(path, "new york traefik") == pytest.approx(-0.75 - 0.25 + (-0.125 - 5.5))
    assert NgramModel(path).vocabulary() == {"new", "york", "knew", "o'er"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("-1.5\tnew", "1.5\tnew", ":8: .*log-probability up to 0"),
        ("-1.5\tnew", "-1,5\tnew", ":8: .*log-probability up to 0"),
        ("new\t-0.25", "new\tnan", ":8: .*back-off weight"),
        ("new york", "new", ":16: .*2 word"),
        ("new york", "new jersey", ":16: .*'jersey' is not among the 1-grams"),
        ("ngram 2=3", "ngram 2=4", ":19: .*3 2-grams, but the header has 4"),
        ("ngram 2=3", "ngram 3=3", ":3: .*count of 2-grams"),
        ("\\end\\", "", "ends too soon"),
        ("<s>", "<S>", "<s> and </s>"),
    ],
)
def test_a_fault_is_named_with_its_line(arpa, old, new, cause):
    path = arpa()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        NgramModel(path)


def test_a_cut_off_download_is_named(arpa):
    path = arpa()
    path.write_bytes(gzip.compress(path.read_bytes())[:-30])
    with pytest.raises(InputError, match="cannot read the language model"):
        NgramModel(path)


@pytest.mark.kenlm
@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize("unknown", [["<unk>"], []])
def test_scores_are_kenlms(tmp_path, order, unknown):
    import kenlm

    draw, words = random.Random(order), [*"abcdé", *unknown]
    texts = [("<s>", *draw.choices(words, k=draw.randrange(9)), "</s>") for _ in range(25)]
    counts, sections = [], []
    for n in range(1, order + 1):
        ngrams = sorted({text[i : i + n] for text in texts for i in range(len(text) - n + 1)})
        counts.append(f"ngram {n}={len(ngrams)}")
        sections += ["", f"\\{n}-grams:"]
        for ngram in ngrams:
            backoff = f"\t{draw.uniform(-1, 0.3):.4f}" if n < order and draw.random() < 0.8 else ""
            sections.append(f"{draw.uniform(-3, 0):.4f}\t{' '.join(ngram)}{backoff}")
    path = tmp_path / "lm.arpa"
    path.write_text("\n".join(["\\data\\", *counts, *sections, "", "\\end\\", ""]), "utf-8")

    oracle = kenlm.Model(str(path))
    with open(path, "rb") as file:
        model = arpa_reader.ArpaModel(path, file)
    for said in [*(t[1:-1] for t in texts), *(draw.choices("abcdéz", k=8) for _ in range(200))]:
        history, scores = model.start(), []
        for word in (*said, "</s>"):
            score, history = model.score(history, word)
            scores.append(score)
        expected = [score for score, _, _ in oracle.full_scores(" ".join(said))]
        assert scores == pytest.approx(expected, abs=1e-4)
