"""GPyTorch's side of `cargo bench --bench structured -- kin40k=ROWS`.

Usage: python cg.py KIN40K.csv ROWS RANK...

For each rank of its preconditioner, times a solve on the first rows to a relative residual of 1e-2 and the mean at
the last 4,000, in double precision.
"""

import sys
import time

import gpytorch
import numpy as np
import torch

LENGTHSCALES = [7.66, 7.51, 3.46, 4.04, 3.91, 3.28, 3.06, 4.23]
VARIANCE = 9.58
NOISE = 1e-4


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    table, rows = torch.from_numpy(np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)), int(sys.argv[2])
    x, y, test = table[:rows, :-1].contiguous(), table[:rows, -1:].contiguous(), table[36_000:]
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(nu=2.5, ard_num_dims=len(LENGTHSCALES)))
    kernel.base_kernel.lengthscale, kernel.outputscale = torch.tensor(LENGTHSCALES), VARIANCE
    settings = gpytorch.settings
    for rank in map(int, sys.argv[3:]):
        with settings.max_preconditioner_size(rank), settings.cg_tolerance(1e-2), settings.max_cg_iterations(5000):
            started = time.perf_counter()
            covariance = kernel(x).evaluate_kernel().add_diagonal(torch.tensor(NOISE))
            weights = covariance.solve(y)
            mean = kernel(test[:, :-1], x) @ weights
            seconds = time.perf_counter() - started
        residual = (covariance @ weights - y).norm() / y.norm()
        rmse = (mean - test[:, -1:]).square().mean().sqrt()
        print(f"rank {rank}: {seconds:.2f} s, relative residual {residual:.4f}, test RMSE {rmse:.4f}", flush=True)


if __name__ == "__main__":
    main()
