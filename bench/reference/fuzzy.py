"""The terms within a few edits of a word, by measuring the distance to each."""

from functools import cache

from bench.reference.similarity import f32


def distance(one: str, other: str, transpositions: bool) -> int:
    """Levenshtein's, in which two neighbours may also swap places."""

    @cache
    def between(i: int, j: int) -> int:
        if not i or not j:
            return i + j
        costs = [
            between(i - 1, j) + 1,
            between(i, j - 1) + 1,
            between(i - 1, j - 1) + (one[i - 1] != other[j - 1]),
        ]
        if transpositions and min(i, j) > 1 and one[i - 2 : i] == other[j - 2 : j][::-1]:
            costs.append(between(i - 2, j - 2) + 1)
        return min(costs)

    return between(len(one), len(other))


def closest(
    word: str,
    terms: list[str],
    fuzziness: int | None = None,
    prefix_length: int = 0,
    max_expansions: int = 50,
    transpositions: bool = True,
) -> dict[str, float]:
    """Each with its closeness, which is 1 for the word itself. `terms` are in order."""
    allowed = (len(word) > 2) + (len(word) > 5) if fuzziness is None else fuzziness
    prefix, found = word[:prefix_length], {}
    for term in terms:
        edits = distance(word[len(prefix) :], term[len(prefix) :], transpositions)
        if term.startswith(prefix) and edits <= allowed:
            found[term] = f32(1 - f32(edits / min(len(word), len(term))))
    return dict(sorted(found.items(), key=lambda item: -item[1])[:max_expansions])
