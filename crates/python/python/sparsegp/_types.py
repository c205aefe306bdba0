"""Type aliases."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
# An array, nested lists, or a pandas or polars object.
ArrayOrFrame: TypeAlias = Any
# The name, the kind and the values of a column.
FrameColumn: TypeAlias = tuple[str, str, FloatArray | list[str]]
# The inputs, the known noise variances and the exposure.
Rows: TypeAlias = tuple[FloatArray, FloatArray | None, FloatArray | None]
LeafDescription: TypeAlias = tuple[str, list[tuple[str, list[float]]]]
ColumnKeys: TypeAlias = Sequence[str | int]
OptionValue: TypeAlias = bool | int | float | str | None
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None
StrPath: TypeAlias = str | os.PathLike[str]
