"""Loading model files."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._base import describe_inputs
from ._checks import check_path
from ._classifier import GPClassifier
from ._context import DEFAULT_CONTEXT
from ._regressor import GPRegressor
from ._types import StrPath
from ._warnings import emit_fit_warnings


def parse_labels(labels: list[str]) -> NDArray[Any]:
    """A file has labels as text. They get the type that pandas would read from a CSV file, if no two then merge."""
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return np.array([label.lower() == "true" for label in labels])
    for dtype in (np.int64, np.float64):
        try:
            values = np.array(labels).astype(dtype)
        except (ValueError, OverflowError):
            continue
        # scikit-learn takes fractions for a regression target.
        if len(np.unique(values)) == len(labels) and np.isfinite(values).all() and (values == values.round()).all():
            return values
    return np.array(labels, dtype=object)


def load(path: StrPath) -> GPRegressor | GPClassifier:
    """Reads a model file from `save`, from `sparsegp fit --out` or from Rust, as a fitted estimator.

    Unlike a pickle, such a file runs no code, and every later release reads it. It holds the model but not the
    parameters of its fit, so the estimator's are the defaults, apart from `method`, `m` and `likelihood`.
    """
    model, summary, warnings = _native.Model.load(check_path("path", path), DEFAULT_CONTEXT)
    description, encoder = model.describe(), model.create_encoder()
    target, labels = description["targets"][0], description["labels"]
    estimator_type = GPRegressor if labels is None else GPClassifier
    estimator = estimator_type(target["method"], m=target["m"] or "auto", likelihood=description["likelihood"])
    estimator._model, estimator.summary_ = model, summary
    is_numbered = all(re.fullmatch(r"column\d+", name) for name in encoder.names)
    estimator._set_inputs(describe_inputs(encoder, has_names=not is_numbered))
    if labels is not None:
        estimator._set_classes(parse_labels(labels))
    emit_fit_warnings(warnings)
    return estimator
