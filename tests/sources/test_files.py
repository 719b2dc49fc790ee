"""How `send` reads files, without servers."""

import gzip
import io
import json
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from lorelog_cli.sending.amounts import read_amount
from lorelog_cli.sending.cells import Spelling
from lorelog_cli.sending.dates import read_date
from lorelog_cli.sending.loader import Loader, format_of
from lorelog_cli.sending.text import open_text
from lorelog_schemas.decoding import decode
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.sources.fieldmap import FieldMap

TENANT = Tenant(1, "bank", ZoneInfo("Asia/Shanghai"), "CNY")
HEADER = "user_id,action_type,timestamp,amount,supplier\n"
ROWS = ["li,buy,2026-03-18 10:05:00,1234.50,华远\n", "wu,buy,2026-03-19 09:00:00,7,Contoso\n"]
PLAIN = HEADER + "".join(ROWS)


def load(data, encoding="utf-8", fields=None, constants=None, **spelling):
    problems, raw = [], data.encode() if isinstance(data, str) else data
    field_map = FieldMap(fields or {}, constants or {}, "bank")
    loader = Loader(TENANT, Hasher(b"k"), field_map, Spelling(**spelling), lambda *problem: problems.append(problem))
    with open_text(io.BufferedReader(io.BytesIO(raw)), encoding) as text:
        values = [value for batch in loader.batches(text, format_of("-", text.head)) for value in batch.values]
    return list(map(decode, values)), dict(problems)


def ids(data):
    events, problems = load(data)
    assert not problems
    return sorted(event.event_id for event in events)


@pytest.mark.parametrize(
    "resaved",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "sep=;\n" + PLAIN.replace(",", ";").replace("1234.50", "1.234,5"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", ").replace("\n", ",\n"),
        "Report,,\n\nUser ID,actionType,TIMESTAMP ,Amount,Supplier\n" + ROWS[1] + "\n" + ROWS[0] + ",,,,\n",
        PLAIN.replace("2026-03-18 10:05:00", "2026/3/18 10:05").replace("1234.50", '"¥1,234.50"'),
        gzip.compress(PLAIN.encode(), mtime=0),
    ],
)
def test_a_file_saved_another_way_gives_the_same_ids(resaved):
    assert ids(resaved) == ids(PLAIN)


def test_derived_ids_are_a_stored_format():
    event = load(PLAIN)[0][1]
    material = '"2026-03-19T01:00:00Z"["wu","buy",null,null,7,"CNY",null,null,"general"]{"supplier":"Contoso"}'
    assert event.event_id == Hasher(b"k").event("", material).hex()


def test_equal_rows_are_counted_across_batches_in_any_order():
    first = ids(HEADER + "".join(ROWS) * 5100)
    assert len(set(first)) == 10_200
    assert ids(HEADER + ROWS[1] * 5100 + ROWS[0] * 5100) == first


def test_chinese_headers_are_mapped_and_the_error_names_the_encoding_option():
    data = "客户,日期,金额,供应商\n李娜,2026年3月18日 下午2:05,12,华远\n".encode("gb18030")
    with pytest.raises(Halt, match="--encoding gb18030"):
        load(data)
    with pytest.raises(Halt, match=r"客户, 日期.*--map user_id=COLUMN"):
        load(data, "gb18030")
    fields = {"user_id": ["客户"], "timestamp": ["日期"], "amount": ["金额"]}
    [event], _ = load(data, "gb18030", fields, {"action_type": "buy"})
    assert (event.user_id, event.amount, event.metadata) == ("李娜", 12, {"供应商": "华远"})
    assert event.timestamp.isoformat() == "2026-03-18T06:05:00+00:00"


def test_bad_rows_are_reported_by_line_and_spare_the_rest():
    rows = ['li,buy,2026-03-18,1,"two\nlines"', "li,buy,soon,1,", "li,buy,2026-03-18,1,234,x", "Total,,,9,"]
    rows += ["1.23457E+17,buy,2026-03-18,1,", "li,buy,2026-03-18,$5,", "wu,buy,2026-03-18,2,", 'li,"open', "more"]
    events, problems = load(HEADER + "\n".join(rows))
    assert [event.amount for event in events] == [1, 2]
    causes = {4: "soon", 5: "6 cells", 6: "`action_type`", 7: "rounded", 8: "currency=USD", "10 to 11": "quote"}
    assert problems.keys() == causes.keys()
    assert all(cause in problems[line] for line, cause in causes.items())


