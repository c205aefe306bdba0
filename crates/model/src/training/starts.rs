//! Restarts, screened so that they add little to a large fit.

use rand::RngExt;
use rand_distr::StandardNormal;
use sparsegp_core::learn::Stop;
use sparsegp_core::{Param, Parameters, Result, Role};

use super::{Optimum, ScreeningSet, Training};
use crate::Prior;

/// Starts are first optimised with the exact evidence of some rows, which shows the relevant inputs among many: this many
/// for each input, within the two limits.
const EXACT_ROWS_PER_INPUT: usize = 25;
const MIN_EXACT_ROWS: usize = 200;
const MAX_EXACT_ROWS: usize = 500;
/// The sample of conditionals on which starts are then compared.
pub(super) const CONDITIONALS: usize = 1024;
pub(super) const NEIGHBORS: usize = 16;
/// The most starts in each round, and the evaluations that each gets.
const ROUNDS: [(usize, usize); 4] = [(usize::MAX, 1), (MAX_STARTS, 8), (3, 8), (2, 30)];
/// More starts than this are first ranked by their values as they stand.
const MAX_STARTS: usize = 8;
/// The most starts in which a single lengthscale is short.
const MAX_SHORT_STARTS: usize = 32;
/// Such a lengthscale spans about this many rows.
const SHORT_START_ROWS: f64 = 20.0;
/// A difference in nats too small to prefer a later start.
pub const TIE: f64 = 1e-3;

/// Returns true if two priors differ severalfold in a lengthscale that matters, or in the noise.
fn are_distinct(a: &Prior, b: &Prior) -> bool {
    let are_apart = |a: f64, b: f64, factor: f64| a > factor * b || b > factor * a;
    let floor = 0.3 / (a.count_distinct_inputs() as f64).sqrt();
    let scales = a.relevance().into_iter().zip(b.relevance()).any(|(a, b)| are_apart(a.max(floor), b.max(floor), 2.5));
    let effective_noise = |prior: &Prior| prior.noise.value() + 1e-6 * prior.noise.bounds().1;
    scales || are_apart(effective_noise(a), effective_noise(b), 3.0)
}

fn is_free_lengthscale(param: &Param) -> bool {
    param.is_independent() && param.role() == Role::Lengthscale
}

/// `base` with each lengthscale in turn short. From an even start, a series with other inputs beside time would take
/// all that happens quickly for noise.
fn list_short_starts(base: &Prior, row_count: usize) -> Vec<Prior> {
    let indices: Vec<usize> =
        (0..base.params().len()).filter(|&index| is_free_lengthscale(base.params()[index])).collect();
    let shorten = |&index: &usize| {
        let mut start = base.clone();
        start.params_mut()[index].set(base.params()[index].value() * SHORT_START_ROWS / row_count as f64);
        start
    };
    indices.iter().filter(|_| (2..=MAX_SHORT_STARTS).contains(&indices.len())).map(shorten).collect()
}

/// `base` with the values of its parameters replaced.
fn replace_values(base: &Prior, values: impl IntoIterator<Item = f64>) -> Prior {
    let mut prior = base.clone();
    prior.params_mut().into_iter().zip(values).for_each(|(param, value)| param.set(value));
    prior
}

