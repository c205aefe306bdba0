"""Model files pass both ways between Python and the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sparsegp
from sparsegp import GPClassifier, GPRegressor


@pytest.mark.parametrize("source", ["python", "command"])
def test_a_regressor_predicts_alike_on_both_sides(tmp_path, run_command, frame, source):
    X, y = frame.drop(columns="growth"), frame["growth"]
    frame.to_csv(tmp_path / "data.csv", index=False)
    fitted = GPRegressor("vfe", m=20, fixed=True).fit(X, y)
    if source == "python":
        fitted.save(tmp_path / "model.sgp")
    else:
        run_command("fit data.csv --method vfe -m 20 --fixed --out model.sgp")
    model = sparsegp.load(tmp_path / "model.sgp")
    assert (type(model), model.feature_names_in_.tolist(), model.m) == (GPRegressor, list(X), 20)
    assert_allclose(model.predict(X), fitted.predict(X), atol=1e-8)
    printed = pd.read_csv(io.StringIO(run_command("predict model.sgp data.csv")))
    assert_allclose(model.predict(X, return_std=True), printed[["mean", "sd_observed"]].T, atol=1e-9)
    assert_allclose(model.predict_interval(X), printed[["lower", "upper"]].T, atol=1e-9)
    assert json.loads(run_command("score model.sgp data.csv --json"))["nlpd"] == pytest.approx(
        model.compute_scores(X, y)["nlpd"]
    )


def test_a_model_of_arrays_reads_a_file_without_a_header(tmp_path, run_command, rows):
    X, y = rows
    model = GPRegressor().fit(X, y)
    model.save(tmp_path / "model.sgp")
    np.savetxt(tmp_path / "data.csv", np.column_stack([X, y]), delimiter=",")
    assert_allclose(pd.read_csv(io.StringIO(run_command("predict model.sgp data.csv")))["mean"], model.predict(X))
    assert_allclose(sparsegp.load(str(tmp_path / "model.sgp")).predict(X), model.predict(X))


@pytest.mark.parametrize("source", ["python", "command"])
@pytest.mark.parametrize("classes", [[False, True], [-1, 1], [2, 10, 7], ["ash", "Birch"], ["ash", "Birch", "elm"]])
def test_a_classifier_keeps_its_labels(tmp_path, run_command, rows, source, classes):
    X = pd.DataFrame(rows[0], columns=["x", "y"])
    labels = pd.Series(np.array(classes)[np.digitize(rows[1], [0.6, 1.3][: len(classes) - 1])], name="kind")
    X.assign(kind=labels).to_csv(tmp_path / "data.csv", index=False)
    likelihood = "softmax" if len(classes) > 2 else "probit"
    fitted = GPClassifier("svgp", likelihood=likelihood, inducing_points=X[:10], fixed=True).fit(X, labels)
    if source == "python":
        fitted.save(tmp_path / "model.sgp")
    else:
        X[:10].to_csv(tmp_path / "points.csv", index=False)
        run_command(
            f"fit data.csv --method svgp --likelihood {likelihood} --inducing points.csv --fixed --out model.sgp"
        )
    model = sparsegp.load(tmp_path / "model.sgp")
    assert model.classes_.tolist() == sorted(classes)
    printed = pd.read_csv(io.StringIO(run_command("predict model.sgp data.csv")))
    assert_allclose(model.predict_proba(X), printed[[f"p_{label}" for label in model.classes_]], atol=1e-9)
    assert_array_equal(model.predict(X), printed["label"])
    latent = model.predict_latent(X)
    assert_array_equal(
        model.classes_[latent.argmax(axis=1) if len(classes) > 2 else (latent > 0) * 1], model.predict(X)
    )
    assert model.compute_scores(X, labels)["error"] == pytest.approx(1 - model.score(X, labels))


def test_the_command_finds_the_exposure_under_the_name_of_its_series(tmp_path, run_command, frame):
    counts = frame[["dose"]].assign(years=frame["dose"] + 1, claims=frame["growth"].round().abs())
    counts.to_csv(tmp_path / "data.csv", index=False)
    model = GPRegressor(likelihood="poisson", fixed=True)
    model.fit(counts[["dose"]], counts["claims"], exposure=counts["years"]).save(tmp_path / "model.sgp")
    printed = pd.read_csv(io.StringIO(run_command("predict model.sgp data.csv")))
    assert_allclose(printed["mean"], model.predict(counts[["dose"]], exposure=counts["years"]))
