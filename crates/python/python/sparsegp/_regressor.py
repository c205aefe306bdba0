"""GPRegressor."""

from collections.abc import Sequence
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from ._arrays import read_row_values, read_targets
from ._columns import find_column_indices
from ._gp import PARAMETERS, BaseGP
from ._options import add_options
from ._results import stack_targets
from ._types import ArrayOrFrame, ColumnKeys, FloatArray, OptionValue, RandomState, Rows
from ._warnings import emit_fit_warnings


def build_rows(x: FloatArray, noise_variances: ArrayOrFrame | None, exposure: ArrayOrFrame | None) -> Rows:
    return x, read_row_values("noise_variances", noise_variances, len(x)), read_row_values("exposure", exposure, len(x))


@add_options(PARAMETERS)
class GPRegressor(MultiOutputMixin, RegressorMixin, BaseGP):
    """Gaussian process regression, by any method. The data need no scaling.

    Parameters
    ----------
    {parameters}
    likelihood : str, default="gaussian"
        "gaussian", "student-t", or for counts "poisson" or "negative-binomial".
    noise : float or str, optional
        The noise variance to start from, or "fixed(VARIANCE)" to keep it. For "negative-binomial", the dispersion.
    target_transform : str, optional
        "auto", "none", "log" or "log+SHIFT". Predictions stay in the units of y.
    log_inputs : "auto", "none" or list of str or int, optional
        The inputs whose logarithms the kernel sees.
    outliers : "auto", "none" or list of int, optional
        The indices of rows to leave out as gross outliers. For these three parameters, the default is "auto" under the
        method "auto", and otherwise "none".
    {options}

    Attributes
    ----------
    summary_ : str
        The fit in words, as `sparsegp fit` prints it.
    method_, m_, kernel_, kernel_leaves_, noise_, relevance_, inducing_points_, target_transform_, log_inputs_
        What the fit chose and learnt. With several targets, each is a list.
    likelihood_, objective_, converged_, outliers_, n_features_in_, feature_names_in_, encoded_feature_names_
        Those of the whole model.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsegp import GPRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 10, (500, 1))
    >>> y = np.sin(X[:, 0]) + rng.normal(0, 0.1, 500)
    >>> mean, std = GPRegressor("vfe", m=16).fit(X, y).predict([[1.5]], return_std=True)
    >>> print(mean.round(1), std.round(1))
    [1.] [0.1]
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        m: int | str = "auto",
        kernel: str | None = None,
        likelihood: str = "gaussian",
        noise: float | str | None = None,
        mean: str = "constant",
        target_transform: str | None = None,
        log_inputs: str | ColumnKeys | None = None,
        outliers: str | Sequence[int] | None = None,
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
        self.noise = noise
        self.mean = mean
        self.target_transform = target_transform
        self.log_inputs = log_inputs
        self.outliers = outliers
        self.inducing_points = inducing_points
        self.categorical = categorical
        self.fixed = fixed
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._store_options(options)

    def fit(
        self,
        X: ArrayOrFrame,
        y: ArrayOrFrame,
        *,
        noise_variances: ArrayOrFrame | None = None,
        exposure: ArrayOrFrame | None = None,
    ) -> Self:
        """Learns the hyperparameters, unless they are `fixed`, and conditions on the rows.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The inputs. A frame may have dates and categories. An array of float64 is not copied.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The targets.
        noise_variances : array of shape (n_samples,), optional
            Each row's known noise variance, which adds to the model's own.
        exposure : array of shape (n_samples,), optional
            For counts: each row's time, area or population, which multiplies its expected count.
        """
        self._require_targets(y)
        inputs, x = self._read_training_inputs(X)
        log_inputs = self.log_inputs
        if log_inputs is not None and not isinstance(log_inputs, str):
            names = inputs.encoder.names
            log_inputs = [names[index] for index in find_column_indices("log_inputs", log_inputs, names)]
        warnings = self._fit_model(
            inputs,
            build_rows(x, noise_variances, exposure),
            read_targets(y),
            {"target": y, "noise_variances": noise_variances, "exposure": exposure},
            labels=None,
            noise=self.noise,
            target_transform=self.target_transform,
            log_inputs=log_inputs,
            outliers=self.outliers,
        )
        emit_fit_warnings(warnings)
        return self

    def partial_fit(
        self,
        X: ArrayOrFrame,
        y: ArrayOrFrame,
        *,
        noise_variances: ArrayOrFrame | None = None,
        exposure: ArrayOrFrame | None = None,
    ) -> Self:
        """Adds rows to a fitted model, which keeps its hyperparameters. On one that is not fitted, it is `fit`.

        A low-rank model gains inducing points where the rows are far from its own.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, noise_variances=noise_variances, exposure=exposure)
        self._require_targets(y)
        x = self._read_inputs(X, allows_unseen_levels=False)
        self._update_model(build_rows(x, noise_variances, exposure), read_targets(y))
        return self

    @overload
    def predict(
        self,
        X: ArrayOrFrame,
        return_std: Literal[False] = False,
        return_cov: Literal[False] = False,
        *,
        include_noise: bool = True,
        noise_variances: ArrayOrFrame | None = None,
        exposure: ArrayOrFrame | None = None,
    ) -> FloatArray: ...

    @overload
    def predict(
        self,
        X: ArrayOrFrame,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
        noise_variances: ArrayOrFrame | None = None,
        exposure: ArrayOrFrame | None = None,
    ) -> tuple[FloatArray, FloatArray]: ...

    def predict(
        self,
        X: ArrayOrFrame,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
        noise_variances: ArrayOrFrame | None = None,
        exposure: ArrayOrFrame | None = None,
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        """The mean at each row of X, in the units of y. Several targets add a last axis to each result.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The queries.
        return_std : bool, default=False
            Also return the standard deviations.
        return_cov : bool, default=False
            Also return the covariance between the queries.
        include_noise : bool, default=True
            Whether those are of new observations, or else of the function (for counts, of the rate).
        noise_variances : float or array of shape (n_samples,), optional
            Each query's known noise variance.
        exposure : float or array of shape (n_samples,), default=1
            For counts: each query's exposure.
        """
        rows = build_rows(self._read_inputs(X), noise_variances, exposure)
        return self._predict_moments(rows, return_std, return_cov, include_noise)

    def predict_interval(
        self, X: ArrayOrFrame, *, noise_variances: ArrayOrFrame | None = None, exposure: ArrayOrFrame | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """The 2.5% and 97.5% quantiles of a new observation, which are skewed under a logarithm and for counts."""
        rows = build_rows(self._read_inputs(X), noise_variances, exposure)
        lower, upper = self._model.predict_interval(rows, self._create_context())
        return stack_targets(list(lower.T)), stack_targets(list(upper.T))

    def sample_y(self, X: ArrayOrFrame, n_samples: int = 1, random_state: RandomState = 0) -> FloatArray:
        """Joint draws of the function at X, without noise and in the units of y; for counts, of the rate.

        The shape is (len(X), n_samples), or (len(X), n_targets, n_samples).
        """
        return self._draw_samples(X, n_samples, random_state)

    def compute_scores(
        self,
        X: ArrayOrFrame,
        y: ArrayOrFrame,
        *,
        noise_variances: ArrayOrFrame | None = None,
        exposure: ArrayOrFrame | None = None,
    ) -> dict[str, Any]:
        """The "rmse", "nlpd", "crps" and "coverage" on these rows, with the keys of `sparsegp score --json`."""
        return self._compute_scores(build_rows(self._read_inputs(X), noise_variances, exposure), read_targets(y))

    @property
    def noise_(self) -> Any:
        """The noise variance of the transformed target, or the dispersion; None if the likelihood has neither."""
        return self._get_target_field("noise")

    @property
    def target_transform_(self) -> Any:
        """The map from y to the values that `kernel_` and `noise_` describe, such as "none" or "log"."""
        return self._get_target_field("transform")

    @property
    def log_inputs_(self) -> Any:
        """The indices of the inputs whose logarithms the kernel sees."""
        return self._get_target_field("log_inputs")

    @property
    def outliers_(self) -> NDArray[np.intp]:
        """The indices of the rows that `fit` left out as gross outliers."""
        return np.array(self._describe()["outliers"], dtype=np.intp)
