"""Choosing the reader of a file, and writing graphs. docs/graphs.md describes the formats."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tlcheck import progress
from tlcheck.graphs.graph import Graph, Origin
from tlcheck.graphs.readers import (
    by_networkx,
    dgl,
    edgelist,
    graph6,
    graphml,
    matrices,
    nodelink,
    numbered,
    ogb,
    tudataset,
)
from tlcheck.graphs.readers.folders import Folder, open_folder
from tlcheck.graphs.readers.rows import content_lines
from tlcheck.graphs.readers.source import Collection, GraphFile, Options, error_at, unpacked_name
from tlcheck.graphs.readers.tables import GraphTables, assemble
from tlcheck.saving import replace_file

_READERS: dict[str, Callable[[GraphFile, Options], GraphTables]] = {
    "graph6": graph6.read,
    "edges": edgelist.read,
    "adjlist": by_networkx.read_adjacency_list,
    "graphml": graphml.read,
    "json": nodelink.read,
    "gml": by_networkx.read_gml,
    "gexf": by_networkx.read_gexf,
    "pajek": numbered.read_pajek,
    "dimacs": numbered.read_dimacs,
    "pace": numbered.read_dimacs,
    "metis": numbered.read_metis,
    "mtx": matrices.read_matrix_market,
    "matrix": matrices.read_text,
    "npy": matrices.read_npy,
}
# Each with the ending of the file that marks such a data set.
_FOLDER_READERS: dict[str, tuple[str, Callable[[Folder, str, Options], GraphTables]]] = {
    "tudataset": (tudataset.INDICATOR, tudataset.read),
    "ogb": (ogb.SIZES, ogb.read),
    "dgl": (dgl.META, dgl.read),
}
FORMATS = (*_READERS, *_FOLDER_READERS)

_SUFFIXES = {
    **dict.fromkeys((".g6", ".s6", ".d6", ".graph6", ".sparse6", ".digraph6"), "graph6"),
    **dict.fromkeys((".csv", ".tsv", ".edges", ".edgelist", ".el"), "edges"),
    **dict.fromkeys((".graphml", ".xml"), "graphml"),
    **dict.fromkeys((".net", ".paj", ".pajek"), "pajek"),
    **dict.fromkeys((".col", ".clq", ".dimacs", ".gr"), "dimacs"),
    **dict.fromkeys((".metis", ".graph"), "metis"),
    **dict.fromkeys((".mtx", ".mm"), "mtx"),
    **{f".{name}": name for name in ("adjlist", "json", "gml", "gexf", "npy")},
}
# People give these suffixes to edge lists too.
_LOOSE_SUFFIXES = ".net", ".graph", ".gr", ".col", ".gml", ".mtx", ".mm"
_COMMENTS = r"(?:\s*+[#%].*+)*+\s*+"
# How a format announces itself. graph6 may start with `[` or `{`, but has no quote or space.
_OPENINGS = {
    "json": r'\s*+(?:[\[\s]*+\{\s*"|\[\s*\]\s*\Z)',
    "gexf": r"\s*+(?:<[?!][^>]*+>\s*+)*+<gexf\b",
    "graphml": r"\s*<(?:[?!]|(?:\w+:)?graphml)",
    "mtx": r"(?i)\s*+%%?MatrixMarket\b",
    "gml": rf"(?:{_COMMENTS}(?:Creator|Version|comment)\b.*+)*+{_COMMENTS}graph\s*\[",
    "pajek": rf"(?i){_COMMENTS}\*(?:vertices|network|partition)\b",
    "dimacs": rf"(?:{_COMMENTS}c\b.*+)*+{_COMMENTS}p[ \t]+[a-z]\w*[ \t]+\d+[ \t]+\d",
}
_UNREAD_OPENINGS = {
    "DOT": rf"(?i){_COMMENTS}(?://.*+\s*+|/\*(?s:.*?)\*/\s*+)*+(?:strict\s+)?(?:di)?graph\b[^{{\n]*\s*\{{(?!['}}])",
    "UCINET's DL": r"(?i)\s*+dl\s+n\s*=",
    "LEDA": rf"{_COMMENTS}LEDA\.GRAPH",
    "GDF": r"\s*+nodedef>",
    "gSpan": r"\s*+(?:t # \d+.*+\s++v \d|(?:t .*+\s++)?(?:v \d.*+\s++)++e \d+ \d)",
    "TGF": r"(?:\d+(?: .*+)?\n)++#\n\d+ \d",
}
_GRAPH6 = re.compile(rf"{_COMMENTS}(?:>>.*|[:&;]?[?-~][^\s,;]*+)[ \t]*$", re.MULTILINE)


def read_graphs(path: str | os.PathLike[str], **options: Any) -> list[Graph]:
    """The graphs alone, with the fields of `Options` as keywords."""
    return read_collection(path, Options(**options)).graphs


def read_collection(path: str | os.PathLike[str], options: Options) -> Collection:
    """The graphs of a file, a folder, or standard input for `-`; at least one, or `InputError`."""
    name = os.fspath(path)
    if options.format is not None and options.format not in FORMATS:
        message, hint = (
            f"There is no format {options.format!r}.",
            f"Use one of {', '.join(FORMATS)}.",
        )
        raise error_at(Origin(name), "TL402", message, hint)
    stem = name.removesuffix("_A.txt")
    is_part = (
        options.format in (None, "tudataset")
        and stem != name
        and os.path.isfile(stem + tudataset.INDICATOR)
    )
    with progress.task("Reading graphs"):
        if is_part:
            with open_folder(str(Path(name).parent), levels=1) as folder:
                found = assemble(tudataset.read(folder, Path(stem).name, options), options)
        elif name != "-" and (os.path.isdir(name) or name.lower().endswith(".zip")):
            with open_folder(name) as folder:
                found = assemble(_read_folder(folder, options), options)
        else:
            found = assemble(_read_file(GraphFile.read(name), options), options)
    if not found.graphs:
        place = Origin("<stdin>" if name == "-" else name)
        raise error_at(place, "TL404", "There is no graph here.", "Check how it was written.")
    return found


def _read_folder(folder: Folder, options: Options) -> GraphTables:
    found = [
        (stem, read)
        for format, (ending, read) in _FOLDER_READERS.items()
        if options.format in (None, format)
        for stem in folder.stems(ending)
    ]
    if len(found) == 1:
        stem, read = found[0]
        return read(folder, stem, options)
    if found:
        hint = "Name the folder of one, or the NAME_A.txt of a TUDataset."
        raise folder.error(f"The folder holds {len(found)} data sets.", hint)
    if folder.archive and len(folder.members) == 1:
        return _read_file(folder.read(*folder.members), options)
    message = (
        f"This is no data set: it has no NAME{tudataset.INDICATOR}, {ogb.SIZES} or {dgl.META}."
    )
    hint = "Name a graph file, or the folder of a TU, OGB or DGL data set."
    raise folder.error(message, "Unpack it, and name one file." if folder.archive else hint)


def _read_file(file: GraphFile, options: Options) -> GraphTables:
    if options.format in _FOLDER_READERS:
        raise file.error(1, "TL413", "This is a file, and the format has many.", "Name the folder.")
    suffix = Path(unpacked_name(file.path)).suffix.lower()
    format = options.format or _format_of(file, suffix)
    if format != "edges" and (options.ends or options.graph_column or options.first_line):
        message = f"This file is read as {format}, which has no columns or first line to choose."
        hint = "`--ends`, `--graph-column` and `--first-line` go with `--graph-format edges`."
        raise file.error(1, "TL414", message, hint)
    if format == "edges" and suffix in (".edges", ".edgelist", ".el"):
        options = replace(options, format="edges")
    return _READERS[format](file, options)


def _format_of(file: GraphFile, suffix: str) -> str:
    """What the suffix says, and otherwise how the file opens."""
    named = _SUFFIXES.get(suffix)
    if named and named != "edges" and suffix not in (".xml", *_LOOSE_SUFFIXES):
        return named
    if suffix == ".xml":
        return "gexf" if b"<gexf" in file.data[:1000] else "graphml"
    text = file.text()
    announced = next((name for name, start in _OPENINGS.items() if re.match(start, text)), None)
    if announced and named != "edges":
        return announced
    unread = (name for name, start in _UNREAD_OPENINGS.items() if re.match(start, text))
    if other := announced or next(unread, "LGL" if suffix == ".lgl" else None):
        remedy = f"Use `--graph-format {other}`" if announced else "Export it as GraphML"
        hint = f"{remedy}, or `--graph-format edges` if it is an edge list."
        raise file.error(1, "TL411", f"This starts like {other}, and not like an edge list.", hint)
    if named != "edges" and _GRAPH6.match(text) and suffix != ".gml":
        return "graph6"
    if named in (None, "edges"):
        return "edges"
    rows = [row.replace(",", " ").split() for row in content_lines(text)[1]]
    # In METIS, lines of one length would follow a first that counts them.
    is_plain = set(map(len, rows)) in ({2}, {3}) and not (
        named == "metis" and rows[0][0] == str(len(rows) - 1)
    )
    return "edges" if is_plain else named


def write_graphs(path: str | os.PathLike[str], graphs: Sequence[Graph]) -> None:
    """Save graphs so that `read_graphs` gives them back, replacing the file whole or not at all.

    The format is node-link JSON for `.json` and for graphs with features or classes, and otherwise
    graph6. A suffix that promises something else raises `InputError`.
    """
    if not graphs:
        raise ValueError("there are no graphs to write")
    name = os.fspath(path)
    plain = all(
        graph.vertex_features is None and graph.edge_features is None and graph.class_label is None
        for graph in graphs
    )
    format = _SUFFIXES.get(Path(name).suffix.lower(), "graph6" if plain else "json")
    if format == "json":
        text = nodelink.write(graphs)
    elif format == "graph6" and plain:
        text = "".join(graph.graph6() + "\n" for graph in graphs)
    else:
        message = f"Cannot write {'graphs' if plain else 'labelled graphs'} as {Path(name).suffix}."
        hint = "End the name with `.g6` or `.json`." if plain else "End the name with `.json`."
        raise error_at(Origin(name), "TL401", message, hint)
    try:
        replace_file(name, text.encode())
    except OSError as error:
        message = f"Cannot write the file: {error.strerror}."
        raise error_at(Origin(name), "TL401", message, "Check the folder.") from None
