"""A token count that errs high, because the reader's tokenizer is unknown."""

import re
from functools import cache

_WORD = re.compile(r" ?[A-Z]?[a-z]+| [A-Z](?![a-z])")  # A space goes with the word that follows it.
_VOWEL = re.compile("[aeiouy]")
_LONGEST_WORD = 16


def estimate_tokens(text: str) -> int:
    """More than tokenizers make of English, Chinese, numbers and ids.

    No token is less than a byte, so it starts from bytes. Words get a discount, and everyday Chinese characters half a
    token, which even a tokenizer made for English saves on them.
    """
    saved = sum(len(word) - _cost(word.lstrip()) for word in _WORD.findall(text))
    if not text.isascii():
        saved += sum(map(_everyday().__contains__, text)) // 2
    return len(text.encode(errors="replace")) - saved


def _cost(word: str) -> int:
    return 1 + len(word) // 4 if len(word) <= _LONGEST_WORD and _VOWEL.search(word) else len(word)


@cache
def _everyday() -> frozenset[str]:
    """Chinese punctuation, and the 3,755 characters of the first level of GB 2312."""
    codes = (bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    return frozenset(b"".join(codes)[: 2 * 3755].decode("gb2312") + "，。、：；？！（）“”…")
