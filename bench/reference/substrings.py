"""What a Chinese field indexes besides its whole words: its inner words and its characters."""

import re
from itertools import accumulate, pairwise

from bench.reference.analysis import CHINESE_RUN, HAN, folded, segmenter

INNER_WORDS, CHARACTERS = "..inner", "..characters"
PART, CHANCE = "+", "-"
"""The ends of the terms for a part of a longer word, and for a chance overlap."""

MAX_JOINED = 3

_PIECE = re.compile(r"\d+|[^\d.]+")

Span = tuple[int, int]


def is_han(text: str) -> bool:
    return re.fullmatch(f"[{HAN}]+", text) is not None


def is_listed(word: str) -> bool:
    """Whether the inner words show it wherever a text holds it as a word."""
    if is_han(word):
        return len(word) == 1 or bool(segmenter().dt.FREQ.get(word))
    return len(_PIECE.findall(word)) <= MAX_JOINED


def inner_words(text: str) -> list[str]:
    runs = CHINESE_RUN.findall(folded(text))
    return [term for han, other in runs for term in (_in_han(han) if han else _in_spelled(other))]


def _in_han(run: str) -> list[str]:
    wholes = list(pairwise(accumulate(map(len, segmenter().lcut(run)), initial=0)))
    spans = [(start, end) for start in range(len(run)) for end in range(start + 2, len(run) + 1)]
    words = [span for span in spans if is_listed(run[slice(*span)]) and span not in wholes]

    def is_tiled(start: int, end: int) -> bool:
        return start == end or any(a == start and b <= end and is_tiled(b, end) for a, b in words)

    def is_part(word: Span) -> bool:
        around = [(start, end) for start, end in wholes if start <= word[0] and word[1] <= end]
        return any(is_tiled(a, at) or is_tiled(at, b) for a, b in around for at in word)

    return [run[slice(*word)] + (PART if is_part(word) else CHANCE) for word in words]


def _in_spelled(word: str) -> list[str]:
    pieces = [piece.span() for piece in _PIECE.finditer(word)]
    spans = [(a, b) for at, (a, _) in enumerate(pieces) for _, b in pieces[at : at + MAX_JOINED]]
    spans += [part.span() for part in re.finditer(r"[^.]+", word)]
    return [
        word[a:b] + (CHANCE if word[:a].endswith(".") or word[b:].startswith(".") else PART)
        for a, b in set(spans)
        if b - a < len(word)
    ]


def characters(text: str) -> list[str]:
    """Each letter and digit, and one space for whatever separates two of them."""

    def kind(character: str) -> str:
        return "han" if is_han(character) else "digit" if character.isnumeric() else "letter"

    terms: list[str] = []
    for between, character in re.findall(r"([\W_]*)([^\W_])", folded(text)):
        if terms and between:
            kinds = {kind(terms[-1]), kind(character)}
            if len(kinds) == 1 or ("han" in kinds and between.strip()):
                terms.append(" ")
        terms.append(character)
    return terms


ANALYZERS = {INNER_WORDS: inner_words, CHARACTERS: characters}
