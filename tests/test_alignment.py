"""A long untimed transcript is placed on chunks whose true words are known."""

import random
from itertools import pairwise

import numpy as np
import pytest

from wordctc.alignment.agreement import Placement, check_agreement, disagreements
from wordctc.alignment.aligner import Aligner
from wordctc.alignment.greedy import GreedyChunk, GreedyWord, greedy_chunk
from wordctc.alignment.probing import Prober
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError
from wordctc.model.folder import DEFAULT_MODEL
from wordctc.vocabulary.lexicon import Lexicon

LEXICON = Lexicon.from_bytes((DEFAULT_MODEL / "lexicon.tsv.gz").read_bytes())
COMMON = [word for word in LEXICON.words[:5000] if word.isalpha()]
WEIGHTS = [10 ** LEXICON.zipf_of(word) for word in COMMON]
LETTER = "nous avons reçu votre lettre hier soir mais personne ne peut répondre aujourd'hui"
FRENCH = LETTER.split()
PHRASE = "perhaps nobody should consult those ancient papers"
PACE = 0.4  # seconds a word


def prose(count, seed):
    return random.Random(seed).choices(COMMON, WEIGHTS, k=count)


def chunk_of(said, first=0):
    words = [
        GreedyWord(text, 5 * i + 1, 5 * i + 4, PACE * at + 0.08, PACE * at + 0.32)
        for i, text in enumerate(said)
        for at in [first + i]
    ]
    return GreedyChunk(words, 5 * len(said), PACE * first, PACE * (first + len(said)))


def placed(said, written, size=60):
    aligner = Aligner(written)
    chunks = [chunk_of(said[i : i + size], i) for i in range(0, len(said), size)]
    return [Placement(chunk, aligner.place(chunk)) for chunk in chunks]


def test_greedy_words_have_the_frames_of_their_subwords():
    subwords = Subwords(["<blank>", "▁a", "l", "▁", "<unk>", "go"], blank=0)
    path = [0, 1, 1, 2, 0, 2, 4, 3, 5, 5, 0]
    chunk = greedy_chunk(subwords, np.eye(6)[path], 10 + np.arange(11), 1.0)
    assert chunk == ([("all", 1, 6, 11, 16), ("go", 7, 10, 17, 20)], 11, 10, 21)


@pytest.mark.parametrize("seed", range(3))
def test_each_chunk_gets_its_own_words_though_a_fifth_are_misheard(seed):
    written, draw = prose(3000, seed), random.Random(seed)
    said = [w if draw.random() > 0.2 else w[:-2] + "ah" for w in written]
    placements = placed(said, written)
    edges = [(p.segments[0].words.start, p.segments[-1].words.stop) for p in placements]
    assert np.abs(np.array(edges) - [(i, i + 60) for i in range(0, 3000, 60)]).max() <= 2
    assert disagreements(written, placements) == []


def test_digits_symbols_and_a_name_alone_are_placed():
    written = "“In 1984, Dr. Lee paid $25 — 50% more.” Saoirse? Yes, at 9:00 sharp."
    said = "in nineteen eighty four doctor lee paid twenty five dollars fifty percent more"
    aligner = Aligner(written.split())
    chunks = [chunk_of(text.split()) for text in (said, "sersha", "yes at nine sharp")]
    assert [[s.words for s in aligner.place(chunk)] for chunk in chunks] == [
        *([range(9)], [range(9, 10)], [range(10, 14)])
    ]


