"""Sweeps of m against the exact GP."""

import contextlib
import html
import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._checks import check_flag, check_path
from ._context import create_context, print_note
from ._external import ExternalMethod
from ._sweep_data import Frames, extract_frames, replace_data
from ._types import ArrayOrFrame, StrPath

if TYPE_CHECKING:
    import pandas


class SweepRequest(NamedTuple):
    config_path: Path | None
    config_json: str | None
    frames: list[Frames | None]
    methods: list[ExternalMethod]
    directory: Path
    fresh: bool
    force: bool
    on_note: Callable[[str], None]


@dataclass(frozen=True, repr=False, eq=False)
class SweepResults:
    """The results of `sweep`. A notebook displays the report, and `print` the summary."""

    table: "pandas.DataFrame"
    """A row for each run, with the columns of results.csv. `status` is "ok", or else the reason for a failure."""
    references: "pandas.DataFrame"
    """The scores of the mean and of a linear model."""
    traces: "pandas.DataFrame"
    """The training curves, under `trace = true`."""
    summary: str
    """The tables and the finding, as `sparsegp sweep` prints them."""
    report: str
    """The page with every figure, as HTML that needs no other file."""
    notes: list[str]
    """How the data were read, and what was learnt for all methods."""
    directory: Path | None
    """Where the figures and the tables are, if `out` was given."""

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles apart from the notebook's.
        attributes = 'sandbox title="sparsegp report" style="width: 100%; height: 50em; border: 0"'
        return f'<iframe {attributes} srcdoc="{html.escape(self.report)}"></iframe>'


def convert_to_plain(value: object, key: str) -> Any:
    """The value in the types that TOML has. `key` is where it is in the config, and a None is left out."""
    if isinstance(value, Mapping):
        return {str(name): convert_to_plain(it, f"{key}.{name}") for name, it in value.items() if it is not None}
    if isinstance(value, np.ndarray | np.generic):
        return convert_to_plain(value.tolist(), key)
    if isinstance(value, str | bool) or (isinstance(value, int | float) and abs(value) < 2**63):
        return value
    if isinstance(value, float) and np.isfinite(value):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [convert_to_plain(item, f"{key}[{index}]") for index, item in enumerate(value)]
    raise TypeError(f"{key}: must be a string, a finite number, a list or a dict, got {value!r}")


def build_table(records: list[dict[str, Any]]) -> "pandas.DataFrame":
    import pandas

    table = pandas.DataFrame(records)
    # A column without a value would have the type object, on which arithmetic fails.
    return table.astype({name: float for name in table if table[name].isna().all()})


def sweep(
    config: StrPath | Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    *,
    data: tuple[ArrayOrFrame, ArrayOrFrame] | None = None,
    methods: Mapping[str, Any] | None = None,
    revisions: Mapping[str, str] | None = None,
    fresh: bool = False,
    force: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> SweepResults:
    """Runs each method at each m, and measures its error and its cost against the exact GP.

    Parameters
    ----------
    config : path or dict, optional
        A TOML config, or a dict with the same keys. In a dict, a data set can have the arrays or frames "X" and "y" in
        place of "path", and "X_test" and "y_test" in place of "test_path". The default is a built-in study, or default
        settings for `data`.
    out : path, optional
        The directory for the results, the figures and the report. A sweep resumes from the runs that are saved there.
        By default nothing stays on disk.
    data : (X, y), optional
        Rows in place of the config's data set.
    methods : dict, optional
        Models to run beside the config's methods, by name. Each is a function that takes m (and `job`, if it has such
        a parameter) and returns an unfitted model, or else such a model itself. A model needs `fit(X, y)`, and
        `predict(X, return_std=True)` with the standard deviation of a new observation or, for classes, `predict_proba`.
        An exception that it raises becomes the `status` of its row.
    revisions : dict, optional
        A version string for some of `methods`. Their saved runs are reused until it changes; others always run again.
    fresh : bool, default=False
        Make every run again, saved or not.
    force : bool, default=False
        Replace results in `out` that are of other data.
    n_jobs : int, optional
        The number of threads for this library's methods.
    verbose : bool, default=False
        Print notes and progress to standard error.
    """
    context = create_context(n_jobs, verbose)
    for name, mapping in [("methods", methods), ("revisions", revisions)]:
        if not isinstance(mapping, Mapping | None):
            raise TypeError(f"{name}: must be a dict by name, got {mapping!r}")
    methods, revisions = methods or {}, revisions or {}
    for name in revisions.keys() - methods.keys():
        raise ValueError(f"revisions: {name!r} is not one of `methods`, {list(methods)}")
    adapters = [
        ExternalMethod(name, it, str(revisions[name]) if name in revisions else None) for name, it in methods.items()
    ]

    path = None if isinstance(config, Mapping | None) else check_path("config", config)
    settings = config if isinstance(config, Mapping) else None
    if data is not None:
        settings = replace_data(json.loads(_native.read_config(path)) if path else settings or {}, data)
    settings, frames = (None, []) if settings is None else extract_frames(settings)
    config_json = None if settings is None else json.dumps(convert_to_plain(settings, "config"))

    notes: list[str] = []

    def record_note(text: str) -> None:
        notes.append(text)
        if verbose:
            print_note(text)

    kept = None if out is None else check_path("out", out)
    with tempfile.TemporaryDirectory() if kept is None else contextlib.nullcontext(kept) as directory:
        flags = check_flag("fresh", fresh), check_flag("force", force)
        request = SweepRequest(path, config_json, frames, adapters, Path(directory), *flags, record_note)
        summary, records = _native.run_sweep(request, context)
        report = Path(directory, "report.html").read_text("utf-8")
    table, references, traces = map(build_table, json.loads(records))
    return SweepResults(table, references, traces, summary, report, notes, kept)
