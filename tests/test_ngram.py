import math
import sys

import pytest

from wordctc.decoding.beam import beam_search
from wordctc.decoding.lattice import Arc, Lattice
from wordctc.decoding.ngram import ADDED, UNKNOWN, NgramModel
from wordctc.errors import InputError

UNIGRAMS = {"<s>": (-99, -0.5), "</s>": (-1, 0), "new": (-1.5, -0.25), "york": (-2, -0.125)}
UNIGRAMS |= {"knew": (-1.25, 0), "o'er": (-6, 0), "<unk>": (-5.5, 0)}
BIGRAMS = {"<s> new": -0.75, "new york": -0.25, "york </s>": -0.5}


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


def first_word(path, text, added=False):
    """The log10 probability of a text at the start of a sentence."""
    lm = NgramModel(path, 1.0, 0.0)
    return lm.advance(lm.start(), Arc(text, 0, 1, 0.0, added))[0] / math.log(10)


def test_a_sentence_scores_as_worked_out_by_hand(arpa):
    arcs = [[Arc("knew", 0, 1, -0.5), Arc("new", 0, 1, -1.0)], [Arc("york", 1, 2, 0.0)]]
    paths = beam_search(Lattice([-math.inf] * 2, arcs), 4, NgramModel(arpa(), 0.5, 2.0))
    assert [path.arcs[0].text for path in paths] == ["new", "knew"]
    assert [path.score for path in paths] == pytest.approx(
        [
            -1.0 + 0.5 * math.log(10) * (-0.75 - 0.25 - 0.5) + 2 * 2.0,
            -0.5 + 0.5 * math.log(10) * ((-0.5 - 1.25) - 2 - 0.5) + 2 * 2.0,
        ]
    )


@pytest.mark.parametrize("case", [str.lower, str.upper, str.capitalize])
def test_case_and_punctuation_do_not_matter(arpa, case):
    assert first_word(arpa(case), "New YORK,") == pytest.approx(-0.75 - 0.25)
    assert first_word(arpa(case), "O’er") == pytest.approx(-0.5 - 6)
    assert NgramModel(arpa(case), 1, 0).vocabulary() == set(
        map(case, ["new", "york", "knew", "o'er"])
    )


def test_an_added_word_is_never_very_unlikely(arpa):
    assert first_word(arpa(), "Traefik") == pytest.approx(-0.5 - 5.5)
    assert first_word(arpa(), "Traefik", added=True) == pytest.approx(ADDED)
    assert first_word(arpa(), "o'er", added=True) == pytest.approx(ADDED)
    assert first_word(arpa(), "new", added=True) == pytest.approx(-0.75)


def test_a_model_without_unk_allows_other_words_and_prints_nothing(arpa, capfd):
    assert first_word(arpa(without="<unk>"), "traefik") == pytest.approx(UNKNOWN)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda _: b"some\nwords\n", lambda _: b"\xff\xfe\0\n", lambda b: b[:90]],
    ids=["empty", "text", "binary", "truncated"],
)
def test_a_broken_file_gets_one_line(arpa, capfd, spoil):
    path = arpa()
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=r"^.*2\.arpa: cannot read .* ARPA .*$"):
        NgramModel(path, 1.0, 0.0)
    assert capfd.readouterr() == ("", "")


def test_other_mistakes_say_what_to_do(arpa, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        NgramModel(tmp_path / "absent", 1.0, 0.0)
    with pytest.raises(InputError, match="finite weight"):
        NgramModel(arpa(), math.nan, 0.0)
    monkeypatch.setitem(sys.modules, "kenlm", None)
    with pytest.raises(InputError, match=r"pip install 'wordctc\[lm\]'"):
        NgramModel(arpa(), 1.0, 0.0)
