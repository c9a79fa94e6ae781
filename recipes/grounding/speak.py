"""Speak Flickr8k's written captions, in the layout of its audio corpus. It needs `espeak-ng`.

python -m recipes.grounding.speak TEXT FLICKR OUT

TEXT holds Flickr8k.token.txt and the split lists. FLICKR holds the judgements in `semantic/`, and
the real spoken captions that are to be measured in `flickr_audio/`.
"""

import random
import shutil
import subprocess
import sys
from pathlib import Path

from wordctc.corpus.fields import read_table
from wordctc.files import replacing, write_text
from wordctc.grounding.semantic import Judgements
from wordctc.progress import track

ACCENTS = ("en-us", "en-gb", "en-gb-x-rp")
VARIANTS = ("m1", "m2", "m3", "m7", "f1", "f2", "f3", "f4")
WORDS_A_MINUTE = (160, 200)


def speak(text: str, path: Path) -> str:
    """Write a WAV file unless it exists, and return its voice, which its name decides."""
    rng = random.Random(path.name)
    voice = f"{rng.choice(ACCENTS)}+{rng.choice(VARIANTS)}"
    if not path.exists():
        with replacing(path) as scratch:
            options = ["-v", voice, "-s", str(rng.randint(*WORDS_A_MINUTE)), "-w", scratch]
            subprocess.run(["espeak-ng", *options, "--stdin"], input=text.encode(), check=True)
    return voice


def main(text: Path, flickr: Path, out: Path) -> None:
    """The real captions' photos are moved to the test split, so that nothing trains on them."""
    real = [path.stem for path in (flickr / "flickr_audio/wavs").iterdir()]
    moved = {f"{key.rpartition('_')[0]}.jpg" for key in real}
    splits = {
        name: set((text / f"Flickr_8k.{name}Images.txt").read_text().split()) - moved
        for name in ("train", "dev", "test")
    }
    splits["test"] |= moved
    measured = {*Judgements.read(flickr / "semantic").ids, *real}
    captions, speakers = [], []
    for name, (_, caption) in track(read_table(text / "Flickr8k.token.txt").items(), "speaking"):
        photo, _, number = name.partition("#")
        key = f"{photo.removesuffix('.jpg')}_{number}"
        if key in measured or (photo in splits["train"] and int(number) < 3):
            speakers.append(f"{key}.wav {speak(caption, out / f'wavs/{key}.wav')}\n")
            captions.append(f"{key}.wav {photo} #{number}\n")
    write_text(out / "wav2capt.txt", "".join(captions))
    write_text(out / "wav2spk.txt", "".join(speakers))
    shutil.copy(text / "Flickr8k.token.txt", out)
    for name, photos in splits.items():
        write_text(out / f"Flickr_8k.{name}Images.txt", "\n".join(sorted(photos)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
