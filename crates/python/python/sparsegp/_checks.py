"""Checks of scalar arguments."""

import os
from numbers import Integral
from pathlib import Path

import numpy as np


def check_integer(name: str, value: object, minimum: int, maximum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name}: must be an integer, got {value!r}")
    if not minimum <= int(value) <= maximum:
        raise ValueError(f"{name}: must be from {minimum} to {maximum}, got {value}")
    return int(value)


def check_flag(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    if isinstance(value, np.bool_ | Integral):
        return bool(value)
    raise TypeError(f"{name}: must be True or False, got {value!r}")


def check_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name}: must be a path, got {value!r}")
    return Path(value)
