//! Gross outliers: a few isolated rows that lie far beyond all other errors. A point mass with a tail has none, and
//! neither has heavy-tailed noise, whose large errors belong in the mean and the intervals.

use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{Data, Quantiles, Result, gather_rows, list_other_rows};
use sparsegp_kernel::neighbors::NeighborSearch;
use sparsegp_model::training::Training;
use sparsegp_model::{Estimator, Hyperparameters, Settings};

use super::approximation::condition_on_neighbors;
use super::candidate::Candidate;
use super::logarithms::measure_point_mass;
use crate::{Gp, Method};

/// Fewer rows cannot show what an ordinary error is.
const MIN_ROWS: usize = 15;
/// The most outliers, as a fraction of the rows, beyond the first two.
const MAX_FRACTION: f64 = 0.05;
/// A row is flagged at this many robust standard deviations, and an outlier at this many of a fit without it.
const FLAG_DEVIATIONS: f64 = 5.0;
const OUTLIER_DEVIATIONS: f64 = 6.0;
/// Outliers are this many times as far out as any other row: the first under normal noise, rising to the second.
const MIN_GAP: f64 = 1.4;
const MAX_GAP: f64 = 8.0;
const FLAG_GAP: f64 = 1.25;
/// Up to this many rows, each is predicted from all others. Above that, from its neighbors.
const MAX_EXACT_ROWS: usize = 300;
const NEIGHBORS: usize = 16;
/// Below this robust standard deviation of its standardized errors, a fit is dominated by a few rows.
const MIN_UNDISTORTED_SCALE: f64 = 0.35;
/// No error of a normal bulk reaches this many times the largest expected. A heavier bulk multiplies that by this power of
/// its weight, which keeps the largest errors of Student's t with 2 to 4 degrees of freedom below the limit.
const TAIL_LIMIT: f64 = 3.5;
const TAIL_LIMIT_EXPONENT: i32 = 8;
/// The distances from zero that a half and a tenth of standard normal values exceed.
const NORMAL_MEDIAN_DEVIATION: f64 = 0.6745;
const NORMAL_TENTH_DEVIATION: f64 = 1.645;

/// Every row's error under a model that has not seen it, in that model's standard deviations.
pub struct Residuals {
    /// The distance from the median error and the row, the farthest first.
    ranked: Vec<(f64, usize)>,
    /// The robust standard deviation of the errors. It is far below 1 where outliers have inflated the noise.
    scale: f64,
}

impl Residuals {
    /// Conditions `candidate` on all of `data` but the sorted rows `excluded`.
    pub fn new(candidate: &Candidate, data: Data<'_>, excluded: &[usize], training: &Training<'_>) -> Result<Self> {
        let (transforms, kept) = (&candidate.structure.transforms, list_other_rows(data.rows(), excluded));
        let inliers = transforms.apply(data.gather(&kept).view())?;
        let settings = Settings { prior: candidate.prior.clone(), run: training.run().clone(), ..Settings::default() };
        let model = match kept.len() <= MAX_EXACT_ROWS {
            true => Gp { settings, ..Gp::new(Method::Exact) }.fit_data(inliers.view(), Hyperparameters::Keep)?,
            false => condition_on_neighbors(settings, inliers.view(), NEIGHBORS)?,
        };
        let model = model.with_run(training.run());
        let mut predictions = vec![(kept, model.leave_one_out(inliers.view())?.prediction)];
        if !excluded.is_empty() {
            let rows = data.gather(excluded);
            let prediction = model.predict(&transforms.apply_to_inputs(rows.view().x())?)?;
            predictions.push((excluded.to_vec(), prediction.with_known_noise(rows.view().noise())));
        }
        let mut ranked = Vec::with_capacity(data.rows());
        for (rows, prediction) in &predictions {
            for (index, &row) in rows.iter().enumerate() {
                let error = transforms.targets[0].apply(data.y()[(row, 0)]) - prediction.mean[index];
                // A value outside the domain of a logarithm is as far out as any can be.
                ranked.push(((error / prediction.noisy_variance[index].max(1e-300).sqrt()).max(-1e150), row));
            }
        }
        let median = Quantiles::new(ranked.iter().map(|it| it.0)).get(0.5);
        ranked.iter_mut().for_each(|it| it.0 = (it.0 - median).abs());
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        Ok(Self { scale: ranked[ranked.len() / 2].0 / NORMAL_MEDIAN_DEVIATION, ranked })
    }

