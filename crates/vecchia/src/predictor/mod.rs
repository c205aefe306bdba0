//! Predictions from each query's nearest rows.
//!
//! With the kriging weights a of a query's neighbors N, its conditional variance D and its residual features
//! g = f − F[N]ᵀa:
//!
//! ```text
//! mean = aᵀr[N] + gᵀβ        variance = D + gᵀM⁻¹g
//! ```
//!
//! Rows with equal inputs count as one neighbor with their pooled value, which is exact and keeps replicates from
//! crowding out other rows.

mod gradients;
mod joint;
mod terms;

use std::sync::Arc;

use sparsegp_core::blocks::{in_pool, ranges};
use sparsegp_core::faer::{Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{Cholesky, column};
use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{OwnedData, Result, Run, gather_rows};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::neighbors::NeighborSearch;
use sparsegp_lowrank::engine::Solution;
use sparsegp_model::predictor::{PREDICTING, TermMoments};
use sparsegp_model::{Basis, Gradients, InputGroups, Paths, Prediction, Predictor, Prior, pool_replicates};

use sparsegp_model::conditionals::{Batch, Factors, PointTable, Problem, count_operations};

/// Queries whose neighbors are held at a time.
const BLOCK_QUERIES: usize = 16_384;

/// Functions of the form aᵀ`values`[N] + gᵀ`weights`, a column for each: the means, or the updates of sampled paths.
#[derive(Debug)]
struct Expansion {
    /// A row for each distinct input.
    values: Mat<f64>,
    /// A row for each feature.
    weights: Mat<f64>,
}

/// One query, conditioned on its neighbors.
#[derive(Debug)]
pub struct Kriging {
    /// Each neighbor with its weight in a.
    weights: Vec<(usize, f64)>,
    /// D.
    pub variance: f64,
    /// g.
    features: Vec<f64>,
}

impl Kriging {
    /// For each lane that is not spare.
    fn list(batch: &Batch<'_>, factors: &Factors<'_>) -> Vec<Self> {
        let features = batch.combine_features(factors.u);
        let read_lane = |(lane, list): (usize, usize)| {
            let (sd, u) = (factors.get_precision_root(lane).recip(), batch.get_lane(factors.u, lane));
            let weights =
                batch.problem.lists.get(list).iter().zip(u.col(0).iter()).map(|(&row, u)| (row as usize, -sd * u));
            Self {
                weights: weights.collect(),
                variance: sd * sd,
                features: features.col(lane).iter().map(|g| sd * g).collect(),
            }
        };
        batch.lists.clone().enumerate().map(read_lane).collect()
    }

    fn evaluate(&self, expansion: &Expansion) -> Vec<f64> {
        let evaluate_column = |j: usize| {
            let (values, weights) = (expansion.values.col_as_slice(j), expansion.weights.col_as_slice(j));
            let local: f64 = self.weights.iter().map(|&(row, weight)| weight * values[row]).sum();
            local + self.features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum::<f64>()
        };
        (0..expansion.values.ncols()).map(evaluate_column).collect()
    }
}

/// The posterior of Vecchia or VIF.
#[derive(Debug)]
pub struct NeighborPredictor {
    prior: Prior,
    pub data: Arc<OwnedData>,
    /// The number of inducing points, or else of a training row's neighbors.
    size: usize,
    neighbor_count: usize,
    /// The distinct inputs, in the order of [`InputGroups`], with their pooled noise.
    pub table: PointTable,
    search: NeighborSearch,
    basis: Option<Basis>,
    /// The factor of M.
    precision: Cholesky,
    /// The pooled residuals, and β.
    mean: Expansion,
}

impl NeighborPredictor {
    pub fn new(
        prior: Prior,
        data: Arc<OwnedData>,
        (size, neighbor_count): (usize, usize),
        inducing_points: Option<Mat<f64>>,
        Solution { precision, weights, .. }: Solution,
        run: &Run,
    ) -> Result<Self> {
        let (groups, row_noise) = (InputGroups::new(data.view().x()), prior.row_noise(data.view()));
        let (residuals, first_rows) =
            (prior.mean.residual(data.view()), groups.iter().map(|group| group[0]).collect::<Vec<_>>());
        let mut values = gather_rows(residuals.as_ref(), &first_rows);
        let mut noise: Vec<f64> = first_rows.iter().map(|&row| row_noise[row]).collect();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
            let row_weights;
            (row_weights, noise[index]) = pool_replicates(&group.iter().map(|&row| row_noise[row]).collect::<Vec<_>>());
            for t in 0..residuals.ncols() {
                values[(index, t)] =
                    group.iter().zip(&row_weights).map(|(&row, weight)| weight * residuals[(row, t)]).sum();
            }
        }
        let x = gather_rows(data.view().x(), &first_rows);
        run.check()?;
        let search = NeighborSearch::by_correlation(&prior.kernel, prior.input_std(), x.as_ref(), usize::MAX);
        run.check()?;
        let basis = inducing_points.map(|points| Basis::at_points(&prior.kernel, points, run)).transpose()?;
        let table = build_table(&prior, basis.as_ref(), x.as_ref(), &noise, run)?;
        let neighbor_count = neighbor_count.min(x.nrows());
        Ok(Self {
            prior,
            data,
            size,
            neighbor_count,
            table,
            search,
            basis,
            precision,
            mean: Expansion { values, weights },
        })
    }

    /// About the operations of one query.
    pub fn count_query_operations(&self) -> f64 {
        count_operations(&self.prior.kernel, self.table.x().ncols(), self.neighbor_count, self.precision.size())
    }

    /// Conditions each row of `x`, and calls `visit` on this thread with its index and what `map` made of it. `map` runs
    /// on all cores, and returns a value for each lane that is not spare.
    fn visit_queries<T: Send>(
        &self,
        (x, get_candidates): (MatRef<'_, f64>, &(dyn Fn(usize) -> Candidates + Sync)),
        run: &Run,
        map: impl Fn(&Batch<'_>, &Factors<'_>) -> Vec<T> + Sync + Send,
        mut visit: impl FnMut(usize, T),
    ) -> Result<()> {
        let stage = run.start_stage(PREDICTING, x.nrows());
        for block in ranges(0..x.nrows(), BLOCK_QUERIES) {
            let x = x.get(block.clone(), ..);
            let (lists, chunks) = in_pool(x.nrows() as f64 * self.count_query_operations(), || {
                let lists = self.search.list_neighbors(
                    x,
                    |query| get_candidates(block.start + query),
                    self.neighbor_count,
                    run,
                )?;
                let points = build_table(&self.prior, self.basis.as_ref(), x, &[], run)?;
                let problem = Problem {
                    kernel: &self.prior.kernel,
                    rows: &self.table,
                    points: &points,
                    point_indices: None,
                    lists: &lists,
                };
                let chunks = problem.map_chunks(run, |lists, pool| {
                    let mut results = Vec::new();
                    for batch in problem.gather_batches(lists, pool) {
                        batch.condition(None, |factors| {
                            results.extend(map(&batch, factors));
                            None
                        });
                    }
                    stage.advance(results.len()).map(|()| results)
                })?;
                chunks.into_iter().collect::<Result<Vec<_>>>().map(|chunks| (lists, chunks))
            })?;
            lists
                .queries()
                .iter()
                .zip(chunks.into_iter().flatten())
                .for_each(|(&query, result)| visit(block.start + query as usize, result));
        }
        Ok(())
    }

    /// Adds the functions of `expansion` at each row of `x` to `out`.
    fn add_values(&self, expansion: &Expansion, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        let map = |batch: &Batch<'_>, factors: &Factors<'_>| {
            Kriging::list(batch, factors).iter().map(|it| it.evaluate(expansion)).collect()
        };
        self.visit_queries((x, &|_| Candidates::All), run, map, |query, values: Vec<f64>| {
            out.as_mut().row_mut(query).iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        })
    }

    /// L_M⁻¹g, a row for each query.
    fn whiten_features(&self, krigings: &[Kriging]) -> Mat<f64> {
        let mut features = Mat::from_fn(krigings.len(), self.precision.size(), |i, j| krigings[i].features[j]);
        if self.basis.is_some() {
            self.precision.whiten_rows(features.as_mut(), Par::Seq);
        }
        features
    }

    /// Each query's means less the prior's, D and gᵀM⁻¹g.
    fn list_moments(&self, krigings: &[Kriging]) -> Vec<(Vec<f64>, f64, f64)> {
        let whitened = self.whiten_features(krigings);
        let pairs = krigings.iter().zip(whitened.row_iter());
        pairs.map(|(it, row)| (it.evaluate(&self.mean), it.variance, row.iter().map(|g| g * g).sum())).collect()
    }

    /// Calls `visit` with the index of each row of `x` and its [moments](Self::list_moments).
    pub fn visit_marginals(
        &self,
        queries: (MatRef<'_, f64>, &(dyn Fn(usize) -> Candidates + Sync)),
        run: &Run,
        visit: impl FnMut(usize, (Vec<f64>, f64, f64)),
    ) -> Result<()> {
        self.visit_queries(queries, run, |batch, factors| self.list_moments(&Kriging::list(batch, factors)), visit)
    }

    /// The pooled residual of one distinct input.
    pub fn get_residual(&self, index: usize, target: usize) -> f64 {
        column(self.mean.values.as_ref(), target)[index]
    }
}

fn build_table(
    prior: &Prior,
    basis: Option<&Basis>,
    x: MatRef<'_, f64>,
    noise: &[f64],
    run: &Run,
) -> Result<PointTable> {
    let mut table = PointTable::new(x, noise);
    if let Some(basis) = basis {
        table.set_features(basis.features(&prior.kernel, x, run)?);
    }
    Ok(table)
}

impl Predictor for NeighborPredictor {
    fn prior(&self) -> &Prior {
        &self.prior
    }

    fn latent_count(&self) -> usize {
        self.mean.values.ncols()
    }

    fn size(&self) -> usize {
        self.size
    }

    fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        Some(self.data.view().x())
    }

    fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        self.basis.as_ref()?.points()
    }

    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut mean = self.prior.mean.at(x, self.latent_count());
        self.add_values(&self.mean, x, mean.as_mut(), run)?;
        Ok(mean)
    }

    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction> {
        let (mut mean, mut variance) = (self.prior.mean.at(x, self.latent_count()), vec![0.0; x.nrows()]);
        self.visit_marginals((x, &|_| Candidates::All), run, |query, (means, local, global)| {
            mean.row_mut(query).iter_mut().zip(means).for_each(|(sum, value)| *sum += value);
            variance[query] = local + global;
        })?;
        Prediction::from_latent(&self.prior, x, mean.as_ref(), &variance)
    }

    fn predict_terms(&self, x: MatRef<'_, f64>, terms: &[AnyKernel], run: &Run) -> Result<Vec<TermMoments>> {
        self.compute_term_moments(x, terms, run)
    }

    fn covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.compute_covariance(x, run)
    }

    fn gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients> {
        self.compute_gradients(x, run)
    }

    fn sample_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths> {
        self.draw_paths(count, run)
    }
}
