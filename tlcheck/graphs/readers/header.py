"""Whether the first row of an edge list is a header, and which columns hold what."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, combinations
from unicodedata import normalize

from tlcheck.graphs.readers.rows import Rows, is_number
from tlcheck.graphs.readers.source import GraphFile, Options, quoted

_NOUN = "node|vertex|id|idx|index|name|atom|gene|protein|user|person|item|entity|actor|author|col"
_ENDING = rf"(?:[ _.-]?(?:{_NOUN}))*"
_SOURCE = re.compile(rf"{_ENDING}[ _.-]?(?:source|src|from|start|origin|sender){_ENDING}")
_TARGET = re.compile(
    rf"{_ENDING}[ _.-]?(?:target|tgt|dst|dest|destination|to|end|receiver){_ENDING}"
)
_END = re.compile(
    rf"(?:{_NOUN}|head|tail|row|column|parent|child|left|right|first|second|friend|neighbou?r)"
    rf"{_ENDING}[ _.-]?[012abijuv]?|[uvij]"
)
_PAIRS = {
    "u v",
    "i j",
    "h t",
    "head tail",
    "subject object",
    "row col",
    "row column",
    "parent child",
}
_NUMBER = r"[ _.-]?(?:id|idx|index|no|nr|num|number)"
_GRAPH = re.compile(rf"graph(?:{_NUMBER}|[ _.-]?name|[ _.-]?indicator)?|g_?id")
_GRAPH_PERHAPS = re.compile(rf"(?:mol|molecule|net|network|sample|batch|instance){_NUMBER}")
_NO_VERTEX = re.compile(
    rf"(?:edge|link|row|line|e)?{_NUMBER}|edge|key|#|unnamed: 0"
    rf"|{_GRAPH.pattern}|{_GRAPH_PERHAPS.pattern}"
    rf"|(?:edge[ _.-]?)?(?:r|rel|relation|relationship|predicate|type|label)(?:{_NUMBER})?"
    r"|weight|time|timestamp|date"
)
_OF_VERTICES = re.compile(r"(?:id|(?:node|vertex)(?:[ _.-]?id)?) (?:label|name|class|type)")


@dataclass(frozen=True)
class Layout:
    """What the columns of an edge list hold."""

    titles: list[str] | None
    """None without a header."""
    ends: tuple[int, int]
    graph: int | None


def take_header(file: GraphFile, rows: Rows, options: Options) -> tuple[Layout, Rows]:
    """The layout, and the rows below the header if there is one."""
    first = next((i for i in range(len(rows.lines)) if any(rows.row(i)[1:])), 0)
    line, titles = rows.lines[first], rows.row(first)
    body = Rows(rows.lines[first + 1 :], [column[first + 1 :] for column in rows.columns])
    words = [title.lower()[:40] for title in titles]

    def column(name: str) -> int:
        if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(titles):
            return int(name) - 1
        if normalize("NFC", name) not in titles or options.first_line == "edge":
            hint = f"Give a title of the header, or a position from 1 to {len(titles)}."
            raise file.error(line, "TL414", f"There is no column {quoted(name)}.", hint)
        return titles.index(normalize("NFC", name))

    graph = column(options.graph_column) if options.graph_column else None
    given = tuple(map(column, options.ends or ()))
    if (
        len({*given, graph}) != len(given) + 1
        or len(given) not in (0, 2)
        or (graph is not None and len(words) < 3)
    ):
        message = "The two ends and the graph need a column each."
        raise file.error(line, "TL414", message, "Check `--ends` and `--graph-column`.")
    # An untitled column is the row number that pandas and R write.
    free = [j for j in range(int(not words[0] and len(words) > 2), len(words)) if j != graph]
    usual = (given[0], given[1]) if given else (free[0], free[1]) if free[1:] else (0, 1)
    ends = usual if given else _titled_ends(words, free, usual)
    by_title = any(
        name and not name.isdecimal() for name in [*(options.ends or ()), options.graph_column]
    )
    is_header = options.first_line == "header" or by_title
    is_told = given or options.first_line == "edge"
    if not is_told and ends in (None, usual) and _OF_VERTICES.fullmatch(" ".join(words[:2])):
        message = "These are the titles of a table of vertices, and not of edges."
        hint = "Name the file of the edges, or the two columns of vertices with `--ends`."
        raise file.error(line, "TL411", message, hint)
    if not is_header and options.first_line != "edge":
        could_be = all(words[j] and not is_number(words[j]) for j in usual)
        is_header = could_be and _is_header(file, line, titles, body, ends or usual)
    if not is_header:
        layout = Layout(None, usual if given or words[0] else (0, 1), graph)
        if not given and not options.first_line and rows.lines[0] > 1:
            _refuse_commented_titles(file, rows, layout, options)
        return layout, rows

    if ends is None:
        message = "The titles do not say which two columns hold the vertices."
        hint = f"Name them, as in `--ends {titles[-2][:40]},{titles[-1][:40]}`."
        raise file.error(line, "TL411", message, hint)
    if first > 0:
        message = f"This line stands above the header in line {line}."
        hint = "Start it with `#`, or leave it out with `--first-line skip`."
        raise file.error(rows.lines[0], "TL411", message, hint)
    _check_body(file, titles, body, ends)
    if options.graph_column is None:
        graph = _graph_column(file, line, titles, ends)
    return Layout(titles, ends, graph), body


def _refuse_commented_titles(file: GraphFile, rows: Rows, layout: Layout, options: Options) -> None:
    """`numpy.savetxt` writes its header as a comment, which could also be just a comment."""
    above = "\n".join(file.text().split("\n", rows.lines[0] - 1)[:-1]).rstrip().split("\n")
    words = re.findall(r'[^\s,;|"#%]+', above[-1].lower()[:1000])
    free = [j for j in range(len(words)) if j != layout.graph]
    if len(words) != len(rows.columns) or not (ends := _titled_ends(words, free, layout.ends)):
        return
    source, target = (words[j] for j in ends)
    if not (
        (_SOURCE.fullmatch(source) and _TARGET.fullmatch(target)) or _are_a_pair(source, target)
    ):
        return
    graphs = [j for j in free if options.graph_column is None and _GRAPH.fullmatch(words[j])]
    if graphs or (ends != layout.ends and (options.directed or ends[::-1] != layout.ends)):
        settings = f"--ends {ends[0] + 1},{ends[1] + 1}"
        settings += f" --graph-column {graphs[0] + 1}" if graphs else ""
        message = "This comment could be the header, and would then give another graph."
        hint = f"If it is, use `{settings}`. If not, use `--first-line edge`."
        raise file.error(len(above), "TL411", message, hint)


def _titled_ends(
    words: list[str], free: list[int], usual: tuple[int, int]
) -> tuple[int, int] | None:
    """The columns of an edge's two ends if these are titles, and None if titles leave it open."""
    sources, targets = ([j for j in free if p.fullmatch(words[j])] for p in (_SOURCE, _TARGET))
    if sources and targets:
        return sources[0], targets[0]
    if len(free) < 3:
        return usual
    pairs = (pair for pair in combinations(free[:12], 2) if _are_a_pair(*(words[j] for j in pair)))
    pair = next(pairs, None)
    if pair and all(_NO_VERTEX.fullmatch(words[j]) for j in free if j < pair[1] and j != pair[0]):
        return pair
    if all(_END.fullmatch(words[j]) for j in usual):
        return usual
    splits_a_pair = pair is not None and pair[0] in usual
    return None if splits_a_pair or any(_NO_VERTEX.fullmatch(words[j]) for j in usual) else usual


