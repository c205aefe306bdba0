//! The data for plots of a problem, computed outside the timed section.

use faer::Mat;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use sparsegp::core::linalg::eigenvalues;
use sparsegp::{Estimator, Exact, Parameters, Prior, core::Role};

use super::task::Task;
use crate::approximation::Fitted;
use crate::error::{Error, Result};
use crate::results::{Picture, PlotData, Surface};
use crate::stats::Spread;

/// The most training rows that a picture shows.
const MAX_SHOWN_ROWS: usize = 400;
/// The most training rows for which the evidence surface is computed.
const MAX_SURFACE_ROWS: usize = 200;
/// The number of grid points along each axis of the evidence surface.
const SURFACE_STEPS: usize = 33;

/// The grid's values along each input, and its points. `None` with more than two inputs.
fn grid(task: &Task) -> Option<(Vec<Vec<f64>>, Mat<f64>)> {
    let (train, test) = (task.train().0, &task.split.test.x);
    let (steps, margin) = match train.ncols() {
        1 => (300_usize, 0.12),
        2 => (48, 0.0),
        _ => return None,
    };
    let axis = |j: usize| {
        let Spread { low, high, .. } = Spread::of(train.col(j).iter().chain(test.col(j).iter()).copied())?;
        let width = if high > low { high - low } else { low.abs().max(1.0) };
        Some(
            (0..steps).map(|i| low + width * ((1.0 + 2.0 * margin) * i as f64 / (steps - 1) as f64 - margin)).collect(),
        )
    };
    let axes: Vec<Vec<f64>> = (0..train.ncols()).map(axis).collect::<Option<_>>()?;
    let points =
        Mat::from_fn(steps.pow(axes.len() as u32), axes.len(), |i, j| axes[j][i / steps.pow(j as u32) % steps]);
    Some((axes, points))
}

/// Rounds to a hundred-thousandth of the values' range, which is finer than any picture and keeps files small.
fn rounded(values: &[f64]) -> Vec<f64> {
    let Some(Spread { low, high, .. }) = Spread::of(values.iter().copied()) else { return Vec::new() };
    let digits = (high.abs().max(low.abs()) / (high - low)).log10().clamp(0.0, 11.0) as usize + 5;
    values.iter().map(|&value| format!("{value:.digits$e}").parse().unwrap_or(value)).collect()
}

pub fn picture(task: &Task, fitted: &Fitted) -> Result<Option<Picture>> {
    let Some((_, points)) = grid(task) else { return Ok(None) };
    let sd = |variances: &[f64]| rounded(&variances.iter().map(|variance| variance.sqrt()).collect::<Vec<_>>());
    let inducing_points =
        fitted.inducing_points.iter().flat_map(|z| z.row_iter().map(|row| row.iter().copied().collect()));
    let picture = Picture { inducing_points: inducing_points.collect(), ..Picture::default() };
    if let Some(classes) = super::classes::classify(fitted, &task.problem, points.as_ref())? {
        let shown = if classes.classes() == 2 { vec![1; classes.rows()] } else { classes.likeliest() };
        let mean: Vec<f64> = (0..shown.len()).map(|row| classes.log_probabilities[(row, shown[row])].exp()).collect();
        return Ok(Some(Picture { mean: rounded(&mean), entropy: rounded(&classes.entropy()), ..picture }));
    }
    let prediction = (fitted.predict)(points.as_ref())?;
    crate::metrics::check(&prediction, points.nrows())?;
    let model = fitted.model.as_ref().filter(|_| !task.problem.is_gaussian() && points.ncols() == 1);
    let forecasts = model.map(|model| model.forecast(&points)).transpose()?;
    Ok(Some(Picture {
        interval: forecasts.iter().flatten().map(|forecast| forecast.interval).collect(),
        mean: rounded(&prediction.mean),
        sd: if fitted.has_latent_variance { sd(&prediction.variance) } else { Vec::new() },
        observed_sd: sd(&prediction.noisy_variance),
        ..picture
    }))
}

pub fn spectrum(task: &Task, prior: &Prior) -> Result<Vec<f64>> {
    let kernel = prior.kernel.matrix(&task.sample(), &task.sample())?;
    let rising = eigenvalues(kernel.as_ref(), None)
        .ok_or_else(|| Error::method("the eigenvalues of the kernel matrix did not converge"))?;
    Ok(rounded(&rising.into_iter().rev().collect::<Vec<_>>()))
}

pub fn build_plot_data(task: &Task, prior: &Prior, exact: &Fitted, seed: u64) -> Result<Option<PlotData>> {
    let (Some((axes, points)), Some(model)) = (grid(task), &exact.model) else { return Ok(None) };
    let count = if axes.len() == 1 { 4 } else { 2 };
    let columns = |draws: Mat<f64>| (0..count).map(|j| rounded(draws.col_as_slice(j))).collect();
    let (x, y) = task.train();
    let shown = x.col(0).iter().copied().zip(y.iter().copied()).take(if axes.len() == 1 { MAX_SHOWN_ROWS } else { 0 });
    if !prior.likelihood.is_gaussian() {
        return Ok(Some(PlotData { data: shown.collect(), axes, ..PlotData::default() }));
    }
    Ok(Some(PlotData {
        data: shown.collect(),
        prior_samples: columns(prior.sample(&points, count, seed)?),
        posterior_samples: columns(model.sample(&points, count, seed.wrapping_add(1))?),
        evidence: surface(task, prior),
        axes,
    }))
}

/// The exact evidence from a twentieth to twenty times the lengthscales, and a hundredth to a hundred times the noise.
fn surface(task: &Task, prior: &Prior) -> Option<Surface> {
    prior.params().iter().find(|param| param.role() == Role::Lengthscale)?;
    let (x, y) = task.split.train.first(MAX_SURFACE_ROWS.min(task.problem.id.n));
    let around = |centre: f64, reach: f64| -> Vec<f64> {
        (0..SURFACE_STEPS).map(|i| centre * reach.powf(2.0 * i as f64 / (SURFACE_STEPS - 1) as f64 - 1.0)).collect()
    };
    let (stretches, noises) = (around(1.0, 20.0), around(prior.noise.value(), 100.0));
    let terms = |cell: usize| {
        let mut prior = prior.clone();
        for lengthscale in prior.params_mut().into_iter().filter(|param| param.role() == Role::Lengthscale) {
            lengthscale.set(lengthscale.value() * stretches[cell % SURFACE_STEPS]);
        }
        let terms = Exact::default().prior(prior).noise(noises[cell / SURFACE_STEPS]).condition(&x, y).ok()?.evidence();
        Some([terms.data_fit, terms.complexity, terms.constant])
    };
    let terms = (0..SURFACE_STEPS * SURFACE_STEPS).into_par_iter().map(terms).collect();
    Some(Surface { rows: y.len(), stretches, noises, terms })
}
