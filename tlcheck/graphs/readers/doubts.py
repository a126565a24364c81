"""Tables without a header that would pass for an edge list, and may well be something else.

Nothing here chooses a reading. Each doubt ends in a refusal that names the option that settles it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tlcheck.graphs.graph import Floats
from tlcheck.graphs.readers.rows import ABSENT, is_number
from tlcheck.graphs.readers.source import GraphFile, Options

_EMPTY = -np.inf
# Words are coded below any number that a file would hold.
_WORDS = -(2.0**52)


def coded(columns: Sequence[Sequence[str]]) -> Floats:
    """The cells as numbers: their own, NaN for `NA`, or a code that is the same for equal words."""
    codes = {"": _EMPTY}
    for cell in set().union(*columns) - {""}:
        is_absent = cell.lower() in ABSENT
        codes[cell] = (
            float(cell) if is_number(cell) else np.nan if is_absent else _WORDS - len(codes)
        )
    return np.array([np.fromiter(map(codes.__getitem__, c), float, len(c)) for c in columns]).T


def refuse_doubts(file: GraphFile, lines: list[int], cells: Floats, options: Options) -> None:
    widths = (cells != _EMPTY).sum(axis=1)
    if options.first_line is None and _starts_with_counts(cells, widths):
        message = "This line could count the vertices or edges, or be one of them."
        hint = "Say which: `--first-line skip` or `--first-line edge`."
        raise file.error(lines[0], "TL411", message, hint)
    if options.format is None and not options.first_line and _counts_neighbours(cells, widths):
        message = "This line could count the vertices and edges of a METIS file, or be an edge."
        hint = "Say what the file is: `--graph-format edges` or `--graph-format metis`."
        raise file.error(lines[0], "TL411", message, hint)
    if options.ends or options.graph_column or cells.shape[1] < 3:
        return
    edges = np.flatnonzero((cells[:, :2] != _EMPTY).all(axis=1))
    is_word = (cells <= _WORDS) & (cells != _EMPTY)
    name_the_ends = "Name the columns of the two vertices, as in `--ends 1,2` or `--ends"
    if is_word[edges, :2].any() and is_word[:, 2:].any():
        line = lines[is_word[:, 2:].any(axis=1).argmax()]
        message = "This line has more than two words, and no header says which are the vertices."
        raise file.error(line, "TL408", message, f"{name_the_ends} 1,3`. Quote names with spaces.")
    if len(edges) and is_word[edges, 1].all() and _is_whole(cells[edges][:, [0, 2]]):
        message = "The second column could be a relation between the two beside it."
        raise file.error(lines[0], "TL411", message, f"{name_the_ends} 1,3`.")
    if options.format != "edges":
        formats = "Say what the file is: `--graph-format edges` or `--graph-format"
        if _is_a_matrix(cells):
            raise file.error(lines[0], "TL411", "This could be a matrix.", f"{formats} matrix`.")
        if len(cells) == 2 and cells.shape[1] > 3 and _is_whole(cells):
            message = "These two lines could be the sources and the targets of many edges."
            hint = "Write one edge on each line, or use `--graph-format edges` if they are two."
            raise file.error(lines[0], "TL411", message, hint)
        if len(edges) and (uneven := widths[edges] != widths[edges[0]]).any():
            message = "The lines have different numbers of cells, as in an adjacency list."
            raise file.error(
                lines[edges[uneven.argmax()]], "TL408", message, f"{formats} adjlist`."
            )
        if widths.max() > 2 and _lists_neighbours(cells):
            message = "Each line could list a vertex and its neighbours."
            raise file.error(lines[0], "TL411", message, f"{formats} adjlist`.")
    if len(edges) and _first_column_stands_apart(*cells[edges, :3].T):
        message = "The first column could number the edges or the graphs."
        hint = f"{name_the_ends} 2,3`. For many graphs, use `--graph-column 1`."
        raise file.error(lines[0], "TL411", message, hint)


def _is_whole(values: Floats) -> bool:
    return bool(((values > _WORDS) & (values < -_WORDS) & (values == values.round())).all())


def _starts_with_counts(cells: Floats, widths: np.typing.NDArray[np.int64]) -> bool:
    """`n`, `m`, `n m` or `n n m`, on one line or on two, above m edges among n vertices."""
    above = 2 if widths[:2].tolist() == [1, 1] else 1
    counts, ends = cells[:above][cells[:above] != _EMPTY], cells[above:, :2]
    if not len(ends) or widths[above] < 2 or not _is_whole(counts):
        return False
    if len(counts) == 3 and counts[0] == counts[1]:
        counts = counts[1:]
    elif len(counts) > 2 and widths[0] == widths[1]:
        return False
    if len(counts) == 1 and counts[0] == len(ends):
        return True
    if len(counts) > 1 and len(ends) not in (counts[1], 2 * counts[1]):
        return False
    vertices = np.unique(ends[ends != _EMPTY])
    return bool(max(len(vertices), vertices[-1] + (vertices[0] == 0)) <= counts[0])


def _counts_neighbours(cells: Floats, widths: np.typing.NDArray[np.int64]) -> bool:
    """`n m` above n lines, which name each vertex as often as its own line has cells."""
    listed, n = cells[1:][cells[1:] != _EMPTY], len(cells) - 1
    if widths[0] != 2 or cells[0, :2].tolist() != [n, len(listed) / 2]:
        return False
    return np.array_equal(np.sort(listed), np.repeat(np.arange(1, n + 1), widths[1:]))


def _is_a_matrix(cells: Floats) -> bool:
    is_square = len(cells) == cells.shape[1]
    return is_square and bool(np.isin(cells, (0, 1)).all() or not cells.diagonal().any())


def _lists_neighbours(cells: Floats) -> bool:
    """Every vertex starts one line, and no line has a vertex twice."""
    firsts = np.unique(cells[:, 0])
    if len(firsts) < len(cells) or not np.isin(cells[cells != _EMPTY], firsts).all():
        return False
    ordered = np.sort(cells)
    return not ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != _EMPTY)).any()


def _first_column_stands_apart(first: Floats, second: Floats, third: Floats) -> bool:
    """The next two make a graph, while the first counts up or names something else."""
    if not (_is_whole(second) and _is_whole(third)) or (second == third).any():
        return False
    if not np.isin(third, second).any():
        return False
    if (first <= _WORDS).all():
        return True
    counts_up = _is_whole(first) and np.isin(np.diff(first), (0, 1)).all()
    is_apart = first[0] != first[-1] and not np.isin(first, second).any()
    return bool(counts_up and (is_apart or (first == second).any()))
