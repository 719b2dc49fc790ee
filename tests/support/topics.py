"""Small, uniform and mixed memories with labelled queries, drawn from `topics.toml`."""

import random
import tomllib
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tests.support.searching import note

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
HALVES, LANGUAGES = ("tuned", "untuned"), ("zh", "en")
SHAPES = {  # how many notes, and how many items of one routine
    "2 notes": (2, 0),
    "6 notes": (6, 0),
    "6 approvals": (0, 6),
    "6 approvals, 1 note": (1, 6),
    "12 approvals, 16 notes": (16, 12),
    "150 approvals, 3 notes": (3, 150),
}
_UNRELATED = 12  # queries for each person


class Label(NamedTuple):
    field: str
    topic: str


class Query(NamedTuple):
    text: str
    field: str
    answers: set[str]


class Person(NamedTuple):
    user_id: str
    events: list[dict]
    fields: dict[str, str]  # by a memory's text
    related: list[Query]
    unrelated: list[str]


class Figures(NamedTuple):
    first: float  # of related queries: the right memory comes first,
    found: float  # is in the answer,
    misled: float  # or an unrelated one comes first
    padded: float  # The answer has an unrelated memory anywhere.
    passed: float  # of unrelated queries: they find something


def topics(half):
    return {Label(field, name): topic for field, named in _DATA[half].items() for name, topic in named.items()}


def people(half, shape, count):
    chance = random.Random(f"{half} {shape}")
    return [_person(half, shape, number, chance) for number in range(count)]


def judge(persons, search):
    """`search(person, query)` gives the texts that it finds."""
    rows = []
    for person in persons:
        for query in person.related:
            texts = search(person, query.text)
            right = [text in query.answers for text in texts]
            foreign = [person.fields[text] != query.field for text in texts]
            rows.append((any(right[:1]), any(right), any(foreign[:1]), any(foreign)))
    passed = mean(bool(search(person, query)) for person in persons for query in person.unrelated)
    return Figures(*map(mean, zip(*rows, strict=True)), passed)


def _person(half, shape, number, chance):
    """Most queries are in the language of the memories."""
    user_id, (notes, items), known = f"{half}/{shape}/{number}", SHAPES[shape], topics(half)
    language, other = LANGUAGES[number % 2], LANGUAGES[1 - number % 2]

    def queries(topic):
        return [*topic[language], chance.choice(topic[other])]

    chosen = chance.sample(sorted(known), notes)
    fields = {known[label]["memory"][language]: label.field for label in chosen}
    events = [note(text, user_id=user_id) for text in fields]
    related = [
        Query(query, label.field, {known[label]["memory"][language]})
        for label in chosen[:3]
        for query in queries(known[label])
    ]
    absent = [query for label, topic in known.items() if label.field not in fields.values() for query in queries(topic)]
    if items:
        routines = list(_DATA["routines"][half].values())
        routine = routines[number // 2 % len(routines)]
        texts, asked = _routine(routine, items, language, other, chance)
        events += [{"action_type": "approval", "text": text, "user_id": user_id} for text in texts]
        fields |= dict.fromkeys(texts, routine["field"])
        related += asked
    return Person(user_id, events, fields, related, chance.sample(absent, min(_UNRELATED, len(absent))))


def _routine(routine, count, language, other, chance):
    items = [dict(zip(LANGUAGES, item, strict=True)) for item in chance.sample(routine["items"], len(routine["items"]))]
    texts = [chance.choice(routine[language]).format(items[place % len(items)][language]) for place in range(count)]
    asked = [Query(chance.choice(routine["about"][language]), routine["field"], set(texts))]
    for place, spoken in enumerate([language, language, other]):
        query = chance.choice(routine["asks"][spoken]).format(items[place][spoken])
        asked.append(Query(query, routine["field"], set(texts[place :: len(items)])))
    return texts, asked
