"""A workload's sizes and data, number for number as in `benches/src`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# Does the work once, and returns the number that is compared with sparsegp's.
Job = Callable[[], float]
NOISE = 0.1


def uniforms(positions: NDArray[np.uint64]) -> Array:
    """SplitMix64 at each position, in (0, 1)."""
    bits = (positions + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    top: Array = ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)).astype(np.float64)
    return (top + 0.5) / 2.0**53


def normals(rows: int, columns: int, stream: int) -> Array:
    positions = np.uint64(stream << 40) + np.arange(0, 2 * rows * columns, 2, dtype=np.uint64)
    radii = np.sqrt(-2 * np.log(uniforms(positions)))
    return np.reshape(radii * np.cos(2 * np.pi * uniforms(positions + np.uint64(1))), (rows, columns))


@dataclass
class Workload:
    method: str
    action: str
    n: int = 4000
    m: int = 512
    d: int = 8
    q: int = 10_000
    batch: int = 1024
    kernel: str = "rbf"
    scale: float = 1.0

    @classmethod
    def parse(cls, text: str) -> "Workload":
        operation, _, settings = text.partition(":")
        method, _, action = operation.rpartition("-")
        workload = cls(method, action)
        for key, value in (setting.split("=") for setting in settings.split(",") if setting):
            setattr(workload, key, type(getattr(workload, key))(value))
        return workload

    def data(self) -> tuple[Array, Array]:
        """Inputs, and targets as one column."""
        x = normals(self.n, self.d, 0)
        if self.method == "state-space":
            x.sort(axis=0)
        return x, np.sin(x.sum(axis=1, keepdims=True) / self.d**0.5) + NOISE**0.5 * normals(self.n, 1, 1)

    def queries(self) -> Array:
        return normals(self.q, self.d, 2)

    def lengthscales(self) -> Array:
        return np.full(self.d, self.scale * 0.75 * self.d**0.5)
