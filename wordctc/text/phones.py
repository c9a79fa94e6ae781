"""Reading pronunciations in ARPAbet or IPA, and turning them into plain spellings."""

import re
import unicodedata
from collections.abc import Sequence

from wordctc.errors import InputError

Phones = Sequence[str]  # ARPAbet; a vowel may end in its stress, from 0 to 2


def _table(text: str) -> dict[str, list[str]]:
    return {key: values for key, *values in map(str.split, text.split(","))}


# Each vowel's spellings: inside an English word, at the end of one, and in most other languages.
_VOWELS = _table(
    "AA o a a, AE a a a, AH u a a, AO o aw o, AW ou ow au, AY i y ai, EH e eh e, ER er er er, "
    "EY ai ay e, IH i y i, IY ee y i, OW o o o, OY oi oy oi, UH oo oo u, UW oo oo u"
)
_CONSONANTS = {phone: phone.lower() for phone in (*"BDFGKLMNPRSTVWYZ", "CH", "NG", "SH", "TH")}
_CONSONANTS |= {"DH": "th", "HH": "h", "JH": "j", "ZH": "zh"}
PHONES = tuple(sorted(_VOWELS | _CONSONANTS))  # in the order of the phone layer's outputs
# The IPA symbols for each phone. A sound that English lacks maps to the nearest English one.
_IPA_SYMBOLS = _table(
    "AA ɑ ɒ a ɐ, AE æ, AH ʌ, AH0 ə ɘ, AO ɔ, AW aʊ au, AY aɪ ai, EH ɛ, ER ɝ ɚ ɜr ɜɹ ɜ ər əɹ ø œ, "
    "EY eɪ ei e, IH ɪ ɨ ᵻ, IY i, OW oʊ əʊ ou o, OY ɔɪ oɪ, UH ʊ ʏ ɤ, UW u y ʉ ɯ, B b β, CH tʃ ʧ tɕ, "
    "D d ɖ, DH ð, F f ɸ, G ɡ g ɣ, HH h ɦ ħ ç, JH dʒ ʤ dʑ, K k x χ q c, L l ɫ ɭ ɬ ʎ, M m ɱ, "
    "N n ɳ ɲ, NG ŋ, P p, R ɹ r ʁ ʀ ɻ ɾ, S s, SH ʃ ɕ ʂ, T t ʈ, TH θ, V v ʋ, W w ʍ ɥ, Y j ʝ, Z z, "
    "ZH ʒ ʐ ʑ"
)
_BY_SYMBOL = {symbol: phone for phone, symbols in _IPA_SYMBOLS.items() for symbol in symbols}
_SYMBOL = re.compile("|".join(sorted(_BY_SYMBOL, key=len, reverse=True)) + "|.")
_IGNORED = re.compile("[ˈˌ'ːˑ:.ʰʲʷʔ‿()˥-˩\u0300-\u0326\u0328-\u036f-]")  # stress, length and tone


def is_phonetic(form: str) -> bool:
    """Whether a sounds-like form is written between slashes."""
    return len(form) > 1 and form[0] == form[-1] == "/"


def read_phones(form: str) -> list[list[str]]:
    """Parse `/SH IH0 V AO1 N/` or `/ʃɪˈvɔːn/` into words of phones. Only IPA can have several."""
    tokens = form.strip("/").split()
    unknown = [t for t in tokens if t.upper().rstrip("012") not in _VOWELS | _CONSONANTS]
    if not tokens:
        raise InputError("has no sounds between its slashes")
    if not unknown:
        return [[token.upper() for token in tokens]]
    if re.search("[A-Z0-9]", form) or (form.isascii() and len(unknown) < len(tokens)):
        raise InputError(f"has {unknown[0]!r}, which is no ARPAbet phone; write /SH IH0 V AO1 N/")
    plain = (_IGNORED.sub("", unicodedata.normalize("NFD", token)) for token in tokens)
    words = [_SYMBOL.findall(unicodedata.normalize("NFC", word)) for word in plain]
    if strange := [symbol for word in words for symbol in word if symbol not in _BY_SYMBOL]:
        raise InputError(f"has {strange[0]!r}, which is no IPA sound that wordctc knows")
    if not any(words):
        raise InputError("has no sounds between its slashes")
    return [[_BY_SYMBOL[symbol] for symbol in word] for word in words if word]


def spellings(phones: Phones) -> list[str]:
    """Spell the phones with English vowels and, if that differs, with those of other languages."""
    bare = ["", *(phone.rstrip("012") for phone in phones), "", ""]
    both = (
        "".join(_spelt(phone, bare[i], bare[i + 2], foreign) for i, phone in enumerate(phones))
        for foreign in (False, True)
    )
    return list(dict.fromkeys(both))


def _spelt(phone: str, before: str, after: str, foreign: bool) -> str:
    """Spell a phone, given the phones `before` and `after` it, which are empty at a word's edge."""
    sound = phone.rstrip("012")
    if phone == "AH0":
        return "e" if after in ("L", "N", "S", "Z", "D") and before and not foreign else "a"
    if sound in _VOWELS:
        inside, last, other = _VOWELS[sound]
        if sound == "AA" and after == "R":
            return "a"
        if foreign or (phone.endswith("0") and after and sound in ("IY", "UW")):
            return other
        return last if not after or (after in _VOWELS and sound in ("AY", "EY", "OY")) else inside
    if sound == "NG" and after in ("K", "G"):
        return "n"
    if sound == "Z" and not after and before not in _VOWELS:
        return "s"
    if sound == "K" and not foreign and after not in ("", "AH", "EH", "ER", "IH", "IY", "AY", "S"):
        return "c"
    return _CONSONANTS[sound]
