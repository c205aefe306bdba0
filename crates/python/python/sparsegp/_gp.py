"""What the regressor and the classifier share."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _native
from ._base import BaseModel, Inputs
from ._checks import check_flag, check_integer, check_path
from ._columns import find_frame, list_numbered_names
from ._context import draw_seed
from ._results import Component, Gradients, build_leaves, stack_targets
from ._types import ArrayOrFrame, FloatArray, RandomState, Rows, StrPath
from ._warnings import emit_fit_warnings

if TYPE_CHECKING:
    from ._native import ModelDescription

MAX_SAMPLES = 10**7

PARAMETERS = """
    method : str, default="auto"
        One of:

        {methods}
    m : int or "auto", default="auto"
        The number of inducing points, features or neighbors.
    kernel : str, optional
        "auto", or an expression such as "rbf + rbf * periodic(period=fixed(1))", in which columns can go by their
        names. The default is "auto" under the method "auto" with Gaussian noise, and otherwise "matern52".
    mean : {"constant", "zero", "linear"}, default="constant"
        The mean before any data.
    inducing_points : array or frame, optional
        Inducing points with the columns of X, in place of a number `m`.
    categorical : list of str or int, optional
        The names or indices of inputs that are categories whatever they hold, such as numeric codes.
    fixed : bool, default=False
        Learn nothing: keep the values given, and the starting values of the rest.
    random_state : int, RandomState, Generator or None, default=0
        The seed of every random choice.
    n_jobs : int, optional
        The number of threads. The default is one for each core, or else `OMP_NUM_THREADS`, which joblib sets.
    verbose : bool, default=False
        Print the progress of long calls to standard error.
