"""Finding text that is not English, which an English encoder may still spell nearly right."""

from collections.abc import Sequence

from wordctc.text.foreign import FOREIGN_ODDS, foreign_odds, odds_by_sentence


def is_foreign(words: Sequence[str]) -> bool:
    """Whether `words`, taken together, are clearly in another language than English."""
    return foreign_odds(words) > FOREIGN_ODDS


def in_foreign_sentences(words: Sequence[str]) -> list[bool]:
    """For each of `words`, whether its sentence is clearly in another language than English."""
    return [odds > FOREIGN_ODDS for odds in odds_by_sentence(words)]