@pytest.mark.parametrize(
    ("spoken", "typed", "kind"),
    [
        (prose(20, 1), [], "missing text"),
        (prose(2000, 1), [], "missing text"),
        ([], prose(20, 2), "extra text"),
        ([], prose(5000, 2), "extra text"),
        (prose(200, 1), prose(150, 2), "different text"),
        (["blah"] * 13, FRENCH, "another language"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
@pytest.mark.parametrize("place", [0, 330, 900])
def test_a_planted_disagreement_is_found_and_nothing_else(spoken, typed, kind, place):
    both = prose(900, 0)
    written = [*both[:place], *typed, *both[place:]]
    placements = placed([*both[:place], *spoken, *both[place:]], written)
    check_agreement("a", written, placements)
    (found,) = disagreements(written, placements)
    assert found.kind == kind
    assert (found.words.start, len(found.words)) == pytest.approx((place, len(typed)), abs=3)
    times = PACE * place, PACE * (place + len(spoken))
    assert (found.start, found.end) == pytest.approx(times, abs=3 * PACE)


def test_a_sentence_in_another_language_is_left_out_though_it_is_heard_and_names_are_not():
    names = "Apixaban, Eliquis, Xarelto, Pradaxa, Savaysa, Coumadin, Lovenox, Arixtra."
    written = [*prose(20, 0), "end.", *f"{LETTER}.".split(), *names.split(), *prose(17, 1)]
    (placement,) = placed(written, written)
    assert [segment.words for segment in placement.segments] == [range(21), range(34, 59)]
    assert [found.kind for found in disagreements(written, [placement])] == ["another language"]


def test_a_passage_that_is_repeated_is_placed_in_turn_and_one_that_is_moved_is_found():
    chorus, verses = prose(60, 0), [prose(120, seed) for seed in (1, 2, 3)]
    song = [word for verse in verses for word in (*verse, *chorus)]
    assert [p.segments[0].words.start for p in placed(song, song)] == list(range(0, 540, 60))
    written = [*verses[2], *verses[0], *verses[1]]
    assert disagreements(written, placed([w for verse in verses for w in verse], written)) == []


@pytest.mark.parametrize(
    ("said", "written", "cause"),
    [
        (prose(2000, 0), prose(50_000, 1), "another recording's"),
        (prose(15, 0), prose(15, 1), "another recording's"),
        (prose(200, 0), FRENCH * 20, "not English"),
        ([], ["hello"], "no speech"),
        (["hello"], [], "no words"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_another_recordings_transcript_is_refused_with_the_cause(said, written, cause):
    with pytest.raises(InputError, match=f"^call.txt: .*{cause}"):
        check_agreement("call.txt", written, placed(said, written))


def prober_of(said, written, times=()):
    """With the length of each stretch that it hears."""
    stretches = []

    def encode(start, end):
        stretches.append(end - start)
        edges = [*range(round(start / PACE), round(end / PACE), 70), round(end / PACE)]
        return [(range(a, b), chunk_of(said[a:b], a)) for a, b in pairwise(edges)]

    return Prober("call.txt", written, PACE * len(said), encode, times), stretches


def found_by(prober, wanted):
    return sorted({word for each in prober.find(wanted) for word in each.whole} & set(wanted))


@pytest.mark.parametrize("delay", [None, 0, 45], ids=["untimed", "cues", "late cues"])
def test_probing_finds_a_word_a_minute_in_under_a_third_of_the_recording(delay):
    written = prose(6000, 0)
    said = [*prose(50, 1), *written[:3000], *prose(100, 2), *written[3000:]]
    truth = [word + 50 + 100 * (word >= 3000) for word in range(6000)]
    wanted = [0, *sorted(random.Random(0).sample(range(1, 5999), 38)), 5999]
    starts = [PACE * truth[w - w % 12] + delay for w in range(6000) if delay is not None]
    prober, stretches = prober_of(said, written, [(at, at + 12 * PACE) for at in starts])
    found = []
    for located in prober.find(wanted):
        for word in set(wanted).difference(found).intersection(located.whole):
            found.append(word)
            assert truth[word] in located.encoded
            assert prober.timeline.start_of(word) == pytest.approx(PACE * truth[word], abs=PACE)
    assert sorted(found) == wanted
    assert sum(stretches) < PACE * len(said) / 3


def test_probing_refuses_another_recordings_text_without_hearing_it_all():
    prober, stretches = prober_of(prose(9000, 1), prose(9000, 0))
    with pytest.raises(InputError, match="another recording's"):
        list(prober.find(range(0, 9000, 20)))
    assert sum(stretches) < PACE * 9000 / 5


@pytest.mark.parametrize("first", [0, 3000, 8000])
def test_probing_finds_a_text_that_is_only_a_part_of_its_recording(first):
    said, wanted = prose(9000, 0), [5, 400, 990]
    prober, _ = prober_of(said, said[first : first + 1000])
    assert found_by(prober, wanted) == wanted


def test_probing_passes_over_text_that_was_never_said():
    said = prose(6000, 0)
    prober, stretches = prober_of(said, [*said[:3000], *prose(2000, 1), *said[3000:]])
    wanted = [100, *range(3010, 4990, 20), 5050, 7000]
    assert found_by(prober, wanted) == [100, 5050, 7000]
    assert sum(stretches) < PACE * len(said) / 3


def test_a_phrase_that_unwritten_speech_shares_with_a_later_page_skips_no_text():
    written, aside = prose(6000, 0), prose(150, 1)
    written[5500:5507] = aside[3:10] = PHRASE.split()
    prober, _ = prober_of([*written[:2000], *aside, *written[2000:]], written)
    found = found_by(prober, [1900, 1990, 2003, 2500, 4000, 5900])  # 2003 leads it into the aside
    assert set(found) >= {1900, 1990, 2500, 4000, 5900}


# What was typed, and the default encoder's greedy words for a synthetic voice that said it.
CLIPS = [
    ("levetiracetam 2.5 mg tonight.", "li terstan two and a half milligrams tonight"),
    ("Start metformin 2.5 mg PRN.", "st may form in two and a half milligrams as needed"),
    ("Pt takes key truda 1 g.", "patient takes et through the one gram"),
    ("Give terzepatide 100 IU with food.", "gifter aktied a hundred international units"),
    ("Continue lie sin april 5 mg q6h.", "continualize in a purl every six hours"),
    ("Cooper Netties.", "camper needs"),
]


@pytest.mark.parametrize(("typed", "greedy"), CLIPS)
def test_a_short_clip_with_a_drug_and_a_dose_keeps_its_transcript(typed, greedy):
    words = range(len(typed.split()))
    assert found_by(prober_of(greedy.split(), typed.split())[0], words) == list(words)


def is_refused(said, written):
    try:
        list(prober_of(said, written)[0].find([0]))
    except InputError:
        return True
    return False


def test_short_clips_are_told_from_others_though_half_their_words_are_said_otherwise():
    refused_own = accepted_other = 0
    for seed in range(200):
        draw = random.Random(seed)
        said, other = (draw.sample(COMMON, draw.randint(4, 9)) for _ in range(2))
        written = [draw.choice([word, word, word[::2], f"{word[:-2]}ah"]) for word in said]
        refused_own += is_refused(said, [*written, *draw.choice([[], ["5", "mg"]])])
        accepted_other += not is_refused(said, other)
    assert refused_own == 0 and accepted_other <= 6
