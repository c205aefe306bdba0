"""Arrays and frames as the data sets of a sweep's config."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw

from ._arrays import read_array
from ._base import list_names, read_table
from ._columns import convert_array, convert_series, find_column_indices, find_frame, list_columns
from ._types import ArrayOrFrame, FrameColumn

# The columns of a data set with the target last, and those of any test rows.
Frames: TypeAlias = tuple[list[FrameColumn], list[FrameColumn] | None]

# The keys of a data set that say where its rows come from.
SOURCE_KEYS = frozenset(
    "name path url sha256 synthetic dimensions noise kernel target test_path X y X_test y_test".split()
)


def list_data_sets(config: Mapping[str, Any]) -> list[Any]:
    data_sets = config.get("data", [])
    return list(data_sets) if isinstance(data_sets, list | tuple) else [data_sets]


def replace_data(config: Mapping[str, Any], data: tuple[ArrayOrFrame, ArrayOrFrame]) -> dict[str, Any]:
    """The config with the rows of `data` in place of its own, as under the command line's --data."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(f"data: must be a pair (X, y), got {type(data).__name__}")
    first, *others = list_data_sets(config) or [{}]
    if others or not isinstance(first, Mapping):
        raise ValueError("data: needs a config with just one data set")
    if "test_path" in first or "X_test" in first:
        raise ValueError("data: cannot replace a data set that has its own test rows")
    kept = {key: value for key, value in first.items() if key not in SOURCE_KEYS}
    title = {"title": None} if first.keys() & SOURCE_KEYS else {}
    return {**config, **title, "data": kept | {"X": data[0], "y": data[1]}}


def read_target(argument: str, y: ArrayOrFrame, input_names: list[str]) -> FrameColumn:
    frame = find_frame(y)
    series = frame[:, 0] if frame is not None and frame.shape[1] == 1 else y
    series = nw.from_native(series, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        name, column = series.name, convert_series(series, False)
    else:
        array = read_array(argument, y, None, is_matrix=False)
        if array.size != len(array):
            raise ValueError(f"{argument}: a sweep takes one target, got the shape {array.shape}")
        name, column = "y", convert_array(array.ravel(), False)
    name = name if isinstance(name, str) and name else "y"
    while name in input_names:
        name += "_target"
    return name, *column


def read_rows(data_set: dict[str, Any], suffix: str) -> list[FrameColumn]:
    """Takes "X" and "y", each with `suffix`, out of `data_set`."""
    x_key, y_key = "X" + suffix, "y" + suffix
    if data_set.get(x_key) is None or data_set.get(y_key) is None:
        raise ValueError(f'config.data: "{x_key}" and "{y_key}" must be given together')
    table, _ = read_table(x_key, data_set.pop(x_key))
    names = list_names(table) or [f"x{index}" for index in range(table.shape[1])]
    target = read_target(y_key, data_set.pop(y_key), names)
    if len(target[2]) != len(table):
        raise ValueError(f"{y_key}: has {len(target[2])} rows, and {x_key} has {len(table)}")
    return [*list_columns(x_key, table, names), target]


def extract_frames(config: Mapping[str, Any]) -> tuple[dict[str, Any], list[Frames | None]]:
    """The config without its arrays, and the columns of each data set that had some."""
    data_sets = [dict(it) if isinstance(it, Mapping) else it for it in list_data_sets(config)]
    frames: list[Frames | None] = []
    for data_set in data_sets:
        if not isinstance(data_set, dict) or not data_set.keys() & {"X", "y", "X_test", "y_test"}:
            frames.append(None)
            continue
        rows = read_rows(data_set, "")
        test_rows = read_rows(data_set, "_test") if data_set.keys() & {"X_test", "y_test"} else None
        if test_rows is not None:
            if len(test_rows) != len(rows):
                raise ValueError(f"X_test: has {len(test_rows) - 1} columns, and X has {len(rows) - 1}")
            test_rows[-1] = (rows[-1][0], *test_rows[-1][1:])
        names = [name for name, *_ in rows[:-1]]
        data_set.setdefault("inputs", names)
        for key in data_set.keys() & {"inputs", "categorical"}:
            data_set[key] = [names[index] for index in find_column_indices(f"config.data.{key}", data_set[key], names)]
        data_set["target"] = rows[-1][0]
        frames.append((rows, test_rows))
    return {**config, "data": data_sets or None}, frames
