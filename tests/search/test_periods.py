from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.periods import named_periods

NOW = datetime(2026, 3, 18, 10, tzinfo=ZoneInfo("Asia/Shanghai"))  # a Wednesday


@pytest.mark.parametrize(
    ("texts", "since", "until"),
    [
        (
            ["2025-05-08", "2025/5/8", "May 8th, 2025", "8 May, 2025", "2025年5月8日", "去年五月八号"],
            "2025-05-08",
            "2025-05-09",
        ),
        (["May 8", "the 8th of May", "5月8日"], "2025-05-08", "2025-05-09"),
        (["Feb 2026", "in February", "2026-02", "二月", "last month", "上个月"], "2026-02-01", "2026-03-01"),
        (["in December", "十二月份", "Dec 2025"], "2025-12-01", "2026-01-01"),
        (["last quarter", "上季度", "上一个季度", "Q4 2025", "去年第四季度"], "2025-10-01", "2026-01-01"),
        (["last year", "in 2025", "2025年", "去年"], "2025-01-01", "2026-01-01"),
        (["yesterday", "昨天"], "2026-03-17", "2026-03-18"),
        (["today", "今天"], "2026-03-18", "2026-03-19"),
        (["last week", "上周"], "2026-03-09", "2026-03-16"),
        (["这个星期", "this week"], "2026-03-16", "2026-03-23"),
        (["the last 30 days", "最近30天", "过去一个月", "近三十天"], "2026-02-16", "2026-03-19"),
        (["最近三个月", "past 3 months"], "2025-12-17", "2026-03-19"),
    ],
)
def test_periods(texts, since, until):
    expected = [datetime.fromisoformat(day).replace(tzinfo=NOW.tzinfo) for day in (since, until)]
    for text in texts:
        assert [[period.since, period.until] for period in named_periods(f"about {text}?", NOW)] == [expected], text


@pytest.mark.parametrize("text", ["PO-2026-001", "PO-2026-03-18", "May I ask?", "2月30日", "三个月", "2026 chairs"])
def test_no_period(text):
    assert named_periods(text, NOW) == []


def test_only_a_date_without_a_year_may_mean_an_earlier_one():
    texts = "5月8日", "去年5月8日", "May 2025", "last month"
    assert [named_periods(text, NOW)[0].yearly for text in texts] == [True, False, False, False]


@given(
    st.lists(
        st.sampled_from([*"0129年月日十三上近个周-/ ", "2026", "999", "may", "last ", " year", "季度", "q4", "in "])
    )
)
def test_any_text_gives_proper_periods(parts):
    assert all(period.since < period.until for period in named_periods("".join(parts), NOW))
