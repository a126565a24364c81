"""The rounds of CR and folklore k-WL, with 64-bit hashes for colours.

Each hash is a fixed function of the true colour, computed exactly, so it is the same in every
graph and process, and a collision can only merge two colours.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tlcheck.graphs.atoms import atom_entries, atomic_type
from tlcheck.graphs.batch import Batch
from tlcheck.graphs.graph import Floats, Graph, Ints

Hashes = NDArray[np.uint64]

# Salts keep the roles of a hash apart. Places in a tuple and feature columns count on from theirs.
_VERTEX, _ARC, _INCOMING, _OWN, _MEMBER, _PLACE, _COLUMN = 1, 2, 3, 4, 5, 100, 1000
_ONE_THREAD_PRODUCTS = 2**18


def mix(values: Hashes, salt: int = 0) -> Hashes:
    """A scrambling bijection on 64-bit words, another for each salt (SplitMix64's finaliser)."""
    mixed = values + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def multisets(members: Hashes, bounds: Ints) -> Hashes:
    """A hash of each stretch `members[bounds[i]:bounds[i + 1]]` that ignores its order."""
    running = np.zeros(len(members) + 1, dtype=np.uint64)
    np.cumsum(mix(members, _MEMBER), out=running[1:])
    return np.diff(running[bounds])


def distinct_counts(rows: Hashes) -> Ints:
    """How many different hashes each row has."""
    ordered = np.sort(rows, axis=1)
    counts: Ints = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) + (rows.shape[1] > 0)
    return counts


class VertexRounds:
    """CR (k = 0) or 1-WL on any graphs, in time and memory linear in their edges."""

    def __init__(self, graphs: Sequence[Graph], k: int) -> None:
        batch = Batch.of(graphs)
        self.k, self.bounds, self.owners = k, batch.bounds, batch.owners
        self.around = batch.neighbourhoods()
        # The appended entry stands at index -1, for an absent arc.
        arcs = np.append(feature_hashes(batch.edge_features, _ARC), np.uint64(0))
        self.pair_types = mix(
            arcs[self.around.outgoing] + mix(arcs, _INCOMING)[self.around.incoming]
        )
        self.colours = feature_hashes(batch.vertex_features, _VERTEX)

    def step(self) -> None:
        old, around = self.colours, self.around
        seen = multisets(self.pair_types + old[around.neighbours], around.bounds)
        if self.k == 1:
            # Given a vertex and its neighbours, the whole graph says what its non-neighbours say.
            seen += mix(self.graph_hashes())[self.owners]
        self.colours = mix(mix(old, _OWN) + seen)

    def graph_hashes(self) -> Hashes:
        return multisets(self.colours, self.bounds)

    def class_counts(self) -> Ints:
        palette, ranks = np.unique(self.colours, return_inverse=True)
        holders = np.unique(self.owners * len(palette) + ranks) // max(len(palette), 1)
        return np.bincount(holders, minlength=len(self.bounds) - 1)


class TupleRounds:
    """k-WL for k ≥ 2 on graphs of one size. `colours` has an axis of graphs, then k of vertices."""

    def __init__(self, graphs: Sequence[Graph], k: int) -> None:
        batch, n = Batch.of(graphs), graphs[0].n
        self.k, self.n = k, n
        labels, arcs = (
            feature_hashes(batch.vertex_features, _VERTEX),
            feature_hashes(batch.edge_features, _ARC),
        )
        atoms = atom_entries(batch, labels, arcs).reshape(len(graphs), n, n)
        types = np.zeros((len(graphs),) + (n,) * k, dtype=np.uint64)
        for place, entries in enumerate(atomic_type(atoms, np.indices((n,) * k, sparse=True))):
            types += mix(entries, _PLACE + place)
        self.colours = mix(types)

    def step(self) -> None:
        """Hash the multiset over u as the sum over u of a product, with one factor for each place.

        Different multisets give different polynomials in the factors, which random values tell
        apart. The atomic type of (v, u) is left out: for k ≥ 2 the k + 1 colours determine it.
        """
        factors = [mix(self.colours, _PLACE + i) for i in range(self.k)]
        seen = _matrix_products(*factors) if self.k == 2 else _contraction(factors)
        self.colours = mix(mix(self.colours, _OWN) + seen)

    def graph_hashes(self) -> Hashes:
        hashes: Hashes = self._by_graph(mix(self.colours, _MEMBER)).sum(axis=1, dtype=np.uint64)
        return hashes

    def class_counts(self) -> Ints:
        return distinct_counts(self._by_graph(self.colours))

    def _by_graph(self, values: Hashes) -> Hashes:
        return values.reshape(len(values), self.n**self.k)


def feature_hashes(table: Floats, salt: int) -> Hashes:
    """A hash of each row, to which a column of ones adds nothing, like a column that is absent."""
    total, one = np.zeros(len(table), dtype=np.uint64), np.ones(1).view(np.uint64)
    for j, column in enumerate(table.view(np.uint64).T):
        total += mix(column, _COLUMN + j) - mix(one, _COLUMN + j)
    return mix(total, salt)


def _matrix_products(first: Hashes, second: Hashes) -> Hashes:
    """The sum over u of second[x, u] * first[u, y], once for each 16-bit quarter of the words.

    Factors lie in 1..2^16, so below 2^21 vertices every partial sum is an integer that float64
    holds exactly, in whatever order BLAS adds.
    """
    left, right = (
        words.astype("<u8", order="C", copy=False)[..., None].view("<u2")
        for words in (second, first)
    )
    seen = np.zeros(first.shape, dtype=np.uint64)
    for quarter in range(4):
        product = _product(left[..., quarter] + 1.0, right[..., quarter] + 1.0)
        seen *= np.uint64(0xD6E8FEB86659FD93)
        seen += product.astype(np.int64).view(np.uint64)
    return seen


def _product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, with small matrices cut into strips that OpenBLAS keeps on one thread.

    On a busy machine its threads wait for each other ten times longer than such a product takes.
    """
    n = left.shape[-1]
    strip = _ONE_THREAD_PRODUCTS // max(n * n, 1)
    if not 4 <= strip < n:
        return left @ right
    return np.concatenate([left[:, i : i + strip] @ right for i in range(0, n, strip)], axis=1)


def _contraction(factors: Sequence[Hashes]) -> Hashes:
    """The sum over u of the product of factors[i] with u in place i, modulo 2^64."""
    k = len(factors)
    graph, u = k, k + 1
    operands: list[Any] = []
    for i, factor in enumerate(factors):
        # Odd factors lose no bits in a product, and with u last the inner loop is contiguous.
        odd = np.ascontiguousarray(np.moveaxis(factor, i + 1, -1)) | np.uint64(1)
        operands += [odd, [graph, *(j for j in range(k) if j != i), u]]
    seen: Hashes = np.einsum(*operands, [graph, *range(k)])
    return seen
