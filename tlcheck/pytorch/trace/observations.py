"""What a trace notes for verification: results on the way to the outputs, and the work done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from torch import Tensor

from tlcheck.pytorch.terms import ASKED, Node, Undefined, reachable
from tlcheck.pytorch.trace.values import Value

# Entries of all the stages that are compared, each as a table over all tuples of vertices.
MAX_ENTRIES = 4 * 10**6


@dataclass
class Observations:
    """`stages` are the results of aggregations and of operators that were given an infinity or NaN.

    An output can hide a fault in one behind a small factor or a `relu`. `entries` counts the
    numbers computed, by how they grow: a power of the vertices, and one of the edges.
    """

    stages: list[tuple[Value, Tensor]] = field(default_factory=list)
    entries: Counter[tuple[int, int]] = field(default_factory=Counter)

    def count(self, value: Value, entries: int) -> None:
        parts = [max(s.parts, key=lambda part: part.arity) for s in value.listings if s.parts]
        parts = [part for part in parts if part.origin != "pairs"]
        edges = sum(part.origin.count("edges") for part in parts)
        self.entries[sum(part.arity for part in parts) - 2 * edges, edges] += entries

    def work(self, more_vertices: float, more_edges: float) -> float:
        """The numbers that would be computed on a graph that is larger by these factors."""
        return sum(n * more_vertices**a * more_edges**b for (a, b), n in self.entries.items())

    def needed_by(self, outputs: Iterable[Value], n: int) -> list[tuple[Value, Tensor]]:
        """The stages that a spec of these outputs computes, evenly thinned if they are many."""
        roots = [term.node for value in outputs for term in value.blocks.values()]
        computed = {node for node in reachable(roots) if node.children} - set(roots)
        found: dict[tuple[Node, ...], tuple[Value, Tensor]] = {}
        total = 0
        for value, tensor in self.stages:
            nodes = tuple(term.node for term in value.blocks.values())
            conditions = {part.condition.node for part in value.parts} - computed - {ASKED}
            entries = n**value.arity * value.dimension
            plain = not any(isinstance(node, Undefined) for node in reachable(conditions))
            if nodes and computed.issuperset(nodes) and plain and entries < MAX_ENTRIES:
                total += entries * (nodes not in found)
                found[nodes] = value, tensor
        return list(found.values())[:: total // MAX_ENTRIES + 1]
