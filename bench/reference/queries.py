"""Elasticsearch's queries, each answered by scoring every match in a segment.

A boost is handed down to the terms, where it joins their weight. Clauses are summed in 64 bits.
A query's options are its method's keyword arguments, so one that is not modelled is an error.
"""

import operator
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from bench.reference import functions as function_scores
from bench.reference.fields import Field, Json
from bench.reference.fuzzy import closest
from bench.reference.intersection import intersect
from bench.reference.phrase import exact_freq, sloppy_freq
from bench.reference.segment import Segment
from bench.reference.similarity import Scorer, Statistics, f32

Scores = dict[int, float]
"""By document."""

# Queries written {field: options}, and the option that {field: value} is short for.
_MAIN_OPTION = {
    "match": "query",
    "match_phrase": "query",
    "match_phrase_prefix": "query",
    "match_bool_prefix": "query",
    "fuzzy": "value",
    "term": "value",
    "terms": "values",
    "prefix": "value",
    "wildcard": "value",
    "range": None,
}
_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def _summed(docs: Iterable[int], clauses: list[Scores]) -> Scores:
    return {doc: f32(sum(clause.get(doc, 0) for clause in clauses)) for doc in docs}


def _in_all(clauses: list[Scores]) -> list[int]:
    return intersect(sorted(clause) for clause in clauses)


def _in_at_least(count: int, clauses: list[Scores]) -> list[int]:
    return [
        doc for doc, n in Counter(doc for clause in clauses for doc in clause).items() if n >= count
    ]


def _required(minimum_should_match: int | str, clauses: int) -> int:
    """A count or a percentage of the clauses; if negative, of those that may be missing."""
    text = str(minimum_should_match)
    count = abs(int(text.removesuffix("%")))
    if text.endswith("%"):
        count = clauses * count // 100
    return max(clauses - count, 0) if text.startswith("-") else count


