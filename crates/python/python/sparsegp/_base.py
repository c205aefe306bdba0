"""What all four estimators share: options, and the way from X to a matrix."""

import difflib
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from . import _native
from ._arrays import is_plain_array, read_array
from ._columns import find_column_indices, find_frame, is_numeric_frame, list_columns, list_numbered_names
from ._context import create_context, draw_seed
from ._types import ArrayOrFrame, ColumnKeys, FloatArray, OptionValue, RandomState
from ._warnings import UnseenLevelWarning, warn_caller


class Inputs(NamedTuple):
    """The columns of the training rows."""

    encoder: _native.Encoder
    has_names: bool
    # The width of an array that needs neither encoding nor a check of names; 0 if every array does.
    plain_width: int


def describe_inputs(encoder: _native.Encoder, has_names: bool) -> Inputs:
    return Inputs(encoder, has_names, len(encoder.names) if encoder.is_numeric and not has_names else 0)


def read_table(argument: str, values: ArrayOrFrame) -> tuple[Any, bool]:
    """A narwhals frame or a 2-D array, and whether it has only numbers."""
    frame = find_frame(values)
    if frame is not None:
        return frame, is_numeric_frame(frame)
    array = values if is_plain_array(values, 2) else read_array(argument, values, None, is_matrix=True)
    return array, array.dtype.kind in "biuf"


def read_matrix(argument: str, table: Any) -> FloatArray:
    if is_plain_array(table, 2):
        return table
    return read_array(argument, table if isinstance(table, np.ndarray) else table.to_native(), np.float64, True)


def list_names(table: Any) -> list[str] | None:
    """As in scikit-learn, columns have names only if those are strings."""
    names = [] if isinstance(table, np.ndarray) else table.columns
    are_strings = {isinstance(name, str) for name in names}
    if len(are_strings) > 1:
        raise TypeError(f"X: the names of the columns must all be strings, or none of them, got {names}")
    return [str(name) for name in names] if True in are_strings else None


class BaseModel(BaseEstimator):
    """An estimator whose fitted attributes all follow from `_inputs` and a native object.

    A fit sets both at its end, so one that fails or is interrupted leaves the estimator as it was.
    """

    _option_names: ClassVar[tuple[str, ...]]
    _inputs: Inputs

    categorical: ColumnKeys | None
    random_state: RandomState
    n_jobs: int | None
    verbose: bool

    def _store_options(self, options: Mapping[str, OptionValue]) -> None:
        for name in options.keys() - self._option_names:
            nearest = difflib.get_close_matches(name, self._get_param_names(), n=1)
            advice = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"{type(self).__name__} got an unexpected keyword argument {name!r}{advice}")
        self.__dict__.update({name: options.get(name) for name in self._option_names})

    def __sklearn_is_fitted__(self) -> bool:
        return "_inputs" in vars(self)

    def _get_inputs(self) -> Inputs:
        try:
            return self._inputs
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call `fit` first") from None

    def _set_inputs(self, inputs: Inputs) -> None:
        names = inputs.encoder.names
        self._inputs = inputs
        self.n_features_in_ = len(names)
        if inputs.has_names:
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    @property
    def encoded_feature_names_(self) -> NDArray[np.object_]:
        """The name of each column that the kernel sees. A categorical input has one for each level, and one more."""
        return np.array(self._get_inputs().encoder.matrix_names, dtype=object)

    def _create_context(self) -> _native.Context:
        return create_context(self.n_jobs, self.verbose)

    def _read_training_inputs(self, X: ArrayOrFrame) -> tuple[Inputs, FloatArray]:
        table, is_numeric = read_table("X", X)
        given_names = list_names(table)
        names = given_names or list_numbered_names(table.shape[1])
        keys = () if self.categorical is None else self.categorical
        categorical = find_column_indices("categorical", keys, names)
        if is_numeric and not categorical:
            encoder, x = _native.Encoder(names), read_matrix("X", table)
        else:
            encoder, x = _native.Encoder.infer(list_columns("X", table, names, categorical), self._create_context())
        return describe_inputs(encoder, given_names is not None), x

    def _encode(self, argument: str, table: Any, is_numeric: bool, inputs: Inputs) -> tuple[FloatArray, list[str]]:
        """The matrix of a table with the training columns, and a message for each input with an unseen level."""
        if is_numeric and inputs.encoder.is_numeric:
            return read_matrix(argument, table), []
        columns = list_columns(argument, table, inputs.encoder.names)
        return inputs.encoder.encode(argument, columns, self._create_context())

    def _read_inputs(self, X: ArrayOrFrame, allows_unseen_levels: bool = True) -> FloatArray:
        inputs = self._get_inputs()
        if is_plain_array(X, 2) and X.shape[1] == inputs.plain_width:
            return X
        table, is_numeric = read_table("X", X)
        if not inputs.has_names or list_names(table) != inputs.encoder.names:
            validate_data(self, table if isinstance(table, np.ndarray) else X, reset=False, skip_check_array=True)
        x, messages = self._encode("X", table, is_numeric, inputs)
        for message in messages:
            if not allows_unseen_levels:
                raise ValueError(f"{message}, and partial_fit cannot add one; fit all the rows again")
            warn_caller(f"{message}, so it counts as equally far from every level", UnseenLevelWarning)
        return x

    def _read_points(self, argument: str, points: ArrayOrFrame | None, inputs: Inputs) -> FloatArray | None:
        """Inducing points with the columns of X, or with the encoded ones."""
        if points is None:
            return None
        table, is_numeric = read_table(argument, points)
        names, given_names = inputs.encoder.names, list_names(table)
        if inputs.has_names and given_names not in (None, names):
            raise ValueError(f"{argument}: must have the columns {names}, got {given_names}")
        if is_numeric and given_names is None and table.shape[1] == len(inputs.encoder.matrix_names):
            return read_matrix(argument, table)
        if table.shape[1] != len(names):
            raise ValueError(f"{argument}: must have the {len(names)} columns of X, got {table.shape[1]}")
        return self._encode(argument, table, is_numeric, inputs)[0]

    def _collect_parameters(self, *names: str) -> dict[str, Any]:
        """The options, the seed and the parameters in `names`, for the native code to check."""
        parameters = {name: getattr(self, name, None) for name in (*names, *self._option_names)}
        return parameters | {"seed": draw_seed(self.random_state)}
