"""Which language to address the model in."""

import re
from typing import Literal

Language = Literal["zh", "en"]

_HAN = re.compile("[\u3400-\u9fff]")
# Codes and acronyms, such as PO-2026-001 and KPI, belong to no language.
_WORD = re.compile(r"(?<![A-Za-z0-9_-])[A-Z]?[a-z]+(?![A-Za-z0-9_]|-[0-9])")
_GRAMMAR = re.compile(r"\b(the|of|for|from|with|about|is|was|are|did|do|my|me|i|what|who|when|how|show|find)\b", re.I)
_CHINESE_GRAMMAR = re.compile("[的了吗呢我你请帮查么哪几把和]")


def choose_language(request: str, stated: object = None, remembered: str = "") -> Language:
    """That of the request; if it has no words, the one `stated` in the profile; else that of the memory."""
    return _written_in(request) or _named(stated) or _written_in(remembered) or "en"


def _written_in(text: str) -> Language | None:
    if not _HAN.search(text):
        return "en" if _WORD.search(text) else None
    # Names and products keep their own script, so the small words decide.
    return "en" if len(_GRAMMAR.findall(text)) > len(_CHINESE_GRAMMAR.findall(text)) else "zh"


def _named(stated: object) -> Language | None:
    if not isinstance(stated, str) or not stated:
        return None
    return "zh" if re.match("zh|chinese|mandarin|.*(中文|汉语)", stated, re.I) else "en"
