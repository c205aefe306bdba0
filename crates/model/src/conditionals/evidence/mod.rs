//! The approximate evidence.
//!
//! Each row's [u](super::batch) turns its set's residuals into t = uᵀr and its features into g = Fᵀu. These are
//! independent rows of a linear model with unit noise, so the low-rank engine's statistics of them give the evidence.
//! Without features it is −½ Σ (log 2π/uₗ² + t²).

mod gradient;
mod mean;

use std::f64::consts::TAU;
use std::sync::Arc;

use sparsegp_core::blocks::{in_pool, map_reduce_rows};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::lanes::BufferPool;
use sparsegp_core::learn::Objective;
use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{Data, OwnedData, Param, Parameters, Result, Run, check_memory};
use sparsegp_kernel::neighbors::{NeighborLists, NeighborSearch};

use super::Conditionals;
use super::batch::{Batch, PointTable, Problem, count_operations};
use crate::statistics::SufficientStatistics;
use crate::training::{ModelObjective, Snapshot};
use crate::{Basis, Prior};

/// A gradient takes about this many times the operations of the value: without features, and with them.
const GRADIENT_RATIO: f64 = 1.8;
const FEATURE_GRADIENT_RATIO: f64 = 3.5;

/// The operations of the value and gradient for each conditional.
pub fn count_gradient_operations(
    kernel: &sparsegp_kernel::AnyKernel,
    inputs: usize,
    neighbors: usize,
    features: usize,
) -> f64 {
    count_operations(kernel, inputs, neighbors, features)
        * if features == 0 { GRADIENT_RATIO } else { FEATURE_GRADIENT_RATIO }
}

