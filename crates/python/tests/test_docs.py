"""The Python code of the README, the manual, the docstrings and the example."""

import doctest
import re
from pathlib import Path

import pandas as pd
import pytest

import sparsegp

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_snippets_of_a_page_run_in_order(run_script, page):
    snippets = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert run_script("\n".join(snippets))


@pytest.mark.parametrize("estimator_type", [sparsegp.GPRegressor, sparsegp.GPClassifier])
def test_a_docstring_shows_its_output(estimator_type):
    test = doctest.DocTestParser().get_doctest(estimator_type.__doc__, {}, estimator_type.__name__, None, None)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted > 0 and result.failed == 0


def test_the_other_libraries_of_the_example_approach_the_exact_gp(tmp_path, run_script):
    pytest.importorskip("gpboost")
    run_script((ROOT / "crates/python/examples/other_libraries.py").read_text("utf-8"))
    table = pd.read_csv(tmp_path / "sparsegp-results/other-libraries/results.csv")
    assert set(table["status"]) == {"ok"}
    errors = table[table["m"] == 256].set_index("label")["mean_error"]
    assert errors[["GPBoost FITC", "scikit-learn Nyström"]].max() < 0.01
