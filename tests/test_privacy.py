"""What docs/privacy.md promises, in a process of its own, since libraries report as they load."""

import os
import subprocess
import sys

from small_encoders import save_parakeet
from sounds import SAMPLE

ENCODE = """
import sys
sys.addaudithook(lambda event, details: event == "socket.connect" and print(details))
from wordctc import audio
from wordctc.encoders.parakeet import Parakeet
Parakeet(sys.argv[1]).encode(audio.read(audio.source_of(sys.argv[2])))
"""


def test_encoding_opens_no_connection_and_leaves_only_the_cache(tmp_path):
    (home := tmp_path / "home").mkdir()
    kept = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LD_LIBRARY_PATH")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment |= dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], str(home))
    command = [sys.executable, "-c", ENCODE, save_parakeet(tmp_path / "encoder"), SAMPLE]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    written = {path.relative_to(home).parts[:2] for path in home.rglob("*") if path.is_file()}
    assert written == {(".cache", "wordctc")}
