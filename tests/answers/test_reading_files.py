import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.lib.pdfencrypt import StandardEncryption

from lorelog_schemas.errors import Rejected
from lorelog_server.documents.layout import PdfLine, PdfPage, page_texts
from lorelog_server.documents.passages import PASSAGE_BYTES, Excerpt, cut
from lorelog_server.documents.reader import DocumentReader, DocumentSettings, read_text
from tests.answers.pdfs import SCAN, pdf


async def read(data, name="file.pdf", encoding="utf-8", **options):
    return await DocumentReader(DocumentSettings(**options)).read(data, name, encoding)


def page(*lines):
    return PdfPage([PdfLine(text, top, top + 0.013, 0.5) for top, text in lines], False)


@given(
    st.lists(st.sampled_from(["word ", "。", "汉字" * 30, "\n", "\n\n", "x" * 300, "😀", ". ", " " * 600])).map("".join)
)
def test_cutting_loses_nothing_and_keeps_passages_short(text):
    passages = [passage.text for passage in cut(Excerpt(text))]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < len(passage.encode()) <= PASSAGE_BYTES for passage in passages)


@pytest.mark.parametrize("sentence", ["Order PO-2026-017 costs 1,280.50 in all. ", "采购单PO-2026-017共计1,280.50元。"])
def test_passages_end_with_a_sentence(sentence):
    assert {passage.text[-5:] for passage in cut(Excerpt(sentence * 90))} == {sentence.strip()[-5:]}


def test_markdown_passages_know_their_section():
    text = (
        "Intro\n\n# Travel\n## Hotels ##\nAt most 600.\n```sh\n# no heading\n```\n\nC#\n--\nTrains.\n# 报销\n三张发票"
    )
    assert [(p.section, p.text) for p in read_text(text.encode(), "utf-8", markdown=True).passages] == [
        (None, "Intro"),
        ("Travel > Hotels", "# Travel\n## Hotels ##\nAt most 600.\n```sh\n# no heading\n```"),
        ("Travel > C#", "C#\n--\nTrains."),
        ("报销", "# 报销\n三张发票"),
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("saved", "named"), [("utf-8-sig", "utf-8"), ("gb18030", "gb18030"), ("utf-16", "utf-16")])
def test_text_reads_the_same_however_it_was_saved(ending, saved, named):
    data = f"# 报销{ending}三张发票{ending}".encode(saved)
    assert read_text(data, named, markdown=True).passages == [Excerpt("# 报销\n三张发票", None, "报销")]


def test_form_feeds_make_pages():
    assert read_text(b"one\f\fthree\f", "utf-8", markdown=False) == ([Excerpt("one", 1), Excerpt("three", 3)], 3, [2])


async def test_a_pdf_loses_its_running_lines_and_keeps_its_pages():
    pages = ["Clause 1: hotels cost 600."], SCAN, ["报销需要三张发票。"], ["Clause 4: trains cost 600."]
    contents = await read(pdf(*pages, header="华远科技 Handbook 2026", footer="Confidential - page {n} of 4"))
    assert [(p.page, p.text) for p in contents.passages] == [(1, pages[0][0]), (3, pages[2][0]), (4, pages[3][0])]
    assert (contents.pages, contents.pages_without_text) == (4, [2])


async def test_wrapped_words_are_put_together():
    left = [(72, 700, "Claims for reim-"), (72, 686, "bursement of PO-"), (72, 672, "2026-017 are due.")]
    right = [(320, 700, "报销单需要三张发"), (320, 686, "票的扫描件。")]
    first, second = (await read(pdf(left, right))).passages
    assert first.text == "Claims for reimbursement of PO-2026-017 are due."
    assert second.text == "报销单需要三张发票的扫描件。"


async def test_a_password_that_only_forbids_editing_keeps_no_reader_out():
    assert (await read(pdf(["Text"], encrypt=StandardEncryption("", "owner")))).passages == [Excerpt("Text", 1)]


async def test_text_that_is_printed_twice_for_bold_is_read_once():
    contents = await read(pdf([(72, 700, "Bill 1100"), (72.3, 700.3, "Bill 1100")]))
    assert contents.passages == [Excerpt("Bill 1100", 1)]


async def test_two_columns_are_unwrapped_each_by_its_own_edge():
    left = [(72, 700, "Claims for reim-"), (72, 686, "bursement are due.")]
    right = [(320, 700, "Hotels cost at most six"), (320, 686, "hundred yuan a night.")]
    [passage] = (await read(pdf(left + right))).passages
    assert passage.text.split("\n\n") == [
        "Claims for reimbursement are due.",
        "Hotels cost at most six hundred yuan a night.",
    ]


def test_lines_that_only_look_like_running_ones_stay():
    pages = [
        page((0.11, f"Chapter {n}"), (0.5, "Same words"), (0.93, f"Total {n * 70}"), (0.96, f"- {n} -"))
        for n in (1, 2, 3)
    ]
    assert page_texts(pages) == [f"Chapter {n}\n\nSame words\n\nTotal {n * 70}" for n in (1, 2, 3)]
    assert page_texts([page((0.05, "Only this"))] * 2) == ["Only this"] * 2


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (pdf(SCAN, SCAN, footer="{n}"), "a.pdf", "scanned"),
        (pdf(["Secret"], encrypt="password"), "a.pdf", "encrypted"),
        (pdf(["One"], ["Two"])[:-200], "a.pdf", "broken"),
        (b"%PDF-1.7\nnothing\n%%EOF", "a.txt", "broken"),
        (b"<html>Not found</html>", "a.pdf", "broken"),
        (b"", "a.md", "empty"),
        (b" \n\n", "a.md", "no text"),
        (b"PK\x03\x04\x14", "a.docx", "not a PDF, Markdown or text"),
        ("报销".encode("gb18030"), "a.txt", "`encoding`"),
        ("text".encode("utf-16-le"), "a.txt", "`encoding`"),
        (b"word " * 1_200_000, "a.txt", "in parts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_unreadable_file_gets_its_cause(data, name, cause):
    with pytest.raises(Rejected, match=cause):
        await read(data, name)


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "rot13"])
async def test_an_unknown_encoding_is_named(encoding):
    with pytest.raises(Rejected, match="`encoding` is unknown"):
        await read(b"text", "a.txt", encoding)


async def test_a_slow_pdf_is_given_up():
    with pytest.raises(Rejected, match=r"more than 0\.01 seconds"):
        await read(pdf(["Text"]), document_timeout=0.01)
