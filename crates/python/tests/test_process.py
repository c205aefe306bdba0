"""Threads, signals, forks and the allocator of the host process."""

import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparsegp import GPRegressor

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")

SETUP = """
import os, signal, threading
import numpy as np
import sparsegp

rng = np.random.default_rng(0)
X = rng.random((20_000, 4))
y = np.sin(5 * X[:, 0]) + rng.normal(0, 0.1, len(X))
"""


@needs_posix
@pytest.mark.parametrize(
    "call",
    [
        "model.set_params(method='svgp', fixed=False, steps=10**9).fit(X, y)",
        "large.predict(np.broadcast_to(X[0], (20_000_000, 4)), return_std=True)",
        "sparsegp.sweep({'data': {'X': X, 'y': y}, 'model': {'hyperparameters': 'own'}, 'sweep':"
        " {'exact': False, 'n': 500, 'm': 8, 'methods': [{'name': 'svgp', 'steps': 10**9}]}})",
    ],
    ids=["fit", "predict", "sweep"],
)
def test_ctrl_c_stops_a_call_that_would_outlast_the_timeout(run_script, call):
    # The timer needs the GIL, so this also shows that the call released it.
    code = f"""
model = sparsegp.GPRegressor("vfe", m=8, fixed=True).fit(X, y)
large = sparsegp.GPRegressor("exact", fixed=True).fit(X[:2000], y[:2000])
before = model.predict(X)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print(np.array_equal(model.predict(X), before))
"""
    assert run_script(SETUP + code) == "True\n"


@needs_posix
def test_a_forked_child_of_a_parent_with_threads_computes_on_its_own(run_script):
    code = """
import multiprocessing

model = sparsegp.GPRegressor("vfe", m=64, fixed=True).fit(X, y)
single = sparsegp.GPRegressor("vfe", m=64, fixed=True, n_jobs=1).fit(X, y)
large = sparsegp.GPRegressor("exact", fixed=True).fit(X[:1500], y[:1500])


def compute(_):
    return [model.fit(X, y).predict(X)[0], single.fit(X, y).predict(X)[0], large.predict(X[:8], True)[1][0]]


with multiprocessing.get_context("fork").Pool(2) as pool:
    print(np.allclose(pool.map(compute, range(2)), compute(0)))
"""
    assert run_script(SETUP + code) == "True\n"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads the state of glibc's allocator")
def test_the_allocator_keeps_its_threshold(run_script):
    code = """
import ctypes


class Usage(ctypes.Structure):
    _fields_ = [("before", ctypes.c_int * 3), ("mapped_block_count", ctypes.c_int), ("after", ctypes.c_int * 6)]


libc = ctypes.CDLL(None)
libc.mallinfo.restype = Usage
sparsegp.GPRegressor("vfe", m=64, fixed=True).fit(X, y)
before = libc.mallinfo().mapped_block_count
block = np.empty(24 << 20, dtype=np.uint8)
print(libc.mallinfo().mapped_block_count - before)
"""
    assert run_script(SETUP + code) == "1\n"


def test_threads_share_a_model_and_fit_their_own(rows):
    X, y = rows
    model = GPRegressor("vfe", m=10).fit(X, y)
    calls = [lambda: model.predict(X), lambda: GPRegressor("vfe", m=10).fit(X, y).predict(X)] * 4
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda call: call(), calls))
    assert_allclose(results, np.tile(model.predict(X), (8, 1)))


def test_progress_is_printed_only_on_request(rows, capfd):
    GPRegressor("vfe", m=10).fit(*rows)
    assert tuple(capfd.readouterr()) == ("", "")
    GPRegressor("vfe", m=10, verbose=True).fit(*rows)
    assert "% learning" in capfd.readouterr().err
