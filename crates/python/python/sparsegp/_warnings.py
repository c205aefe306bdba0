"""The library's warnings as Python's."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType

from sklearn.exceptions import ConvergenceWarning


class FitWarning(UserWarning):
    """A fit left rows out, reached a limit, or found that its likelihood does not suit the data."""


class NotConvergedWarning(FitWarning, ConvergenceWarning):
    """A fit ended before it converged."""


class UnseenLevelWarning(UserWarning):
    """A categorical input has a level that the training rows did not have."""


def warn_caller(message: str, category: type[Warning]) -> None:
    """Attributes the warning to the first frame outside this package."""
    frame: FrameType | None = sys._getframe()
    stack_level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(message, category, stacklevel=stack_level)


def emit_fit_warnings(records: Iterable[tuple[str, str]]) -> None:
    for kind, message in records:
        warn_caller(message, NotConvergedWarning if kind.endswith("not-converged") else FitWarning)
