"""The architectures that ship with tlcheck."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from tlcheck.diagnostics import Source
from tlcheck.shipped import shipped


class Entry(NamedTuple):
    """A spec of the zoo, with the fields of its header comment."""

    name: str
    source: Source
    title: str
    paper: str
    published_bound: str | None
    """The bound that Geerts and Reutter give, where they give one."""


def names() -> list[str]:
    return sorted(path.stem for path in Path(shipped("specs")).glob("*.tl"))


def header_fields(text: str) -> dict[str, str]:
    """Comment lines such as `# Paper: …`, each of which goes on in indented ones."""
    header = "\n".join(text.splitlines()).replace("\n#   ", " ")
    return dict(
        re.findall(r"^# (Paper|Departures|Geerts and Reutter): (.*)$", header, re.MULTILINE)
    )


def entry(name: str) -> Entry:
    text = Path(shipped("specs")).joinpath(f"{name}.tl").read_text(encoding="utf-8")
    fields = header_fields(text)
    title = text.splitlines()[0].removeprefix("# ")
    return Entry(
        name, Source(f"{name}.tl", text), title, fields["Paper"], fields.get("Geerts and Reutter")
    )