impl Training<'_> {
    /// `base`, then copies with lengthscales from about the spacing of `rows` rows to three times the start.
    fn spread_starts(&self, base: &Prior, rows: usize) -> Vec<Prior> {
        let (count, mut random) = (self.settings.learning.restarts, self.run().random("restarts"));
        let shortest = (2.0 * (rows as f64).powf(-1.0 / base.count_distinct_inputs() as f64)).min(0.2);
        let vary = |index: usize| {
            let mut prior = base.clone();
            let factor = shortest * (3.0 / shortest).powf((index - 1) as f64 / (count - 2).max(1) as f64);
            for param in prior.params_mut().into_iter().filter(|param| is_free_lengthscale(param)) {
                // The scatter separates like kernels in a sum, which would otherwise move as one.
                let scatter = if param.pooling() > 0.0 { 0.0 } else { 0.3 };
                param.set(param.value() * factor * (scatter * random.sample::<f64, _>(StandardNormal)).exp());
            }
            // Under the usual starting noise, whatever a short lengthscale could explain would be attributed to noise.
            if !prior.noise.is_fixed() && factor < 1.0 {
                prior.noise.set(prior.noise.value() * (factor * factor).max(1e-3));
            }
            prior
        };
        let varies = base.params().into_iter().any(is_free_lengthscale);
        std::iter::once(base.clone()).chain((1..if varies { count } else { 1 }).map(vary)).collect()
    }

    /// The best distinct optima from `starts`, the best first. Each round drops the worse ones.
    fn rank_starts(&mut self, screen: &ScreeningSet, starts: Vec<Prior>) -> Result<Vec<Prior>> {
        let unrated = |prior| Optimum { prior, value: f64::NEG_INFINITY, stop: Stop::Budget };
        let mut ranked: Vec<Optimum> = starts.into_iter().map(unrated).collect();
        let max_starts = MAX_STARTS.max(self.settings.learning.restarts + 1);
        for (count, evaluations) in ROUNDS.into_iter().skip(usize::from(ranked.len() <= max_starts)) {
            ranked.truncate(if count == MAX_STARTS { max_starts } else { count });
            let open: Vec<&mut Optimum> = ranked.iter_mut().filter(|it| !it.stop.converged()).collect();
            let starts = open.iter().map(|it| (screen, it.prior.clone())).collect();
            for (optimum, reached) in
                open.into_iter().zip(self.optimize_each(starts, evaluations, "screening starts")?)
            {
                *optimum = reached.unwrap_or_else(|| optimum.clone());
            }
            let mut rest = std::mem::take(&mut ranked);
            while let Some(top) = rest.iter().map(|it| it.value).reduce(f64::max) {
                // Rounding must not choose between starts that reached the same optimum.
                let best = rest.remove(rest.iter().position(|it| it.value >= top - TIE).unwrap_or(0));
                rest.retain(|other| other.value.is_finite() && are_distinct(&other.prior, &best.prior));
                ranked.push(best);
            }
        }
        Ok(ranked.into_iter().map(|it| it.prior).collect())
    }

    /// The best distinct optima from `base` and its restarts on the rows of `screen`, which are in a random order. The
    /// best comes first.
    pub fn screen_starts_on(&mut self, screen: &ScreeningSet, base: &Prior) -> Result<Vec<Prior>> {
        let row_count = screen.data().rows();
        if self.settings.learning.restarts <= 1 {
            return Ok(vec![base.clone()]);
        }
        let exact_count = (EXACT_ROWS_PER_INPUT * base.count_distinct_inputs()).clamp(MIN_EXACT_ROWS, MAX_EXACT_ROWS);
        let exact = ScreeningSet::exact(screen.data().block(0..row_count.min(exact_count)).to_owned());
        let mut starts = self.spread_starts(base, exact.data().rows());
        if base.params().iter().any(|param| param.pooling() > 0.0) {
            // A few relevant inputs may not leave the pool by small steps.
            let mut unpooled = base.clone();
            unpooled.params_mut().into_iter().for_each(|param| param.set_pooling(0.0));
            let reached = self.optimize_each(vec![(&exact, unpooled)], 30, "screening starts")?.into_iter().flatten();
            starts.extend(reached.map(|it| replace_values(base, it.prior.params().into_iter().map(Param::value))));
        }
        let coarse = self.rank_starts(&exact, starts)?;
        if row_count <= exact_count {
            return Ok(coarse);
        }
        // Random rows miss short scales, which the conditionals of all rows show.
        let shortest = self.spread_starts(base, row_count).into_iter().skip(1).take(2);
        let starts = coarse.iter().cloned().chain(shortest).chain(list_short_starts(base, row_count)).collect();
        let mut optima = self.rank_starts(&screen.sample_conditionals(CONDITIONALS, NEIGHBORS, self.run()), starts)?;
        optima.truncate(1);
        optima.extend(coarse);
        Ok(optima)
    }

    /// The starts of this fit, at least one: the best on up to `max_rows` rows and then, if there are more than a few
    /// hundred, the best on that many. Without restarts there is only the given start.
    pub fn screen_starts(&mut self, max_rows: usize) -> Result<Vec<Prior>> {
        let (base, communicator) = (self.prior.clone(), self.data.communicator());
        if !self.learns_prior() || self.settings.learning.restarts <= 1 {
            return Ok(vec![base]);
        }
        let screen = ScreeningSet::exact(self.shuffle_rows(max_rows));
        let values = communicator.run_on_root(|| {
            Ok(self.screen_starts_on(&screen, &base)?.iter().flat_map(Prior::params).map(Param::value).collect())
        })?;
        let mut evaluations = self.report.evaluations as f64;
        communicator.broadcast([&mut evaluations, &mut self.operations]);
        self.report.evaluations = evaluations as usize;
        Ok(values.chunks(base.params().len()).map(|values| replace_values(&base, values.iter().copied())).collect())
    }
}
