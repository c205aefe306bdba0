"""What GPClassifier returns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from sparsegp import GPClassifier

KERNEL = "matern52(lengthscale=1.5, variance=4)"


@pytest.mark.parametrize("method", ["auto", "laplace", "ep", "svgp", "nystrom", "rff"])
def test_probabilities_integrate_the_latent_function(rows, queries, method):
    X, y = rows
    labels = np.where(y > 1, "high", "Low")
    model = GPClassifier(method, kernel=KERNEL, fixed=True).fit(X, labels)
    assert model.classes_.tolist() == ["Low", "high"]
    assert model.score(X, labels) > 0.9
    mean, std = model.predict_latent(queries, return_std=True)
    assert_allclose(model.predict_proba(queries)[:, 1], norm.cdf(mean / np.hypot(1, std)), atol=1e-9)
    assert_allclose(np.diag(model.predict_latent(queries, return_cov=True)[1]), std**2)
    assert_allclose((model.sample_latent(queries, 4000).mean(axis=1) - mean) / std, 0, atol=0.1)


def test_each_of_several_classes_has_a_latent_function(rows, queries):
    X, y = rows
    labels = np.array([10, 2, 7])[np.digitize(y, [0.6, 1.3])]
    model = GPClassifier(m=12, kernel=KERNEL, mean="zero", fixed=True).fit(X, labels)
    assert (model.classes_.tolist(), model.likelihood_) == ([2, 7, 10], "softmax(3)")
    assert_array_equal(model.classes_[model.predict_latent(X).argmax(axis=1)], model.predict(X))
    assert model.predict_gradients(queries).mean.shape == (7, 2, 3)
    assert model.sample_latent(queries, 5).shape == (7, 3, 5)
    assert_allclose(np.stack([it.mean for it in model.predict_components(queries)], 1), model.predict_latent(queries))
    assert model.compute_scores(X, labels)["error"] == pytest.approx(1 - model.score(X, labels))


def test_labels_that_differ_only_in_case_are_two_classes(rows):
    X, y = rows
    labels = np.where(y > 1, "ab", "AB")
    assert GPClassifier(fixed=True).fit(X, labels).score(X, labels) > 0.9


def test_partial_fit_learns_a_class_that_the_first_rows_lack(rows):
    X, y = rows
    labels = np.digitize(y, [0.6, 1.3])
    first = np.flatnonzero(labels < 2)[::2]
    rest = np.setdiff1d(np.arange(len(y)), first)
    model = GPClassifier(kernel=KERNEL, fixed=True).partial_fit(X[first], labels[first], classes=[0, 1, 2])
    assert model.score(X, labels) < 0.8
    assert model.partial_fit(X[rest], labels[rest]).score(X, labels) > 0.85
    with pytest.raises(ValueError, match=r"y: 3 is none of the classes, \[0, 1, 2\]"):
        model.partial_fit(X[:1], [3])
