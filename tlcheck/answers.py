"""What `compare`, `count` and `witness` return. These classes are public."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from click import unstyle

from tlcheck.graphs import Graph
from tlcheck.report import comparison, counting, notebook, witnesses

if TYPE_CHECKING:
    from tlcheck.separation import InputPair
    from tlcheck.separation.comparison import Comparison as FoundComparison
    from tlcheck.separation.counting import PatternCount
    from tlcheck.separation.probes import Raised


def _networkx(graph: Graph) -> Any:
    import networkx

    result: Any = networkx.DiGraph() if graph.directed else networkx.Graph()
    result.add_nodes_from(range(graph.n))
    arcs = list(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
    result.add_edges_from(arcs)
    for v, row in enumerate([] if graph.vertex_features is None else graph.vertex_features):
        result.nodes[v]["features"] = row.tolist()
    for number, row in enumerate([] if graph.edge_features is None else graph.edge_features):
        result.edges[arcs[number]]["features"] = row.tolist()
    return result


class Witness:
    """Two networkx graphs, each with a tuple of its vertices, that one side alone tells apart."""

    def __init__(self, pair: InputPair, raised: Raised = ()) -> None:
        self._pair, self.tuples, self.description = pair, pair.tuples, pair.description
        self.constants = witnesses.constants_json(raised)

    @property
    def graphs(self) -> tuple[Any, Any]:
        return _networkx(self._pair.graphs[0]), _networkx(self._pair.graphs[1])

    def __repr__(self) -> str:
        return f"<Witness: {self.description}>"

    def __str__(self) -> str:
        return witnesses.witness_text(self._pair, "")

    def _repr_html_(self) -> str:
        return notebook.witness(self._pair)


class Comparison:
    """For each direction True if it is proved, False if there is a witness, and None if open."""

    def __init__(self, found: FoundComparison, left: str, right: str) -> None:
        self._found = found, left, right
        self.verdict, self.connected, self.wide = found.verdict, found.connected, found.wide
        self.left_at_most_right, self.right_at_most_left = found.left.at_most, found.right.at_most
        self.left_only, self.right_only = (
            Witness(way.witness, way.witness.constants) if way.witness else None
            for way in (found.left, found.right)
        )

    def __repr__(self) -> str:
        return f"<Comparison: {next(comparison.passages(*self._found)).headline}>"

    def __str__(self) -> str:
        return unstyle(comparison.comparison_text(*self._found))

    def _repr_html_(self) -> str:
        return "".join(
            notebook.paragraph(headline, bold=True)
            + notebook.paragraph(" ".join(sentences))
            + (notebook.witness(witness) if witness else "")
            for headline, sentences, witness in comparison.passages(*self._found)
        )


@dataclass(frozen=True)
class Count:
    """Whether an output, or a test, counts a pattern. None is open."""

    output: str
    pattern: Any = field(repr=False)
    counted: bool | None
    connected: bool
    wide: bool
    witness: Witness | None


def _count(own: PatternCount) -> Count:
    witness, pattern = Witness(own.witness) if own.witness else None, _networkx(own.graph)
    return Count(own.subject, pattern, own.counted, own.connected, own.wide, witness)


class Counts(list[Count]):
    """A `Count` for each output and pattern, in order."""

    def __init__(self, report: counting.CountsReport) -> None:
        super().__init__(map(_count, report.counts))
        self._report = report

    def __repr__(self) -> str:
        return f"<Counts: {' '.join(map(self._report.headline, self._report.found))}>"

    def __str__(self) -> str:
        return unstyle(self._report.text())

    def _repr_html_(self) -> str:
        report = self._report
        blocks = [
            notebook.paragraph(report.headline(counts), bold=True)
            + notebook.table(counting.HEADER, map(report.row, counts))
            for counts in report.found
        ]
        blocks.append(notebook.paragraph(" ".join(report.notes())))
        for pair, number in report.witnesses.items():
            blocks.append(notebook.folded(f"Witness {number}", notebook.witness(pair)))
        return "".join(blocks)
