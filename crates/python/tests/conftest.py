import os
import shutil
import subprocess
import sys
import textwrap

# scikit-learn skips one of its checks unless this is set before SciPy is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pytest  # noqa: E402


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 4, (120, 2))
    return X, np.sin(X[:, 0]) + 0.3 * X[:, 1] + rng.normal(0, 0.1, len(X))


@pytest.fixture
def queries():
    return np.random.default_rng(1).uniform(0.2, 3.8, (7, 2))


@pytest.fixture
def frame():
    """Numbers, dates, categories and a flag, with the target in the last column."""
    rng = np.random.default_rng(2)
    hours, site = rng.choice(24 * 60, 90, replace=False), rng.choice(["north", "south", "east"], 90)
    dose, is_wet = rng.uniform(0, 3, 90), rng.random(90) < 0.5
    growth = np.sin(dose) + hours / 700 + (site == "south") + 0.5 * is_wet + rng.normal(0, 0.05, 90)
    day = pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, unit="h")
    return pd.DataFrame({"dose": dose, "day": day, "site": pd.Categorical(site), "is_wet": is_wet, "growth": growth})


@pytest.fixture
def run_command(tmp_path):
    """Runs the `sparsegp` command in the test's directory, and returns its output."""
    command = os.environ.get("SPARSEGP_COMMAND") or shutil.which("sparsegp")
    if command is None:
        pytest.skip("set SPARSEGP_COMMAND to the path of the sparsegp binary")

    def run(line):
        result = subprocess.run([command, *line.split()], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def run_script(tmp_path):
    """Runs Python code in a new process, and returns its output. A deadlock is a failure."""

    def run(code):
        (tmp_path / "script.py").write_text(textwrap.dedent(code), "utf-8")
        result = subprocess.run(
            [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
