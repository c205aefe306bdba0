"""`jobs.py PEER WORKLOAD` times one peer, in float64 on its compiled or cached path. `compare.py` runs it.

A builder returns None where its peer lacks the operation. Each imports its own library, since no one environment
can hold them all.
"""

import json
import logging
import os
import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from workload import NOISE, Job, Workload

KIN40K_BOUND = -0.2755
KIN40K_SECONDS = 240
LEARNING_EVALUATIONS = 20


def gpflow_job(work: Workload, xla: bool) -> Job | None:
    actions = ("value", "grad", "predict") + (("fit", "query") if work.method in ("exact", "vfe") else ())
    if work.method not in ("exact", "vfe", "fitc", "svgp") or work.action not in actions:
        return None
    import gpflow
    import tensorflow as tf

    gpflow.config.set_default_jitter(1e-10)
    (x, y), kernels = work.data(), gpflow.kernels
    kernel = {"rbf": kernels.RBF, "matern52": kernels.Matern52}[work.kernel](lengthscales=work.lengthscales())
    z, batch = x[: work.m].copy(), []
    if work.method == "exact":
        model = gpflow.models.GPR((x, y), kernel, noise_variance=NOISE)
    elif work.method == "svgp":
        model = gpflow.models.SVGP(kernel, gpflow.likelihoods.Gaussian(NOISE), z, num_data=work.n)
        batch = [(tf.constant(x[: work.batch]), tf.constant(y[: work.batch]))]
    else:
        sparse = gpflow.models.SGPR if work.method == "vfe" else gpflow.models.GPRFITC
        model = sparse((x, y), kernel, z, noise_variance=NOISE)
    if work.action == "fit":
        # The model's own predict_f conditions on the rows in each call.
        condition = tf.function(model.predict_f, jit_compile=xla)
        return lambda: float(condition(x[:8])[0].numpy().mean())
    if work.action in ("predict", "query"):
        predict, queries = tf.function(model.posterior().predict_f, jit_compile=xla), tf.constant(work.queries())
        if work.action == "query":
            rows = tf.split(queries, work.q)
            return lambda: sum(float(predict(row)[1].numpy()[0, 0]) for row in rows)
        return lambda: float(predict(queries)[1].numpy().mean())

    def evaluate(*rows: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            loss = model.training_loss(*rows)
        return loss, tape.gradient(loss, model.trainable_variables) if work.action == "grad" else []

    compiled = tf.function(evaluate, jit_compile=xla)
    return lambda: -float(compiled(*batch)[0])


def gpjax_job(work: Workload) -> Job | None:
    if work.method not in ("exact", "vfe", "svgp") or work.action not in ("value", "grad"):
        return None
    import jax

    jax.config.update("jax_enable_x64", True)
    import equinox
    import gpjax
    import jax.numpy as jnp

    x, y = map(jnp.array, work.data())
    family = {"rbf": gpjax.kernels.RBF, "matern52": gpjax.kernels.Matern52}[work.kernel]
    kernel = family(lengthscale=jnp.array(work.lengthscales()))
    prior = gpjax.gps.Prior(mean_function=gpjax.mean_functions.Zero(), kernel=kernel, jitter=1e-10)
    model, data = prior * gpjax.likelihoods.Gaussian(NOISE**0.5), gpjax.Dataset(x, y)
    objective = gpjax.objectives.conjugate_mll
    if work.method == "vfe":
        model = gpjax.variational_families.CollapsedVariationalGaussian(model, x[: work.m])
        objective = gpjax.objectives.collapsed_elbo
    if work.method == "svgp":
        model = gpjax.variational_families.WhitenedVariationalGaussian(model, x[: work.m])
        objective, data = gpjax.objectives.elbo, gpjax.Dataset(x[: work.batch], y[: work.batch], n_total=work.n)
    if work.action == "value":
        value = equinox.filter_jit(objective)
        return lambda: float(value(model, data))
    both = equinox.filter_jit(equinox.filter_value_and_grad(objective))
    return lambda: float(jax.block_until_ready(both(model, data))[0])


def gpytorch_job(work: Workload) -> Job | None:
    if work.method not in ("exact", "vfe", "svgp") or work.action not in ("value", "grad", "predict"):
        return None
    import gpytorch
    import torch

    torch.set_default_dtype(torch.float64)
    # Its iterative default gives a random estimate of the objective, which is other work.
    gpytorch.settings.max_cholesky_size._set_value(10**9)
    x, y = (torch.tensor(part) for part in work.data())
    y, z, kernels = y[:, 0], x[: work.m].clone(), gpytorch.kernels
    family = {"rbf": kernels.RBFKernel, "matern52": partial(kernels.MaternKernel, 2.5)}[work.kernel]
    kernel, likelihood = kernels.ScaleKernel(family(ard_num_dims=work.d)), gpytorch.likelihoods.GaussianLikelihood()
    kernel.base_kernel.lengthscale, kernel.outputscale = torch.tensor(work.lengthscales()), 1.0
    likelihood.noise = NOISE

    def forward(model: Any, inputs: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(inputs)), model.kernel(inputs))

    if work.method == "svgp":
        model = type("Svgp", (gpytorch.models.ApproximateGP,), {"forward": forward})(None)
        q = gpytorch.variational.CholeskyVariationalDistribution(work.m, mean_init_std=0)
        model.variational_strategy = gpytorch.variational.VariationalStrategy(model, z, q)
        objective = gpytorch.mlls.VariationalELBO(likelihood, model, num_data=work.n)
        x, y = x[: work.batch], y[: work.batch]
    else:
        model = type("Exact", (gpytorch.models.ExactGP,), {"forward": forward})(x, y, likelihood)
        objective = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model)
    model.kernel = kernels.InducingPointKernel(kernel, z, likelihood) if work.method == "vfe" else kernel
    torch.set_grad_enabled(work.action == "grad")
    if work.action == "predict":
        model.eval()
        blocks = torch.tensor(work.queries()).split(1024)
        return lambda: float(torch.cat([model(block).variance for block in blocks]).mean())

    def evaluate() -> float:
        per_row = objective(model(x), y)
        if work.action == "grad":
            per_row.backward()
        return float(per_row) * work.n

    return evaluate


