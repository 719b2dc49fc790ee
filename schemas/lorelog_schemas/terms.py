"""The keywords of a text: English stems, Chinese characters and bigrams, and whole ids.

What is stored depends on these rules. After a change to them, `lorelog reindex` writes the terms anew.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from operator import add

import Stemmer

# Scripts that do not put spaces between words: Thai, kana, Han and Hangul.
UNSPACED = "\u0e01-\u0e4e\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
EXACT, TARGET = "=", "@"  # These mark an id that stands by itself, and the id of the event's target.

_RUN = re.compile(f"[{UNSPACED}]+")
_WORD = re.compile(f"[^\\W_{UNSPACED}]+")
_CODE = re.compile(r"[A-Za-z0-9]+(?:[-_/][A-Za-z0-9]+)*")
_JOINER = re.compile(r"[-_/]")
_DIGIT = re.compile(r"[0-9]")
_PIECE = re.compile(r"[a-z]+|[0-9]+")
_GROUPED_DIGITS = re.compile(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_DASH = re.compile("[\u2010-\u2013\u2212]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
# Normalizing sorts a run of combining marks in quadratic time: minutes for one event. No script piles up so many.
_PILE = re.compile("(?:[^\\w\0-\x7f]|[\uff9e\uff9f]){30}")
_LONGEST_SPAN = 4
_LONGEST_WORD = 40

_DIGITS = re.compile(r"[0-9]{3}|[0-9][a-z]+[0-9]+[a-z]+[0-9]|^[a-z]{1,4}[-_][0-9]+[-_][0-9]", re.I)
_NO_ID = re.compile(
    r"""[0-9]+[a-z]{1,4}(/[a-z]+)?                      # 1990s, 100th, 120km/h
      | [0-9]+(-[a-z]{2,})+                             # 100-page
      | (mid|early|late|pre|post|top|fy|q[1-4]|h[12]|[a-z]+uary|march|april|may|june|july|august|[a-z]+ber)
        [-/]?((19|20)[0-9]{2}|[0-9]+0)s?                # mid-2025, top-100
      | (usd|cny|rmb|eur|gbp|hkd|jpy)[0-9]+
      | (19|20)[0-9]{2}[-/]?(q[1-4]|h[12])
      | [0-9]{1,4}[-/][0-9]{1,2}([-/][0-9]{1,2}(t[0-9]+)?)? | [0-9]{1,2}([-/][0-9]{1,2})?[-/][0-9]{4}  # dates
      | (19|20)[0-9]{2}[-/](19|20)[0-9]{2} | [0-9]+0-[0-9]+00  # ranges
      | [0-9]{1,5} | [1-9][0-9]{0,3}0{2,}               # small or round numbers
    """,
    re.I | re.X,
)
# "What did I buy?" is answered by "I bought", which a stemmer cannot know. Ambiguous forms are left out.
_IRREGULAR = """become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten feel:felt
    find:found fly:flew,flown forget:forgot,forgotten get:got,gotten give:gave,given go:went,gone grow:grew,grown
    hear:heard hold:held keep:kept know:knew,known learn:learnt lend:lent lose:lost make:made man:men meet:met pay:paid
    ride:rode run:ran say:said see:saw,seen sell:sold send:sent sing:sang,sung sleep:slept speak:spoke,spoken
    spend:spent steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought wear:wore,worn
    win:won withdraw:withdrew,withdrawn woman:women write:wrote,written"""
_REGULAR = {form: base for base, forms in (verb.split(":") for verb in _IRREGULAR.split()) for form in forms.split(",")}
_stem = Stemmer.Stemmer("english", 0).stemWord


def normalize(text: str) -> str:
    """One spelling for full-width forms, dashes and 128,000. Case is kept."""
    if not text.isascii():
        parted = _PILE.sub(lambda pile: pile[0] + "\u200b", text)
        text = _INVISIBLE.sub("", _DASH.sub("-", unicodedata.normalize("NFKC", parted)))
    return _GROUPED_DIGITS.sub("", text)


def index_terms(text: str) -> list[str]:
    """Every occurrence of every term under which the text can be found."""
    folded = normalize(text).casefold()
    terms = list(map(stem, words(folded)))
    for run in runs(folded):
        terms += run
        terms += bigrams(run)
    for code in (found := codes(folded)):
        terms.append(EXACT + code)
        terms += _parts(code)
    if found and not folded.isascii():
        terms += sorted(set(found).difference(terms))  # those that run on from letters of another alphabet
    return terms


def target_term(target_id: str) -> str:
    return TARGET + normalize(target_id).casefold().strip()


def identifiers(text: str) -> list[str]:
    """What can only be the name of one thing, such as an order number, and is no date, quantity or common word."""
    return _identifying(codes(normalize(text)))


def indexed_identifiers(text: str) -> list[str]:
    """As `index_terms` has them. Folding the case comes first, because it can lengthen one: ß becomes ss."""
    return _identifying(codes(normalize(text).casefold()))


def _identifying(found: list[str]) -> list[str]:
    numbered = filter(_DIGITS.search, dict.fromkeys(found))
    return [code for code in numbered if not _NO_ID.fullmatch(code) and not _is_compact_date(code)]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def runs(text: str) -> list[str]:
    return [] if text.isascii() else _RUN.findall(text)


def codes(text: str) -> list[str]:
    """Letters and digits, perhaps joined by `-`, `_` or `/`, with at least one digit."""
    return list(filter(_DIGIT.search, _CODE.findall(text))) if _DIGIT.search(text) else []


def bigrams(run: str) -> Iterator[str]:
    return map(add, run, run[1:])


def stem(word: str) -> str:
    return _stem(_REGULAR.get(word, word)) if word.isalpha() and len(word) <= _LONGEST_WORD else word


def _parts(code: str) -> Iterator[str]:
    """So that `PO-2026` finds `PO-2026-017`, that finds `orders/PO-2026-017`, and `4711` finds `no4711`."""
    cuts = [-1, *(joiner.start() for joiner in _JOINER.finditer(code)), len(code)]
    for first, start in enumerate(cuts):
        yield from (code[start + 1 : end] for end in cuts[first + 2 : first + 1 + _LONGEST_SPAN])
    if len(cuts) > _LONGEST_SPAN + 1:
        yield code
    elif len(cuts) == 2 and len(pieces := _PIECE.findall(code)) == 2:
        yield from pieces


def _is_compact_date(code: str) -> bool:
    if len(code) != 8 or not code.isdigit():
        return False
    try:
        return 1970 <= date.fromisoformat(code).year < 2100
    except ValueError:
        return False
