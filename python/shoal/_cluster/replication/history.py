"""Where two copies' histories part, from the first sequence number of each term in them.

The method is that of Kafka's leader epochs (KIP-101 and KIP-279).
"""

from __future__ import annotations

from shoal._records.shard import TermStart

Terms = list[TermStart]
"""The terms of a history, oldest first."""


def common_point(primary: Terms, replica: Terms, replica_max_seq_no: int) -> int:
    """The last sequence number up to which the two hold the same operations, or -1.

    The primary's last term is its present one and has no end, so the answer stays right however
    late it is asked: the replica keeps all that it has had from this primary since.
    """
    ours, theirs = _ends(primary, replica_max_seq_no), _ends(replica, replica_max_seq_no)
    return max((min(end, theirs[term]) for term, end in ours.items() if term in theirs), default=-1)


def _ends(terms: Terms, last_end: int) -> dict[int, int]:
    ends = [first - 1 for _, first in terms[1:]]
    return {term: end for (term, _), end in zip(terms, [*ends, last_end], strict=False)}
