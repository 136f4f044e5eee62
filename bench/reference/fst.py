"""A minimal acyclic transducer from sorted terms to their ordinals.

Daciuk, Mihov, Watson and Watson, "Incremental construction of minimal acyclic finite-state
automata" (2000). Each arc's output is the number of terms that sort before those that take it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class _State(NamedTuple):
    final: bool
    arcs: dict[int, tuple[int, int]]  # label: output, target
    terms: int


class _Unfinished:
    """A state on the last term's path, which later terms may still add arcs to."""

    def __init__(self) -> None:
        self.final = False
        self.arcs: list[tuple[int, int]] = []  # label, target


class Fst:
    def __init__(self, sorted_terms: Iterable[bytes]) -> None:
        self._states: list[_State] = []
        self._register: dict[object, int] = {}
        path, last = [_Unfinished()], b""
        for term in sorted_terms:
            shared = 0
            while shared < min(len(term), len(last)) and term[shared] == last[shared]:
                shared += 1
            self._freeze_suffix(path, last, shared)
            path.extend(_Unfinished() for _ in term[shared:])
            path[-1].final = True
            last = term
        self._freeze_suffix(path, last, 0)
        self._root = self._freeze(path[0])
        self._register.clear()

    def _freeze_suffix(self, path: list[_Unfinished], term: bytes, kept: int) -> None:
        for label in reversed(term[kept:]):
            target = self._freeze(path.pop())
            path[-1].arcs.append((label, target))

    def _freeze(self, state: _Unfinished) -> int:
        """The number of the one state that accepts the same suffixes."""
        key = (state.final, *state.arcs)
        if key not in self._register:
            arcs, terms = {}, int(state.final)
            for label, target in state.arcs:
                arcs[label] = (terms, target)
                terms += self._states[target].terms
            self._register[key] = len(self._states)
            self._states.append(_State(state.final, arcs, terms))
        return self._register[key]

    def _walk(self, prefix: bytes) -> tuple[_State, int] | None:
        state, ordinal = self._states[self._root], 0
        for label in prefix:
            if label not in state.arcs:
                return None
            output, target = state.arcs[label]
            state, ordinal = self._states[target], ordinal + output
        return state, ordinal

    def get(self, term: bytes) -> int | None:
        reached = self._walk(term)
        return reached[1] if reached and reached[0].final else None

    def starting_with(self, prefix: bytes) -> Iterator[tuple[bytes, int]]:
        """Terms and their ordinals, in order."""
        reached = self._walk(prefix)
        stack = [(prefix, *reached)] if reached else []
        while stack:
            term, state, ordinal = stack.pop()
            if state.final:
                yield term, ordinal
            for label, (output, target) in reversed(state.arcs.items()):
                stack.append((term + bytes([label]), self._states[target], ordinal + output))
