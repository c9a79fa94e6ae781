"""Switchboard's text for a model that writes plain words, with its backchannels kept whole.

Hub5's references require a backchannel, but scoring deletes its halves as hesitations.
"""

import re
from dataclasses import replace

from wordctc.text.transcript import Transcript, Word

UNSPOKEN = re.compile(r"\[.*\]|-.*|.*-")  # noises, and broken-off words
# In spellings that the shipped lexicon and NIST's GLM share.
BACKCHANNELS = {
    "uh-huh": "uhhuh",
    **dict.fromkeys(["um-hum", "uh-hum", "um-hmm", "uh-hmm", "mm-hm", "mm-hmm", "mm-huh"], "mhm"),
    **dict.fromkeys(["uh-uh", "huh-uh", "hum-um", "um-um"], "uhuh"),
}
# Two of the same are more often a hesitation said twice. "uh-oh" would lose its first half too.
HALVES = {k: v for k, v in BACKCHANNELS.items() if k not in ("uh-uh", "um-um")} | {"uh-oh": "uh-oh"}


def plain_text(text: str) -> str:
    """As the pretrained encoder would write it: `i._b._m.'s` is `i b m's`."""
    words = (BACKCHANNELS.get(word, word) for word in text.split() if not UNSPOKEN.fullmatch(word))
    return re.sub(r"[_-]", " ", " ".join(words).replace(".s", "'s").replace(".", ""))


def rejoined(transcript: Transcript) -> Transcript:
    """Join each backchannel that the pretrained encoder wrote as two words into one."""
    words: list[Word] = []
    for word in transcript.words:
        if words and (whole := HALVES.get(f"{words[-1].text}-{word.text}")):
            words[-1] = replace(words[-1], text=whole, end=word.end)
        else:
            words.append(word)
    return replace(transcript, words=tuple(words))
