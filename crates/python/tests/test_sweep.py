"""Sweeps with arrays as data, and with other libraries' models."""

import html
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import BayesianRidge, LogisticRegression

import sparsegp

MODEL = {"kernel": "rbf(lengthscale=1.5, variance=1)", "noise": 0.01, "mean": "zero", "hyperparameters": "fixed"}


def build_config(X, y, **sweep):
    return {"repeats": 1, "data": {"X": X, "y": y}, "model": MODEL, "sweep": {"m": [4, 16], "methods": "vfe"} | sweep}


def create_exact_gp(m, job):
    (leaf,) = job.kernel_leaves
    kernel = leaf.parameters["variance"][0] * RBF(leaf.parameters["lengthscale"]) + WhiteKernel(job.noise)
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None)


class Faulty(BayesianRidge):
    def __init__(self, m=1):
        super().__init__()
        self.m = m

    def predict(self, X, return_std=False):
        if self.m == 4:
            raise ZeroDivisionError("m is too small")
        return super().predict(X)


def test_other_models_run_on_the_same_rows_and_land_in_the_report(tmp_path, rows):
    threads = set()

    def create_own(m):
        threads.add(threading.current_thread())
        return sparsegp.GPRegressor("fitc", m=m, fixed=True)

    methods = {"<b>exact</b>": create_exact_gp, "ridge": BayesianRidge(), "faulty": Faulty(), "own": create_own}
    results = sparsegp.sweep(build_config(*rows), tmp_path, methods=methods, n_jobs=1)
    table = results.table.set_index("label")
    assert_allclose(table.loc["<b>exact</b>", ["mean_error", "kl"]].astype(float), 0, atol=1e-8)
    assert (table.loc["ridge", "m"], table.loc["own", "m"].tolist()) == (96, [4, 16])
    assert table.loc["faulty", "status"].tolist() == [
        "failed: ZeroDivisionError: m is too small",
        "failed: TypeError: predict(X, return_std=True) must return (mean, std), got ndarray",
    ]
    assert table.loc[list(methods), ["peak_mb", "sd_error"]].isna().all(axis=None)
    assert (table[table["method"] == "vfe"]["peak_mb"] > 0).all()
    assert threads == {threading.current_thread()}
    assert "Memory was not measured for &lt;b&gt;exact" in results.report and "<b>exact" not in results.report
    assert "ridge" in (tmp_path / "figures" / "error-vs-cost.svg").read_text("utf-8")
    assert html.escape(results.report) in results._repr_html_()
    assert_allclose(pd.read_csv(tmp_path / "results.csv")["rmse"], results.table["rmse"])


def test_a_frame_gives_what_its_file_gives(tmp_path, frame):
    frame.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'repeats = 1\n[data]\npath = "data.csv"\n[model]\nhyperparameters = "fixed"\n'
        '[sweep]\nm = [8]\nmethods = ["vfe"]\n'
    )
    from_file = sparsegp.sweep(tmp_path / "study.toml")
    from_frame = sparsegp.sweep(tmp_path / "study.toml", data=(frame.drop(columns="growth"), frame["growth"]))
    assert_allclose(from_frame.table["nlpd"], from_file.table["nlpd"])
    assert from_frame.directory is None
    assert len(from_frame.references) == 2


def test_classes_take_a_classifier_and_given_test_rows(rows):
    X, y = rows[0][:, [0, 1, 1]], np.where(rows[1] > 1, "high", "low")
    config = {
        "repeats": 1,
        "data": {"X": X[:90], "y": y[:90], "X_test": X[90:], "y_test": y[90:]},
        "model": {"hyperparameters": "fixed"},
        "sweep": {"m": np.array([8]), "methods": ["svgp"]},
    }
    table = sparsegp.sweep(config, methods={"logistic": LogisticRegression()}).table.set_index("label")
    expected = 1 - LogisticRegression().fit(X[:90], y[:90]).score(X[90:], y[90:])
    assert table.loc["logistic", "error"] == pytest.approx(expected)


def test_only_a_method_with_a_revision_is_resumed(tmp_path, rows):
    X, y = rows[0][:, [0, 1, 1]], rows[1]
    calls = []

    def create_factory(name):
        return lambda m: calls.append(name) or BayesianRidge()

    def interrupt(m):
        raise KeyboardInterrupt

    methods = {name: create_factory(name) for name in ["versioned", "edited"]}
    arguments = {"config": build_config(X, y, m=[4]), "out": tmp_path, "revisions": {"versioned": "1"}}
    with pytest.raises(KeyboardInterrupt):
        sparsegp.sweep(methods=methods | {"last": interrupt}, **arguments)
    assert set(calls) == {"versioned", "edited"}
    assert "last" not in set(pd.read_csv(tmp_path / "results.csv")["label"])
    calls.clear()
    assert set(sparsegp.sweep(methods=methods, **arguments).table["status"]) == {"ok"}
    assert set(calls) == {"edited"}
    with pytest.raises(ValueError, match="holds results of other data.*force=True"):
        sparsegp.sweep(build_config(X + 1, y), tmp_path)


@pytest.mark.parametrize(
    ("change", "error_type", "message"),
    [
        ({"sweep": {"method": ["vfe"]}}, ValueError, "Did you mean `methods`"),
        ({"sweep": {"m": [4, object()]}}, TypeError, r"config.sweep.m\[1\]: must be"),
        ({"data": {"X": np.ones((5, 1))}}, ValueError, '"X" and "y" must be given together'),
        ({"data": {"X": np.ones((5, 1)), "y": [1, 2]}}, ValueError, "y: has 2 rows, and X has 5"),
        ({"data": {"X": [[1], [np.nan]], "y": [1, 2]}}, ValueError, 'row 1, column "x0": the cell is empty'),
        ({"data": {"X": [[1], [2]], "y": [1, 2], "path": "a.csv"}}, ValueError, "`path` cannot go with rows"),
        ({"data": {"path": "absent.csv"}}, ValueError, "there is no file at absent.csv"),
    ],
)
def test_a_bad_config_is_located(rows, change, error_type, message):
    with pytest.raises(error_type, match=message):
        sparsegp.sweep(build_config(*rows) | change)
