"""C++ extensions and other threads, which read and write tensors with no operator being seen."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Thread
from types import FrameType
from typing import Any

# These take numbers and arrays, which a trace never lets the graph reach.
TRUSTED = {"torch", "numpy", "scipy", *sys.stdlib_module_names}
GRADIENT_MODES = {"is_grad_enabled", "is_inference_mode_enabled"}
THREADED = (Thread.start.__code__, ThreadPoolExecutor.submit.__code__)


@contextmanager
def profiled_by(profiler: Any) -> Iterator[None]:
    before = sys.getprofile()
    if before is not None and not callable(before):
        # A profiler written in C could not be put back.
        yield
        return
    sys.setprofile(profiler)
    try:
        yield
    finally:
        sys.setprofile(before)


def watching(
    report: Callable[[str, str], None], on_gradients: Callable[[], None]
) -> Callable[[FrameType, str, Any], None]:
    """A profiler that reports each function that pybind11 has bound, or that uses a thread.

    It calls `on_gradients` when code asks whether they are on, which no torch mode sees.
    """

    def profiler(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in GRADIENT_MODES:
            on_gradients()
        elif event == "c_call":
            record = type(function.__self__).__name__
            bound = record == "PyCapsule" or record.startswith("pybind11")
            if bound and str(function.__module__).partition(".")[0] not in TRUSTED:
                reason = "is a function of a compiled extension, which cannot be traced"
                report(f"{function.__module__}.{function.__name__}", reason)
        elif event == "call" and frame.f_code in THREADED:
            report(frame.f_code.co_qualname, "hands work to another thread, which is not traced")

    return profiler