def _are_a_pair(first: str, second: str) -> bool:
    if f"{first} {second}" in _PAIRS:
        return True
    stems = {re.sub(r"[12abuvij]$|0$", "", word) for word in (first, second)}
    return len(stems) == 1 and all(stems) and all(map(_END.fullmatch, (first, second)))


def _graph_column(
    file: GraphFile, line: int, titles: list[str], ends: tuple[int, int]
) -> int | None:
    others = [(j, title) for j, title in enumerate(titles) if j not in ends]
    found = next((j for j, title in others if _GRAPH.fullmatch(title.lower())), None)
    for _, title in others:
        if found is None and _GRAPH_PERHAPS.fullmatch(title.lower()):
            message = f"The column {quoted(title)} could number graphs, or be a feature."
            hint = f"Use `--graph-column {title}` for many graphs, or `--graph-column ''` for one."
            raise file.error(line, "TL411", message, hint)
    return found


def _check_body(file: GraphFile, titles: list[str], body: Rows, ends: tuple[int, int]) -> None:
    source, target = (body.columns[j] for j in ends)
    if titles[ends[0]] in source and titles[ends[1]] in target:
        line = body.lines[source.index(titles[ends[0]])]
        raise file.error(line, "TL411", "The header is repeated.", "Keep one header in a file.")
    if not titles[0] and len(titles) > 2 and titles[1:] == body.columns[0]:
        message = "This is a matrix with titles, and no edge list."
        hint = "Remove the titles, and use `--graph-format matrix`."
        raise file.error(body.lines[0], "TL411", message, hint)
    last = max(j for j, title in enumerate(titles) if title)
    for column in body.columns[max(last, *ends) + 1 :]:
        if any(column):
            line = next(line for line, cell in zip(body.lines, column, strict=True) if cell)
            message = "This line has more cells than the header."
            raise file.error(line, "TL408", message, "Give every column a title.")


