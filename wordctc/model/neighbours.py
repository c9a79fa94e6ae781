"""The words whose rows lie nearest to a spelling's."""

from wordctc.errors import InputError
from wordctc.model.head import WordCTC
from wordctc.text.readings import readings
from wordctc.text.wordlist import parse_entry

PROBES = 64  # one query can afford to look further than a decoder does


def nearest_words(head: WordCTC, word: str, count: int) -> list[tuple[str, float]]:
    """Words of the lexicon and added entries with their cosines, nearest first."""
    try:
        reading = readings(parse_entry(word), head.rows.spelling.alphabet)[0]
    except InputError as error:
        raise InputError(f"{word}: {error}") from None
    search = head.search()
    lists = [(search.vocabulary.listed.index, search.vocabulary.listed.words)]
    lists += [(added.readings.index, [e.text for e in added.entries]) for added in search.added]
    found: dict[str, float] = {}
    for index, texts in lists:
        cosines, ids = index.search(search.vocabulary.rows([reading]), count, PROBES)
        for cosine, i in zip(cosines[0].tolist(), ids[0].tolist(), strict=True):
            found[texts[i]] = max(cosine, found.get(texts[i], cosine))
    return sorted(found.items(), key=lambda pair: -pair[1])[:count]
