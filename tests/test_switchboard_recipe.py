import pytest
from miniatures import write_eval2000, write_switchboard

from recipes.switchboard import run
from wordctc.metrics.sctk import find

SMALL = ["head.dim=8", "head.letter_width=4", "head.network.width=8", "head.network.layers=1"]


@pytest.mark.skipif(not find("sclite"), reason="needs NIST's SCTK")
def test_one_command_writes_the_table_and_then_has_nothing_left_to_do(
    english, tmp_path, monkeypatch
):
    folders = (
        write_switchboard(tmp_path / "swb"),
        write_eval2000(tmp_path / "hub5"),
        tmp_path / "out",
    )
    # The shipped head would spend a minute on its lexicon's rows, so a small one stands in.
    train = run.train

    def small(recipe, folder, overrides):
        fresh = ["init=null", "splice=null"] if recipe.stem == "pretrained" else []
        train(recipe, folder, [*overrides, *fresh])

    monkeypatch.setattr(run, "train", small)
    arguments = [*map(str, folders), *SMALL, "steps=2", "--dev-utterances=1", "--vocabularies", "9"]
    run.main(arguments)
    table = (tmp_path / "out/table.md").read_text()
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    assert len(rows) == 1 + 4 * 2 + 2
    for *_, switchboard, callhome, total in rows:
        assert float(total) == sorted(map(float, (switchboard, callhome, total)))[1]

    monkeypatch.setattr(run, "train", None)
    monkeypatch.setattr(run, "load", None)
    run.main(arguments)
    assert (tmp_path / "out/table.md").read_text() == table


def test_markup_is_rewritten_for_the_pretrained_encoder():
    said = "uh-huh [noise] th- the i._b._m.'s -cause p._c.s plan b."
    assert run._plain(said) == "uh huh the i b m's p c's plan b"