def _is_header(
    file: GraphFile, line: int, titles: list[str], body: Rows, ends: tuple[int, int]
) -> bool:
    """Whether a row that has words in the columns of the ends is a header, or else an edge."""
    words = [title.lower()[:40] for title in titles]
    source, target = (words[j] for j in ends)

    def above_numbers(j: int) -> bool:
        below = body.columns[j]
        return not is_number(words[j]) and any(below) and all(map(is_number, set(below) - {""}))

    if {source, target} == {"source", "target"} or all(map(above_numbers, ends)):
        return True
    pairs = list(zip(body.columns[ends[0]], body.columns[ends[1]], strict=True))
    names = set(chain.from_iterable(pairs))
    if any(titles[j] in names for j in ends):
        return False
    if _SOURCE.fullmatch(source) and _TARGET.fullmatch(target):
        return True
    others = [j for j, word in enumerate(words) if word and j not in ends]
    if any(above_numbers(j) and (j > ends[0] or _NO_VERTEX.fullmatch(words[j])) for j in others):
        return True
    # `u,v` is a header above `a,b`, but an edge above `x,y`.
    letters = [ord(name) for name in map(str.lower, names) if len(name) == 1]
    is_usual = bool(names) and [source, target] in (["u", "v"], ["i", "j"])
    if is_usual and all(abs(letter - ord(words[j])) > 2 for letter in letters for j in ends):
        return True
    if names and _are_a_pair(source, target) and any(j < ends[1] for j in others):
        return True
    # `node1,node2` is a header above `alice,bob`, but an edge above `node3,node4`.
    series = {_series(titles[j]) for j in ends}
    if not names or any(map(is_number, words)) or not series.isdisjoint(map(_series, names)):
        return False
    if (len(series) == 1 and all(series)) or all(_END.fullmatch(words[j]) for j in ends):
        return True
    degrees = Counter(chain.from_iterable({frozenset(pair) for pair in pairs}))
    if any(degrees[u] == degrees[v] == 1 for u, v in pairs):
        return False
    message = (
        f"{quoted(titles[ends[0]])} and {quoted(titles[ends[1]])} appear nowhere else, "
        "so this line could be a header or an edge."
    )
    raise file.error(
        line, "TL411", message, "Say which: `--first-line header` or `--first-line edge`."
    )


def _series(name: str) -> str:
    """A name without the number or letter that tells it from its siblings."""
    return "" if len(name) == 1 else re.sub(r"[ _.-]\w$", "", name.lower()).rstrip("0123456789")
