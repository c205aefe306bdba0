//! Choosing where to measure next.

mod acquisition;
mod domain;
mod pending;
mod region;
mod repeats;

use std::ops::Range;

pub use acquisition::Acquisition;
use acquisition::{Marginal, Rule, Sampled};
use domain::Domain;
use pending::Pending;
use rand::RngExt;
use region::{Region, stack_rows};
use repeats::Repeats;
use sparsegp_core::MAX_MAGNITUDE;
use sparsegp_model::transform::Transform;

use crate::{Error, Mat, Posterior, Result, Run};

/// Finds the points within bounds that an [`Acquisition`] rates best: the step of Bayesian optimisation.
///
/// For each point it rates a few thousand random candidates and optimises from the best eight by L-BFGS, in turns
/// with moves among any whole numbers and levels. A region of a few thousand points is rated whole.
///
/// ```
/// use sparsegp::{Estimator, Gp, Search};
///
/// let x = [0.0, 0.2, 0.4, 0.8, 1.0];
/// let model = Gp::default().fit(&x, &x.map(|x: f64| (x - 0.6).powi(2)))?;
/// let next = Search::within([(0.0, 1.0)]).suggest(&model, 1)?;
/// assert!((next[(0, 0)] - 0.6).abs() < 0.05);
/// # Ok::<(), sparsegp::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// The least and greatest value of each input. Equal ends hold an input still.
    pub bounds: Vec<(f64, f64)>,
    /// The indices of the inputs that take only whole numbers.
    pub integer_inputs: Vec<usize>,
    /// Ranges of inputs that are 0/1 indicators, of which exactly one is 1. The last of each stands for an unseen level,
    /// and is never proposed. Bounds of (1, 1) select a level, and (0, 0) exclude one.
    pub indicator_groups: Vec<Range<usize>>,
    /// How points are rated.
    pub acquisition: Acquisition,
    /// Whether high targets are good. By default low ones are.
    pub maximize: bool,
    /// The confidence bound's distance from the mean, in standard deviations. Default 2.
    pub width: f64,
    /// Which target column counts, from 0.
    pub target: usize,
    /// The seed and the observer.
    pub run: Run,
}

impl Search {
    /// The most points in one batch.
    pub const MAX_POINTS: usize = 1000;

    /// A search for the first target's minimum, by expected improvement.
    pub fn within(bounds: impl Into<Vec<(f64, f64)>>) -> Self {
        Self {
            bounds: bounds.into(),
            integer_inputs: Vec::new(),
            indicator_groups: Vec::new(),
            acquisition: Acquisition::default(),
            maximize: false,
            width: 2.0,
            target: 0,
            run: Run::default(),
        }
    }

    /// Sets the inputs that take only whole numbers.
    pub fn integer_inputs(self, inputs: impl IntoIterator<Item = usize>) -> Self {
        Self { integer_inputs: inputs.into_iter().collect(), ..self }
    }

    /// Sets the [groups of indicators](Search#structfield.indicator_groups).
    pub fn indicator_groups(self, groups: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self { indicator_groups: groups.into_iter().collect(), ..self }
    }

    /// Sets how points are rated.
    pub fn acquisition(self, acquisition: Acquisition) -> Self {
        Self { acquisition, ..self }
    }

    /// Seeks the maximum.
    pub fn maximize(self) -> Self {
        Self { maximize: true, ..self }
    }

