"""Users' values as arrays that the native code can borrow."""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from ._types import ArrayOrFrame, FloatArray


def is_plain_array(values: object, dimension_count: int) -> TypeGuard[FloatArray]:
    """Returns true for an array that needs no conversion. scikit-learn's checks take far longer than one query."""
    return (
        type(values) is np.ndarray
        and values.ndim == dimension_count
        and values.dtype == np.float64
        and values.size > 0
        and values.flags.aligned
    )


def read_array(argument: str, values: ArrayOrFrame, dtype: type | None, is_matrix: bool) -> NDArray[Any]:
    """scikit-learn's conversion, whose errors start with `argument`. The native code checks that values are finite."""
    if np.ma.is_masked(values):
        raise ValueError(f"{argument}: the value at {np.argwhere(values.mask)[0].tolist()} is masked")
    try:
        array = check_array(values, dtype=dtype, ensure_2d=is_matrix, ensure_all_finite=False, input_name=argument)
        if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
            # NumPy makes strings of the numbers in a list that also has words.
            return np.array(values, dtype=object)
    except (TypeError, ValueError, OverflowError) as error:
        error_type = TypeError if isinstance(error, TypeError) else ValueError
        raise error_type(f"{argument}: {error}") from error
    return np.require(array, requirements=["ALIGNED", "ENSUREARRAY"])


def read_targets(y: ArrayOrFrame) -> FloatArray:
    """A column for each target."""
    array = y if is_plain_array(y, 1) or is_plain_array(y, 2) else read_array("y", y, np.float64, is_matrix=False)
    return array[:, np.newaxis] if array.ndim == 1 else array


def read_row_values(argument: str, values: ArrayOrFrame | None, row_count: int) -> FloatArray | None:
    """A value for each row, from that many or from one for all."""
    if values is None:
        return None
    array = read_array(argument, [values] * row_count if np.isscalar(values) else values, np.float64, is_matrix=False)
    if array.shape != (row_count,):
        raise ValueError(f"{argument}: must have the shape ({row_count},), got {array.shape}")
    return np.ascontiguousarray(array)
