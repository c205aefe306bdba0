//! The check, row by row, that a candidate with a higher score also predicts better.

use sparsegp_core::{Data, Result, Run};
use sparsegp_model::conditionals::ConditionalError;
use sparsegp_model::training::{ScreeningSet, summarize_gains};

use super::candidate::Candidate;
use super::search::MAX_EXACT_ROWS;

/// Up to this many rows, each change must raise the exact evidence.
pub const MAX_CONFIRMED_ROWS: usize = 1500;
/// Above that, it must hold up on this many conditionals with this many neighbors.
const CONDITIONALS: usize = 10_000;
const NEIGHBORS: usize = 30;
/// The standard errors at which a difference between two candidates is clear.
const SIGNIFICANT_DEVIATIONS: f64 = 2.0;

/// One row's conditional, in the target's units.
struct RowError {
    weight: f64,
    log_density: f64,
    squared_error: f64,
}

/// A candidate's errors on all rows, or on a larger sample than the one that scored it.
pub struct RowErrors {
    errors: Vec<RowError>,
    row_count: usize,
    penalty: f64,
}

impl RowErrors {
    /// The errors on `data`, whose rows are in a random order and in their own units.
    pub fn new(candidate: &Candidate, data: Data<'_>, run: &Run) -> Result<Self> {
        let (Candidate { structure, prior, .. }, y, row_count) = (candidate, data.y().col(0), data.rows());
        let transform = structure.transforms.targets[0];
        // Under a logarithm, one mean far from all rows could be large enough to hide the rest.
        let width = y.max().zip(y.min()).map_or(0.0, |(high, low)| high - low);
        let convert = |ConditionalError { position, weight, error, variance, log_density }| {
            let mean = transform.compute_mean(transform.apply(y[position]) - error, variance).0;
            let log_density = log_density + transform.differentiate(y[position]).ln();
            RowError { weight, log_density, squared_error: (y[position] - mean).abs().min(width).powi(2) }
        };
        let mut rows = ScreeningSet::exact(structure.transforms.apply(data)?);
        if row_count > MAX_CONFIRMED_ROWS {
            rows = rows.sample_conditionals(CONDITIONALS, NEIGHBORS, run);
        }
        let errors = rows.list_errors(prior, run)?.into_iter().map(convert).collect();
        Ok(Self { errors, row_count, penalty: structure.compute_penalty(prior, row_count as f64) })
    }

    /// Returns true if these errors bear out a higher score than that of the candidate with the `other` errors.
    ///
    /// A sampled evidence also moves with the choice of neighbors, so its gain must hold up on new ones. And the
    /// means must not be clearly worse, which the evidence can miss: it rewards a logarithm for the density of small
    /// values, and gives little weight to the early conditionals, which are the ones that span gaps.
    pub fn confirms_gain_over(&self, other: &Self) -> bool {
        let pairs = || self.errors.iter().zip(&other.errors);
        let measure_rise = |rise_of: fn((&RowError, &RowError)) -> f64| {
            let (rise, standard_error) = summarize_gains(pairs().map(rise_of));
            rise / standard_error
        };
        let density = measure_rise(|(own, other)| own.weight * (own.log_density - other.log_density));
        let squares = measure_rise(|(own, other)| own.weight * (own.squared_error - other.squared_error));
        let gap_squares = measure_rise(|(own, other)| own.squared_error - other.squared_error);
        let is_denser = match self.row_count {
            row_count if row_count <= MAX_EXACT_ROWS => true,
            row_count if row_count <= MAX_CONFIRMED_ROWS => {
                let gain: f64 = pairs().map(|(own, other)| own.log_density - other.log_density).sum();
                gain > (self.penalty - other.penalty).max(0.0)
            }
            _ => density > SIGNIFICANT_DEVIATIONS || density > 0.0 && squares < -SIGNIFICANT_DEVIATIONS,
        };
        is_denser && !(squares > SIGNIFICANT_DEVIATIONS || gap_squares > SIGNIFICANT_DEVIATIONS)
    }
}