/// Carries ∂/∂Fᵀ, the last matrix, back to the parameters of an evidence, given its basis and its Fᵀ.
pub type FeatureVjp = fn(&VecchiaEvidence, &Basis, MatRef<'_, f64>, Mat<f64>, &Run) -> Result<Vec<f64>>;

/// Inducing points, whose features F take the smooth part of the covariance.
#[derive(Clone, Debug)]
pub struct InducingPoints {
    /// A row for each point.
    pub points: Mat<f64>,
    /// The low-rank engine's part of the gradient.
    pub vjp: FeatureVjp,
}

/// How well one row is predicted from its earlier neighbors.
#[derive(Clone, Copy, Debug)]
pub struct ConditionalError {
    /// The row's position in the ordering.
    pub position: usize,
    /// The rows that it stands for.
    pub weight: f64,
    /// Its first target less the conditional mean.
    pub error: f64,
    /// The conditional variance.
    pub variance: f64,
    /// The log density of all its targets.
    pub log_density: f64,
}

/// The Vecchia or VIF evidence of some rows, as an [`Objective`] in the prior's parameters.
///
/// It keeps its own ordered copy of the rows, and the neighbors under the prior that it was made with.
#[derive(Clone, Debug)]
pub struct VecchiaEvidence {
    /// The resolved prior.
    pub prior: Prior,
    inducing: Option<InducingPoints>,
    ordered: Arc<OwnedData>,
    conditionals: Arc<Conditionals>,
    /// The ordered rows with their known noise, and their features at the last evaluation.
    table: PointTable,
    /// The targets less the mean.
    residuals: Mat<f64>,
    lists: NeighborLists,
}

/// The t, g and conditional variances of consecutive lists, each times its weight in the sample.
struct StandardizedRows {
    /// A row for each list, and a column for each column of the values.
    values: Mat<f64>,
    /// A column for each list.
    features: Mat<f64>,
    /// log 2π/uₗ².
    log_variances: Vec<f64>,
}

impl VecchiaEvidence {
    /// Searches for the `neighbors` of some conditionals, among all earlier rows. The prior must be resolved.
    pub fn new(
        prior: Prior,
        (ordered, conditionals): (Arc<OwnedData>, Arc<Conditionals>),
        neighbors: usize,
        inducing: Option<InducingPoints>,
        run: &Run,
    ) -> Result<Self> {
        let (data, positions) = (ordered.view(), &conditionals.positions);
        let (neighbors, features) =
            (neighbors.min(data.rows() - 1), inducing.as_ref().map_or(0, |it| it.points.nrows()));
        let job =
            || format!("conditioning {} rows on {neighbors} neighbors and {features} inducing points", positions.len());
        check_memory(Self::count_bytes(positions.len(), neighbors, features), job, "use fewer of either")?;
        let queries = Mat::from_fn(positions.len(), data.inputs(), |i, k| data.x()[(positions[i] as usize, k)]);
        let lists = in_pool(1e3 * data.rows() as f64, || {
            let search = NeighborSearch::by_correlation(&prior.kernel, prior.input_std(), data.x(), positions.len());
            search.list_neighbors(queries.as_ref(), |query| Candidates::Before(positions[query]), neighbors, run)
        })?;
        let (table, residuals) =
            (PointTable::new(data.x(), data.noise().unwrap_or_default()), prior.mean.residual(data));
        Ok(Self { prior, inducing, ordered, conditionals, table, residuals, lists })
    }

    /// The same evidence with the neighbors under its present prior.
    pub fn search_again(self, run: &Run) -> Result<Self> {
        let neighbors = self.lists.max_length();
        let Self { prior, inducing, ordered, conditionals, .. } = { self };
        Self::new(prior, (ordered, conditionals), neighbors, inducing, run)
    }

    /// The rows, in the order of conditioning.
    pub fn data(&self) -> Data<'_> {
        self.ordered.view()
    }

    /// About the memory for the value and gradient of this many conditionals.
    pub fn count_bytes(conditionals: usize, neighbors: usize, features: usize) -> f64 {
        let per_neighbor = if features == 0 { 4.0 } else { 20.0 };
        conditionals as f64 * (per_neighbor * neighbors as f64 + 32.0 * features as f64)
    }

    fn problem(&self) -> Problem<'_> {
        let point_indices = Some(&self.conditionals.positions[..]);
        Problem {
            kernel: &self.prior.kernel,
            rows: &self.table,
            points: &self.table,
            point_indices,
            lists: &self.lists,
        }
    }

    fn get_weight(&self, list: usize) -> f64 {
        self.conditionals.weights[self.lists.queries()[list] as usize]
    }

    fn gather_batches<'a>(
        &'a self,
        lists: std::ops::Range<usize>,
        pool: &'a BufferPool,
    ) -> impl Iterator<Item = Batch<'a>> {
        self.problem().gather_batches(lists, pool).map(|mut batch| {
            batch.add_noise(&self.prior.noise_at(batch.point_sets().as_matrix()));
            batch
        })
    }

    /// Computes the rows' features at the present values, and returns their basis if there are inducing points.
    fn update_features(&mut self, run: &Run) -> Result<Option<Basis>> {
        let Some(InducingPoints { points, .. }) = &self.inducing else { return Ok(None) };
        let basis = Basis::at_points(&self.prior.kernel, points.clone(), run)?;
        self.table.set_features(basis.features(&self.prior.kernel, self.ordered.view().x(), run)?);
        Ok(Some(basis))
    }

    /// Standardises each column of `values`, which has a row for each ordered row.
    fn standardize(&self, values: &Mat<f64>, run: &Run) -> Result<Vec<StandardizedRows>> {
        self.problem().map_chunks(run, |lists, pool| {
            let (count, m) = (lists.len(), self.table.features.nrows());
            let mut rows = StandardizedRows {
                values: Mat::zeros(count, values.ncols()),
                features: Mat::zeros(m, count),
                log_variances: Vec::new(),
            };
            for batch in self.gather_batches(lists, pool) {
                batch.condition(None, |factors| {
                    let (start, features) = (rows.log_variances.len(), batch.combine_features(factors.u));
                    let roots: Vec<f64> = batch.lists.clone().map(|list| self.get_weight(list).sqrt()).collect();
                    for column in 0..values.ncols() {
                        let gathered =
                            batch.gather_values(values.col_as_slice(column), Some(values.col_as_slice(column)));
                        roots.iter().enumerate().for_each(|(lane, root)| {
                            rows.values[(start + lane, column)] = root * factors.standardize(&gathered, lane)
                        });
                    }
                    for (lane, root) in roots.iter().enumerate() {
                        rows.features
                            .col_as_slice_mut(start + lane)
                            .iter_mut()
                            .zip(features.col_as_slice(lane))
                            .for_each(|(to, it)| *to = root * it);
                        rows.log_variances.push(root * root * compute_log_variance(factors.get_precision_root(lane)));
                    }
                    None
                });
            }
            rows
        })
    }

    fn sum_statistics(&self, chunks: &[StandardizedRows], run: &Run) -> Result<SufficientStatistics> {
        let (m, columns) = (self.table.features.nrows(), chunks[0].values.ncols());
        let sum_partition = |partition: std::ops::Range<usize>| {
            let mut statistics = SufficientStatistics::zeros(m, columns);
            for StandardizedRows { values, features, log_variances } in &chunks[partition] {
                run.check()?;
                statistics.add_rows(features.transpose(), values.as_ref(), 1.0);
                statistics.log_variance += log_variances.iter().sum::<f64>();
            }
            Ok(statistics)
        };
        let operations = (self.lists.queries().len() * m * m) as f64;
        map_reduce_rows(chunks.len(), operations, sum_partition, |own, other| own.scale_and_add(1.0, &other, 1.0))
    }

    /// The statistics at the present values, and the standard error of their evidence if the conditionals are a sample.
    pub fn compute_statistics(&mut self, run: &Run) -> Result<(SufficientStatistics, Option<f64>)> {
        self.update_features(run)?;
        let chunks = self.standardize(&self.residuals, run)?;
        let log_densities: Vec<f64> = self.collect_errors(&chunks).iter().map(|it| it.log_density).collect();
        Ok((self.sum_statistics(&chunks, run)?, self.conditionals.estimate_standard_error(&log_densities)))
    }

    /// The error of each conditional, in the order of their positions, for an evidence without inducing points.
    pub fn list_errors(&self, run: &Run) -> Result<Vec<ConditionalError>> {
        Ok(self.collect_errors(&self.standardize(&self.residuals, run)?))
    }

    fn collect_errors(&self, chunks: &[StandardizedRows]) -> Vec<ConditionalError> {
        let mut errors = vec![None; self.conditionals.weights.len()];
        let terms = chunks.iter().flat_map(|chunk| chunk.values.row_iter().zip(&chunk.log_variances));
        for (query, (values, log_variance)) in self.lists.queries().iter().map(|&it| it as usize).zip(terms) {
            let (position, weight) = (self.conditionals.positions[query] as usize, self.conditionals.weights[query]);
            let (variance, squares) =
                ((log_variance / weight).exp() / TAU, values.iter().map(|it| it * it).sum::<f64>());
            let log_density = -0.5 * (values.ncols() as f64 * log_variance + squares) / weight;
            let error = values[0] * (variance / weight).sqrt();
            errors[query] = Some(ConditionalError { position, weight, error, variance, log_density });
        }
        errors.into_iter().flatten().collect()
    }

    /// The inducing points, if it has any.
    pub fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        self.inducing.as_ref().map(|it| it.points.as_ref())
    }
}

/// log 2π/uₗ².
fn compute_log_variance(precision_root: f64) -> f64 {
    TAU.ln() - 2.0 * precision_root.ln()
}

impl Parameters for VecchiaEvidence {
    fn params(&self) -> Vec<&Param> {
        self.prior.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.prior.params_mut()
    }
}

impl ModelObjective for VecchiaEvidence {
    fn take_snapshot(&self) -> Snapshot {
        Snapshot { prior: self.prior.clone(), points: self.inducing_points().map(|points| points.to_owned()) }
    }

    fn count_evaluated_rows(&self, _data: Data<'_>) -> usize {
        self.conditionals.positions.len()
    }
}

impl Objective for VecchiaEvidence {
    /// `data` must be the rows that the evidence was made from.
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        self.prior.check_resolved(data)?;
        in_pool(self.operations(data), || match gradient {
            Some(gradient) => self.differentiate_into(gradient, run),
            None => Ok(self.compute_statistics(run)?.0.solve(run)?.objective),
        })
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        let features = self.inducing_points().map_or(0, |points| points.nrows());
        self.lists.queries().len() as f64
            * count_gradient_operations(&self.prior.kernel, data.inputs(), self.lists.max_length(), features)
    }
}
