"""The columns of frames and of mixed arrays, each with its kind."""

import datetime
from collections.abc import Container, Iterator, Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ._types import ArrayOrFrame, ColumnKeys, FloatArray, FrameColumn

SECONDS_PER_DAY = 86400.0


def find_frame(values: ArrayOrFrame) -> nw.DataFrame[Any] | None:
    if isinstance(values, np.ndarray) or not nw.dependencies.is_into_dataframe(values):
        return None
    frame: nw.DataFrame[Any] = nw.from_native(values, eager_only=True)
    return frame


def is_numeric_frame(frame: nw.DataFrame[Any]) -> bool:
    return all(dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.values())


def list_numbered_names(count: int) -> list[str]:
    """The names that the command line gives the columns of a file without a header."""
    return [f"column{number}" for number in range(1, count + 1)]


def find_column_indices(argument: str, keys: ColumnKeys, names: Sequence[str]) -> list[int]:
    """The index of each of `keys`, which is a name or an index from 0."""
    if isinstance(keys, str) or not np.iterable(keys):
        raise TypeError(f"{argument}: must be a list of column names or indices, got {keys!r}")
    indices = []
    for key in keys:
        if isinstance(key, str) and key in names:
            indices.append(names.index(key))
        elif isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(names):
            indices.append(int(key))
        else:
            raise ValueError(
                f"{argument}: {key!r} is neither the name nor the index of one of the {len(names)} columns"
            )
    return indices


def count_days(values: NDArray[Any]) -> FloatArray:
    """The days in durations, or since 1970 in dates. NaT becomes NaN."""
    durations = values.astype("datetime64[us]") - np.datetime64(0, "us") if values.dtype.kind == "M" else values
    days: FloatArray = durations / np.timedelta64(1, "s") / SECONDS_PER_DAY
    return days


def convert_items(items: list[Any], is_categorical: bool) -> tuple[str, FloatArray | list[str]]:
    # pandas is slow to import, and plain arrays do not need it.
    import pandas

    is_missing = pandas.isna(np.fromiter(items, dtype=object, count=len(items))).tolist()
    text_types = (str, bytes, datetime.date, np.datetime64, pandas.Period)
    if is_categorical or any(issubclass(it, text_types) for it in set(map(type, items))):
        texts = [
            "" if is_absent else item.decode() if isinstance(item, bytes) else str(item)
            for item, is_absent in zip(items, is_missing, strict=True)
        ]
        return "categories" if is_categorical else "strings", texts
    return "numbers", np.array([np.nan if it else float(item) for item, it in zip(items, is_missing, strict=True)])


def convert_array(values: NDArray[Any], is_categorical: bool) -> tuple[str, FloatArray | list[str]]:
    if is_categorical or values.dtype.kind not in "biufmM":
        return convert_items(list(values) if values.dtype.kind in "mM" else values.tolist(), is_categorical)
    if values.dtype.kind in "mM":
        return "dates" if values.dtype.kind == "M" else "numbers", count_days(values)
    return "numbers", np.array(values, dtype=np.float64)


def convert_series(series: nw.Series[Any], is_categorical: bool) -> tuple[str, FloatArray | list[str]]:
    dtype = series.dtype
    if is_categorical or dtype in (nw.Categorical, nw.Enum):
        return convert_items(series.to_list(), True)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        return "instants", count_days(series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy())
    if dtype.is_numeric() or dtype == nw.Boolean:
        return convert_array(series.cast(nw.Float64).to_numpy(), False)
    if dtype.is_temporal():
        return convert_array(series.to_numpy(), False)
    return convert_items(series.to_list(), False)


def list_columns(
    argument: str, values: nw.DataFrame[Any] | NDArray[Any], names: Sequence[str], categorical: Container[int] = ()
) -> list[FrameColumn]:
    """The columns of a frame or of a 2-D array under `names`. Those at the `categorical` indices are categories."""
    sources: Iterator[Any] = iter(values.T) if isinstance(values, np.ndarray) else values.iter_columns()
    convert = convert_array if isinstance(values, np.ndarray) else convert_series
    columns = []
    for index, (name, source) in enumerate(zip(names, sources, strict=True)):
        try:
            columns.append((name, *convert(source, index in categorical)))
        except (TypeError, ValueError) as error:
            error_type = TypeError if isinstance(error, TypeError) else ValueError
            raise error_type(f"{argument}, column {name!r}: {error}") from error
    return columns
