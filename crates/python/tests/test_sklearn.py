"""The estimators in scikit-learn's checks and meta-estimators, and against its own GP."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sparsegp import GPClassifier, GPRegressor, NystromFeatures, RandomFourierFeatures, _native

CLASSES = [GPRegressor, GPClassifier, NystromFeatures, RandomFourierFeatures]

# The checks fit noise and duplicates, and some look for warnings themselves.
pytestmark = pytest.mark.filterwarnings("ignore::sparsegp.FitWarning")


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("estimator_type", CLASSES)
def test_every_check_passes(estimator_type):
    results = estimator_checks.check_estimator(estimator_type())
    assert {result["status"] for result in results} == {"passed"}
    estimator_checks.check_dataframe_column_names_consistency(estimator_type.__name__, estimator_type())


@pytest.mark.filterwarnings("ignore:X.*feature names")
@pytest.mark.parametrize("estimator_type", CLASSES[2:])
@pytest.mark.parametrize(
    "check", ["get_feature_names_out_error", "set_output_transform_pandas", "set_output_transform_polars"]
)
def test_transformers_name_their_output(estimator_type, check):
    getattr(estimator_checks, f"check_{check}")(estimator_type.__name__, estimator_type())


@pytest.mark.parametrize(
    ("expression", "kernel"),
    [
        ("rbf(lengthscale=[0.7, 1.9], variance=1.5)", ConstantKernel(1.5) * RBF([0.7, 1.9])),
        ("matern32(lengthscale=1.2, variance=2)", ConstantKernel(2.0) * Matern(1.2, nu=1.5)),
    ],
)
def test_fixed_hyperparameters_match_the_exact_gp_of_scikit_learn(rows, queries, expression, kernel):
    model = GPRegressor("exact", kernel=expression, noise=0.01, mean="zero", fixed=True).fit(*rows)
    latent = GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(*rows)
    observed = GaussianProcessRegressor(kernel + WhiteKernel(0.01), alpha=0, optimizer=None).fit(*rows)
    for reference, include_noise in [(latent, False), (observed, True)]:
        for request in [{"return_std": True}, {"return_cov": True}]:
            found = model.predict(queries, include_noise=include_noise, **request)
            for own, expected in zip(found, reference.predict(queries, **request), strict=True):
                assert_allclose(own, expected, rtol=0, atol=1e-8)
    assert model.objective_ == pytest.approx(latent.log_marginal_likelihood_value_, abs=1e-8)


@pytest.mark.parametrize("estimator_type", CLASSES[:2])
def test_every_option_is_a_documented_parameter(estimator_type):
    names = [name for name, *_ in _native.list_options(None)]
    assert {"batch", "ordering", "budget"} <= set(names) <= estimator_type().get_params().keys()
    for name in inspect.signature(estimator_type).parameters:
        assert f"\n{name} : " in estimator_type.__doc__
    assert all(f"- {name}: " in estimator_type.__doc__ for name, _ in _native.list_methods())
    assert clone(estimator_type("svgp", batch=64)).set_params(epochs=2).get_params()["batch"] == 64
    assert repr(estimator_type("svgp", batch=64)) == f"{estimator_type.__name__}(batch=64, method='svgp')"


def test_a_grid_search_over_a_pipeline_runs_in_worker_processes(rows):
    pipeline = make_pipeline(StandardScaler(), GPRegressor("vfe"))
    grid = {"gpregressor__m": np.array([1, 16]), "gpregressor__select": ["greedy", "kmeans"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(*rows)
    assert search.best_params_["gpregressor__m"] == 16
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("estimator_type", CLASSES[2:])
def test_features_approximate_the_kernel_and_feed_a_linear_model(rows, estimator_type):
    X, y = rows
    transformer = estimator_type(2000, kernel="rbf(lengthscale=1.5)")
    features = transformer.fit_transform(X)
    assert_allclose(features @ features.T, RBF(1.5)(X), atol=1e-6 if estimator_type is NystromFeatures else 0.08)
    assert features.shape == (len(X), transformer.m_)
    assert make_pipeline(estimator_type(40), Ridge(1e-3)).fit(X, y).score(X, y) > 0.9


def test_given_landmarks_are_kept(rows):
    transformer = NystromFeatures(landmarks=rows[0][:5]).fit(rows[0])
    assert_array_equal(transformer.landmarks_, rows[0][:5])


@pytest.mark.parametrize("estimator_type", CLASSES)
def test_a_pickle_gives_the_same_results(frame, estimator_type):
    X, y = frame.drop(columns="growth"), frame["growth"]
    model = estimator_type(kernel="rbf[dose, day] + matern32").fit(X, y > 2 if estimator_type is GPClassifier else y)
    copy = pickle.loads(pickle.dumps(model))
    method = next(name for name in ["predict_proba", "predict", "transform"] if hasattr(model, name))
    assert_allclose(getattr(copy, method)(X), getattr(model, method)(X), rtol=1e-12, atol=1e-14)
    assert copy.kernel_ == model.kernel_


def test_an_unfitted_estimator_has_no_fitted_attributes():
    assert not hasattr(GPRegressor(), "kernel_")
    with pytest.raises(NotFittedError):
        GPRegressor().save("never-written.sgp")