"""


def list_column_names(inputs: Inputs, sources: Mapping[str, ArrayOrFrame | None], target_count: int) -> list[str]:
    """The names by which the command line finds the columns after the inputs. `sources` has them by default name."""
    names = list(inputs.encoder.names)
    for default, values in sources.items():
        count = 0 if values is None else target_count if default == "target" else 1
        frame = find_frame(values)
        given_names = [getattr(values, "name", None)] * count if frame is None else frame.columns
        for number, given in enumerate(given_names, start=1):
            name = given if isinstance(given, str) and given else default + (str(number) if count > 1 else "")
            while name in names:
                name += "_" + default
            names.append(name)
    return (names if inputs.has_names else list_numbered_names(len(names)))[len(inputs.encoder.names) :]


def unwrap_single(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


class BaseGP(BaseModel):
    """A Gaussian process. With several targets, each attribute of one target's model is a list."""

    _model: _native.Model

    inducing_points: ArrayOrFrame | None

    def _fit_model(
        self,
        inputs: Inputs,
        rows: Rows,
        targets: FloatArray,
        sources: Mapping[str, Any],
        labels: list[str] | None,
        **more: Any,
    ) -> list[tuple[str, str]]:
        """Returns the warnings, for the caller to emit once the estimator is complete."""
        parameters = self._collect_parameters("method", "m", "kernel", "likelihood", "mean", "fixed") | more
        parameters["inducing_points"] = self._read_points("inducing_points", self.inducing_points, inputs)
        names = list_column_names(inputs, sources, targets.shape[1])
        self._model, self.summary_, warnings = _native.Model.fit(
            parameters, inputs.encoder, rows, targets, names, labels, self._create_context()
        )
        self._set_inputs(inputs)
        return warnings

    def _update_model(self, rows: Rows, targets: FloatArray) -> None:
        self._model, self.summary_, warnings = self._model.update(rows, targets, self._create_context())
        emit_fit_warnings(warnings)

    def _require_targets(self, y: ArrayOrFrame | None) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")

    def _get_model(self) -> _native.Model:
        self._get_inputs()
        return self._model

    def _describe(self) -> "ModelDescription":
        return self._get_model().describe()

    def _get_target_field(self, name: Literal["method", "m", "kernel", "noise", "transform", "log_inputs"]) -> Any:
        """The field `name` of the only target's description, or a list with that of each target."""
        return unwrap_single([target[name] for target in self._describe()["targets"]])

    def _arrange(self, arrays: list[FloatArray], is_signed: bool) -> FloatArray:
        """Joins the results of the latent functions. `is_signed` says that they change sign with the function."""
        return stack_targets(arrays)

    def _predict_moments(
        self, rows: Rows, return_std: bool, return_cov: bool, include_noise: bool
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        model, context = self._model, self._create_context()
        has_std, has_cov = check_flag("return_std", return_std), check_flag("return_cov", return_cov)
        if has_std and has_cov:
            raise ValueError("return_std and return_cov cannot both be True")
        if not has_std and not has_cov:
            return self._arrange(list(model.predict_mean(rows, context).T), True)
        predict = model.predict_std if has_std else model.predict_covariance
        targets = predict(rows, check_flag("include_noise", include_noise), context)
        return self._arrange([it[0] for it in targets], True), self._arrange([it[1] for it in targets], False)

    def _draw_samples(self, X: ArrayOrFrame, n_samples: int, random_state: RandomState) -> FloatArray:
        x, count = self._read_inputs(X), check_integer("n_samples", n_samples, 1, MAX_SAMPLES)
        samples = self._model.draw_samples(x, count, draw_seed(random_state), self._create_context())
        return self._arrange(np.hsplit(samples, samples.shape[1] // count), True).swapaxes(1, -1)

    def _compute_scores(self, rows: Rows, targets: FloatArray) -> dict[str, Any]:
        scores: dict[str, Any] = json.loads(self._model.compute_scores(rows, targets, self._create_context()))
        return scores

    def predict_components(self, X: ArrayOrFrame) -> list[Component]:
        """The mean and the standard deviation of each term of the kernel's sum, for each target in turn.

        They are of the latent function: of the logarithm if the model takes that, and before the link for counts and
        classes. With the prior mean, their means add up to that function's.
        """
        x = self._read_inputs(X)
        components = self._model.predict_components(x, self._create_context())
        return [Component(kernel, target, mean, np.sqrt(variance)) for target, kernel, mean, variance in components]

    def predict_gradients(self, X: ArrayOrFrame) -> Gradients:
        """The derivatives of the mean, and of the variance without noise, in each of `encoded_feature_names_`.

        They are those of `predict` for a regressor, and of `predict_latent` for a classifier. Dates count in days.
        """
        x = self._read_inputs(X)
        means, variances = zip(*self._model.predict_gradients(x, self._create_context()), strict=True)
        return Gradients(self._arrange(list(means), True), self._arrange(list(variances), False))

    def save(self, path: StrPath) -> None:
        """Writes a model file, which `sparsegp.load` and the command line read. A failure keeps any earlier file."""
        self._get_model().save(check_path("path", path), self._create_context())

    @property
    def method_(self) -> Any:
        """The name of the method that was used."""
        return self._get_target_field("method")

    @property
    def m_(self) -> Any:
        """The number of inducing points, features or neighbors; None if the method uses every row."""
        return self._get_target_field("m")

    @property
    def kernel_(self) -> Any:
        """The kernel's expression with every digit of its values, which `kernel` takes again."""
        return self._get_target_field("kernel")

    @property
    def kernel_leaves_(self) -> Any:
        """The same values as a list of `KernelLeaf`."""
        return unwrap_single([build_leaves(target["leaves"]) for target in self._describe()["targets"]])

    @property
    def relevance_(self) -> Any:
        """Each input's standard deviation in lengthscales."""
        return unwrap_single([np.array(target["relevance"]) for target in self._describe()["targets"]])

    @property
    def inducing_points_(self) -> Any:
        """The inducing points, with the columns `encoded_feature_names_`; None if the method has none."""
        return unwrap_single(self._get_model().list_inducing_points())

    @property
    def likelihood_(self) -> str:
        """The likelihood's expression."""
        return self._describe()["likelihood"]

    @property
    def objective_(self) -> float | None:
        """The log marginal likelihood, or the method's bound or approximation; None for "nuts"."""
        return self._describe()["objective"]

    @property
    def converged_(self) -> bool:
        """Whether learning and the approximate posterior converged."""
        return self._describe()["converged"]
