"""Many files, many graphs and a long path: `python benchmarks/scale.py`.

`TLCHECK_BASELINE` may name the `tlcheck` command of another version, to run beside this one.
"""

from __future__ import annotations

import os
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
from analysis import SPECS, TLCHECK, Cost, costs, without_claims
from refinement import timed

from tlcheck.graphs import graph_colours
from tlcheck.graphs.families import path

Row = tuple[str, str, str, str]

FILES, GRAPHS, PATH_LENGTH = 1_000, 100_000, 100_000
BASELINE = os.environ.get("TLCHECK_BASELINE")


def rows(_: Path | None = None) -> list[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        return [*many_files(folder), many_graphs(folder), long_path()]


def many_files(folder: Path) -> list[Row]:
    """The zoo over and over: the baseline's own, since it may not read a later one."""
    zoo = SPECS
    if BASELINE:
        where = "from tlcheck import specs; print(*specs.__path__)"
        python = Path(BASELINE).with_name("python")
        zoo = Path(subprocess.check_output([python, "-c", where], cwd=folder, text=True).strip())
    texts = [spec.read_text(encoding="utf-8") for spec in sorted(zoo.glob("*.tl"))]
    for kind in "different", "copies":
        (folder / kind).mkdir()
        for number in range(FILES):
            comment = f"# {number}\n" if kind == "different" else ""
            text = texts[number % len(texts)] + comment
            (folder / kind / f"{number}.tl").write_text(text, encoding="utf-8")
    other = [BASELINE, "check"] if BASELINE else [TLCHECK, "check", "--jobs", "1"]
    different, copies, peer = costs(
        [TLCHECK, "check", folder / "different"],
        [TLCHECK, "check", folder / "copies"],
        [*other, folder / "different"],
        repeats=1,
    )
    beside, mark = "the baseline" if BASELINE else "different files in one process", "at least 4×"
    return [
        (f"`check` on {FILES:,} different files", beside, faster(different, peer), mark),
        (f"`check` on {FILES:,} copies of {len(texts)} specs", beside, faster(copies, peer), mark),
    ]


def many_graphs(folder: Path) -> Row:
    """Sparse graphs of 10 to 30 vertices, like small molecules."""
    sizes = (10 + seed % 21 for seed in range(GRAPHS // 100))
    some = (nx.gnm_random_graph(n, n + 2, seed) for seed, n in enumerate(sizes))
    file = folder / "many.g6"
    file.write_bytes(b"".join(nx.to_graph6_bytes(graph, header=False) for graph in some) * 100)
    arguments = ["eval", without_claims(SPECS / "gin.tl", folder), file, "--format", "json"]
    ours, *peer = costs(*([each, *arguments] for each in (TLCHECK, BASELINE) if each), repeats=1)
    time = faster(ours, *peer) if peer else f"{ours.seconds:.1f} CPU s"
    memory = " against ".join(f"{each.megabytes / 1024:.2f} GB" for each in (ours, *peer))
    work = f"`eval --format json` of GIN on {GRAPHS:,} graphs"
    return work, "the baseline" * len(peer), f"{time}, {memory}", "at least 3×, under 0.5 GB"


def long_path() -> Row:
    """In process, so that start-up does not flatter the ratio."""
    large, small = (
        timed(partial(graph_colours, [path(n)], 0), 3)[0] for n in (PATH_LENGTH, PATH_LENGTH // 10)
    )
    work = f"stable CR on a path of {PATH_LENGTH:,} vertices"
    return work, "a tenth of it", f"{large / small:.1f}× the time ({large:.2f} s)", "at most 15×"


def faster(ours: Cost, peer: Cost) -> str:
    return (
        f"{peer.elapsed / ours.elapsed:.1f}× faster ({ours.elapsed:.1f} s, {peer.elapsed:.1f} s; "
        f"CPU {ours.seconds:.1f} s, {peer.seconds:.1f} s)"
    )


if __name__ == "__main__":
    for row in rows():
        print(" | ".join(row))
