"""The threads, the progress and the seed of a native call."""

import sys
import time

import numpy as np
from joblib import cpu_count

from . import _native
from ._checks import check_flag, check_integer
from ._types import RandomState

MAX_THREADS = 4096
# In a log, where a line cannot be redrawn, a stage is shown again at most this often.
LOG_INTERVAL_SECONDS = 5.0
DEFAULT_CONTEXT = _native.Context(None, None)


def print_note(text: str) -> None:
    """Prints to standard error, without the characters by which a column's name could control a terminal."""
    print("".join(it if it.isprintable() or it == "\n" else " " for it in text), file=sys.stderr, flush=True)


class ProgressPrinter:
    """Prints a line when the stage changes, and now and then within one."""

    def __init__(self) -> None:
        self._stage = ""
        self._printed_at = 0.0

    def __call__(self, stage: str, fraction: float) -> None:
        if stage != self._stage or time.monotonic() - self._printed_at >= LOG_INTERVAL_SECONDS:
            self._stage, self._printed_at = stage, time.monotonic()
            print_note(f"{fraction:4.0%} {stage}")


def create_context(n_jobs: int | None, verbose: bool) -> _native.Context:
    if n_jobs is None and verbose is False:
        return DEFAULT_CONTEXT
    thread_count = None if n_jobs is None else check_integer("n_jobs", n_jobs, -MAX_THREADS, MAX_THREADS)
    if thread_count == 0:
        raise ValueError("n_jobs: must be positive, or negative to count back from the number of cores, got 0")
    if thread_count is not None and thread_count < 0:
        thread_count = None if thread_count == -1 else max(cpu_count() + 1 + thread_count, 1)
    return _native.Context(thread_count, ProgressPrinter() if check_flag("verbose", verbose) else None)


def draw_seed(random_state: RandomState) -> int:
    """An integer is its own seed, as for the command line's --seed."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**63, dtype=np.uint64))
    return check_integer("random_state", random_state, 0, 2**64 - 1)
