"""Where the sentences and clauses of punctuated text end."""

import re

_CLOSERS = "\"'”’»)]"
# A title stands before a name, so it never ends a sentence.
_TITLES = (
    "Adm|Capt|Col|Dra?|Gen|Gov|Hon|Lt|Maj|Messrs|Mlle|Mme|Mrs?|Ms|Mt|Pres|Prof|Rep|Rev|Sen|Sgt"
)
# Abbreviations that have a vowel. Those that are also words, such as "Sun", are left out.
_SHORTENED = (
    "Apr|Assn|Aug|Ave|Bros|Co|Corp|Dec|Dept|Esq|Feb|Inc|Nov|Oct|Sept?|Sig|Sra|Srta|Univ|Vol"
    "|approx|ca|etc|oz|usw|ул"
)
_ABBREVIATION = re.compile(
    rf"\b(?:{_TITLES}|{_SHORTENED}"
    r"|[^\W\d_]"  # an initial, or the end of "p.m."
    r"|(?![HhMm]m+\.|[Ss]h+\.)[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]+"  # no vowel
    r")\.$"
)
_NUMBERED = re.compile(r"(?i:art|fig|nos?)\.")  # abbreviations only before a number
# When capitalised, these words almost always start a sentence.
_OPENER = re.compile(
    "(?:A|An|And|As|At|But|For|He|Her|His|How|If|In|It|My|Now|On|Our|She|So|That|The|Their|Then"
    r"|There|These|They|This|We|What|When|Where|Why|You)\b(?![.-])"
)


def is_abbreviation(word: str) -> bool:
    """Whether a word ends in an abbreviation's full stop, which need not end a sentence."""
    return bool(_ABBREVIATION.search(word)) and not re.search(r"(?:['’]|\d)\w+\.$", word)


def ends_sentence(word: str, following: str = "") -> bool:
    """Whether `word` ends a sentence. The `following` word, if known, settles doubtful cases."""
    if following[:1].islower() or (following[:1].isdigit() and _NUMBERED.fullmatch(word)):
        return False
    if is_abbreviation(word):
        return bool(_OPENER.match(following)) and not re.fullmatch(rf"(?:{_TITLES})\.", word)
    return word.rstrip(_CLOSERS).endswith(tuple(".?!…。？！"))


def ends_clause(word: str, following: str = "") -> bool:
    """Whether `word` ends a clause or a sentence."""
    return word.rstrip(_CLOSERS).endswith(tuple(",;:—，、")) or ends_sentence(word, following)
