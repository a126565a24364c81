"""The named tests on collections of graphs, with 64-bit hashes for colours.

As in `graphs.hashing`, a hash is a fixed function of the true colour, and a multiset is a sum of
products with a factor for each leaf. A move along edges is then a product with a sparse matrix, so
a round of a local test on pairs takes time in proportion to vertices × edges.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np

from tlcheck.graphs import graph_colours
from tlcheck.graphs.batch import Batch, check_memory
from tlcheck.graphs.graph import Graph, Ints
from tlcheck.graphs.hashing import Hashes, distinct_counts, feature_hashes, mix
from tlcheck.graphs.refinement import batches, until_stable
from tlcheck.schemes.running import WHOLE_GRAPH
from tlcheck.schemes.scheme import APART, BACKWARD, EQUAL, FORWARD, MUTUAL, Leaf, Part, Sort
from tlcheck.schemes.tests import Test

_ONE = np.uint64(1)
_BYTES_FOR_A_TUPLE = 96
_STRIDE = 13


def hashed_colours(graphs: Sequence[Graph], test: Test, rounds: int | None = None) -> list[int]:
    """For each graph a hash of its colour, which compares across calls and processes."""
    if test.is_folklore:
        return graph_colours(graphs, test.k, rounds)
    for graph in graphs:
        check_memory([graph], test.name, _BYTES_FOR_A_TUPLE * graph.n**test.k)
    colours = np.zeros(len(graphs), np.uint64)
    for members in batches(graphs, test.k):
        if graphs[members[0]].n:
            colours[members] = until_stable(
                _SchemeRounds([graphs[i] for i in members], test), rounds
            )
    return list(colours.tolist())


@cache
def _along_edges(part: Part) -> tuple[int, Part, Part]:
    """A local move's centre, its leaves on the edge, and the others, which lack the centre."""
    ((centre, w, _),) = part.guards
    on_edge = frozenset(leaf for leaf in part.leaves if set(leaf.at) <= {centre, w})
    return centre, part._replace(leaves=on_edge), part._replace(leaves=part.leaves - on_edge)


@cache
def _axes(at: tuple[int, ...], axes: int) -> tuple[list[int], tuple[slice | None, ...]]:
    """The order of a leaf's axes, and the index that adds one for each other variable."""
    spread = (slice(None) if v in at else None for v in range(axes))
    return [axes, *sorted(set(at))], (slice(None), *spread)


