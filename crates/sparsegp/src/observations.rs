//! Predicting and scoring observations under any likelihood.

use std::fmt;

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{AsMatrix, Data, Error, Mean, Result, Run, check_queries, gather_rows};
use sparsegp_model::likelihood::Forecast;
use sparsegp_model::transform::TransformedPredictor;
use sparsegp_model::{ClassPrediction, ClassScores, Learning, Posterior, Prior, Queries, ScoredForecast, Scores};

use crate::format::{number, percent};
use crate::{Model, Warning};

/// Up to this many rows are drawn jointly and exactly, in cubic time.
const MAX_JOINT_ROWS: usize = 2048;
/// The new rows on which the coverage of the inducing points is measured.
const MAX_COVERAGE_ROWS: usize = 1000;

/// The distribution of a new observation at each query.
#[derive(Clone, Debug, PartialEq)]
pub enum Observations {
    /// Numbers or counts, laid out as [`Prediction::mean`](crate::Prediction::mean).
    Numeric(Vec<Forecast>),
    /// Classes.
    Classes(ClassPrediction),
}

/// The scores that suit a kind of target. They display as a phrase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetScores {
    /// Of numbers or counts.
    Numeric(Scores),
    /// Of classes.
    Classes(ClassScores),
}

impl fmt::Display for TargetScores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Numeric(Scores { rmse, nlpd, coverage, .. }) => {
                write!(f, "RMSE {}, NLPD {}, {} inside the 95% interval", number(rmse), number(nlpd), percent(coverage))
            }
            Self::Classes(ClassScores { error, nlpd, calibration_error }) => {
                let calibration = number(calibration_error);
                write!(f, "error {}, NLPD {}, calibration error {calibration}", percent(error), number(nlpd))
            }
        }
    }
}

impl Model {
    /// Forecasts numbers and counts, or classifies. `known_noise` is each query's own noise variance, which only the
    /// Gaussian likelihood takes.
    pub fn predict_observations(
        &self,
        x: &(impl AsMatrix + ?Sized),
        known_noise: Option<&[f64]>,
    ) -> Result<Observations> {
        if self.prior().likelihood.target().classes().is_some() && known_noise.is_none() {
            return self.classify(x).map(Observations::Classes);
        }
        self.forecast_queries(Queries { noise: known_noise, ..Queries::new(x) }).map(Observations::Numeric)
    }

    /// `count` draws of each latent function at `x`, laid out as by [`Posterior::sample`]: jointly on few rows, and as
    /// paths on many. With `from_prior` they are of the model's kernel and mean before those see the data.
    pub fn draw_samples(&self, x: MatRef<'_, f64>, count: usize, seed: u64, from_prior: bool) -> Result<Mat<f64>> {
        let draw = |posterior: &Posterior, x: MatRef<'_, f64>, run: &Run| {
            // A prior with a zero mean does not know how many latent functions there are, and draws for one.
            let draws_once = from_prior && matches!(posterior.prior().mean, Mean::Zero);
            let count = if draws_once { count * posterior.targets() } else { count };
            draw_functions(posterior.prior(), (!from_prior).then_some(posterior), x, count, run)
        };
        check_queries("queries", x, self.inputs())?;
        let run = self.run().with_seed(seed);
        match self.parts() {
            [] => draw(self, x, &run),
            parts => TransformedPredictor::stack_columns(parts, &run, |_, part, run| {
                part.draw_with(x, count, |x| draw(&part.posterior, x, run))
            }),
        }
    }

    /// The scores on `data` over all targets together, and then for each.
    pub fn score_targets(&self, data: Data<'_>) -> Result<(TargetScores, Vec<TargetScores>)> {
        let likelihood = &self.prior().likelihood;
        if likelihood.is_gaussian() {
            let targets = self.compare_forecasts(data)?;
            let score = |forecasts: &Vec<ScoredForecast>| {
                TargetScores::Numeric(Scores::of_forecasts(forecasts.iter().copied()))
            };
            return Ok((score(&targets.concat()), targets.iter().map(score).collect()));
        }
        let scores = match likelihood.target().classes() {
            Some(_) => TargetScores::Classes(self.classify(&data.x())?.score(&data.y())?),
            None => TargetScores::Numeric(self.score_data(data)?),
        };
        Ok((scores, vec![scores]))
    }

    /// Returns true if this many variances would take over about `minutes`, as they can where each needs a solve.
    pub fn has_slow_variances(&self, query_count: usize, minutes: f64) -> bool {
        let operations = self
            .list_parts()
            .iter()
            .filter_map(|(_, part)| Some(part.model.as_structured()?.variance_operations()))
            .sum::<f64>();
        operations * query_count as f64 > minutes * Learning::OPERATIONS_PER_MINUTE
    }

    /// A warning if the inducing points explain little of rows at `x`. After [`Model::update`], that is so only if it
    /// reached its limit on new points.
    pub fn check_coverage(&self, x: MatRef<'_, f64>) -> Result<Option<Warning>> {
        let part = self.list_parts().swap_remove(0).1;
        let Some((gp, points)) = part.model.as_low_rank().zip(self.inducing_points()) else { return Ok(None) };
        let rows: Vec<usize> = (0..x.nrows()).step_by(x.nrows().div_ceil(MAX_COVERAGE_ROWS).max(1)).collect();
        let sample = gather_rows(x, &rows);
        let x = part.transforms.apply_to_inputs(sample.as_ref())?;
        let explained = gp.features(&x)?.squared_norm_l2();
        let is_far = explained < 0.5 * self.prior().kernel.diagonal(x.as_ref()).iter().sum::<f64>();
        Ok(is_far.then_some(Warning::FarFromInducingPoints { point_count: points.nrows() }))
    }
}

/// Draws `count` latent functions for each target at `x`, from `posterior` or, without one, from `prior`: jointly on
/// few rows, and as paths on many. `run` gives the seed.
pub(crate) fn draw_functions(
    prior: &Prior,
    posterior: Option<&Posterior>,
    x: MatRef<'_, f64>,
    count: usize,
    run: &Run,
) -> Result<Mat<f64>> {
    let posterior = posterior.map(|posterior| posterior.with_run(run));
    if x.nrows() > MAX_JOINT_ROWS {
        match posterior.as_ref().map_or_else(|| prior.paths_with_run(x, count, run), |it| it.paths(count, run.seed)) {
            // A kernel without a spectrum can still be sampled exactly.
            Err(Error::Unsupported(_)) => {}
            paths => return paths?.at(&x),
        }
    }
    posterior.map_or_else(|| prior.sample_with_run(x, count, run), |posterior| posterior.sample(&x, count, run.seed))
}
