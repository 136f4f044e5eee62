"""`match` and `match_phrase` on a Chinese field, which also look inside and across its words."""

import re
from collections import defaultdict

from bench.reference.analysis import CHINESE_RUN, HAN, chinese, folded
from bench.reference.fields import Field
from bench.reference.queries import Scores, Searcher
from bench.reference.similarity import f32
from bench.reference.substrings import (
    CHANCE,
    CHARACTERS,
    INNER_WORDS,
    PART,
    characters,
    is_han,
    is_listed,
)

PART_WEIGHT, CHANCE_WEIGHT = 1 / 2, 1 / 1024

_TOUCHING = re.compile(f"(?:{CHINESE_RUN.pattern})+")


def _plus(scores: Scores, more: Scores) -> Scores:
    return {doc: f32(scores.get(doc, 0) + more.get(doc, 0)) for doc in scores | more}


class ChineseSearcher(Searcher):
    """Leaves other fields, and other queries, to `Searcher`."""

    def _words(self, boost: float, field: Field, query: str, required: int) -> list[Scores]:
        if not field.is_chinese:
            return super()._words(boost, field, query, required)
        clauses = []
        for touching in (found[0] for found in _TOUCHING.finditer(folded(query))):
            words, at = chinese(touching), 0
            needs_pairs = required > 1 or all(len(word) == 1 or word.isascii() for word in words)
            for word in words:
                is_single = len(word) == 1 and is_han(word)
                clause = self._word(boost, field, word, is_lone=is_single and word == touching)
                spelled = "" if is_listed(word) else word
                if is_single and needs_pairs and word != touching:
                    spelled = touching[min(at, len(touching) - 2) :][:2]
                clauses.append(
                    _plus(clause, self._substring(boost * CHANCE_WEIGHT, field, spelled))
                )
                at += len(word)
        return clauses

    def _word(self, boost: float, field: Field, word: str, *, is_lone: bool) -> Scores:
        """One term, whose occurrences count by where they stand."""
        inner = self._fields[field.name + INNER_WORDS]
        lists = [
            (field, word, 1),
            (inner, word + PART, PART_WEIGHT),
            (inner, word + CHANCE, CHANCE_WEIGHT),
        ]
        if is_lone:
            lists.append((self._fields[field.name + CHARACTERS], word, CHANCE_WEIGHT))
        freqs: Scores = defaultdict(float)
        for holder, term, weight in lists:
            for doc, at in self._segment.inverted[holder.name].postings(term).positions.items():
                freqs[doc] += weight * len(at)
        if not freqs:
            return {}
        doc_freq = max(self._doc_freq(field, word), self._doc_freq(inner, word + PART))
        score, lengths = (
            self._scorer(field, [doc_freq], boost),
            self._segment.inverted[field.name].lengths,
        )
        return {doc: score(freq, lengths[doc]) for doc, freq in freqs.items()}

    def _substring(self, boost: float, field: Field, text: str) -> Scores:
        return self._phrase(boost, self._fields[field.name + CHARACTERS], characters(text))

    def _match_phrase(self, boost: float, field: Field, query: str, slop: int = 0) -> Scores:
        if not field.is_chinese:
            return super()._match_phrase(boost, field, query, slop)
        if slop or re.search(rf"\s[{HAN}]", query):
            raise NotImplementedError("a Chinese phrase must have neither slop nor spaces")
        words = chinese(query)
        if not words:
            return {}
        has_han_ends = is_han(words[0]) and is_han(words[-1])
        if len(words) == 1:
            by_word = self._match(boost, field, query)
            by_characters = (
                {} if has_han_ends else self._substring(boost * CHANCE_WEIGHT, field, query)
            )
            return _plus(by_word, by_characters)
        by_words = {} if has_han_ends else self._phrase(boost, field, words)
        found = self._substring(boost, field, query)
        return {doc: f32(score + by_words.get(doc, 0)) for doc, score in found.items()}
