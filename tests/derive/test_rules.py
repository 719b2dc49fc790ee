"""The pure rules of preferences and facts."""

import random
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog_schemas.knowledge.claims import Position, to_claim
from lorelog_schemas.knowledge.fold import State
from lorelog_schemas.knowledge.reading import read_facts, read_preferences
from lorelog_schemas.knowledge.refold import Refold, Window
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_schemas.knowledge.versions import history
from lorelog_schemas.knowledge.wording import describe
from tests.derive.events import RECENTLY, RULES, fact, signal, stated, when

NOW = RECENTLY + timedelta(hours=12)


def claims(*events, rules=RULES):
    made = []
    for number, event in enumerate(events):
        position = Position(datetime.fromisoformat(event["timestamp"]), f"e{number}")
        made.append(
            to_claim(event["action_type"], event["metadata"], event["scope"], position, UTC, rules, event.get("quote"))
        )
    return made


def held(*events, rules=RULES):
    return list(history(claims(*events, rules=rules), NOW, rules, NOW))


def beliefs(*events):
    threads = {}
    for claim in claims(*events):
        threads.setdefault((claim.scope, claim.topic), []).append(claim)
    return [Refold(None, own, RULES).finish() for own in threads.values()]


def signals(text):
    """`+a -b` accepts a, and then refuses b."""
    return [signal(word[1:], word[0] == "+", minute) for minute, word in enumerate(text.split(), 1)]


@pytest.mark.parametrize(
    ("observed", "value", "avoids"),
    [
        ("-Excel -Excel", "Excel", None),
        ("-Excel -excel -EXCEL", None, "EXCEL"),
        ("-Excel -Excel +Excel -Excel -Excel", "Excel", None),
        ("-Excel +dashboard -Excel", "dashboard", None),
        ("+dashboard +dashboard +PDF", "dashboard", None),
        ("+dashboard -dashboard -Excel -Excel", None, "Excel"),
        ("-Excel -Excel -Excel +dashboard", "dashboard", None),
        ("-Excel -Excel -Excel +Excel +Excel", None, "Excel"),
        ("-Excel -Excel -Excel +Excel +Excel +Excel", "Excel", None),
        ("-PDF -PDF -PDF", "Excel", None),
    ],
)
def test_three_conflicting_signals_in_a_row_change_the_version(observed, value, avoids):
    [version] = held(stated("Excel"), *signals(observed))
    assert (version.value, version.avoids) == (value, avoids)


def test_the_closed_version_ends_where_the_next_begins_and_each_cites_its_events():
    old, new = history(claims(stated("Excel"), *signals("-Excel -Excel -Excel")), NOW, RULES)
    assert old.valid_until == new.valid_from == RECENTLY + timedelta(minutes=3)
    assert (old.sources, sorted(new.sources), new.valid_until) == (["e0"], ["e1", "e2", "e3"], None)
    assert (describe(new, False), describe(new, True)) == ("report_format: avoids Excel", "report_format：避免 Excel")


def test_refusals_alone_make_an_avoidance():
    assert held(*signals("-Excel -PDF -Excel -Excel")) == []
    assert held(*signals("-Excel -Excel -Excel"))[0].avoids == "Excel"


def test_agreement_raises_confidence_and_only_inferred_confidence_fades():
    rising = [held(*signals("+Excel " * count))[0].confidence for count in range(1, 8)]
    assert rising == sorted(set(rising))
    assert rising[0] < 0.8 < rising[-1] < 1
    year_ago = (NOW - timedelta(days=365)).isoformat()
    assert held(signal("Excel", True, year_ago))[0].confidence == 0.25
    assert held(stated("Excel", year_ago))[0].confidence == 1


def test_the_numbers_are_settings():
    rules = KnowledgeSettings(conflicts_to_change=1, first_confidence=0.9)
    [version] = held(stated("Excel"), *signals("+PDF"), rules=rules)
    assert (version.value, version.confidence) == ("PDF", 0.9)


def test_a_repeated_extraction_is_no_surer_and_leaves_a_statement_alone():
    extracted = [stated("Excel", minute) | {"quote": "I like Excel"} for minute in range(1, 51)]
    assert [(v.confidence, v.basis) for v in held(*extracted)] == [(0.75, "extracted")]
    assert held(stated("Excel"), *extracted) == held(stated("Excel"))


