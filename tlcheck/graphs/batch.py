"""Several graphs laid side by side, so that one array operation refines them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tlcheck.diagnostics import Diagnostic, InputError
from tlcheck.graphs.graph import Floats, Graph, Ints, Origin

MAX_BYTES = 4 * 2**30
MAX_K = 24


class TooLargeError(InputError):
    """A test would need more memory than `MAX_BYTES`."""


def check_test(k: int, rounds: int | None) -> None:
    if k < 0 or (rounds is not None and rounds < 0):
        raise ValueError("k and the number of rounds cannot be negative")
    if k > MAX_K:
        message = f"{k}-WL is past the limit of {MAX_K}-WL."
        hint = "Use a lower k. On graphs of n vertices, n-WL already decides isomorphism."
        raise TooLargeError(Diagnostic("TL419", "error", message, "<graphs>", hint=hint))


def check_memory(graphs: Sequence[Graph], test: str, size: int) -> None:
    """Refuse to run a test on these graphs if `size` bytes are too many."""
    if size > MAX_BYTES:
        largest = max(graphs, key=lambda graph: graph.n)
        at = largest.origin or Origin("<graphs>")
        message = (
            f"{test} on {largest.n:,} vertices needs about {size / 2**30:,.1f} GiB of memory, "
            f"and the limit is {MAX_BYTES // 2**30} GiB."
        )
        hint = "Use a weaker test or smaller graphs. CR and 1-WL need memory only for the edges."
        raise TooLargeError(at.diagnostic("TL419", message, hint))


@dataclass(frozen=True)
class Neighbourhoods:
    """The pairs (centre, neighbour) joined in either direction, sorted by centre.

    Those of vertex v are at `bounds[v]:bounds[v + 1]`. `outgoing` and `incoming` give the number of
    the arc from and to the centre, or -1 where there is none.
    """

    bounds: Ints
    neighbours: Ints
    outgoing: Ints
    incoming: Ints


@dataclass(frozen=True)
class Batch:
    """A disjoint union. Graph i has the vertices `bounds[i]:bounds[i + 1]`.

    Missing feature columns are ones, as they are to a spec, so the tables are rectangular.
    """

    bounds: Ints
    owners: Ints
    sources: Ints
    targets: Ints
    symmetric: bool
    vertex_features: Floats
    edge_features: Floats

    @staticmethod
    def of(graphs: Sequence[Graph]) -> Batch:
        sizes = [graph.n for graph in graphs]
        arcs = [len(graph.sources) for graph in graphs]
        bounds = np.cumsum([0, *sizes])
        shifts = np.repeat(bounds[:-1], arcs)
        return Batch(
            bounds,
            np.repeat(np.arange(len(graphs)), sizes),
            np.concatenate([graph.sources for graph in graphs]) + shifts,
            np.concatenate([graph.targets for graph in graphs]) + shifts,
            not any(graph.directed for graph in graphs),
            _stacked([graph.vertex_features for graph in graphs], sizes),
            _stacked([graph.edge_features for graph in graphs], arcs),
        )

    def neighbourhoods(self) -> Neighbourhoods:
        n, arcs = len(self.owners), np.arange(len(self.sources))
        if self.symmetric:
            # The reverse arc has the same features, so an arc can stand for it.
            centres, neighbours, outgoing, incoming = self.sources, self.targets, arcs, arcs
        else:
            both = [self.sources * n + self.targets, self.targets * n + self.sources]
            pairs, places = np.unique(np.concatenate(both), return_inverse=True)
            centres, neighbours = np.divmod(pairs, n)
            outgoing, incoming = np.full((2, len(pairs)), -1)
            outgoing[places[: len(arcs)]] = incoming[places[len(arcs) :]] = arcs
        bounds = np.concatenate([[0], np.bincount(centres, minlength=n).cumsum()])
        return Neighbourhoods(bounds, neighbours, outgoing, incoming)


def _stacked(tables: Sequence[Floats | None], lengths: Sequence[int]) -> Floats:
    width = max((table.shape[1] for table in tables if table is not None), default=0)
    stack, start = np.ones((sum(lengths), width)), 0
    if width:
        for table, length in zip(tables, lengths, strict=True):
            if table is not None:
                stack[start : start + length, : table.shape[1]] = table
            start += length
    return stack
