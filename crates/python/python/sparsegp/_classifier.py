"""GPClassifier."""

from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._gp import PARAMETERS, BaseGP
from ._options import add_options
from ._results import Component, stack_targets
from ._types import ArrayOrFrame, ColumnKeys, FloatArray, OptionValue, RandomState
from ._warnings import emit_fit_warnings


def read_labels(argument: str, values: ArrayOrFrame) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(values, warn=True, input_name=argument)
    if labels.dtype.kind in "fO":
        # pandas is slow to import, and plain arrays of integers do not need it.
        import pandas

        is_invalid = ~np.isfinite(labels) if labels.dtype.kind == "f" else pandas.isna(labels)
        for row in np.flatnonzero(is_invalid)[:1]:
            value = "NaN" if labels.dtype.kind == "f" and np.isnan(labels[row]) else labels[row]
            raise ValueError(f"{argument}: row {row} is {value}, which is no label")
    try:
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument}: {error}") from error
    return labels


def encode_labels(labels: NDArray[Any], classes: NDArray[Any], numbers: NDArray[np.intp]) -> FloatArray:
    """A column with the number of each label, where `numbers` has that of each of `classes`."""
    distinct, indices = np.unique(labels, return_inverse=True)
    number_by_label = dict(zip(classes.tolist(), numbers.tolist(), strict=True))
    for label in distinct.tolist():
        if label not in number_by_label:
            raise ValueError(f"y: {label!r} is none of the classes, {classes.tolist()}")
    return np.array([number_by_label[label] for label in distinct.tolist()], dtype=np.float64)[indices, np.newaxis]


@add_options(PARAMETERS)
class GPClassifier(ClassifierMixin, BaseGP):
    """Gaussian process classification, by any method that takes classes. The data need no scaling.

    Parameters
    ----------
    {parameters}
    likelihood : {"probit", "logit", "softmax"}, optional
        The default is "probit" for two classes, and "softmax" for more.
    {options}

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The sorted labels.
    summary_ : str
        The fit in words, as `sparsegp fit` prints it.
    method_, m_, kernel_, kernel_leaves_, relevance_, inducing_points_, likelihood_, objective_, converged_
        What the fit chose and learnt.
    n_features_in_, feature_names_in_, encoded_feature_names_
        The inputs.

    Examples
    --------
    >>> from sparsegp import GPClassifier
    >>> model = GPClassifier().fit([[1], [2], [3], [7], [8], [9]], ["pale"] * 3 + ["green"] * 3)
    >>> print(model.predict([[8.5]]))
    ['green']
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        m: int | str = "auto",
        kernel: str | None = None,
        likelihood: str | None = None,
        mean: str = "constant",
        inducing_points: ArrayOrFrame | None = None,
        categorical: ColumnKeys | None = None,
        fixed: bool = False,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        **options: OptionValue,
    ) -> None:
        self.method = method
        self.m = m
        self.kernel = kernel
        self.likelihood = likelihood
        self.mean = mean
        self.inducing_points = inducing_points
        self.categorical = categorical
        self.fixed = fixed
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._store_options(options)

    def _set_classes(self, labels: NDArray[Any]) -> None:
        """`labels` are in the model's order. In a file from the command line, that need not be NumPy's."""
        self._class_order = np.argsort(labels)
        self.classes_ = labels[self._class_order]

    def _encode_labels(self, y: ArrayOrFrame) -> FloatArray:
        self._require_targets(y)
        return encode_labels(read_labels("y", y), self.classes_, self._class_order)

    def _arrange(self, arrays: list[FloatArray], is_signed: bool) -> FloatArray:
        if len(arrays) > 1:
            return stack_targets([arrays[index] for index in self._class_order])
        return -arrays[0] if is_signed and self._class_order[0] == 1 else arrays[0]

    def _fit_classes(self, X: ArrayOrFrame, y: ArrayOrFrame, classes: ArrayOrFrame | None) -> Self:
        self._require_targets(y)
        inputs, x = self._read_training_inputs(X)
        labels = read_labels("y", y)
        known = np.unique(labels if classes is None else read_labels("classes", classes))
        targets = encode_labels(labels, known, np.arange(len(known)))
        warnings = self._fit_model(inputs, (x, None, None), targets, {"target": y}, [str(label) for label in known])
        self._set_classes(known)
        emit_fit_warnings(warnings)
        return self

    def fit(self, X: ArrayOrFrame, y: ArrayOrFrame) -> Self:
        """Learns the hyperparameters, unless they are `fixed`, and conditions on the rows.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The inputs. A frame may have dates and categories. An array of float64 is not copied.
        y : array of shape (n_samples,)
            The labels.
        """
        return self._fit_classes(X, y, None)

    def partial_fit(self, X: ArrayOrFrame, y: ArrayOrFrame, classes: ArrayOrFrame | None = None) -> Self:
        """Adds rows to a fitted model, which keeps its hyperparameters. On one that is not fitted, it is `fit`.

        `classes` lists every label, which the first call needs if its rows lack some.
        """
        if not self.__sklearn_is_fitted__():
            return self._fit_classes(X, y, classes)
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes: must stay {self.classes_.tolist()}, got {np.unique(classes).tolist()}")
        x = self._read_inputs(X, allows_unseen_levels=False)
        self._update_model((x, None, None), self._encode_labels(y))
        return self

    def predict_log_proba(self, X: ArrayOrFrame) -> FloatArray:
        """The logarithms of `predict_proba`, which stay finite where a probability underflows."""
        x = self._read_inputs(X)
        return self._model.predict_log_probabilities(x, self._create_context()).take(self._class_order, axis=1)

    def predict_proba(self, X: ArrayOrFrame) -> FloatArray:
        """The probability of each of `classes_`, integrated over the uncertainty of the latent function."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayOrFrame) -> NDArray[Any]:
        """The likeliest label at each row of X."""
        likeliest: NDArray[np.intp] = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @overload
    def predict_latent(
        self, X: ArrayOrFrame, return_std: Literal[False] = False, return_cov: Literal[False] = False
    ) -> FloatArray: ...

    @overload
    def predict_latent(
        self, X: ArrayOrFrame, return_std: bool = False, return_cov: bool = False
    ) -> tuple[FloatArray, FloatArray]: ...

    def predict_latent(
        self, X: ArrayOrFrame, return_std: bool = False, return_cov: bool = False
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        """The mean of the latent function, with its standard deviations or its covariance on request.

        It is positive for the second of two classes. Under softmax each class has one, along a last axis.
        """
        return self._predict_moments((self._read_inputs(X), None, None), return_std, return_cov, include_noise=False)

    def sample_latent(self, X: ArrayOrFrame, n_samples: int = 1, random_state: RandomState = 0) -> FloatArray:
        """Joint draws of the latent function: (len(X), n_samples), or under softmax (len(X), n_classes, n_samples)."""
        return self._draw_samples(X, n_samples, random_state)

    def predict_components(self, X: ArrayOrFrame) -> list[Component]:
        """The terms of the kernel's sum. With the prior mean, their means add up to that of `predict_latent`."""
        components = super().predict_components(X)
        if components[-1].target == 0:
            return [it._replace(mean=self._arrange([it.mean], True)) for it in components]
        order = self._class_order.tolist()
        return sorted((it._replace(target=order.index(it.target)) for it in components), key=lambda it: it.target)

    def compute_scores(self, X: ArrayOrFrame, y: ArrayOrFrame) -> dict[str, Any]:
        """The "error", "nlpd" and "calibration_error" on these rows, with the keys of `sparsegp score --json`."""
        return self._compute_scores((self._read_inputs(X), None, None), self._encode_labels(y))
