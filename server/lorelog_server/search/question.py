"""What a query asks for: weighted terms, ids, names and periods."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from lorelog_schemas import terms
from lorelog_schemas.entries import name_hash, term_hash
from lorelog_schemas.periods import Period, named_periods, without_periods

_STOP_WORDS = frozenset(
    """a about after again all also am an and any anything are as at be because been before being both but by can could
    d did didn do does doesn doing don during each ever for from had has have having he her here hers herself him
    his how i if in into is isn it its just kind ll m many me might mine more most much my myself no not of off on once
    or other our ours out over please re s shall she should so some something such t tell than that the their them then
    there these they this those through to too type up us ve very was wasn we were what when where which while who whom
    whose why will with would you your yours""".split()  # noqa: SIM905
)
_STOP_CHARACTERS = frozenset("的了吗呢吧啊呀么什怎哪谁我你他她它们是在有和与或就都也还又很这那个些一不过把被给请要能曾")
_STOP_PHRASES = re.compile(
    "曾经|记得|请问|告诉|知道|多少|时候|为什么|怎么样|如何|关于|是否|可以|之前|以前|提到|聊了|聊过|话题|这天"
    "|帮我|帮忙|查一下|一下|很多"
)
_NAME = re.compile(r"(?<=[a-z0-9,] )[A-Z][a-z]{2,}\b|^[A-Z][a-z]{2,}(?=['’]s\b)")
_TELLING = frozenset({"talk", "discuss", "chat", "say", "tell", "happen", "mention", "发生", *"发生做干说"})
_CAPITALS = re.compile(r"(?<![A-Za-z])[A-Z]{2,}(?![A-Za-z])")
_CALENDAR = re.compile(r"[A-Z][a-z]+(day|uary|ber)|March|April|May|June|July|August")
_CHARACTER_WEIGHT = 0.35  # A word of one character is found too, though most characters are only parts of words.
_STRADDLING_WEIGHT = 0.3  # A bigram with a particle in it is seldom a word.
_DATE_WEIGHT = 0.2  # A date mostly says when a memory was made, and not what it contains.
_MOST_TERMS = 256
_MOST_IDS = 32
_LONGEST_ID = 512


class Question(NamedTuple):
    """Everything is hashed as in the index."""

    weights: dict[int, float]
    ids: list[int]  # If there are any, a result must have one of them.
    exact: list[int]  # Each of these that a memory has lifts it above any that only resembles the query.
    names: list[int]  # capitalised words
    speakers: list[int]  # whatever could be a speaker's name
    periods: list[Period]
    topical: bool = True  # False if it asks only about a time: "What did we talk about yesterday?"


def read_question(query: str, now: datetime) -> Question:
    text = terms.normalize(query)
    folded = text.casefold()
    ids = terms.indexed_identifiers(query)[:_MOST_IDS]
    exact = [mark + code for code in ids for mark in (terms.EXACT, terms.TARGET)]
    if len(text) <= _LONGEST_ID:
        exact.append(terms.target_term(text))
    names = [name for name in _NAME.findall(text) if name.lower() not in _STOP_WORDS and not _CALENDAR.fullmatch(name)]
    weights, periods = _weights(text, terms.codes(folded)), named_periods(text, now)
    topical = True
    if periods:
        undated = set(terms.index_terms(without_periods(text)))
        topical = any(weights.get(term, 0) >= _CHARACTER_WEIGHT for term in undated - _TELLING)
        weights = {term: weight * (1 if term in undated else _DATE_WEIGHT) for term, weight in weights.items()}
    return Question(
        _hashed(weights),
        [term_hash(code) for code in ids],
        [term_hash(term) for term in dict.fromkeys(exact)],
        [term_hash(terms.stem(name.lower())) for name in dict.fromkeys(names)][:_MOST_IDS],
        [name_hash(name) for name in set(_possible_speakers(folded[:_LONGEST_ID]))],
        periods,
        topical,
    )


def read_example(text: str) -> Question:
    """For "like this one": its ids and dates are what sets it apart from its like, so they are left out."""
    text = terms.normalize(text)
    for code in terms.identifiers(text)[:_MOST_IDS]:
        text = text.replace(code, " ")
    return Question(_hashed(_weights(text, [])), [], [], [], [], [])


def _weights(text: str, codes: list[str]) -> dict[str, float]:
    capitals = {word.casefold() for word in ([] if text.isupper() else _CAPITALS.findall(text))}
    weights = dict.fromkeys(codes[:_MOST_IDS], 1.0)
    for word in terms.words(text.casefold()):
        if word not in _STOP_WORDS or word in capitals:  # IT is no pronoun.
            weights[terms.stem(word)] = 1
    for run in terms.runs(text):
        for part in _STOP_PHRASES.split(run):
            weights.update(_unspaced(part))
    return weights or dict.fromkeys(terms.index_terms(text), 1.0)


def _hashed(weights: dict[str, float]) -> dict[int, float]:
    return {term_hash(term): weights[term] for term in list(weights)[:_MOST_TERMS]}


def _unspaced(run: str) -> Iterator[tuple[str, float]]:
    for character in run:
        if character not in _STOP_CHARACTERS:
            yield character, _CHARACTER_WEIGHT
    for pair in terms.bigrams(run):
        if (particles := sum(character in _STOP_CHARACTERS for character in pair)) < 2:
            yield pair, _STRADDLING_WEIGHT if particles else 1


def _possible_speakers(folded: str) -> Iterator[str]:
    words = terms.words(folded)
    yield from words
    yield from map(" ".join, pairwise(words))
    for run in terms.runs(folded):
        yield from (run[start : start + size] for size in (2, 3) for start in range(len(run) - size + 1))
