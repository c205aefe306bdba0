"""What GPRegressor returns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from sparsegp import FitWarning, GPRegressor, _native

KERNEL = "matern52(lengthscale=1.5, variance=1)"


@pytest.mark.parametrize("method", [name for name, _ in _native.list_methods()])
def test_every_method_fits_a_series(method):
    X = np.linspace(0, 6, 60)[:, np.newaxis]
    y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.1, len(X))
    model = GPRegressor(method, kernel=KERNEL, noise=0.01, fixed=True).fit(X, y)
    mean, std = model.predict(X[5:-5], return_std=True)
    assert_allclose(mean, np.sin(X[5:-5, 0]), atol=0.2)
    assert ((std > 0.1) & (std < 0.3)).all()
    assert method in ("auto", model.method_)


def test_fitted_attributes_make_the_same_model(rows, queries):
    model = GPRegressor("vfe", m=12).fit(*rows)
    assert (model.method_, model.m_, model.likelihood_, model.converged_) == ("vfe", 12, "gaussian", True)
    assert model.noise_ == pytest.approx(0.01, rel=0.5)
    assert model.relevance_[0] > model.relevance_[1]
    assert "vfe, m = 12" in model.summary_
    (leaf,) = model.kernel_leaves_
    assert (leaf.family, leaf.parameters["lengthscale"].shape) == ("matern52", (2,))
    copy = GPRegressor(
        "vfe", kernel=model.kernel_, noise=model.noise_, inducing_points=model.inducing_points_, fixed=True
    ).fit(*rows)
    assert_allclose(copy.predict(queries), model.predict(queries), atol=1e-9)
    assert copy.objective_ == pytest.approx(model.objective_, abs=1e-7)


def fit_case(case, X, y):
    if case == "counts":
        counts = np.random.default_rng(0).negative_binomial(5, 5 / (5 + 3 * np.exp(y)))
        return GPRegressor(likelihood="negative-binomial", kernel=KERNEL, noise=0.2, fixed=True).fit(X, counts)
    settings = {"log": {"target_transform": "log+0.5", "log_inputs": [1]}, "scale": {"target_transform": "scale=7"}}
    model = GPRegressor("vfe", m=6, kernel=KERNEL, noise=0.05, fixed=True, **settings.get(case, {}))
    return model.fit(X, np.exp(y))


@pytest.mark.parametrize("case", ["plain", "log", "scale", "counts"])
def test_covariances_samples_and_gradients_are_in_the_units_of_predict(rows, queries, case):
    model = fit_case(case, *rows)
    mean, std = model.predict(queries, return_std=True, include_noise=False)
    assert_allclose(model.predict(queries), mean)
    covariance = model.predict(queries, return_cov=True, include_noise=False)[1]
    assert_allclose(np.diag(covariance), std**2)
    observed = model.predict(queries, return_cov=True)[1]
    assert_allclose(np.diag(observed), model.predict(queries, return_std=True)[1] ** 2)

    samples = model.sample_y(queries, 40_000)
    assert_allclose((samples.mean(axis=1) - mean) / std, 0, atol=0.03)
    assert_allclose((np.cov(samples) - covariance) / np.outer(std, std), 0, atol=0.06)

    gradients = model.predict_gradients(queries)
    for column, step in enumerate(1e-5 * np.eye(2)):
        above, below = (model.predict(queries + it, return_std=True, include_noise=False) for it in (step, -step))
        assert_allclose(gradients.mean[:, column], (above[0] - below[0]) / 2e-5, rtol=1e-5, atol=1e-6)
        assert_allclose(gradients.variance[:, column], (above[1] ** 2 - below[1] ** 2) / 2e-5, rtol=1e-5, atol=1e-6)


def test_each_target_has_its_own_results(rows, queries):
    X, y = rows
    targets = np.column_stack([y, 1000 * np.cos(2 * X[:, 1]) + 300 * np.sin(997 * y)])
    model = GPRegressor(kernel="matern52", outliers="none").fit(X, targets)
    mean, std = model.predict(queries, return_std=True)
    assert mean.shape == std.shape == (7, 2)
    assert (std[:, 1] > 500 * std[:, 0]).all()
    assert_allclose(np.diagonal(model.predict(queries, return_cov=True)[1]).T, std**2)
    samples = model.sample_y(queries, 500)
    assert_allclose((samples.mean(axis=2) - mean) / std, 0, atol=0.2)
    gradients = model.predict_gradients(queries)
    assert gradients.mean.shape == gradients.variance.shape == (7, 2, 2)
    assert len(model.kernel_) == len(model.noise_) == len(model.inducing_points_) == 2


def test_components_add_up_to_the_mean(rows, queries):
    model = GPRegressor("exact", kernel="rbf[0] + linear[1]", mean="zero").fit(*rows)
    first, second = model.predict_components(queries)
    assert first.kernel.startswith("rbf") and second.kernel.startswith("linear")
    assert_allclose(first.mean + second.mean, model.predict(queries), atol=1e-8)


def test_partial_fit_equals_a_fit_to_all_rows(rows, queries):
    X, y = rows
    model = GPRegressor("exact", kernel=KERNEL, noise=0.01, mean="zero", fixed=True)
    expected = model.fit(X, y).predict(queries, return_std=True)
    model.fit(X[:50], y[:50]).partial_fit(X[50:119], y[50:119]).partial_fit(X[119:], y[119:])
    assert_allclose(model.predict(queries, return_std=True), expected, atol=1e-9)
    assert "120 rows" in model.summary_


def test_known_noise_adds_to_the_variance(rows, queries):
    X, y = rows
    settings = {"method": "exact", "kernel": KERNEL, "fixed": True}
    model = GPRegressor(noise=0.01, **settings).fit(X, y, noise_variances=np.full(len(y), 0.04))
    expected = GPRegressor(noise=0.05, **settings).fit(X, y).predict(queries, return_std=True)
    assert_allclose(model.predict(queries, return_std=True, noise_variances=0.04), expected)


def test_counts_scale_with_their_exposure(rows, queries):
    X, y = rows
    exposure = np.random.default_rng(0).uniform(5, 50, len(y))
    counts = np.random.default_rng(1).poisson(exposure * np.exp(np.sin(X[:, 0])))
    model = GPRegressor(likelihood="poisson").fit(X, counts, exposure=exposure)
    assert_allclose(model.predict(queries), np.exp(np.sin(queries[:, 0])), rtol=0.15)
    assert_allclose(model.predict(queries, exposure=10), 10 * model.predict(queries))
    lower, upper = model.predict_interval(X, exposure=exposure)
    coverage = ((lower <= counts) & (counts <= upper)).mean()
    assert model.compute_scores(X, counts, exposure=exposure)["coverage"] == pytest.approx(coverage)


def test_the_seed_decides_every_random_choice(rows, queries):
    def predict(random_state):
        return GPRegressor("rff", m=16, fixed=True, random_state=random_state).fit(*rows).predict(queries)

    assert_array_equal(predict(3), predict(3))
    assert_array_equal(predict(np.random.default_rng(3)), predict(np.random.default_rng(3)))
    assert not np.allclose(predict(3), predict(4))
    assert not np.allclose(predict(None), predict(None))


def test_warnings_point_at_the_caller(rows):
    with pytest.warns(ConvergenceWarning, match="raise `max_evals`") as records:
        assert not GPRegressor("exact", max_evals=3).fit(*rows).converged_
    assert records[0].filename == __file__
    X, y = rows
    y[17] += 50
    with pytest.warns(FitWarning, match="left out 1 gross outlier, in row 17;"):
        assert GPRegressor().fit(X, y).outliers_.tolist() == [17]