    /// Sets the seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.run.seed = seed;
        self
    }

    /// The next `count` points to measure, one per row.
    ///
    /// Each point is chosen as if the function were known to equal its mean at those before it, which spreads a
    /// batch out. Thompson sampling draws a new function for each instead.
    ///
    /// No point repeats another, or one that the model has measured without noise. It is an error if the region has
    /// fewer than `count` others.
    pub fn suggest(&self, posterior: &Posterior, count: usize) -> Result<Mat<f64>> {
        self.check(posterior, count)?;
        let mut target = self.target;
        for part in posterior.parts() {
            if target < part.posterior.targets() {
                return self.search_latent(&part.posterior, &part.transforms.inputs, target, count);
            }
            target -= part.posterior.targets();
        }
        self.search_latent(posterior, &[], target, count)
    }

    /// Searches among the latent values, which are normal and rank points as the target does.
    fn search_latent(
        &self,
        posterior: &Posterior,
        transforms: &[Transform],
        target: usize,
        count: usize,
    ) -> Result<Mat<f64>> {
        let (domain, posterior) = (Domain::new(self, transforms)?, &posterior.with_run(&self.run.without_progress()));
        let count_error = |available: usize, which: &str| {
            Error::setting("count", format!("must be at most {available}, the number of {which}, got {count}"))
        };
        if domain.count_points() < count as f64 {
            return Err(count_error(domain.count_points() as usize, "distinct points within the bounds"));
        }
        // A loop that keeps one seed still gets new draws as its data grow.
        let mut random = self.run.random(&format!("search after {} rows", posterior.report().rows));
        let region = Region::new(&domain, posterior);
        let (sign, mut repeats) = (if self.maximize { 1.0 } else { -1.0 }, Repeats::new(posterior, &region, target)?);
        let rated = |rule, pending| Marginal { posterior, target, sign, rule, pending, scale: region.prior_sd };
        let (mean, mut incumbents) =
            (rated(Rule::Bound(0.0), None), region.select_rows_within(posterior.training_inputs()));
        if incumbents.nrows() == 0 {
            // With no measurement to improve on, the best that the mean promises stands in.
            incumbents = stack_rows(region.maximize(&mean, (None, None), &mut random)?.as_slice());
        }
        let (mut best, best_point) = mean.best_of(incumbents.as_ref())?;
        // A row may have an unseen level, or any other combination of indicators.
        let near = domain.has_valid_levels(&best_point).then_some(&best_point[..]);
        for index in 0..count {
            self.run.check()?;
            self.run.report("choosing points", index, count, None);
            let rule = match self.acquisition {
                Acquisition::ExpectedImprovement => Some(Rule::Improvement(best)),
                Acquisition::ConfidenceBound => Some(Rule::Bound(self.width)),
                Acquisition::Variance => Some(Rule::Uncertainty),
                Acquisition::Thompson => None,
            };
            let point = if let Some(rule) = rule {
                let pending =
                    (index > 0).then(|| Pending::new(posterior, stack_rows(&repeats.batch).as_ref(), &region));
                region.maximize(&rated(rule, pending.transpose()?), (near, Some(&repeats)), &mut random)?
            } else {
                let sampled =
                    Sampled { paths: posterior.paths(1, random.random())?, target, factor: sign / region.prior_sd };
                region.maximize(&sampled, (near, Some(&repeats)), &mut random)?
            };
            let which = "distinct points within the bounds that have not been measured without noise";
            repeats.batch.push(point.ok_or_else(|| count_error(index, which))?);
            best = best.max(mean.best_of(stack_rows(&repeats.batch[index..]).as_ref())?.0);
        }
        Ok(Mat::from_fn(count, domain.axes.len(), |i, k| domain.axes[k].to_data_units(repeats.batch[i][k])))
    }

    fn check(&self, posterior: &Posterior, count: usize) -> Result<()> {
        if self.bounds.len() != posterior.inputs() {
            return Err(Error::ColumnCount { what: "bounds", expected: posterior.inputs(), found: self.bounds.len() });
        }
        let is_range = |&(low, high): &(f64, f64)| -MAX_MAGNITUDE <= low && low <= high && high <= MAX_MAGNITUDE;
        if let Some((low, high)) = self.bounds.iter().find(|bounds| !is_range(bounds)) {
            return Err(Error::setting("bounds", format!("{low:?} to {high:?} must be in order and within ±1e100")));
        }
        if self.target >= posterior.targets() {
            return Err(Error::setting("target", format!("must be below the model's {}", posterior.targets())));
        }
        if !(0.0..=1e6).contains(&self.width) {
            return Err(Error::setting("width", "must lie between 0 and 1e6"));
        }
        if !(1..=Self::MAX_POINTS).contains(&count) {
            return Err(Error::setting("count", format!("must lie between 1 and {}", Self::MAX_POINTS)));
        }
        Ok(())
    }
}
