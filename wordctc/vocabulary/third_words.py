"""Evidence that neither the entry nor the recognised words were said, but a third word.

If "covet" is recognised as "cover", the entry "covert" may well fit the audio better than that. It
is still wrong, and the sign of it is that "covet" fits better than either.
"""

from collections.abc import Mapping

from wordctc.vocabulary.evidence import Evidence
from wordctc.vocabulary.scorer import Alternative, Scorer
from wordctc.vocabulary.spotting import Match, Run
from wordctc.vocabulary.tables import RowTables

MOST_NEIGHBOURS = 8  # of the lexicon's words that are one letter from the entry; the most frequent
NEAREST_WORDS = 4  # to the run's acoustic embedding, among which is usually the recognised word


def with_third_words(
    matches: Mapping[Match, Evidence], scorer: Scorer, rows: RowTables
) -> dict[Match, Evidence]:
    """Add to each match's evidence the leads of the other word that fits the audio best."""
    nearest = _nearest_words(list({match.run for match in matches}), scorer, rows)
    others = {
        match: [
            (match.run[:2], word)
            for word in (*_neighbours(match.spelt, rows), *nearest.get(match.run, ()))
            if word != match.run.spoken and word.replace("'", "") != match.spelt.replace("'", "")
        ]
        for match in matches
    }
    wanted = list(dict.fromkeys(other for each in others.values() for other in each))
    found = scorer.layer_scores([Alternative(*span, [word]) for span, word in wanted])
    scores, result = dict(zip(wanted, found, strict=True)), {}
    for match, evidence in matches.items():
        leads = (
            {f"{source}_lead": s.gain - evidence.gains[source] for source, s in scores[o].items()}
            for o in others[match]
        )
        best = max(leads, key=lambda lead: sum(lead.values()), default={})
        result[match] = evidence._replace(**best)
    return result


def _neighbours(spelt: str, rows: RowTables) -> list[str]:
    letters, ids = spelt.replace(" ", ""), rows.lexicon.ids
    edited = {
        letters[:place] + new + letters[place + dropped :]
        for place in range(len(letters) + 1)
        for new in ("", *rows.alphabet)
        for dropped in (0, 1)
    }
    return sorted(filter(ids.__contains__, edited - {letters}), key=ids.__getitem__)[
        :MOST_NEIGHBOURS
    ]


def _nearest_words(runs: list[Run], scorer: Scorer, rows: RowTables) -> dict[Run, list[str]]:
    if not (runs and scorer.hypothesis.embed):
        return {}
    vectors, _ = scorer.hypothesis.embed([scorer.text.word_span(*run[:2]) for run in runs])
    words, index = rows.table()
    _, found = index.search(vectors, NEAREST_WORDS)
    return {run: [words[i] for i in ids] for run, ids in zip(runs, found.tolist(), strict=True)}