class Searcher:
    def __init__(self, fields: dict[str, Field], segment: Segment, counted: list[Segment]) -> None:
        self._fields, self._segment, self._counted = fields, segment, counted

    def run(self, query: Json, boost: float = 1) -> Scores:
        ((kind, body),) = query.items()
        options = dict(body)
        own_boost = options.pop("boost", 1)
        if kind in _MAIN_OPTION:
            ((name, given),) = options.items()
            options = dict(given) if isinstance(given, dict) else {_MAIN_OPTION[kind]: given}
            own_boost = options.pop("boost", own_boost)
            options["field"] = self._fields[name]
        scores: Scores = getattr(self, f"_{kind}")(f32(boost * f32(own_boost)), **options)
        return scores

    def _scorer(self, field: Field, doc_freqs: list[int], boost: float) -> Scorer:
        inverted = [segment.inverted[field.name] for segment in self._counted]
        statistics = Statistics(
            doc_count=sum(each.doc_count for each in inverted),
            total_length=sum(each.total_length for each in inverted),
            doc_freqs=doc_freqs,
        )
        return field.similarity(statistics, boost)

    def _doc_freq(self, field: Field, term: str) -> int:
        return sum(
            len(segment.inverted[field.name].postings(term).docs) for segment in self._counted
        )

    def _dictionary(self, field: Field, prefix: str = "") -> list[str]:
        inverted = (segment.inverted[field.name] for segment in self._counted)
        return sorted({term for each in inverted for term, _ in each.starting_with(prefix)})

    def _match_all(self, boost: float) -> Scores:
        return dict.fromkeys(range(len(self._segment.ids)), boost)

    def _term(self, boost: float, field: Field, value: Any, doc_freq: int = 0) -> Scores:
        if not field.has_terms:
            return self._terms(boost, field, [value])
        inverted = self._segment.inverted[field.name]
        postings = inverted.postings(value)
        if not postings.docs:
            return {}
        score = self._scorer(field, [doc_freq or self._doc_freq(field, value)], boost)
        return {d: score(len(at), inverted.lengths[d]) for d, at in postings.positions.items()}

    def _terms(self, boost: float, field: Field, values: list[Any]) -> Scores:
        if not field.has_terms:
            return dict.fromkeys(self._segment.docs_where(field, values.__contains__), boost)
        inverted = self._segment.inverted[field.name]
        return {doc: boost for value in values for doc in inverted.postings(value).docs}

    def _range(self, boost: float, field: Field, **bounds: Any) -> Scores:
        def within(value: Any) -> bool:
            return all(_BOUNDS[name](value, bound) for name, bound in bounds.items())

        return dict.fromkeys(self._segment.docs_where(field, within), boost)

    def _exists(self, boost: float, field: str) -> Scores:
        return self._range(boost, self._fields[field])

    def _prefix(self, boost: float, field: Field, value: str) -> Scores:
        terms = self._segment.inverted[field.name].starting_with(value)
        return {doc: boost for _, postings in terms for doc in postings.docs}

    def _wildcard(self, boost: float, field: Field, value: str) -> Scores:
        parts = ({"*": ".*", "?": "."}.get(character, re.escape(character)) for character in value)
        pattern = re.compile("".join(parts), re.DOTALL)
        terms = self._segment.inverted[field.name].starting_with(re.split(r"[*?]", value)[0])
        return {
            doc: boost
            for term, postings in terms
            if pattern.fullmatch(term)
            for doc in postings.docs
        }

    def _fuzzy(self, boost: float, field: Field, value: str, **options: Any) -> Scores:
        """Each close term scores by its closeness, as if it were as common as the commonest."""
        terms = closest(value, self._dictionary(field), **options)
        doc_freq = max((self._doc_freq(field, term) for term in terms), default=0)
        clauses = [
            self._term(f32(boost * near), field, variant, doc_freq)
            for variant, near in terms.items()
        ]
        return _summed(_in_at_least(1, clauses), clauses)

    def _match(
        self,
        boost: float,
        field: Field,
        query: str,
        operator: str = "or",
        minimum_should_match: int | str = 1,
    ) -> Scores:
        count = len(field.analyze(query))
        required = count if operator == "and" else _required(minimum_should_match, count)
        clauses = self._words(boost, field, query, required)
        if count < 2:
            return clauses[0] if clauses else {}
        if operator == "and":
            return _summed(_in_all(clauses), clauses)
        return _summed(_in_at_least(required, clauses), clauses)

    def _words(self, boost: float, field: Field, query: str, required: int) -> list[Scores]:
        """A clause for each word, of which `required` must match."""
        return [self._term(boost, field, term) for term in field.analyze(query)]

    def _match_phrase(self, boost: float, field: Field, query: str, slop: int = 0) -> Scores:
        return self._phrase(boost, field, field.analyze(query), slop)

    def _phrase(self, boost: float, field: Field, terms: list[str], slop: int = 0) -> Scores:
        if len(terms) < 2:
            return self._term(boost, field, terms[0]) if terms else {}
        if slop and len(set(terms)) < len(terms):
            raise NotImplementedError("a phrase with slop must not repeat a term")
        inverted = self._segment.inverted[field.name]
        lists = [inverted.postings(term) for term in terms]
        candidates = intersect(postings.docs for postings in lists)
        if not candidates:
            return {}
        score, scores = (
            self._scorer(field, [self._doc_freq(field, term) for term in terms], boost),
            {},
        )
        for doc in candidates:
            positions = [postings.positions[doc] for postings in lists]
            if freq := sloppy_freq(positions, slop) if slop else exact_freq(positions):
                scores[doc] = score(freq, inverted.lengths[doc])
        return scores

    def _match_bool_prefix(self, boost: float, field: Field, query: str) -> Scores:
        *terms, last = field.analyze(query)
        clauses = [
            *(self._term(boost, field, term) for term in terms),
            self._prefix(boost, field, last),
        ]
        return _summed(_in_at_least(1, clauses), clauses)

    def _match_phrase_prefix(self, boost: float, field: Field, query: str) -> Scores:
        """The completions share the last position, and each adds to the phrase's weight."""
        *terms, last = field.analyze(query)
        completions = self._dictionary(field, last)[:50]
        if not terms:
            clauses = [self._term(boost, field, term) for term in completions]
            return _summed(_in_at_least(1, clauses), clauses)
        inverted, freqs = self._segment.inverted[field.name], Counter[int]()
        for completion in completions:
            lists = [inverted.postings(term) for term in [*terms, completion]]
            for doc in intersect(postings.docs for postings in lists):
                freqs[doc] += int(exact_freq([postings.positions[doc] for postings in lists]))
        if not (freqs := +freqs):
            return {}
        score = self._scorer(
            field, [self._doc_freq(field, term) for term in terms + completions], boost
        )
        return {doc: score(freq, inverted.lengths[doc]) for doc, freq in freqs.items()}

    def _bool(self, boost: float, minimum_should_match: int | str = 0, **clauses: Any) -> Scores:
        must, should, filter, must_not = (
            [self.run(query, boost) for query in clauses.pop(occur, [])]
            for occur in ("must", "should", "filter", "must_not")
        )
        if clauses:
            raise TypeError(f"bool has no option {next(iter(clauses))}")
        if not (must or should or filter or must_not):
            return self._match_all(boost)
        required = _required(minimum_should_match, len(should))
        docs = set(_in_all(must + filter) if must or filter else self._match_all(0))
        if required or (should and not must and not filter):
            docs.intersection_update(_in_at_least(required, should))
        return _summed(docs.difference(*must_not), must + should)

    def _dis_max(self, boost: float, queries: list[Json], tie_breaker: float = 0) -> Scores:
        clauses, scores = [self.run(query, boost) for query in queries], {}
        for doc in _in_at_least(1, clauses):
            *others, best = sorted(clause[doc] for clause in clauses if doc in clause)
            scores[doc] = f32(best + sum(others) * f32(tie_breaker))
        return scores

    def _multi_match(
        self,
        boost: float,
        fields: list[str],
        type: str = "best_fields",
        tie_breaker: float | None = None,
        **options: Any,
    ) -> Scores:
        kind, usual_tie_breaker = {
            "best_fields": ("match", 0),
            "most_fields": ("match", 1),
            "phrase": ("match_phrase", 0),
            "phrase_prefix": ("match_phrase_prefix", 0),
            "bool_prefix": ("match_bool_prefix", 1),
        }[type]
        queries = [
            {kind: {name: {**options, "boost": float(factor or 1)}}}
            for name, _, factor in (field.partition("^") for field in fields)
        ]
        return self._dis_max(
            boost, queries, usual_tie_breaker if tie_breaker is None else tie_breaker
        )

    def _constant_score(self, boost: float, filter: Json) -> Scores:
        return dict.fromkeys(self.run(filter), boost)

    def _boosting(
        self, boost: float, positive: Json, negative: Json, negative_boost: float
    ) -> Scores:
        demoted = self.run(negative)
        return {
            doc: f32(score * (f32(negative_boost) if doc in demoted else 1) * boost)
            for doc, score in self.run(positive).items()
        }

    def _function_score(
        self, boost: float, query: Json, functions: list[Json], **options: Any
    ) -> Scores:
        filters = [self.run(function.get("filter", {"match_all": {}})) for function in functions]

        def rescore(doc: int, score: float) -> float:
            source = self._segment.sources[doc]
            passed = [
                function for function, docs in zip(functions, filters, strict=True) if doc in docs
            ]
            return function_scores.rescore(
                score, options, passed, lambda name: self._fields[name].values(source)
            )

        return {doc: rescore(doc, score) for doc, score in self.run(query, boost).items()}