def test_what_is_ambiguous_stops_the_file_with_line_value_and_fix():
    with pytest.raises(Halt, match=r"line 2: .*01/02/2024.*--dates dmy \(2024-02-01\) or --dates mdy"):
        load(HEADER + "li,buy,01/02/2024,1,\n")
    with pytest.raises(Halt, match=r"line 2: .*1\.234.*--decimal point \(1.234\) or --decimal comma \(1234\)"):
        load(HEADER + "li,buy,2024-01-01,1.234,\n")


@pytest.mark.parametrize(
    ("cell", "dates", "expected"),
    [
        ("01/02/2024", "dmy", "2024-02-01T00:00:00"),
        ("1/2/24 12:05 AM", "mdy", "2024-01-02T00:05:00"),
        ("31.01.2024 9:05:07", None, "2024-01-31T09:05:07"),
        ("31 Jan 2024", None, "2024-01-31T00:00:00"),
        ("January 5, 2024 3:00 pm", None, "2024-01-05T15:00:00"),
        ("2024/01/02T10:00:00+0800", None, "2024-01-02T10:00:00+08:00"),
        ("202401311005", None, "2024-01-31T10:05:00"),
        ("45323.5", "serial", "2024-02-01T12:00:00"),
        ("1706745600", None, "2024-02-01T00:00:00+00:00"),
    ],
)
def test_dates(cell, dates, expected):
    assert read_date(cell, dates).isoformat() == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *dict.fromkeys(["1,234.5", "1.234,5", "1\u00a0234,5", "1'234.50", "１２３４.５", "1234.5元"], "1234.5").items(),
        *dict.fromkeys(["(12)", "12-", "\u221212", "-¥12", "-1.2E+1"], "-12").items(),
        ("0.125", "0.125"),
        ("1.225E+01", "12.25"),
        ("1,23,456.00", "123456"),
    ],
)
def test_amounts(cell, expected):
    assert Decimal(read_amount(cell, None, "CNY")) == Decimal(expected)


@pytest.mark.parametrize("cell", ["n/a", "NaN", "inf", "#DIV/0!", "about 5", "5%", "12,5", "1,23.4", "-", "--1"])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(Rejected):
        read_amount(cell, "point", "CNY")


def test_json_in_each_layout_gives_the_same_events():
    items = [{"user_id": n, "action_type": "a", "timestamp": n, "text": "],{\\" * 30} for n in range(600)]
    expected = ids("\n".join(map(json.dumps, items)))
    assert len(expected) == 600
    assert ids(json.dumps(items)) == ids(json.dumps(items, indent=2)) == expected
    assert ids("\n".join(json.dumps(item, indent=1) for item in items)) == expected


def test_a_bad_item_costs_one_row_and_broken_json_stops():
    good = '{"user_id": "u", "action_type": "a", "timestamp": 1}'
    events, problems = load(f'[\n{{"amount": NaN}},\n7,\n{good}]')
    assert (len(events), list(problems)) == (1, ["2, item 1", "3, item 2"])
    with pytest.raises(Halt, match="line 2: not valid JSON"):
        load(f'[{good},\n{{"user_id": ')


def test_a_table_can_hold_preferences():
    header = "user_id,action_type,timestamp,category,value,accepted,metadata.confidence\n"
    [event], _ = load(header + "li,preference_signal,2026-03-18,format,excel,TRUE,0.5\n")
    assert event.metadata == {"category": "format", "value": "excel", "accepted": True, "confidence": Decimal("0.5")}


def test_an_array_is_read_even_if_the_name_says_json_lines():
    assert (format_of("a.jsonl", ' [\n{"a": 1}\n]'), format_of("a.jsonl", 'bad\n{"a": 1}')) == ("json", "jsonl")
