"""How often a phrase occurs in a document, from its terms' positions there."""

import heapq

from bench.reference.similarity import f32


def exact_freq(positions: list[list[int]]) -> float:
    starts = [{position - offset for position in own} for offset, own in enumerate(positions)]
    return len(set.intersection(*starts))


def sloppy_freq(positions: list[list[int]], slop: int) -> float:
    """Each occurrence that is at most `slop` moves from exact counts 1 / (1 + moves).

    Each position of a term proposes a start for the phrase, and an occurrence's moves are the
    spread of its terms' proposals. The term that is furthest behind catches up as far as it can
    without passing another; that is an occurrence; then it passes. The terms must all differ.
    """
    starts = [[position - offset for position in own] for offset, own in enumerate(positions)]
    heap = sorted((own[0], term, 0) for term, own in enumerate(starts))
    front, freq = heap[-1][0], 0.0
    while True:
        _, term, at = heapq.heappop(heap)
        own = starts[term]
        while at + 1 < len(own) and own[at + 1] <= heap[0][0]:
            at += 1
        if (moves := front - own[at]) <= slop:
            freq = f32(freq + f32(1 / (1 + moves)))
        if at + 1 == len(own):
            return freq
        front = max(front, own[at + 1])
        heapq.heappush(heap, (own[at + 1], term, at + 1))
