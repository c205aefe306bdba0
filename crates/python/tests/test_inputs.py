"""Arrays of any layout and type, and frames."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from sparsegp import GPRegressor, UnseenLevelWarning, _native

SETTINGS = {"kernel": "matern52", "noise": 0.01, "fixed": True}


def build_unaligned(array):
    records = np.zeros(array.shape, dtype=[("flag", "i1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: (
        np.repeat(np.repeat(array, 3, axis=0), 2, axis=-1)[::3, ::2] if array.ndim == 2 else np.repeat(array, 3)[::3]
    ),
}
CONVERSIONS = {
    "unaligned": build_unaligned,
    "big-endian": lambda array: array.astype(">f8"),
    "objects": lambda array: array.astype(object),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("method", [name for name, _ in _native.list_methods() if name != "nuts"])
def test_every_method_takes_every_layout(method):
    axis = np.linspace(0, 4, 36)
    X = (
        axis[:, None]
        if method in ("toeplitz", "state-space")
        else np.column_stack([axis[:6].repeat(6), np.tile(axis[::6], 6)])
    )
    y = np.sin(X.sum(axis=1))
    model = GPRegressor(method, kernel="rbf" if method == "kronecker" else "matern52", noise=0.01, fixed=True)
    expected = (
        model.fit(X, y).predict(X, return_std=True),
        model.predict_gradients(X),
        model.predict(X, return_cov=True)[1],
    )
    for convert in (LAYOUTS | CONVERSIONS).values():
        model.fit(convert(X), convert(y))
        assert_allclose(model.predict(convert(X), return_std=True), expected[0], atol=1e-9)
        assert_allclose(model.predict_gradients(convert(X)), expected[1], atol=1e-8)
        assert_allclose(model.predict(convert(X), return_cov=True)[1], expected[2], atol=1e-9)
    assert_allclose(model.predict(np.broadcast_to(X[3], (20, X.shape[1]))), expected[0][0][3], atol=1e-9)


@pytest.mark.parametrize("convert", [np.asarray, *LAYOUTS.values(), lambda it: pd.DataFrame(it, copy=False)])
def test_float64_is_not_copied(convert):
    values = np.random.default_rng(0).random((20_000, 10))
    X, y = convert(values), values[:, 0]
    model = GPRegressor("vfe", m=4, **SETTINGS)
    model.fit(X, y)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < values.nbytes / 20


def test_dates_count_in_days_and_levels_are_indicators(frame):
    X, y = frame.drop(columns="growth"), frame["growth"]
    model = GPRegressor(inducing_points=X[:10], **SETTINGS).fit(X, y)
    names = ["dose", "day", "site=east", "site=north", "site=south", "site=(unseen)", "is_wet"]
    assert model.encoded_feature_names_.tolist() == names
    assert model.feature_names_in_.tolist() == list(X)
    days = (X["day"][:10] - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert_allclose(model.inducing_points_[:, 1], days, rtol=1e-15)
    assert_allclose(model.inducing_points_[:, 4], X["site"][:10] == "south")
    assert 'input "site" is categorical' in model.summary_


def convert_to_polars(X):
    columns = {name: X[name].to_numpy() for name in ["dose", "day", "is_wet"]}
    return pl.DataFrame(columns | {"site": pl.Series(X["site"].tolist())}).select(list(X))


FRAMES = {
    "polars": convert_to_polars,
    "polars categories": lambda X: convert_to_polars(X).cast({"site": pl.Categorical}),
    "polars enum": lambda X: convert_to_polars(X).cast({"site": pl.Enum(["south", "north", "west", "east"])}),
    "strings": lambda X: X.astype({"site": str, "day": str}),
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "nanoseconds": lambda X: X.astype({"day": "datetime64[ns]"}),
    "other index": lambda X: X.set_axis(X.index[::-1]),
    "other order of levels": lambda X: X.assign(site=X["site"].cat.reorder_categories(["south", "east", "north"])),
}


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_any_form_of_a_frame_gives_the_same_model(frame, convert):
    X, y = frame.drop(columns="growth"), frame["growth"]
    model = GPRegressor("exact", **SETTINGS).fit(X, y)
    expected = model.predict(X)
    assert_allclose(model.predict(convert(X)), expected, atol=1e-9)
    assert_allclose(model.predict(convert(X)[:1]), expected[:1], atol=1e-9)
    assert_allclose(model.fit(convert(X), y).predict(X), expected, atol=1e-9)


def test_time_zones_are_compared_as_instants(frame):
    X, y = frame[["day"]].assign(day=frame["day"].dt.tz_localize("UTC")), frame["growth"]
    model = GPRegressor("exact", **SETTINGS).fit(X, y)
    assert_allclose(model.predict(X.assign(day=X["day"].dt.tz_convert("Asia/Tokyo"))), model.predict(X))
    with pytest.raises(ValueError, match='column "day": holds dates without a time zone, where times with'):
        model.predict(frame[["day"]])


def test_codes_are_categories_on_request(frame):
    X, y = frame[["dose", "site"]], frame["growth"]
    expected = GPRegressor("exact", **SETTINGS).fit(X, y).predict(X)
    codes = np.column_stack([X["dose"], X["site"].cat.codes])
    assert_allclose(GPRegressor("exact", categorical=[1], **SETTINGS).fit(codes, y).predict(codes), expected)
    lists = X.to_numpy().tolist()
    assert_allclose(GPRegressor("exact", **SETTINGS).fit(lists, y).predict(lists), expected)


def test_every_column_is_an_input_whatever_its_name(frame):
    X = pd.DataFrame({"Unnamed: 0": range(90), "id": range(90, 0, -1), "A": frame["dose"], "a": frame["site"], "": 1.0})
    model = GPRegressor("exact", **SETTINGS).fit(X, frame["growth"])
    assert model.n_features_in_ == 5
    assert model.score(X, frame["growth"]) > 0.8


def test_an_unseen_level_is_a_warning_in_predict_and_an_error_in_partial_fit(frame):
    X, y = frame[["dose", "site"]], frame["growth"]
    model = GPRegressor("exact", **SETTINGS).fit(X, y)
    new = pd.DataFrame({"dose": [1.0, 1.0], "site": ["north", "west"]})
    with pytest.warns(UnseenLevelWarning, match='row 1, column "site": the training rows had no level "west"'):
        std = model.predict(new, return_std=True)[1]
    assert std[1] > std[0]
    with pytest.raises(ValueError, match="partial_fit cannot add one"):
        model.partial_fit(new, [1.0, 2.0])
