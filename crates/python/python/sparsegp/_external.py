"""Any library's model as a method of a sweep."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from ._results import KernelLeaf, build_leaves
from ._types import FloatArray

# A probability of zero would give an infinite NLPD. scikit-learn's log loss has the same floor.
MIN_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Job:
    """What one run of a sweep asks of a model. A factory gets it if it has a parameter named `job`."""

    m: int
    """The size of the approximation."""
    seed: int
    """The same for every method in a repeat, and below 2**31."""
    learn: bool
    """Whether the sweep's own methods learn their hyperparameters, starting from those here, or keep them."""
    kernel: str
    """The kernel's expression, with every value."""
    kernel_leaves: list[KernelLeaf]
    """The same values as numbers."""
    noise: float
    """The noise variance, or the dispersion."""
    likelihood: str
    """The likelihood's expression."""


def has_parameter(function: Callable[..., Any], name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except ValueError:
        # Some compiled functions have no signature.
        return False


def read_column(name: str, values: Any, row_count: int) -> FloatArray:
    array = np.asarray(values, dtype=np.float64)
    if array.shape not in ((row_count,), (row_count, 1)):
        raise ValueError(f"predict gave {name} of shape {array.shape} for {row_count} rows")
    return array.ravel()


class ExternalModel:
    """A fitted model, with the queries that the native sweep makes."""

    def __init__(self, model: Any, class_count: int | None) -> None:
        self._model = model
        self._class_count = class_count

    def predict_moments(self, x: FloatArray) -> FloatArray:
        """Columns of the mean and the variance of an observation. Classes need neither."""
        if self._class_count is not None:
            return np.zeros((len(x), 2))
        result = self._model.predict(np.ascontiguousarray(x), return_std=True)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"predict(X, return_std=True) must return (mean, std), got {type(result).__name__}")
        std = read_column("a std", result[1], len(x))
        if (std < 0).any():
            raise ValueError(f"predict gave a negative std, {std.min()}")
        return np.column_stack([read_column("a mean", result[0], len(x)), std**2])

    def predict_log_probabilities(self, x: FloatArray) -> FloatArray:
        probabilities = np.asarray(self._model.predict_proba(np.ascontiguousarray(x)), dtype=np.float64)
        classes = np.asarray(getattr(self._model, "classes_", range(self._class_count or 0)), dtype=np.intp)
        if probabilities.shape != (len(x), len(classes)):
            raise ValueError(f"predict_proba gave the shape {probabilities.shape}, not {(len(x), len(classes))}")
        if (probabilities < 0).any() or not np.allclose(probabilities.sum(axis=1), 1.0, atol=1e-4):
            raise ValueError("predict_proba gave rows that are not probabilities with a sum of 1")
        # A class that the training rows lack has no column.
        complete = np.zeros((len(x), self._class_count or 0))
        complete[:, classes] = probabilities
        logarithms: FloatArray = np.log(complete.clip(MIN_PROBABILITY, 1.0))
        return logarithms


class ExternalMethod:
    """A factory that takes m, or an unfitted model. A model with a parameter `m` is swept over that."""

    def __init__(self, name: str, source: Any, revision: str | None) -> None:
        self._is_model = hasattr(source, "fit") and not isinstance(source, type)
        if not isinstance(name, str) or not (self._is_model or callable(source)):
            raise TypeError(f"methods: must map names to models or to functions of m, got {name!r}: {source!r}")
        self._source = source
        self.name = name
        self.revision = revision
        self.has_size = not self._is_model or (hasattr(source, "get_params") and "m" in source.get_params())

    def _create_model(self, job: Job) -> Any:
        if not self._is_model:
            return self._source(job.m, job=job) if has_parameter(self._source, "job") else self._source(job.m)
        model = clone(self._source, safe=False)
        return model.set_params(m=job.m) if self.has_size else model

    def fit(self, x: FloatArray, y: FloatArray, fields: dict[str, Any]) -> ExternalModel:
        class_count, leaves = fields.pop("class_count"), build_leaves(fields.pop("leaves"))
        model = self._create_model(Job(kernel_leaves=leaves, seed=fields.pop("seed") % 2**31, **fields))
        model.fit(np.ascontiguousarray(x), y if class_count is None else y.astype(np.int64))
        return ExternalModel(model, class_count)
