"""Formats that declare n vertices and number them from 1: DIMACS and PACE, METIS, and Pajek."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tlcheck.diagnostics import InputError
from tlcheck.graphs.graph import Origin
from tlcheck.graphs.readers.attributes import Record, as_text, record_attributes
from tlcheck.graphs.readers.rows import is_number
from tlcheck.graphs.readers.source import GraphFile, Options, quoted
from tlcheck.graphs.readers.tables import GraphTables

_WHOLE = re.compile(r"[0-9]{1,18}")
_PAJEK_WORD = re.compile(r'"[^"]*"|\S+')
_PAJEK_EDGES = re.compile(r"\*(?:matrix|(?:arcs|edges)(?:list)?)")
# What a project file holds beside its networks.
_PAJEK_TABLES = "*partition", "*vector", "*permutation", "*cluster", "*hierarchy"
_NOTHING: Record = {}


@dataclass
class _Numbered:
    """The graphs of a file, gathered line by line, with their vertices numbered through."""

    file: GraphFile
    syntax: str
    """How the format is written, as the hint of every error."""
    n: int = 0
    """The size of the latest graph, whose vertices start at `first`."""
    first: int = 0
    line: int = 1
    sizes: list[int] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    vertex_records: dict[int, Record] = field(default_factory=dict)
    vertex_lines: dict[int, int] = field(default_factory=dict)
    ends: list[int] = field(default_factory=list)
    edge_records: list[Record] = field(default_factory=list)
    edge_lines: list[int] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        for line, text in enumerate(self.file.text().split("\n"), 1):
            if not text.lstrip().startswith(("%", "#")):
                self.line = line
                yield text

    def error(self, message: str, code: str = "TL403") -> InputError:
        return self.file.error(self.line, code, message, self.syntax)

    def whole(self, word: str) -> int:
        if not _WHOLE.fullmatch(word):
            raise self.error(f"{quoted(word)} is not a whole number.")
        return int(word)

    def declare(self, n: int) -> None:
        self.first, self.n = self.first + self.n, n
        self.file.check_limit(self.line, self.first + n, "vertices")
        self.sizes.append(n)
        self.origins.append(self.file.at(self.line))

    def vertex(self, word: str) -> int:
        if not 1 <= (number := self.whole(word)) <= self.n:
            raise self.error(f"There is no vertex {number} among 1 to {self.n:,}.", "TL406")
        return self.first + number - 1

    def describe(self, vertex: int, record: Record) -> None:
        if vertex in self.vertex_records:
            raise self.error(f"The vertex {vertex - self.first + 1} is declared twice.", "TL412")
        self.vertex_records[vertex], self.vertex_lines[vertex] = record, self.line

    def join(self, source: int, target: int, weight: Sequence[str] = ()) -> None:
        self.ends += source, target
        self.edge_records.append({"weight": _value(weight)} if weight else _NOTHING)
        self.edge_lines.append(self.line)

    def tables(self, directed: Sequence[bool], aside: Sequence[str] = ()) -> GraphTables:
        vertices = range(self.first + self.n)
        records = [self.vertex_records.get(vertex, _NOTHING) for vertex in vertices]
        names: list[str] = []
        for n in self.sizes:
            own = records[len(names) : len(names) + n]
            given = [as_text(record.get("name", i)) for i, record in enumerate(own, 1)]
            names += given if len(set(given)) == n else map(str, range(1, n + 1))
        vertex_places = self.file.places([self.vertex_lines.get(v, 1) for v in vertices])
        edge_places = self.file.places(self.edge_lines)
        return GraphTables(
            self.sizes,
            directed,
            self.origins,
            np.array(self.ends, np.int64).reshape(-1, 2),
            edge_places,
            vertex_places,
            names,
            record_attributes("vertex", records, vertex_places, aside),
            record_attributes("edge", self.edge_records, edge_places),
        )


def _value(words: Sequence[str]) -> Any:
    return list(map(float, words)) if all(map(is_number, words)) else " ".join(words)


def read_dimacs(file: GraphFile, options: Options) -> GraphTables:
    graph = _Numbered(file, "Write `p edge VERTICES EDGES`, then `e U V` or `U V` for each edge.")
    promised, marks = None, set()
    for mark, *rest in filter(None, map(str.split, graph.lines())):
        if mark == "c":
            continue
        if mark == "p" and promised is None:
            # These problems list clauses or sets, and `ocr` counts its two sides apart.
            if len(rest) != 3 + (rest[:1] == ["ocr"]) or rest[0] in ("cnf", "wcnf", "hs", "htd"):
                raise graph.error("This `p` line does not declare a graph.")
            *sides, promised = map(graph.whole, rest[1:])
            graph.declare(sum(sides))
        elif promised is None:
            raise graph.error("This line stands above the `p` line.")
        elif mark in ("n", "v") and len(rest) > 1:
            graph.describe(graph.vertex(rest[0]), {"weight": _value(rest[1:])})
        else:
            words = rest if mark in ("e", "a") else [mark, *rest]
            if len(words) < 2 or (len(words) > 2 and mark not in ("e", "a")):
                raise graph.error("This line is not one edge.")
            marks.add(mark == "a")
            if len(marks) > 1:
                raise graph.error("This file has both arcs and edges.")
            graph.join(graph.vertex(words[0]), graph.vertex(words[1]), words[2:])
    if promised is None:
        raise graph.error("There is no `p` line.")
    # The colouring benchmarks disagree on whether an edge counts once or twice.
    if (found := len(graph.edge_lines)) not in (promised, 2 * promised) and 2 * found != promised:
        raise graph.error(f"The file has {found:,} edges, and its `p` line says {promised:,}.")
    return graph.tables(directed=[True in marks])


def read_metis(file: GraphFile, options: Options) -> GraphTables:
    syntax = "Write `VERTICES EDGES`, then a line of neighbours for each vertex."
    graph = _Numbered(file, syntax + " For an edge list, use `--graph-format edges`.")
    rows = map(str.split, graph.lines())
    head = list(map(graph.whole, next(filter(None, rows), [])))
    if not 2 <= len(head) <= 4 or not re.fullmatch("[01]{3}", flags := f"{[*head, 0][2]:03}"):
        raise graph.error("This is not the first line of a METIS file.")
    graph.declare(head[0])
    has_size, has_weights, has_edge_weights = map(int, flags)
    start, step = has_size + has_weights * (head[3] if head[3:] else 1), 1 + has_edge_weights
    vertex = -1
    for vertex, words in enumerate(rows):
        if vertex >= graph.n and not words:
            continue
        if vertex >= graph.n or len(words) < start or (len(words) - start) % step:
            raise graph.error("This line does not fit what the first one declares.")
        parts = {"size": words[:has_size], "weight": words[has_size:start]}
        graph.describe(vertex, {name: _value(part) for name, part in parts.items() if part})
        for i in range(start, len(words), step):
            graph.join(vertex, graph.vertex(words[i]), words[i + 1 : i + step])
    arcs = set(zip(graph.ends[::2], graph.ends[1::2], strict=True))
    edges = {arc for arc in arcs if arc[0] <= arc[1]}
    if vertex + 1 < graph.n or len(edges) != head[1] or any((v, u) not in arcs for u, v in arcs):
        raise graph.error(f"The lines do not list {head[1]:,} edges, each from both of its ends.")
    return graph.tables(directed=[False])


def read_pajek(file: GraphFile, options: Options) -> GraphTables:
    """networkx's reader would merge vertices of one label, and misread lists and mixed graphs."""
    graph = _Numbered(file, "Write `*Vertices N`, then `*Edges` or `*Arcs` and two numbers a line.")
    section, matrix_row, first_mode, is_network = "", 0, 0, True
    directed: list[bool] = []
    two_way: list[tuple[int, int]] = []

    def end_section() -> None:
        if section == "*matrix" and is_network and matrix_row < (first_mode or graph.n):
            raise graph.error("The matrix has too few rows.")

    for first, *rest in filter(None, map(_PAJEK_WORD.findall, graph.lines())):
        if first.startswith("*"):
            end_section()
            section, matrix_row = first.lower(), 0
            if section == "*network" or section in _PAJEK_TABLES:
                is_network = section == "*network"
            elif is_network and section == "*vertices" and rest:
                graph.declare(graph.whole(rest[0]))
                first_mode = graph.whole(rest[1]) if rest[1:] and rest[1].isdigit() else 0
                directed.append(False)
            elif is_network and not (directed and _PAJEK_EDGES.fullmatch(section)):
                raise graph.error(f"{quoted(first)} does not go on with a network.")
            continue
        if not is_network:
            continue
        if first.endswith(":") and rest:
            # The number of a relation. All relations make one graph.
            first, *rest = rest
        before = len(graph.edge_lines)
        if section == "*vertices":
            name = {"name": rest[0].strip('"')} if rest else {}
            position = {"position": _value(rest[1:3])} if rest[1:] else {}
            graph.describe(graph.vertex(first), name | position)
        elif section in ("*arcs", "*edges") and rest:
            weight = rest[1:2] if rest[1:] and is_number(rest[1]) else []
            graph.join(graph.vertex(first), graph.vertex(rest[0]), weight)
        elif section.endswith("list"):
            for word in rest:
                graph.join(graph.vertex(first), graph.vertex(word))
        elif section == "*matrix" and 1 + len(rest) == graph.n - first_mode:
            # With two modes, the rows are the first and the columns the second.
            if (matrix_row := matrix_row + 1) > (first_mode or graph.n):
                raise graph.error("The matrix has too many rows.")
            for target, word in enumerate([first, *rest], graph.first + first_mode):
                if _value([word]) != [0]:
                    graph.join(graph.vertex(str(matrix_row)), target, [word])
        else:
            raise graph.error("This line does not fit its section.")
        added = range(before, len(graph.edge_lines))
        if section.startswith("*edges") or (section == "*matrix" and first_mode):
            two_way += ((len(directed) - 1, row) for row in added)
        elif added:
            directed[-1] = True
    end_section()
    if not directed:
        raise graph.error("There is no network with a `*Vertices` line.")
    for row in (row for owner, row in two_way if directed[owner]):
        graph.ends += graph.ends[2 * row + 1], graph.ends[2 * row]
        graph.edge_records.append(graph.edge_records[row])
        graph.edge_lines.append(graph.edge_lines[row])
    if any(graph.edge_records):
        graph.edge_records = [record or {"weight": [1.0]} for record in graph.edge_records]
    return graph.tables(directed, aside=["position"])
