"""Edge lists: two vertices a line and then the edge's features, or one vertex on its own."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from unicodedata import normalize

import numpy as np

from tlcheck.diagnostics import InputError
from tlcheck.graphs.graph import Floats, Ints
from tlcheck.graphs.readers import doubts
from tlcheck.graphs.readers.attributes import (
    IDENTIFIERS,
    Record,
    Unreadable,
    number_attribute,
    record_attributes,
    text_columns,
)
from tlcheck.graphs.readers.header import Layout, take_header
from tlcheck.graphs.readers.rows import (
    ABSENT,
    Rows,
    content_lines,
    is_number,
    number_cells,
    separator_of,
    split_rows,
    whole_number,
)
from tlcheck.graphs.readers.source import GraphFile, Options, quoted
from tlcheck.graphs.readers.tables import Attribute, GraphTables

_MAX_DICTIONARY = 100_000
_SAMPLE = 100
# What the cells are in `(1, 2)` or `1: 2`, and in `1->2` or `1 2;`.
_OPENED, _UNSPLIT = re.compile(r"[(\[][^)\]]*|.*:"), re.compile(r"\W*+\w++\W++\w.*")
_TWO_SIDES = re.compile(rb"%\s*bip\b")


@dataclass(frozen=True)
class _Lines:
    """For each line its two ends among `names`, of which the second is -1 for a lone vertex."""

    lines: list[int]
    names: list[str]
    ends: Ints
    owners: Ints | None
    """The graph of each line, from 0, if a column says."""
    attributes: list[Attribute]
    """Of the lines that hold an edge."""


def read(file: GraphFile, options: Options) -> GraphTables:
    lines, texts = content_lines(normalize("NFC", file.text()))
    if options.first_line == "skip":
        lines, texts = lines[1:], texts[1:]
    file.check_limit(1, len(lines), "edges")
    found = _numeric(file, lines, texts, options) or _general(file, lines, texts, options)
    if found is None:
        return GraphTables([], [], [], np.zeros((0, 2), np.int64), file.at)
    if _TWO_SIDES.match(file.data) and np.isin(found.ends[:, 1], found.ends[:, 0]).any():
        message = "This bipartite graph numbers each side by itself, so a number is two vertices."
        raise file.error(1, "TL411", message, "Number the second side on from the first.")
    names, ends, sizes, starts = found.names, found.ends, [len(found.names)], lines[:1]
    if found.owners is not None:
        # A vertex is a name in a graph.
        keys, listed = found.owners[:, None] * len(names) + ends, ends >= 0
        vertices = np.unique(keys[listed])
        ends = np.where(listed, np.searchsorted(vertices, keys), -1)
        sizes = np.bincount(vertices // len(names)).tolist()
        names = [found.names[name] for name in (vertices % len(names)).tolist()]
        starts = [found.lines[row] for row in np.unique(found.owners, return_index=True)[1]]
    joined = np.flatnonzero(ends[:, 1] >= 0)
    return GraphTables(
        sizes,
        [bool(options.directed)] * len(sizes),
        list(map(file.at, starts)),
        ends[joined],
        lambda row: file.at(found.lines[joined[row]]),
        names=names,
        edge_attributes=found.attributes,
    )


def _feature_titles(layout: Layout, width: int) -> list[tuple[int, str, bool]]:
    """The other columns, each with its name and whether it is a feature by default.

    Without a header a column is named by its position, and one before the ends is an id.
    """
    others = (j for j in range(width) if j not in (*layout.ends, layout.graph))
    if layout.titles is None:
        return [(j, str(j + 1), j > min(layout.ends)) for j in others]
    titled = [(j, title) for j in others if (title := layout.titles[j])]
    return [(j, title, title.lower() not in IDENTIFIERS) for j, title in titled]


def _numeric(
    file: GraphFile, lines: list[int], texts: list[str], options: Options
) -> _Lines | None:
    """A long table of numbers, left to numpy once it reads the first lines as `_general` does."""
    if len(lines) <= _SAMPLE:
        return None
    try:
        first_rows = split_rows(file, lines[:_SAMPLE], texts[:_SAMPLE])
        layout, sample = take_header(file, first_rows, options)
        expected, skip = np.array(sample.columns, dtype=np.float64).T, _SAMPLE - len(sample.lines)
        delimiter = separator_of(texts[:_SAMPLE])
        table = np.loadtxt(texts[skip:], delimiter=delimiter, comments=None, ndmin=2)
    except (ValueError, IndexError, InputError):
        return None
    if skip > 1 or not np.array_equal(table[: len(expected)], expected):
        return None
    ids = table[:, [j for j in (*layout.ends, layout.graph) if j is not None]]
    if not ((np.abs(ids) < 1e15).all() and (ids == ids.round()).all()):
        return None
    if layout.titles is None:
        doubts.refuse_doubts(file, lines[skip:], table, options)
    values, numbers = np.unique(ids[:, :2].astype(np.int64).ravel(), return_inverse=True)
    owners = None if layout.graph is None else np.unique(ids[:, 2], return_inverse=True)[1]
    attributes = [
        Attribute(title, number_attribute(title, table[:, j, None]).encode, by_default)
        for j, title, by_default in _feature_titles(layout, table.shape[1])
    ]
    names = list(map(str, values.tolist()))
    return _Lines(lines[skip:], names, numbers.reshape(-1, 2), owners, attributes)


def _general(
    file: GraphFile, lines: list[int], texts: list[str], options: Options
) -> _Lines | None:
    dictionaries = _take_dictionaries(file, lines, texts)
    rows = split_rows(file, lines, texts)
    if not rows.lines:
        return None
    layout, rows = take_header(file, rows, options)
    if not rows.lines:
        return None
    for j, what in (layout.ends[0], "first vertex"), (layout.graph, "graph"):
        if j is not None and "" in rows.columns[j]:
            line = rows.lines[rows.columns[j].index("")]
            raise file.error(line, "TL403", f"This line has no {what}.", "Fill in its cell.")
    are_pairs_of_names = len(rows.columns) == 2 and not is_number(rows.columns[0][0])
    if layout.titles is None and not dictionaries and not are_pairs_of_names:
        doubts.refuse_doubts(file, rows.lines, doubts.coded(rows.columns), options)
    pairs = zip(*(rows.columns[j] for j in layout.ends), strict=True)
    names, numbers = number_cells(list(chain.from_iterable(pairs)))
    ends = numbers.reshape(-1, 2)
    _refuse_strays(file, rows.lines, names, ends)
    if not options.ends:
        _refuse_notations(file, rows.lines, names, ends)
    owners = None if layout.graph is None else number_cells(rows.columns[layout.graph])[1]

    titles, edges = _feature_titles(layout, len(rows.columns)), rows
    if (alone := ends[:, 1] < 0).any():
        for i in np.flatnonzero(alone).tolist():
            if any(rows.columns[j][i] for j, _, by_default in titles if by_default):
                message = "This line has features but no second vertex."
                raise file.error(rows.lines[i], "TL403", message, "Add it, or drop the features.")
        edges = rows.only(np.flatnonzero(~alone).tolist())
    takes_words = layout.titles is not None or bool(options.ends or options.edge_columns)
    attributes = [
        Attribute(title, partial(_feature, file, edges, j, takes_words), by_default)
        for j, title, by_default in titles
        if any(edges.columns[j])
    ]
    if dictionaries:
        records = [dictionaries.get(line, {}) for line in edges.lines]
        attributes += record_attributes("edge", records, file.places(edges.lines))
    return _Lines(rows.lines, names, ends, owners, attributes)


def _refuse_strays(file: GraphFile, lines: list[int], names: list[str], ends: Ints) -> None:
    """Among numbered vertices, a word on its own is a title, and `NA` is a gap in the data."""
    joined = np.zeros(len(names), dtype=bool)
    joined[ends[ends[:, 1] >= 0]] = True
    words = [v for v, name in enumerate(names) if whole_number(name) is None]
    strays = all(not joined[v] or names[v].lower() in ABSENT for v in words)
    if words and strays and joined.sum() > joined[words].sum():
        line = lines[(ends == words[0]).any(axis=1).argmax()]
        message = f"{quoted(names[words[0]])} is not a number, as the other vertices are."
        raise file.error(line, "TL411", message, "Correct the line, or start it with `#`.")


def _refuse_notations(file: GraphFile, lines: list[int], names: list[str], ends: Ints) -> None:
    """Edges in a notation that is not read would leave its marks in the name that starts each."""
    rows = np.flatnonzero(ends[:, 1] >= 0)
    rows, pattern = (rows, _OPENED) if len(rows) else (np.arange(len(ends)), _UNSPLIT)
    if all(pattern.fullmatch(names[v]) for v in ends[rows, 0].tolist()):
        message = f"{quoted(names[ends[rows[0], 0]])} could be a name, or hold marks of a notation."
        hint = (
            "Write each edge as `1 2`, use `--graph-format adjlist` for `1: 2 3`, "
            "or keep the names as they are with `--ends 1,2`."
        )
        raise file.error(lines[rows[0]], "TL411", message, hint)


def _take_dictionaries(file: GraphFile, lines: list[int], texts: list[str]) -> dict[int, Record]:
    """Cut off the `{'weight': 2}` with which networkx ends each line, and give them by line."""
    parse = cache(ast.literal_eval)
    found: dict[int, Record] = {}
    for i in [i for i, text in enumerate(texts) if "{" in text and text.rstrip()[-1] == "}"]:
        texts[i], brace, rest = texts[i].partition("{")
        if not texts[i].strip():
            hint = "Start the line with two vertices. If this is JSON, name it `.json`."
            raise file.error(lines[i], "TL403", "This line has attributes but no edge.", hint)
        try:
            value = parse(brace + rest) if len(rest) < _MAX_DICTIONARY else None
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            value = None
        if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
            message = f"{quoted(brace + rest)} is not a dictionary of plain values."
            hint = "Write features as columns, and put names with braces in double quotes."
            if not rest.startswith(("'", '"')):
                raise file.error(lines[i], "TL403", message, hint)
            value = {"{}": Unreadable(file.at(lines[i]), "TL403", message, hint)}
        found[lines[i]] = value
    return found


def _feature(
    file: GraphFile, table: Rows, j: int, takes_words: bool, rows: Ints, one_hot: bool
) -> Floats:
    column = [table.columns[j][row] for row in rows.tolist()]
    try:
        return np.fromiter(map(float, column), np.float64, len(column))[:, None]
    except ValueError:
        pass
    # Words are categories, but `1,5` and `2 kg` among numbers are mistakes.
    present = {cell for cell in set(column) if cell.lower() not in ABSENT}
    words = {cell for cell in present if any(map(str.isalpha, cell))}
    categorical = (
        takes_words
        and any(cell[0].isalpha() for cell in words)
        and not any(map(is_number, set(column)))
    )
    fits = words.__contains__ if categorical else is_number
    odd = next((i for i, cell in enumerate(column) if not fits(cell)), None)
    if odd is None:
        return text_columns(column, one_hot, file.at())
    line, cell = table.lines[rows[odd]], column[odd]
    if not cell:
        message = "This edge lacks a feature that others have."
        raise file.error(line, "TL408", message, "Give every edge the same number of features.")
    message = f"The feature {quoted(cell)} is not a {'category' if categorical else 'number'}."
    hint = "Write numbers as in 1234.5, quote names with spaces, and give categories a header."
    raise file.error(line, "TL408", message, hint)
