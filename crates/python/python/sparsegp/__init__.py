"""Sparse and approximate Gaussian processes as scikit-learn estimators, and sweeps against the exact GP."""

from ._classifier import GPClassifier
from ._external import Job
from ._features import NystromFeatures, RandomFourierFeatures
from ._files import load
from ._native import VERSION as __version__
from ._regressor import GPRegressor
from ._results import Component, Gradients, KernelLeaf
from ._sweep import SweepResults, sweep
from ._warnings import FitWarning, UnseenLevelWarning

__all__ = [
    "Component",
    "FitWarning",
    "GPClassifier",
    "GPRegressor",
    "Gradients",
    "Job",
    "KernelLeaf",
    "NystromFeatures",
    "RandomFourierFeatures",
    "SweepResults",
    "UnseenLevelWarning",
    "__version__",
    "load",
    "sweep",
]
