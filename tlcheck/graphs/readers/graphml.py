"""GraphML, read with expat so that errors have lines and entities are never expanded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from tlcheck.graphs.readers.attributes import Record, Unreadable, as_text
from tlcheck.graphs.readers.named import NamedGraph, named_tables
from tlcheck.graphs.readers.source import GraphFile, Options, quoted
from tlcheck.graphs.readers.tables import GraphTables

MAX_DEPTH = 100

_TRUTH = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}
_TYPES: dict[str, Callable[[str], object]] = {
    "boolean": lambda text: _TRUTH[text.lower()],
    **dict.fromkeys(("int", "integer", "long", "float", "double"), float),
}


@dataclass(slots=True)
class _Element:
    tag: str
    line: int
    attributes: dict[str, str]
    children: list[_Element] = field(default_factory=list)
    text: list[str] = field(default_factory=list)

    def all(self, tag: str) -> list[_Element]:
        return [child for child in self.children if child.tag == tag]


def read(file: GraphFile, options: Options) -> GraphTables:
    root = _parse(file)
    if root.tag != "graphml":
        message = f"This XML starts with {quoted(root.tag)}, where GraphML has 'graphml'."
        raise file.error(root.line, "TL403", message, "Export the graph as GraphML.")
    reader = _Reader(file, root)
    graphs = [reader.graph(graph, options) for graph in root.all("graph")]
    if not reader.is_drawing:
        return named_tables(graphs)
    return named_tables(
        graphs,
        _stray_notes([record for graph in graphs for record in graph.vertex_records]),
        _stray_notes([record for graph in graphs for record in graph.edge_records]),
    )


def _stray_notes(records: list[Record]) -> list[str]:
    """yEd's own fields, where it wrote them for some of the elements only, or left them blank."""
    notes = {name: {each.get(name) for each in records} for name in ("description", "url")}
    return [name for name, values in notes.items() if None in values or values == {""}]


def _parse(file: GraphFile) -> _Element:
    parser = expat.ParserCreate()
    stack = [_Element("", 1, {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = _Element(tag.rpartition(":")[2], parser.CurrentLineNumber, attributes)
        if len(stack) > MAX_DEPTH:
            message = f"The XML is nested more than {MAX_DEPTH} deep."
            raise file.error(element.line, "TL410", message, "Export the graph as plain GraphML.")
        if element.tag == "hyperedge" or (element.tag == "graph" and len(stack) > 2):
            message = "Hyperedges and nested graphs are not supported."
            raise file.error(element.line, "TL403", message, "Use only plain nodes and edges.")
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(*_: object) -> None:
        message = "XML entities cannot be declared in a graph file."
        raise file.error(parser.CurrentLineNumber, "TL410", message, "Remove the DOCTYPE.")

    parser.buffer_text = True
    parser.specified_attributes = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].text.append(text)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(file.data, True)
    except expat.ExpatError as error:
        message = f"This is not XML: {expat.ErrorString(error.code)}."
        raise file.error(error.lineno, "TL403", message, "Export the file again.") from None
    except (LookupError, ValueError):
        raise file.error(
            1, "TL402", "The encoding is not supported.", "Save it as UTF-8."
        ) from None
    return stack[0].children[0]


def _has_arrow(element: _Element) -> bool:
    heads = element.attributes.values() if element.tag == "Arrows" else ()
    return any(head != "none" for head in heads) or any(map(_has_arrow, element.children))


class _Reader:
    def __init__(self, file: GraphFile, root: _Element) -> None:
        self.file = file
        self.keys = {self.required(key, "id"): key for key in root.all("key")}
        self.is_drawing = any("yfiles.type" in key.attributes for key in self.keys.values())
        self.defaults: dict[str, dict[str, Any]] = {"graph": {}, "node": {}, "edge": {}}
        for key in self.keys.values():
            for default in key.all("default"):
                for tag, values in self.defaults.items():
                    if key.attributes.get("for", "all") in (tag, "all"):
                        values.update(self.value(key, default))

        # Defaults multiply: a few keys and a few elements could ask for billions of values.
        filled = sum(
            len(self.defaults.get(element.tag, ()))
            for graph in root.all("graph")
            for element in (graph, *graph.children)
        )
        file.check_limit(root.line, filled, "default values")

    def graph(self, element: _Element, options: Options) -> NamedGraph:
        nodes, edges = element.all("node"), element.all("edge")
        default = {"directed": True, "undirected": False}.get(
            element.attributes.get("edgedefault", ""), bool(options.directed)
        )
        # yEd calls every graph directed, and shows what is meant by its arrowheads.
        if options.directed is False and self.is_drawing and not any(map(_has_arrow, edges)):
            default = False
        arrows = [bool(_TRUTH.get(edge.attributes.get("directed", ""), default)) for edge in edges]
        directed = default or any(arrows)
        ends = [(self.required(edge, "source"), self.required(edge, "target")) for edge in edges]
        if directed:
            # An undirected edge in a directed graph is two arcs.
            both = [i for i, arrow in enumerate(arrows) if not arrow]
            ends += [(ends[i][1], ends[i][0]) for i in both]
            edges += [edges[i] for i in both]
        return NamedGraph(
            self.file.at(element.line),
            directed,
            self.file.places([node.line for node in nodes]),
            self.file.places([edge.line for edge in edges]),
            self.data(element),
            [self.required(node, "id") for node in nodes],
            [self.data(node) for node in nodes],
            ends,
            [self.data(edge) for edge in edges],
        )

    def required(self, element: _Element, name: str) -> str:
        if name not in element.attributes:
            message = f"This `{element.tag}` has no `{name}`."
            raise self.file.error(element.line, "TL403", message, f'Add {name}="...".')
        return as_text(element.attributes[name])

    def data(self, element: _Element) -> dict[str, Any]:
        values = dict(self.defaults[element.tag])
        for data in element.all("data"):
            name = self.required(data, "key")
            if name not in self.keys:
                message = f"The key {quoted(name)} is not declared."
                hint = "Add a `key` with that id."
                values[name] = Unreadable(self.file.at(data.line), "TL403", message, hint)
                continue
            values.update(self.value(self.keys[name], data))
        return values

    def value(self, key: _Element, holder: _Element) -> dict[str, Any]:
        """The attribute that an element sets. Markup inside it is an editor's drawing."""
        if holder.children or "yfiles.type" in key.attributes:
            return {}
        name = key.attributes.get("attr.name", key.attributes["id"])
        kind, text = key.attributes.get("attr.type", "string"), "".join(holder.text).strip()
        try:
            return {name: _TYPES.get(kind, str)(text)}
        except (KeyError, ValueError):
            message = f"The attribute {quoted(name)} is declared {kind}, but is {quoted(text)}."
            hint = "Correct the value, or the key's `attr.type`."
            return {name: Unreadable(self.file.at(holder.line), "TL408", message, hint)}