class _SchemeRounds:
    """Graphs of one size. An array has an axis of graphs, then one for each variable of a part."""

    def __init__(self, graphs: Sequence[Graph], test: Test) -> None:
        self.graphs, self.batch, self.n = graphs, Batch.of(graphs), graphs[0].n
        self.around = self.batch.neighbourhoods()
        centres = np.repeat(np.arange(len(self.batch.owners)), np.diff(self.around.bounds))
        self.near = (*np.divmod(centres, self.n), self.around.neighbours % self.n)
        self.own, *self.pooled = *test.sorts(WHOLE_GRAPH), test.view(WHOLE_GRAPH, 0)
        self.tables: dict[Sort, Hashes] = {}
        self._splits, self._has_split = np.zeros(len(graphs), np.int64), np.ones(len(graphs), bool)
        self._matrices: dict[Part, Any] = {}
        self._atoms: dict[tuple[Part, int | None], Hashes] = {}
        start, *self.parts = self.own.ways[0]
        self.keys = mix(np.arange(len(self.parts), dtype=np.uint64)) | _ONE
        self.tables[self.own] = mix(self._product(start, self.own.arity))

    def step(self) -> None:
        seen = self.tables[self.own].copy()
        for key, part in zip(self.keys, self.parts, strict=True):
            seen += key * self._seen(part, self.own.arity)
        before, self.tables[self.own] = self.tables[self.own], mix(seen)
        self._note_splits(before, self.tables[self.own])

    def graph_hashes(self) -> Hashes:
        for sort in self.pooled:
            self.tables[sort] = mix(self._seen(sort.ways[0][0], sort.arity))
        return self.tables[self.pooled[-1]]

    def class_counts(self) -> Ints:
        """In their place, each graph's rounds that split a class, which rise just when they do."""
        return self._splits.copy()

    def _note_splits(self, before: Hashes, after: Hashes) -> None:
        """Most rounds split a class even of a sample, which spares sorting all the tuples."""
        old, new = (table.reshape(len(self.graphs), -1) for table in (before, after))
        has_split = distinct_counts(new[:, ::_STRIDE]) > distinct_counts(old[:, ::_STRIDE])
        if (unsure := ~has_split & self._has_split).any():
            has_split[unsure] = distinct_counts(new[unsure]) > distinct_counts(old[unsure])
        self._splits += has_split
        self._has_split = has_split

    def _seen(self, part: Part, arity: int) -> Hashes:
        if not part.guards:
            product = self._product(part, arity + len(part.hidden))
            return product.sum(axis=-1, dtype=np.uint64) if part.hidden else product
        centre, on_edge, rest = _along_edges(part)
        matrix = self._matrices.get(part)
        if matrix is None:
            from scipy.sparse import csr_array

            weights = mix(self._product(on_edge, 0, centre)) | _ONE
            shape = (len(self.batch.owners),) * 2
            matrix = csr_array((weights, self.around.neighbours, self.around.bounds), shape)
            if all(leaf.sort.kind != "colour" for leaf in on_edge.leaves):
                self._matrices[part] = matrix
        # The hidden variable takes the axis of the centre, and both are brought to the front.
        table = self._product(rest, arity + 1).swapaxes(centre + 1, -1)[..., 0]
        table = table.swapaxes(1, centre + 1)
        sums: Hashes = (matrix @ table.reshape(len(self.batch.owners), -1)).reshape(table.shape)
        return sums.swapaxes(1, centre + 1)

    def _product(self, part: Part, axes: int, centre: int | None = None) -> Hashes:
        """A part's colour times an odd factor for its atoms: at every tuple, or along the edges.

        No part of a named test has two colours left once those on its edge are set apart.
        """

        def read(leaf: Leaf) -> Hashes:
            table = self._table(leaf.sort)
            if centre is not None:
                graph, near, far = self.near
                return np.asarray(table[graph, *(near if v == centre else far for v in leaf.at)])
            order, spread = _axes(leaf.at, axes)
            if [axes, *leaf.at] != order:
                table = np.einsum(table, [axes, *leaf.at], order)
            return table[spread]

        atoms = [leaf for leaf in part.leaves if leaf.sort.kind != "colour"]
        factors = [read(leaf) for leaf in part.leaves.difference(atoms)]
        assert len(factors) <= 1
        if atoms and (part, centre) not in self._atoms:
            atoms.sort(key=lambda leaf: (leaf.sort.name, leaf.at))
            keys = mix(np.arange(len(atoms), dtype=np.uint64), 1) | _ONE
            terms = (key * read(leaf) for key, leaf in zip(keys, atoms, strict=True))
            self._atoms[part, centre] = mix(reduce(np.add, terms)) | _ONE
        return reduce(np.multiply, [*factors, self._atoms[part, centre]] if atoms else factors)

    def _table(self, sort: Sort) -> Hashes:
        if sort not in self.tables:
            self.tables[sort] = self._atom(sort).astype(np.uint64, copy=False)
        return self.tables[sort]

    def _atom(self, sort: Sort) -> np.ndarray:
        if sort.kind == "label":
            return feature_hashes(self.batch.vertex_features, 0).reshape(-1, self.n)
        if sort.kind == "feature":
            return self._on_arcs(feature_hashes(self.batch.edge_features, 0))
        if sort.kind == "distance":
            return np.stack([graph.distances() for graph in self.graphs])
        return np.asarray(self._states & int(sort) > 0)

    @cached_property
    def _states(self) -> np.ndarray:
        arcs = self._on_arcs(np.ones(1, np.int8))
        states = np.array([APART, FORWARD, BACKWARD, MUTUAL], np.int8)[
            arcs + 2 * arcs.swapaxes(1, 2)
        ]
        return np.where(np.eye(self.n, dtype=bool), np.int8(EQUAL), states)

    def _on_arcs(self, values: np.ndarray) -> np.ndarray:
        table = np.zeros((len(self.batch.owners), self.n), values.dtype)
        table[self.batch.sources, self.batch.targets % self.n] = values
        return table.reshape(-1, self.n, self.n)
