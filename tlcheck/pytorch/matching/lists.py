"""Which tuples of vertices a list holds: the conjunction of the tests that all of them pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, permutations

import numpy as np
import torch
from numpy.typing import NDArray

from tlcheck.pytorch import algebra
from tlcheck.pytorch.inputs.samples import Sample
from tlcheck.pytorch.matching.formulas import Formula, adjacency, distance, equality
from tlcheck.pytorch.terms import EDGE, ONE, ZERO, Term, constant
from tlcheck.pytorch.trace import ids
from tlcheck.pytorch.trace.values import STRIDE, Axis, Listing, Part

# An array for each graph.
Column = tuple[NDArray[np.int64], ...]

MAX_ARITY = 4


@dataclass(frozen=True)
class Listed:
    """`columns[i]` has each entry's vertex at the term index `indices[i]`; `axes` is by graph."""

    columns: tuple[Column, ...]
    indices: tuple[int, ...]
    axes: tuple[Axis, ...]


@dataclass(frozen=True)
class TupleTest:
    """A 0-or-1 term, and on each graph a table with an axis, maybe of size 1, for each index."""

    term: Term
    tables: tuple[NDArray[np.bool_], ...]


def same(first: Column, second: Column) -> bool:
    return all(map(np.array_equal, first, second))


def _listing(origin: str, condition: Term, members: NDArray[np.int64]) -> Listing:
    return Listing((Part(origin, members.shape[1], condition, torch.tensor(members)),))


class ListFinder:
    def __init__(self, samples: Sequence[Sample], definitions: Sequence[Formula]) -> None:
        self._samples, self._definitions = samples, definitions
        self._pairwise = adjacency(samples), equality(samples), distance(samples)
        numbers = tuple(np.arange(sample.n) for sample in samples)
        axes = tuple((_listing("vertices", ONE, own[:, None]),) for own in numbers)
        self.vertices = Listed((numbers,), (0,), axes)

    def of(self, found: Sequence[Column], name: str) -> Listed | None:
        """The list with these vertices, if it has each tuple that meets some condition, once."""
        columns = [c for at, c in enumerate(found) if not any(same(c, d) for d in found[:at])]
        if not 0 < len(columns) <= MAX_ARITY:
            return None
        if len(columns) == 1 and same(columns[0], self.vertices.columns[0]):
            return self.vertices
        arcs = [tuple(sample.arcs[:, end] for sample in self._samples) for end in (0, 1)]
        if len(columns) == 2 and all(any(same(end, c) for c in columns) for end in arcs):
            edges = tuple((_listing("edges", EDGE(0, 1), s.arcs),) for s in self._samples)
            return Listed(tuple(arcs), (0, 1), edges)
        # The slowest first, which is the root of a subgraph.
        columns.sort(key=lambda column: sum(np.count_nonzero(np.diff(own)) for own in column))
        members = [np.stack(own, 1) for own in zip(*columns, strict=True)]
        square = (np.argwhere(np.ones((sample.n, sample.n))) for sample in self._samples)
        if all(map(np.array_equal, members, square)):
            return Listed(tuple(columns), (0, STRIDE), tuple(a * 2 for a in self.vertices.axes))
        if (tests := self._condition(members)) is None:
            return None
        condition = ids.conjunction(test.term for test in tests)
        origin = f"matched {name}" + " × edges" * any(test.term.node == EDGE for test in tests)
        axes = tuple((_listing(origin, condition, own),) for own in members)
        return Listed(tuple(columns), tuple(range(len(columns))), axes)

    def _condition(self, members: Sequence[NDArray[np.int64]]) -> list[TupleTest] | None:
        arity = members[0].shape[1]
        shapes = [(sample.n,) * arity for sample in self._samples]

        def passed(test: TupleTest) -> bool:
            triples = zip(test.tables, shapes, members, strict=True)
            return all(np.broadcast_to(t, shape)[tuple(own.T)].all() for t, shape, own in triples)

        def suffice(tests: Sequence[TupleTest]) -> bool:
            for number, (shape, own) in enumerate(zip(shapes, members, strict=True)):
                tables = (test.tables[number] for test in tests)
                if reduce(np.logical_and, tables, np.ones(shape, dtype=bool)).sum() != len(own):
                    return False
            return True

        kept = list(filter(passed, self._tests(members)))
        if any(len(np.unique(own, axis=0)) < len(own) for own in members) or not suffice(kept):
            return None
        for test in reversed(kept.copy()):
            if suffice(others := [other for other in kept if other is not test]):
                kept = others
        return kept

    def _tests(self, members: Sequence[NDArray[np.int64]]) -> Iterator[TupleTest]:
        """The plainest first."""
        arity, (edge, equal, length) = members[0].shape[1], self._pairwise

        def placed(term: Term, tables: Sequence[NDArray[np.bool_]], at: Sequence[int]) -> TupleTest:
            spare = tuple(range(len(at), arity))
            moved = (np.expand_dims(table[..., 0], spare) for table in tables)
            moved = (np.moveaxis(table, range(len(at)), at) for table in moved)
            return TupleTest(term.renamed(dict(enumerate(at))), tuple(moved))

        choose = permutations if self._samples[0].directed else combinations
        pairs = list(choose(range(arity), 2))
        yield from (placed(edge.term, [t != 0 for t in edge.tables], at) for at in pairs)
        for atom in (equal, edge):
            negated = algebra.negation(atom.term)
            yield from (placed(negated, [t == 0 for t in atom.tables], at) for at in pairs)
        for formula in self._definitions:
            for at in (
                permutations(range(arity), formula.arity) if formula.term.dimension == 1 else ()
            ):
                yield placed(algebra.truth(formula.term), [t != 0 for t in formula.tables], at)
        radii = {}
        for at in pairs:
            tables = zip(length.tables, members, strict=True)
            radii[at] = int(
                max(t[own[:, at[0]], own[:, at[1]]].max(initial=0) for t, own in tables)
            )
        reached = algebra.compare(">=", length.term, ZERO)
        for at in sorted(pairs, key=radii.__getitem__):
            near = algebra.multiply(
                reached, algebra.compare("<=", length.term, constant(radii[at]))
            )
            near = algebra.either(equal.term, edge.term) if radii[at] == 1 else near
            if radii[at] == max(table.max() for table in length.tables):
                near = reached
            yield placed(near, [(t >= 0) & (t <= radii[at]) for t in length.tables], at)
