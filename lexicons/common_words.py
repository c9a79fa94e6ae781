"""List each language's common words: `python lexicons/common_words.py common.tsv.gz`.

It needs wordctc[lexicon]. A line has a language, a Zipf frequency, and the words that have it.
"""

import gzip
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import wordfreq

from wordctc.files import replacing
from wordctc.text.languages import ENGLISH, scripts

LEAST_ZIPF, LEAST_ENGLISH_ZIPF = 4.5, 3.25
STEP = 0.25  # of the Zipf scale


def lines() -> Iterator[str]:
    for language in sorted(wordfreq.available_languages("small")):
        if scripts("".join(wordfreq.top_n_list(language, 5, "small"))) != {"LATIN"}:
            continue  # its letters tell it from English
        least, words = LEAST_ENGLISH_ZIPF if language == ENGLISH else LEAST_ZIPF, defaultdict(list)
        for centibels, bucket in enumerate(wordfreq.get_frequency_list(language, "small")):
            if (zipf := 9 - centibels / 100) >= least:
                words[round(zipf / STEP) * STEP] += filter(str.isalpha, bucket)
        yield from (f"{language}\t{z}\t{' '.join(sorted(w))}\n" for z, w in words.items() if w)


if __name__ == "__main__":
    with replacing(Path(sys.argv[1])) as scratch:
        scratch.write_bytes(gzip.compress("".join(lines()).encode(), mtime=0))
