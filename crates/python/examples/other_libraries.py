"""Sweeps GPBoost's FITC and scikit-learn's Nyström beside sparsegp's own, at the same hyperparameters.

Run it with `python other_libraries.py [DIRECTORY]`, after `pip install gpboost`.
"""

import sys
from typing import Self

import gpboost
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_friedman1
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sparsegp

Array = NDArray[np.float64]


class GPBoostFitc:
    """GPBoost's interface as `fit` and `predict`."""

    def __init__(self, m: int, job: sparsegp.Job) -> None:
        (rbf,) = job.kernel_leaves
        # GPBoost's Gaussian kernel has no factor of a half in its exponent.
        self.parameters = np.array(
            [job.noise, *rbf.parameters["variance"], *np.sqrt(2) * rbf.parameters["lengthscale"]]
        )
        self.settings = {"cov_function": "gaussian_ard", "gp_approx": "fitc", "num_ind_points": m, "seed": job.seed}

    def fit(self, X: Array, y: Array) -> Self:
        self.model = gpboost.GPModel(gp_coords=X, **self.settings)
        self.mean, self.residuals = y.mean(), y - y.mean()
        return self

    def predict(self, X: Array, return_std: bool = True) -> tuple[Array, Array]:
        result = self.model.predict(y=self.residuals, gp_coords_pred=X, cov_pars=self.parameters, predict_var=True)
        return self.mean + result["mu"], np.sqrt(result["var"])


def create_nystrom(m: int, job: sparsegp.Job) -> Pipeline:
    """A pipeline has the interface already. BayesianRidge learns its own noise and signal variance."""
    (rbf,) = job.kernel_leaves
    scale = FunctionTransformer(lambda X: X / rbf.parameters["lengthscale"])
    return make_pipeline(scale, Nystroem(gamma=0.5, n_components=m, random_state=job.seed), BayesianRidge())


def main(directory: str = "sparsegp-results/other-libraries") -> None:
    X, y = make_friedman1(4000, n_features=5, noise=1.0, random_state=0)
    config = {
        "repeats": 1,
        "data": {"name": "friedman", "X": X, "y": y},
        "model": {"kernel": "rbf", "learn_rows": 500},
        "sweep": {"m": [16, 32, 64, 128, 256], "methods": ["fitc", "nystrom"]},
    }
    methods = {"GPBoost FITC": GPBoostFitc, "scikit-learn Nyström": create_nystrom}
    results = sparsegp.sweep(config, directory, methods=methods)
    print(f"{results}\nReport: {directory}/report.html")


if __name__ == "__main__":
    main(*sys.argv[1:])