@pytest.mark.parametrize(
    ("said", "misread"),
    [
        (stated("Excel"), stated("PDF", 1)),
        (stated("Excel"), stated("Excel", 1, avoid=True)),
        (fact("urgent", "means", "two hours"), fact("urgent", "means", "two days", 1)),
    ],
)
def test_an_extraction_only_questions_what_was_stated(said, misread):
    read = read_facts if said["action_type"] == "fact" else read_preferences
    events = said, misread | {"quote": "so"}
    known, [asked] = read(beliefs(*events), RULES, NOW, "li_na")
    doubt = asked.preference or asked.fact
    assert known == held(*events) == held(said)
    assert (asked.contradicts, doubt.basis, doubt.sources) == (True, "extracted", ["e1"])

    assert read(beliefs(*events, asked.no | {"timestamp": when(9)}), RULES, NOW, "li_na") == (known, [])
    [now], unsure = read(beliefs(*events, asked.yes | {"timestamp": when(9)}), RULES, NOW, "li_na")
    assert (describe(now, False), unsure) == (describe(doubt, False), [])


def test_an_extraction_replaces_only_what_is_less_sure():
    extracted = stated("PDF", 20) | {"quote": "so"}
    assert [v.value for v in held(*signals("+Excel"), extracted)] == ["PDF"]
    assert [v.value for v in held(*signals("+Excel " * 7), extracted)] == ["Excel"]


def test_an_expired_version_does_not_bring_back_the_one_before():
    events = stated("Excel"), stated("PDF", 1, valid_until=when(5))
    assert held(*events) == []
    assert [v.value for v in history(claims(*events), NOW, RULES, RECENTLY + timedelta(minutes=4))] == ["PDF"]
    assert list(history(claims(*events), NOW, RULES, RECENTLY + timedelta(minutes=5))) == []


def test_the_most_confident_valid_version_is_known_only_above_the_threshold():
    found = beliefs(
        stated("Excel"),
        stated("PDF", 1, confidence=0.85),  # It supersedes a surer one.
        stated("Word", 2, scope="hr", confidence=0.82),
        stated("zh", category="language", confidence=0.8),
    )
    known, [unsure] = read_preferences(found, RULES, NOW, "li_na")
    assert ([v.value for v in known], unsure.preference.value) == (["PDF"], "zh")


@pytest.mark.parametrize(
    "events",
    [signals("+Excel"), signals("-Excel -Excel -Excel"), [fact("x", "colour", "red", confidence=0.5, many=True)]],
)
def test_a_yes_makes_it_known_and_a_no_ends_it(events):
    read = read_facts if events[0]["action_type"] == "fact" else read_preferences
    [asked] = read(beliefs(*events), RULES, NOW, "li_na").needs_confirmation
    [known], unsure = read(beliefs(*events, asked.yes | {"timestamp": when(9)}), RULES, NOW, "li_na")
    assert (describe(known, False), known.confidence, unsure) == (
        describe(asked.preference or asked.fact, False),
        1,
        [],
    )
    assert read(beliefs(*events, asked.no | {"timestamp": when(9)}), RULES, NOW, "li_na") == ([], [])


@pytest.mark.parametrize(
    ("predicate", "first", "second", "both"),
    [
        ("means", "two hours", "one hour", False),
        ("belongs_to", "sales", "finance", False),
        ("deadline", 5, 6, False),
        ("depends_on", "PO-2026-001", "PO-2026-002", True),
        ("needs", "three invoice scans", "a signature", True),
        ("needs", "three invoice scans", "1 invoice scan", False),
        ("requires", "2025 budget", "2026 budget", True),
        ("需要", "三张发票扫描件", "5张发票扫描件", False),
        ("需要", "三张发票扫描件", "经理签字", True),
        ("需要", "发票扫描件3张", "至少五张发票扫描件", False),
        ("需提供", "发票", "行程单", True),
        ("requires", "at least three invoice scans", "five invoice scans", False),
        ("requires", "Form 3", "Form 5", True),
        ("requires", "a reply within two hours", "a reply within 30 minutes", False),
        ("requires_invoice_scans", 3, 5, False),
        ("requires approval", True, False, False),
        ("must be answered", "within two hours", "within one day", False),
        ("必须", "两小时内回复", "30分钟内回复", False),
        ("must be in format", "PDF", "Word", False),
        ("must be submitted by", "Friday", "Monday", False),
        ("must be signed by", "finance", "legal", True),
        ("can approve up to", "50,000 CNY", "80,000 CNY", False),
        ("可以审批的上限", "五万", "八万", False),
        ("dependsOn", "PO-1", "PO-2", True),
        ("is responsible for", "payroll", "hiring", True),
        ("is_allergic_to", "nuts", "shellfish", True),
        ("is a member of", "audit", "risk", True),
        ("has_skill", "SQL", "Go", True),
        ("has_priority", "high", "low", False),
        ("likes", "tea", "coffee", True),
        ("likes to eat", "rice", "noodles", True),
        ("喜欢吃", "火锅", "烤鸭", True),
        ("爱好", "爬山", "摄影", True),
        ("依赖于", "预算审批", "法务审核", True),
        ("同事", "张伟", "王芳", True),
        ("负责人", "张伟", "王芳", False),
        ("lives_in", "Beijing", "Wuhan", False),
        ("属于", "采购部", "财务部", False),
    ],
)
def test_a_new_fact_retires_only_what_it_contradicts(predicate, first, second, both):
    found = held(fact("Claim", predicate, first), fact("claim", "owner", "Li"), fact("the claim", predicate, second, 1))
    assert {version.object for version in found} == {"Li", second} | ({first} if both else set())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("likes", "coffee"), ("dislikes", "coffee")),
        (("does not like", "coffee"), ("likes", "coffee")),
        (("喜欢吃", "香菜"), ("不喜欢吃", "香菜")),
        (("can approve", "contracts"), ("cannot approve", "contracts")),
        (("可以审批", "合同"), ("不能审批", "合同")),
        (("needs", "three invoice scans"), ("requires", "five invoice scans")),
        (("需要", "经理签字"), ("不需要", "经理签字")),
        (("depends on", "PO-1"), ("no longer depends on", "PO-1")),
    ],
)
def test_an_opposite_retires_a_fact_about_the_same_thing_alone(first, second):
    found = held(fact("x", *first), fact("x", first[0], "tea"), fact("x", *second, 1))
    assert {(version.predicate, version.object) for version in found} == {second, (first[0], "tea")}