def gpy_job(work: Workload) -> Job | None:
    classifies = (work.method, work.action) == ("ep", "fit")
    if not classifies and (work.method not in ("exact", "vfe", "fitc") or work.action not in ("grad", "predict")):
        return None
    import GPy

    (x, y), inference = work.data(), GPy.inference.latent_function_inference
    family = {"rbf": GPy.kern.RBF, "matern52": GPy.kern.Matern52}[work.kernel]
    kernel, likelihood = family(work.d, lengthscale=work.lengthscales(), ARD=True), GPy.likelihoods.Gaussian()
    likelihood.variance = NOISE
    if classifies:

        def fit() -> float:
            probit, ep = GPy.likelihoods.Bernoulli(), inference.EP(parallel_updates=True)
            return float(GPy.core.GP(x, 1.0 * (y > 0), kernel.copy(), probit, inference_method=ep).log_likelihood())

        return fit
    if work.method == "exact":
        model = GPy.core.GP(x, y, kernel, likelihood)
    else:
        method = inference.VarDTC() if work.method == "vfe" else inference.FITC()
        model = GPy.core.SparseGP(x, y, x[: work.m].copy(), kernel, likelihood, inference_method=method)
    if work.action == "predict":
        queries = work.queries()
        return lambda: float(model.predict_noiseless(queries.copy())[1].mean())
    # A step, as an optimiser takes, or the model would answer from its cache.
    return lambda: -float(np.sum(model._objective_grads(model.optimizer_array + 1e-10)[0]))


def sklearn_job(work: Workload) -> Job | None:
    from sklearn import gaussian_process, kernel_approximation, linear_model

    (x, y), lengthscales, kernels = work.data(), work.lengthscales(), gaussian_process.kernels
    if work.method in ("nystrom", "rff") and work.action == "fit" and work.kernel == "rbf":
        family = kernel_approximation.Nystroem if work.method == "nystrom" else kernel_approximation.RBFSampler

        def fit() -> float:
            features = family(gamma=0.5 / lengthscales[0] ** 2, n_components=work.m, random_state=0).fit(x[: work.m])
            ridge = linear_model.Ridge(NOISE, solver="cholesky", fit_intercept=False, copy_X=False)
            return float(ridge.fit(features.transform(x), y).predict(features.transform(x[:8])).mean())

        return fit
    classifies = (work.method, work.action) == ("laplace", "fit")
    if not classifies and (work.method != "exact" or work.action not in ("value", "grad", "fit", "predict", "query")):
        return None
    shape = {"rbf": kernels.RBF, "matern52": partial(kernels.Matern, nu=2.5)}[work.kernel](lengthscales)
    if classifies:
        classifier = gaussian_process.GaussianProcessClassifier(kernels.ConstantKernel() * shape, optimizer=None)
        return lambda: float(classifier.fit(x, y[:, 0] > 0).log_marginal_likelihood_value_)
    model = gaussian_process.GaussianProcessRegressor(kernels.ConstantKernel() * shape, alpha=NOISE, optimizer=None)
    if work.action == "fit":
        return lambda: float(model.fit(x, y).predict(x[:8]).mean())
    model.fit(x, y)
    queries = work.queries()
    if work.action == "query":
        rows = np.split(queries, work.q)
        return lambda: sum(float(model.predict(row, return_std=True)[1][0]) ** 2 for row in rows)
    if work.action == "predict":
        return lambda: float(np.mean(model.predict(queries, return_std=True)[1] ** 2))
    evidence = partial(model.log_marginal_likelihood, model.kernel_.theta, clone_kernel=False)
    return (lambda: float(evidence(eval_gradient=True)[0])) if work.action == "grad" else lambda: float(evidence())


