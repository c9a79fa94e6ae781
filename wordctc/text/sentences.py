"""Where the sentences and clauses of punctuated text end."""

import re

_CLOSERS = "\"'”’»)]"
# A title stands before a name, so it never ends a sentence.
_TITLES = (
    "Adm|Capt|Col|Dra?|Gen|Gov|Hon|Lt|Maj|Messrs|Mlle|Mme|Mrs?|Ms|Mt|Pres|Prof|Rep|Rev|Sen|Sgt"
)
# Those with a vowel, less any that is also a word, as "Sun" is.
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
# With a capital, these can hardly do anything but open a sentence.
_OPENER = re.compile(
    "(?:A|An|And|As|At|But|For|He|Her|His|How|If|In|It|My|Now|On|Our|She|So|That|The|Their|Then"
    r"|There|These|They|This|We|What|When|Where|Why|You)\b(?![.-])"
)


def is_abbreviation(word: str) -> bool:
    """Whether its full stop is that of a shortened word, and so need not end a sentence."""
    return bool(_ABBREVIATION.search(word)) and not re.search(r"(?:['’]|\d)\w+\.$", word)


def ends_sentence(word: str, following: str = "") -> bool:
    """The word `following` it, if that is known, settles the doubtful cases."""
    if following[:1].islower() or (following[:1].isdigit() and _NUMBERED.fullmatch(word)):
        return False
    if is_abbreviation(word):
        return bool(_OPENER.match(following)) and not re.fullmatch(rf"(?:{_TITLES})\.", word)
    return word.rstrip(_CLOSERS).endswith(tuple(".?!…。？！"))


def ends_clause(word: str, following: str = "") -> bool:
    """The end of a sentence is one too."""
    return word.rstrip(_CLOSERS).endswith(tuple(",;:—，、")) or ends_sentence(word, following)