def test_events_and_settings_can_say_that_a_predicate_has_many_values():
    assert len(held(fact("a", "office", "Beijing", many=True), fact("a", "office", "Wuhan", 1, many=True))) == 2
    rules = KnowledgeSettings(many_valued_predicates=("Office",), single_valued_predicates=("uses",))
    events = [fact("a", predicate, n, n) for predicate in ("office", "uses") for n in (1, 2)]
    assert [(v.predicate, v.object) for v in held(*events, rules=rules)] == [("office", 1), ("office", 2), ("uses", 2)]


class Stored:
    """One thread, kept as the database keeps it."""

    def __init__(self, window):
        self.window, self.steps, self.belief, self.read = window, {}, None, 0

    def add(self, batch):
        refold, order = Refold(self.belief, batch, RULES), sorted(self.steps)
        while (wanted := refold.wanted) is not None:
            cut = bisect_left(order, wanted)
            openings = (self.steps[order[place]].opening for place in reversed(range(cut)))
            steps = [self.steps[position] for position in order[cut : cut + self.window]]
            self.read += len(steps)
            before = self.steps[order[cut - 1]].state if cut else State()
            refold.feed(Window(before, next(filter(None, openings), None), steps))
        self.belief = refold.finish()
        self.steps |= {step.claim.position: step for step in refold.changed}


_values, _minutes = st.sampled_from("abc"), st.integers(0, 30)
_extras = st.sampled_from([{}, {"confidence": 0.6}, {"valid_until": when(15)}, {"avoid": True}, {"retracted": True}])
_signal = st.builds(signal, _values, st.booleans(), _minutes)
_statement = st.builds(lambda value, at, extra: stated(value, at, **extra), _values, _minutes, _extras)
_extracted = st.builds(lambda event: event | {"quote": "so"}, _statement)


@settings(max_examples=300)
@given(st.lists(_signal | _signal | _statement | _extracted, min_size=1, max_size=50), st.integers(), st.integers(2, 5))
def test_any_order_duplication_and_batching_store_the_same(events, seed, window):
    rng, made = random.Random(seed), claims(*events)
    at_once, in_pieces = Stored(window), Stored(window)
    at_once.add(made)
    delivered = made + rng.choices(made, k=len(made) // 3)
    rng.shuffle(delivered)
    while delivered:
        in_pieces.add([delivered.pop() for _ in range(rng.randint(1, min(4, len(delivered))))])
    assert (in_pieces.belief, in_pieces.steps) == (at_once.belief, at_once.steps)
    versions = list(history(made, NOW, RULES))
    assert all(old.valid_until <= new.valid_from for old, new in pairwise(versions))
    known, unsure = read_preferences([in_pieces.belief], RULES, NOW, None)
    assert known + [asked.preference for asked in unsure if not asked.contradicts] == list(
        history(made, NOW, RULES, NOW)
    )


@pytest.mark.parametrize("share_accepted", [1, 0.7])
@pytest.mark.parametrize("order", ["reversed", "shuffled"])
def test_late_signals_cost_a_few_steps_each_however_long_the_history(order, share_accepted):
    rng = random.Random(1)
    made = claims(*(signal("Excel", rng.random() < share_accepted, minute) for minute in range(3000)))[::-1]
    if order == "shuffled":
        rng.shuffle(made)
    stored = Stored(24)
    for start in range(0, len(made), 10):
        stored.add(made[start : start + 10])
    assert stored.read < 50 * len(made)  # Going on to the end each time would read 75 or more.
