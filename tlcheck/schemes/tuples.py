"""Tuples of vertices in several graphs at once, and exact numbers for what they see.

A *table* has a number for each tuple of one length: graph after graph, in row-major order. Nothing
is hashed, so two entries of a table are equal exactly when the things that they stand for are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from tlcheck.budget import Budget, OutOfSteps
from tlcheck.graphs.batch import Batch
from tlcheck.graphs.graph import Graph, Ints
from tlcheck.schemes.scheme import APART, BACKWARD, EQUAL, FORWARD, MUTUAL

Pooling = Literal["multiset", "distribution", "set"]

_MOST_ROWS = 2**24
# In array entries, the unit of a budget here: a call into numpy, and numbering one multiset.
_CALL, _MULTISET = 2000, 20


class Rows(NamedTuple):
    """A list of tuples: the graph of each, and a column of vertices for each place."""

    graphs: Ints
    places: tuple[Ints, ...]
    parents: Ints
    """In ascending order, the row of `Tuples.all` that each one extends."""

    def where(self, chosen: np.ndarray) -> Rows:
        places = tuple(column[chosen] for column in self.places)
        return Rows(self.graphs[chosen], places, self.parents[chosen])


class Tuples:
    """Its methods raise OutOfSteps rather than pass the budget or fill the memory."""

    def __init__(self, graphs: Sequence[Graph], budget: Budget) -> None:
        self.graphs, self.budget, self.batch = graphs, budget, Batch.of(graphs)
        self.sizes = np.diff(self.batch.bounds)
        self._around = self.batch.neighbourhoods()
        self._all: dict[int, Rows] = {}

    def all(self, length: int) -> Rows:
        """The tuples of a table."""
        if length not in self._all:
            each = np.arange(len(self.graphs))
            rows = self.extended(self.all(length - 1)) if length else Rows(each, (), each)
            self._all[length] = rows._replace(parents=np.arange(len(rows.graphs)))
        return self._all[length]

    def extended(self, rows: Rows, near: int | None = None) -> Rows:
        """With one more place: every vertex, or the neighbours of the place `near`."""
        if near is None:
            starts, counts = np.zeros_like(rows.graphs), self.sizes[rows.graphs]
        else:
            centres = self.batch.bounds[rows.graphs] + rows.places[near]
            starts, counts = self._around.bounds[centres], np.diff(self._around.bounds)[centres]
        if (total := int(counts.sum())) > _MOST_ROWS:
            raise OutOfSteps
        self.budget.spend(_CALL + total * (len(rows.places) + 3))
        last = np.arange(total) + np.repeat(starts + counts - counts.cumsum(), counts)
        rows = rows.where(np.repeat(np.arange(len(counts)), counts))
        if near is not None:
            last = self._around.neighbours[last] - self.batch.bounds[rows.graphs]
        return rows._replace(places=(*rows.places, last))

    def positions(self, rows: Rows, at: Sequence[int]) -> Ints:
        """For each row, where a table has the tuple of its places `at`."""
        self.budget.spend(_CALL + len(rows.graphs) * len(at))
        entries, sizes = self.sizes ** len(at), self.sizes[rows.graphs]
        found = np.zeros_like(rows.graphs)
        for place in at:
            found = found * sizes + rows.places[place]
        starts: Ints = entries.cumsum() - entries
        return found + starts[rows.graphs]

    def on_arcs(self, values: Ints | int, reverse: bool = False) -> Ints:
        """A table of pairs that has a value for each arc, and 0 elsewhere."""
        owners = self.batch.owners[self.batch.sources]
        ends = (end - self.batch.bounds[owners] for end in (self.batch.sources, self.batch.targets))
        table = np.zeros_like(self.all(2).graphs)
        arcs = Rows(owners, tuple(ends), owners)
        table[self.positions(arcs, (1, 0) if reverse else (0, 1))] = values
        return table

    @cached_property
    def states(self) -> Ints:
        """The state of each pair, as `scheme` numbers them."""
        arcs = self.on_arcs(1) + self.on_arcs(2, reverse=True)
        apart_or_joined = np.array([APART, FORWARD, BACKWARD, MUTUAL])[arcs]
        return np.where(np.equal(*self.all(2).places), EQUAL, apart_or_joined)

    @cached_property
    def distances(self) -> Ints:
        self.budget.spend(10 * (_CALL * len(self.graphs) + int((self.sizes**2).sum())))
        return np.concatenate([graph.distances().ravel() for graph in self.graphs])

    def joint(self, columns: Iterable[Ints], size: int) -> Ints:
        """A number from 0 for each of `size` rows, the same where all the columns agree."""
        keys, span = np.zeros(size, np.int64), 1
        for column in columns:
            self.budget.spend(_CALL + size)
            low = int(column.min(initial=0))
            width = int(column.max(initial=0)) - low + 1
            if span * width >= 2**62:
                keys, column, low, span, width = _ranks(keys), _ranks(column), 0, size, size
            keys, span = keys * width + (column - low), span * width
        self.budget.spend(_CALL + 4 * size)
        return _ranks(keys)

    def pooled(self, members: Ints, parents: Ints, length: int, how: Pooling = "multiset") -> Ints:
        """A table that numbers, for each tuple, what its members show. Members count from 0."""
        size, span = len(self.all(length).graphs), int(members.max(initial=0)) + 1
        self.budget.spend(5 * _CALL + 4 * len(members) + _MULTISET * size)
        keys, counts = np.unique(parents * span + members, return_counts=True)
        owners, kinds = np.divmod(keys, span)
        if how == "set":
            counts[:] = 1
        elif how == "distribution":
            divisors = np.zeros(size, np.int64)
            np.gcd.at(divisors, owners, counts)
            counts //= divisors[owners]
        written = np.stack([kinds, counts], axis=1).astype(np.int32).tobytes()
        bounds = pairwise((8 * np.searchsorted(owners, np.arange(size + 1))).tolist())
        seen: dict[bytes, int] = {}
        return np.array([seen.setdefault(written[a:b], len(seen)) for a, b in bounds], np.int64)


def _ranks(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def class_count(tables: Iterable[Ints]) -> int:
    """For tables that number their classes from 0."""
    return sum(int(table.max(initial=-1)) + 1 for table in tables)
