"""Flickr8k (Hodosh et al. 2013) with its spoken captions (Harwath and Glass 2015)."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wordctc.corpus.audio_files import CorpusFiles
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import located_lines, read_table
from wordctc.corpus.folders import walk
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.files import write_text
from wordctc.progress import track

log = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
ELSEWHERE = "see --images and --text"


class _Flickr8k(CorpusFiles):
    """The files of the corpus's three downloads, found anywhere under the given folders."""

    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__(folders[0], (path for folder in folders for path in walk(folder)))
        self.captions: dict[str, dict[str, str]] = defaultdict(dict)  # by photo, then by number
        for key, (_, text) in read_table(self.find("Flickr8k.token.txt", ELSEWHERE)).items():
            photo, _, number = key.lower().partition("#")
            self.captions[photo][number] = text

    def split(self, name: str) -> list[str]:
        """The names of the photos in the split called `name`."""
        lines = located_lines(self.find(f"Flickr_8k.{name}Images.txt", ELSEWHERE))
        return sorted({line.lower() for _, line in lines})

    def photo(self, name: str) -> Path:
        if name not in self.by_name:
            raise InputError(f"{name}: no such photo")
        return self.by_name[name].absolute()

    def spoken(self, photos: Sequence[str], failures: Failures) -> list[Utterance]:
        """The spoken captions of these photos."""
        speakers, wanted, utterances = read_table(self.find("wav2spk.txt")), set(photos), []
        for wav, (where, rest) in track(read_table(self.find("wav2capt.txt")).items(), "Checking"):
            with failures.caught():
                if not (fields := re.fullmatch(r"(\S+)\s+#(\d+)", rest.lower())):
                    raise InputError(f"{where}: expected `name.wav photo.jpg #number`")
                if fields[1] in wanted:
                    image, path = self.photo(fields[1]), self.open(wav).path
                    text, speaker = self.captions[fields[1]].get(fields[2]), speakers.get(wav)
                    who = speaker[1] if speaker else None
                    utterances.append(Utterance(path.stem, path, text, speaker=who, image=image))
        return sorted(utterances, key=lambda utterance: utterance.id)


def prepare_flickr8k(
    folders: Sequence[Path], out: Path, failures: Failures, tagger_share: float
) -> None:
    """Write a manifest for each split, less the training photos that `tagger.jsonl` takes."""
    corpus = _Flickr8k(folders)
    splits = {name: corpus.split(name) for name in SPLITS}
    # The tagger's photos are spread evenly over the list.
    numbered = enumerate(splits["train"])
    taken = [photo for i, photo in numbered if int((i + 1) * tagger_share) > int(i * tagger_share)]
    splits["train"] = sorted(set(splits["train"]) - set(taken))
    spoken = {name: corpus.spoken(photos, failures) for name, photos in splits.items()}
    if not any(spoken.values()):
        raise InputError(f"{corpus.folder}: no usable utterances, so nothing was written")
    lines = []
    for photo in taken:
        with failures.caught():
            image = str(corpus.photo(photo))
            lines += [{"image": image, "text": text} for text in corpus.captions[photo].values()]
    write_text(out / "tagger.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines))
    for name, utterances in spoken.items():
        write_manifest(out / f"{name}.jsonl", utterances)
        log.info("%s: %d spoken captions", name, len(utterances))