def gpboost_job(work: Workload) -> Job | None:
    """With one lengthscale for all inputs, its fastest setting: with one each it searches in every evaluation."""
    if (work.method, work.kernel) != ("vecchia", "matern32") or work.action not in ("value", "fit"):
        return None
    import gpboost

    # It would print its log among the results.
    gpboost.register_logger(logging.getLogger("gpboost"))
    (x, y), parameters = work.data(), np.array([NOISE, 1.0, work.lengthscales()[0]])
    settings = {"cov_function": "matern", "cov_fct_shape": 1.5, "gp_approx": "vecchia", "vecchia_ordering": "none"}
    build_model = partial(gpboost.GPModel, gp_coords=x, num_neighbors=work.m, **settings)
    model = build_model() if work.action == "value" else None
    return lambda: -float((model or build_model()).neg_log_likelihood(parameters, y[:, 0].copy()))


def celerite2_job(work: Workload) -> Job | None:
    """Its Matérn 3/2 is the limit of a damped oscillator, which its default `eps` of 0.01 does not reach."""
    if (work.method, work.action, work.kernel) != ("state-space", "value", "matern32"):
        return None
    import celerite2

    x, y = (part[:, 0].copy() for part in work.data())
    kernel = celerite2.terms.Matern32Term(sigma=1.0, rho=work.lengthscales()[0], eps=1e-4)
    return lambda: float(celerite2.GaussianProcess(kernel, t=x, diag=NOISE).log_likelihood(y))


def binding_job(work: Workload) -> Job | None:
    """sparsegp itself, through its Python package."""
    if work.method not in ("exact", "vfe", "fitc", "nystrom") or work.action not in (
        "fit",
        "learn",
        "predict",
        "query",
    ):
        return None
    import sparsegp

    (x, y), queries = work.data(), work.queries()
    kernel = f"{work.kernel}(lengthscale={work.lengthscales().tolist()}, variance=1)"
    points = None if work.method == "exact" else x[: work.m]
    model = sparsegp.GPRegressor(work.method, kernel=kernel, noise=NOISE, mean="zero", inducing_points=points)
    if work.action == "learn":
        warnings.simplefilter("ignore", sparsegp.FitWarning)
        model.set_params(max_evals=LEARNING_EVALUATIONS)
        return lambda: model.fit(x, y).objective_ or 0.0
    model.set_params(fixed=True)
    if work.action == "fit":
        return lambda: float(model.fit(x, y).predict(x[:8]).mean())
    predict, rows = partial(model.fit(x, y).predict, return_std=True, include_noise=False), queries[:, np.newaxis]
    if work.action == "query":
        return lambda: sum(float(predict(row)[1][0]) ** 2 for row in rows)
    return lambda: float(np.mean(predict(queries)[1] ** 2))


def gpflow_learns_kin40k(xla: bool) -> tuple[float, float]:
    """The seconds that L-BFGS takes from k-means points to the bound, or to the time limit, and the bound reached."""
    import gpflow
    from scipy.cluster.vq import kmeans2

    rows = np.loadtxt(Path(os.environ["SPARSEGP_DATA"]) / "kin40k.csv", delimiter=",", skiprows=1, max_rows=25_600)
    x, y, started = rows[:, :-1], rows[:, -1:], time.perf_counter()
    z = kmeans2(x, 512, minit="points", seed=0)[0]
    model = gpflow.models.SGPR((x, y), gpflow.kernels.Matern32(lengthscales=8**0.5), z, noise_variance=0.1)

    def stop_at_bound(intermediate_result: Any) -> None:
        if -intermediate_result.fun / len(x) >= KIN40K_BOUND or time.perf_counter() - started > KIN40K_SECONDS:
            raise StopIteration

    optimizer, compiling = gpflow.optimizers.Scipy(), {"jit_compile": xla}
    result = optimizer.minimize(
        model.training_loss, model.trainable_variables, tf_fun_args=compiling, callback=stop_at_bound
    )
    return time.perf_counter() - started, -float(result.fun) / len(x)


BUILDERS: dict[str, Callable[[Workload], Job | None]] = {
    "gpflow": partial(gpflow_job, xla=False),
    "gpflow-xla": partial(gpflow_job, xla=True),
    "gpjax": gpjax_job,
    "gpytorch": gpytorch_job,
    "gpy": gpy_job,
    "gpboost": gpboost_job,
    "sklearn": sklearn_job,
    "binding": binding_job,
    "celerite2": celerite2_job,
}


def measure(peer: str, text: str) -> tuple[float, float] | None:
    """The best time after a warm-up, by the rule of `best_time` in `benches/src`, and the number computed."""
    if text == "kin40k-learn":
        return gpflow_learns_kin40k(xla=peer.endswith("xla")) if peer.startswith("gpflow") else None
    job = BUILDERS[peer](Workload.parse(text))
    if job is None:
        return None
    check = job()
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 2 and len(times) < 200):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times), check


def main(peer: str, text: str) -> None:
    if measured := measure(peer, text):
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        line = {"workload": text, "peer": peer, "seconds": round(measured[0], 6), "peak_mb": peak_mb}
        print(json.dumps(line | {"check": measured[1]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
