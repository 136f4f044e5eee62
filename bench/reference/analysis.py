"""Text to terms.

The standard analyzer follows the word boundaries of Unicode Standard Annex 29, for alphabets,
digits and Han. Emoji, Hebrew, Katakana and the scripts of South-East Asia are left out.
"""

import re
import warnings
from functools import cache
from typing import Any

MAX_TOKEN_LENGTH = 255

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_LETTER = rf"[^\W\d_{HAN}]"
_WORD_CHARACTER = rf"[^\W{HAN}]"
_BETWEEN_LETTERS = rf"(?<={_LETTER})[:.'‘’·](?={_LETTER})"  # rules WB6 and WB7
_BETWEEN_DIGITS = r"(?<=\d)[,;.'‘’](?=\d)"  # rules WB11 and WB12
_TOKEN = re.compile(
    rf"{_WORD_CHARACTER}+(?:(?:{_BETWEEN_LETTERS}|{_BETWEEN_DIGITS}){_WORD_CHARACTER}+)*|[{HAN}]"
)
CHINESE_RUN = re.compile(rf"([{HAN}]+)|((?:[^\W_{HAN}]|(?<=\d)\.(?=\d))+)")
_HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def standard(text: str) -> list[str]:
    """Lower-cased words, and one term for each Han character."""
    terms = []
    for word in _TOKEN.findall(text):
        if len(word) > MAX_TOKEN_LENGTH:
            terms.append(word[:MAX_TOKEN_LENGTH].lower())
            terms.extend(standard(word[MAX_TOKEN_LENGTH:]))
        elif word.strip("_"):
            terms.append(word.lower())
    return terms


@cache
def segmenter() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Its source has escapes that Python now warns of.
        import jieba

    jieba.setLogLevel("ERROR")
    jieba.initialize()
    return jieba


def folded(text: str) -> str:
    return text.translate(_HALF_WIDTH).lower()


def chinese(text: str) -> list[str]:
    """Python jieba's words for each run of Han, and one word for each run of other letters and
    digits. Case and full-width forms are folded."""
    runs = CHINESE_RUN.findall(folded(text))
    return [word for han, other in runs for word in (segmenter().lcut(han) if han else [other])]


def keyword(text: str) -> list[str]:
    return [text]


ANALYZERS = {"standard": standard, "jieba": chinese, "ik_smart": chinese, "keyword": keyword}
