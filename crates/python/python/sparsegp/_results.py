"""The records that estimators return."""

from typing import NamedTuple

import numpy as np

from ._types import FloatArray, LeafDescription


class Component(NamedTuple):
    """The posterior of one term of the kernel's sum, on the scale of the latent function and less the prior mean."""

    kernel: str
    """The term's expression."""
    target: int
    """The index of the target or, with more than two classes, of the class."""
    mean: FloatArray
    std: FloatArray


class Gradients(NamedTuple):
    """Derivatives in the inputs, of shape (n_samples, n_inputs), with a last axis for several targets or classes."""

    mean: FloatArray
    variance: FloatArray
    """Of the variance without noise."""


class KernelLeaf(NamedTuple):
    """One of the kernels that an expression adds and multiplies."""

    family: str
    """Its name in expressions, such as "matern52"."""
    parameters: dict[str, FloatArray]
    """Each argument, such as "lengthscale" or "variance", with one value or one for each input."""


def build_leaves(leaves: list[LeafDescription]) -> list[KernelLeaf]:
    return [KernelLeaf(family, {name: np.array(it) for name, it in arguments}) for family, arguments in leaves]


def stack_targets(arrays: list[FloatArray]) -> FloatArray:
    """Several targets get a last axis, as in scikit-learn."""
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=-1)
