"""A token count that errs high, because the reader's tokenizer is unknown."""

import math
import re
from functools import cache

# Words, and then everything else a character at a time. One space goes with the word that follows it.
_PIECE = re.compile(r" ?[A-Z]?[a-z]+| ?[A-Z]|.", re.DOTALL)
_VOWEL = re.compile("[aeiouy]")
_LONGEST_WORD = 16


def estimate_tokens(text: str) -> int:
    """More than tokenizers make of English, Chinese, numbers and ids. It is never less for parts than for a whole."""
    return math.ceil(sum(map(_cost, _PIECE.findall(text))))


def _cost(piece: str) -> float:
    if not piece.isascii():
        # No token is less than a byte, and even tokenizers made for English join some bytes of common characters.
        return 2.5 if piece in _everyday() else len(piece.encode(errors="replace"))
    if (letters := len(piece.lstrip())) <= 1:
        return 1
    if letters > _LONGEST_WORD or not _VOWEL.search(piece):
        return letters
    return 1 + letters // 4


@cache
def _everyday() -> frozenset[str]:
    """Chinese punctuation, and the 3,755 characters of the first level of GB 2312."""
    codes = (bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    return frozenset(b"".join(codes)[: 2 * 3755].decode("gb2312") + "，。、：；？！（）“”…")
