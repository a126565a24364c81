"""Places in a source file, and the messages that point at them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Severity = Literal["error", "warning", "note"]
"""A note is advice. It never changes an exit status."""

LINE_END = re.compile(r"\r\n|\r|\n")
COMMENT = re.compile(r"#[^\r\n]*")


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """Offsets into a source's text, in code points; `end` is excluded."""

    start: int
    end: int

    def to(self, last: Span) -> Span:
        return Span(self.start, last.end)


@dataclass(frozen=True)
class Source:
    """A file's text, with its line ends as saved and without its byte-order mark."""

    path: str
    text: str = field(repr=False)
    byte_order_mark: str = field(default="", repr=False)

    @classmethod
    def of(cls, path: str, saved: str) -> Source:
        text = saved.removeprefix("\ufeff")
        return cls(path, text, saved[: len(saved) - len(text)])

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        starts = self._line_starts
        end = starts[number] if number < len(starts) else len(self.text)
        return self.text[starts[number - 1] : end].rstrip("\r\n")

    def excerpt(self, span: Span) -> str:
        """The text of a span on one line, without comments."""
        return " ".join(COMMENT.sub("", self.text[span.start : span.end]).split())

    def diagnostic(
        self,
        code: str,
        span: Span,
        message: str,
        hint: str | None = None,
        *,
        severity: Severity = "error",
        related: Iterable[tuple[Span, str]] = (),
    ) -> Diagnostic:
        others = tuple(self.diagnostic(code, at, text, severity=severity) for at, text in related)
        start, end = self.position(span.start), self.position(span.end)
        return Diagnostic(code, severity, message, self.path, *start, *end, hint, others, self)


@dataclass(frozen=True)
class Diagnostic:
    """A finding with its place. Lines and columns count from 1; `end_column` is excluded."""

    code: str
    severity: Severity
    message: str
    path: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    hint: str | None = None
    related: tuple[Diagnostic, ...] = ()
    source: Source | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}:{self.column}"
        return f"{place}: {self.severity}[{self.code}]: {self.message}"


class Mistake(Exception):
    """An error in one statement. The reader collects these, so that a run reports several."""

    def __init__(
        self, code: str, span: Span, message: str, hint: str | None, *related: tuple[Span, str]
    ) -> None:
        self.code, self.span, self.message, self.hint = code, span, message, hint
        self.related = related

    def within(self, source: Source) -> Diagnostic:
        return source.diagnostic(
            self.code, self.span, self.message, self.hint, related=self.related
        )


class TlcheckError(Exception):
    """Bad input. `diagnostics` says what is wrong and where."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class SpecError(TlcheckError):
    """A spec has errors, or asks for work past a limit. Commands exit with status 1."""


class InputError(TlcheckError):
    """A file cannot be read, or an option does not fit it. Commands exit with status 2."""


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    known = sorted(candidates)
    close = [other for other in known if other.lower() == name.lower()]
    close = close or get_close_matches(name, known, n=1)
    return f"Did you mean `{close[0]}`?" if close else None


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 round`, `2 rounds`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def setting_text(values: Iterable[tuple[str, object]]) -> str:
    """`T = 3 and K = 2`."""
    return listed(f"{name} = {value}" for name, value in values)