    /// Returns true if the model is far from the one that most rows would give.
    pub fn is_distorted(&self) -> bool {
        self.scale < MIN_UNDISTORTED_SCALE
    }

    fn count_allowed(&self) -> usize {
        2 + (MAX_FRACTION * self.ranked.len() as f64) as usize
    }

    fn list_farthest(&self, count: usize) -> Vec<usize> {
        let mut rows: Vec<usize> = self.ranked[..count].iter().map(|it| it.1).collect();
        rows.sort_unstable();
        rows
    }

    /// The sorted rows that may be outliers, or their neighbors. Only a fit without them can tell.
    pub fn list_flagged_rows(&self) -> Vec<usize> {
        let count = self.ranked.partition_point(|it| it.0 > FLAG_DEVIATIONS * self.scale);
        self.list_farthest(count.min(2 * self.count_allowed()))
    }

    /// Returns true if some flagged rows stand apart from the rest, as outliers do even before a fit without them.
    pub fn has_gap(&self) -> bool {
        let pairs = self.ranked[..=2 * self.count_allowed()].array_windows();
        pairs.into_iter().any(|[outer, inner]| outer.0 > (FLAG_DEVIATIONS * self.scale).max(FLAG_GAP * inner.0))
    }

    /// The sorted outliers, if the model has seen no flagged row.
    pub fn list_outliers(&self, candidate: &Candidate, data: Data<'_>) -> Result<Vec<usize>> {
        let row_count = self.ranked.len() as f64;
        // Few rows give the noise only roughly.
        let min_deviation = OUTLIER_DEVIATIONS * (1.0 + 10.0 / row_count) * self.scale.max(1.0);
        let is_gap = |&count: &usize| {
            let (outer, inner) = (self.ranked[count - 1].0, self.ranked[count].0);
            let tail_weight = inner / (self.scale * (2.0 * row_count.ln()).sqrt());
            outer > min_deviation && outer > inner * (MIN_GAP * tail_weight.powi(2)).clamp(MIN_GAP, MAX_GAP)
        };
        // Outliers of many sizes may leave no gap, but the bulk of the errors says how far its own tail can extend.
        let bulk_weight = self.ranked[self.ranked.len() / 10].0 / (self.scale * NORMAL_TENTH_DEVIATION);
        let tail_limit =
            self.scale * TAIL_LIMIT * (2.0 * row_count.ln()).sqrt() * bulk_weight.max(1.0).powi(TAIL_LIMIT_EXPONENT);
        let beyond_limit_count = self.ranked.partition_point(|it| it.0 > tail_limit.max(min_deviation));
        let is_boundary = |count: &usize| is_gap(count) || *count == beyond_limit_count;
        let outliers = self.list_farthest((1..=self.count_allowed()).rev().find(is_boundary).unwrap_or(0));
        Ok(if outliers.is_empty() || are_isolated(&outliers, candidate, data)? { outliers } else { Vec::new() })
    }
}

/// Returns true unless most of `rows` have another of them as nearest neighbor, as the rows of a real peak have.
fn are_isolated(rows: &[usize], candidate: &Candidate, data: Data<'_>) -> Result<bool> {
    let (prior, x) = (&candidate.prior, candidate.structure.transforms.apply_to_inputs(data.x())?);
    let search = NeighborSearch::by_correlation(&prior.kernel, prior.input_std(), x.as_ref(), rows.len());
    let others: Vec<Candidates> = rows.iter().map(|&row| Candidates::Except(row as u32)).collect();
    let nearest = search.find_nearest(gather_rows(x.as_ref(), rows).as_ref(), &others, 1);
    let paired = nearest.iter().flatten().filter(|neighbor| rows.binary_search(&(neighbor.index() as usize)).is_ok());
    Ok(2 * paired.count() <= rows.len())
}

/// Returns true if there are rows enough, and most of them do not share one value of the target.
pub fn can_have_outliers(data: Data<'_>) -> bool {
    data.rows() >= MIN_ROWS && measure_point_mass(&Quantiles::of_column(data.y().col(0))) <= 0.5
}
