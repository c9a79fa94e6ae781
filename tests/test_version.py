"""The version comes from the installed package's metadata."""

import wordctc


def test_the_command_and_the_package_give_the_installed_version(cli, tmp_path, monkeypatch):
    (metadata := tmp_path / "wordctc-9.8.7.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: wordctc\nVersion: 9.8.7\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert wordctc.__version__ == "9.8.7"
    shown = cli("--version")
    assert (shown.status, shown.out, shown.err) == (0, "wordctc 9.8.7\n", "")


def test_a_copy_that_was_never_installed_has_no_version(cli, monkeypatch):
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])
    assert not hasattr(wordctc, "__version__")
    assert cli("--version").out == "wordctc (not installed)\n"
