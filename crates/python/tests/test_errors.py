"""Bad input is a ValueError or a TypeError that names the argument and the value."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.gaussian_process.kernels import RBF

import sparsegp
from sparsegp import GPClassifier, GPRegressor, NystromFeatures, RandomFourierFeatures


@pytest.mark.parametrize(
    ("parameters", "error_type", "message"),
    [
        ({"method": "vfw"}, ValueError, 'method: .*"vfw"'),
        ({"method": 3}, TypeError, "method: must be a string, got 3"),
        ({"m": 0}, ValueError, 'm: "0" is neither'),
        ({"m": -4}, ValueError, 'm: "-4" is neither'),
        ({"m": [8]}, TypeError, r"m: must be .*, got \[8\]"),
        ({"method": "exact", "m": 8}, ValueError, "m: exact uses every row"),
        ({"kernel": RBF()}, TypeError, "kernel: must be an expression, .*got RBF"),
        ({"kernel": "rbf +"}, ValueError, "kernel expression, character"),
        ({"noise": -1.0}, ValueError, "noise: .*-1"),
        ({"noise": "low"}, ValueError, 'noise: .*"low"'),
        ({"likelihood": "probit"}, ValueError, "likelihood: probit is for classes; use GPClassifier"),
        ({"likelihood": "poisson"}, ValueError, "y: .*row 0.* not a count"),
        ({"method": "svgp", "batch": 0.5}, ValueError, "batch: must be an integer .*, got 0.5"),
        ({"method": "vfe", "batch": 32}, ValueError, "batch: applies to svgp, not to vfe"),
        ({"target_transform": "sqrt"}, ValueError, 'target_transform: .*"sqrt"'),
        ({"target_transform": "log"}, ValueError, "y: row .* logarithm"),
        ({"log_inputs": [2]}, ValueError, "log_inputs: 2 is neither"),
        ({"outliers": [120]}, ValueError, "outliers: .*120"),
        ({"categorical": "site"}, TypeError, "categorical: must be a list .*, got 'site'"),
        ({"inducing_points": np.ones((3, 5))}, ValueError, "inducing_points: must have the 2 columns of X, got 5"),
        ({"inducing_points": [[1, np.nan]]}, ValueError, "inducing_points: row 0, column 1 .* NaN"),
        ({"random_state": -1}, ValueError, "random_state: must be from 0 to .*, got -1"),
        ({"n_jobs": 0}, ValueError, "n_jobs: .*got 0"),
        ({"fixed": "yes"}, TypeError, "fixed: must be True or False, got 'yes'"),
    ],
)
def test_a_bad_parameter_is_named(rows, parameters, error_type, message):
    with pytest.raises(error_type, match=message):
        GPRegressor(**parameters).fit(*rows)


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(TypeError, match="'learning_rat'; did you mean 'learning_rate'"):
        GPRegressor(learning_rat=0.1)


@pytest.mark.parametrize("estimator_type", [GPRegressor, GPClassifier, NystromFeatures, RandomFourierFeatures])
def test_no_value_of_any_parameter_panics(estimator_type):
    X, y = np.linspace(0, 1, 16).reshape(8, 2), np.array([0, 1, 1, 0, 1, 1, 0, 0])
    values = [
        -1,
        0,
        1,
        2**63,
        10**30,
        1e300,
        np.nan,
        np.inf,
        True,
        "",
        "auto",
        [],
        [0, 0],
        {},
        np.ones((1, 2)),
        object(),
    ]
    fixed = {"fixed": True} if "fixed" in estimator_type().get_params() else {}
    failure_count = 0
    for name, value in itertools.product(estimator_type().get_params().keys() - {"verbose"}, values):
        try:
            with warnings.catch_warnings(action="ignore"):
                estimator_type(**{**fixed, name: value}).fit(X, y)
        except (TypeError, ValueError, MemoryError):
            failure_count += 1
    assert failure_count > len(values)


def test_bad_data_is_located(rows):
    X, y = rows
    model = GPRegressor("exact", fixed=True).fit(X, y)
    expected, invalid = model.predict(X), X.copy()
    invalid[3, 1] = np.nan
    for call, message in [
        (lambda: model.fit(invalid, y), "X: row 3, column 1 .* NaN"),
        (lambda: model.fit(X[:, :1], invalid[:, 1]), "y: row 3, .* NaN"),
        (lambda: model.fit(X, y[:5]), "y: the inputs have 120 rows but the targets have 5"),
        (lambda: model.fit(X, y, noise_variances=-np.ones(120)), "noise_variances: row 0 is -1"),
        (lambda: model.fit(X, y, noise_variances=[1, 2]), r"noise_variances: must have the shape \(120,\), got \(2,\)"),
        (lambda: model.fit(X, np.ma.masked_greater(y, 2)), r"y: the value at \[\d+\] is masked"),
        (lambda: model.fit(X, ["a"] * 120), "y: could not convert .*'a'"),
        (lambda: model.predict(invalid), "X: row 3, column 1 .* NaN"),
        (lambda: model.predict(X[:, :1]), "X has 1 features, but GPRegressor is expecting 2"),
        (lambda: model.predict(X, exposure=2), "exposure"),
        (lambda: model.predict(X, True, True), "return_std and return_cov"),
        (lambda: model.sample_y(X, 0), "n_samples: must be from 1 to .*, got 0"),
        (lambda: model.partial_fit(X, X), "y: the targets have 2 columns but the model has 1"),
        (lambda: GPClassifier().fit(X, np.ones(120)), "y: .*got 1 class"),
        (lambda: GPClassifier().fit(X, ["a", None] * 60), "y: row 1 is None"),
        (lambda: GPClassifier(likelihood="logit").fit(X, [0, 1, 2] * 40), "likelihood: logit cannot fit 3 classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(model.predict(X), expected, "a failed call must leave the model as it was")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.Categorical(["a", "b", None] * 30), 'X, row 2, column "extra": .*; impute it'),
        (pd.to_datetime(["2024-01-31", None, None] * 30), 'X, row 1, column "extra": .*; impute it'),
        ([f"note {index}" for index in range(90)], 'column "extra": holds text.*name it in `categorical`$'),
        (["01/02/2024", "03/04/2024"] * 45, "could have the day or the month first; convert the column"),
        ([1e200] * 90, 'X, row 0, column "extra": 1e200 is beyond'),
    ],
)
def test_a_bad_cell_of_a_frame_is_located(frame, column, message):
    with pytest.raises(ValueError, match=message):
        GPRegressor().fit(frame[["site"]].assign(extra=column), frame["growth"])


def test_a_job_past_the_memory_is_refused(rows):
    model = GPRegressor("vfe", m=4, fixed=True).fit(*rows)
    many_rows = np.broadcast_to(rows[0][0], (5_000_000, 2))
    with pytest.raises(MemoryError, match="covariance of 5000000 queries"):
        model.predict(many_rows, return_cov=True)
    with pytest.raises(MemoryError):
        model.sample_y(many_rows, 10_000_000)


def test_file_errors_have_their_usual_types(tmp_path, rows):
    with pytest.raises(FileNotFoundError, match="absent.sgp"):
        sparsegp.load(tmp_path / "absent.sgp")
    (tmp_path / "data.csv").write_text("x,y\n")
    with pytest.raises(ValueError, match="data.csv is not a sparsegp model file"):
        sparsegp.load(tmp_path / "data.csv")
    with pytest.raises(FileNotFoundError, match="cannot be written"):
        GPRegressor(fixed=True).fit(*rows).save(tmp_path / "absent" / "model.sgp")
