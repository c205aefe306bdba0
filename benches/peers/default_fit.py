"""`default_fit.py PEER TRAINING_ROWS INPUTS TIMEOUT` prints the scores and time of a peer's default fit.

`cargo bench --bench defaults` runs it. Standard input has the rows as little-endian doubles, each with its target last.
"""

import os
import subprocess
import sys
import time
from typing import Any

from compare import python_of

# Set in the process that runs inside the peers' environment.
WORKER_VARIABLE = "SPARSEGP_PEER_WORKER"


def predict_by_gpboost(x: Any, y: Any, queries: Any) -> tuple[Any, Any]:
    import gpboost

    model = gpboost.GPModel(gp_coords=x, cov_function="matern_ard", cov_fct_shape=1.5, gp_approx="vecchia")
    model.fit(y=y)
    prediction = model.predict(gp_coords_pred=queries, predict_var=True, predict_response=True)
    return prediction["mu"], prediction["var"]


def predict_by_boosting(x: Any, y: Any, queries: Any) -> tuple[Any, Any]:
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor(max_iter=1000, random_state=0).fit(x, y).predict(queries), None


PEERS = {"gpboost": predict_by_gpboost, "boosting": predict_by_boosting}


def score_peer(peer: str, training_rows: int, inputs: int) -> str:
    import numpy as np

    # Imports are not part of the time.
    __import__({"gpboost": "gpboost", "boosting": "sklearn.ensemble"}[peer])
    rows = np.frombuffer(sys.stdin.buffer.read(), dtype="<f8").reshape(-1, inputs + 1)
    started = time.perf_counter()
    means, sds = rows[:training_rows].mean(axis=0), rows[:training_rows].std(axis=0)
    scales = np.where(sds > 0, sds, 1.0)
    train, test = np.split((rows - means) / scales, [training_rows])
    mean, variance = PEERS[peer](train[:, :-1].copy(), train[:, -1].copy(), test[:, :-1].copy())
    seconds, errors = time.perf_counter() - started, scales[-1] * (test[:, -1] - mean)
    text = f"{np.sqrt(np.mean(errors**2)):#.3g}".rstrip(".")
    if variance is not None:
        variance = variance * scales[-1] ** 2
        text += f" / {np.mean(np.log(2 * np.pi * variance) + errors**2 / variance) / 2:.3f}"
    return f"{text}, {seconds:.3g} s"


def main() -> None:
    peer, training_rows, inputs, timeout = sys.argv[1:]
    if peer not in PEERS:
        sys.exit(f"no peer is called {peer}; there are {' and '.join(PEERS)}")
    if WORKER_VARIABLE in os.environ:
        print(score_peer(peer, int(training_rows), int(inputs)))
        return
    # GPBoost's environment has scikit-learn too.
    command = [str(python_of("gpboost")), "-B", *sys.argv]
    try:
        subprocess.run(command, env=os.environ | {WORKER_VARIABLE: "1"}, timeout=float(timeout), check=True)
    except subprocess.TimeoutExpired:
        print(f"over {timeout} s")


if __name__ == "__main__":
    main()
