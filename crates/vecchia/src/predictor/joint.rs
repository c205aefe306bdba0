//! Joint covariances and sampled functions.
//!
//! With the queries' kriging weights in the rows of A, the errors of their means are f* − A(f + ε) − G(v − β), where v
//! are the features' weights. Under the prior that has the covariance
//!
//! ```text
//! K** − A Kₓ* − K*ₓ Aᵀ + A C Aᵀ − G Gᵀ + G M⁻¹ Gᵀ
//! ```
//!
//! whose diagonal is the marginal variance. A draw of the error, added to the mean, is a sampled function.

use std::sync::Arc;

use sparsegp_core::blocks::{all_threads, map_reduce_rows, ranges};
use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::{add_scaled, add_upper_product, transposed};
use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{Result, Run, vectorized};
use sparsegp_model::{Basis, PathUpdate, Paths, Predictor, PriorPaths, draw_normals};

use super::{Expansion, Kriging, NeighborPredictor};
use sparsegp_model::conditionals::JITTER;

/// Rows of the kernel matrix that are held at a time.
const TILE_ROWS: usize = 32;

impl NeighborPredictor {
    /// The upper triangle.
    pub(super) fn compute_covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let (q, kernel, mut indexed) = (x.nrows(), &self.prior.kernel, Vec::new());
        self.visit_queries((x, &|_| Candidates::All), run, Kriging::list, |query, kriging| {
            indexed.push((query, kriging))
        })?;
        indexed.sort_unstable_by_key(|(query, _)| *query);
        let krigings: Vec<Kriging> = indexed.into_iter().map(|(_, kriging)| kriging).collect();

        // Each error is a combination of points: the queries, and then every row that is a neighbor.
        let mut rows: Vec<usize> = krigings.iter().flat_map(|it| it.weights.iter().map(|&(row, _)| row)).collect();
        rows.sort_unstable();
        rows.dedup();
        let points =
            Mat::from_fn(
                q + rows.len(),
                x.ncols(),
                |i, k| if i < q { x[(i, k)] } else { self.table.x()[(rows[i - q], k)] },
            );
        let list_terms = |(query, kriging): (usize, &Kriging)| {
            let neighbors =
                kriging.weights.iter().map(|&(row, weight)| (q + rows.partition_point(|&other| other < row), -weight));
            neighbors.chain([(query, 1.0)]).collect()
        };
        let terms_by_query: Vec<Vec<(usize, f64)>> = krigings.iter().enumerate().map(list_terms).collect();
        let mut terms_by_point = vec![Vec::new(); points.nrows()];
        for (query, terms) in terms_by_query.iter().enumerate() {
            terms.iter().for_each(|&(point, weight)| terms_by_point[point].push((query, weight)));
        }

        let sum_partition = |partition| {
            let (mut covariance, mut tile) = (Mat::zeros(q, q), Mat::zeros(TILE_ROWS, points.nrows()));
            for part in ranges(partition, TILE_ROWS) {
                run.check()?;
                kernel.cross(points.get(part.clone(), ..), points.as_ref(), tile.get_mut(..part.len(), ..));
                for (i, point) in part.clone().enumerate() {
                    tile[(i, point)] += JITTER * tile[(i, point)]
                        + point.checked_sub(q).map_or(0.0, |it| self.table.get_noise(rows[it]));
                }
                let mut with_errors = Mat::zeros(TILE_ROWS, q);
                vectorized! {
                    for (query, terms) in terms_by_query.iter().enumerate() {
                        for &(point, weight) in terms {
                            add_scaled(with_errors.col_as_slice_mut(query), weight, tile.col_as_slice(point));
                        }
                    }
                    let with_errors = transposed(with_errors.as_ref());
                    for (i, point) in part.enumerate() {
                        for &(query, weight) in &terms_by_point[point] {
                            add_scaled(&mut covariance.col_as_slice_mut(query)[..=query], weight, with_errors.col_as_slice(i));
                        }
                    }
                }
            }
            Ok(covariance)
        };
        // Each task holds a whole covariance, which only so much work repays.
        let operations =
            ((points.nrows() as f64).powi(2) * kernel.entry_operations(x.ncols())).min(4e14 / (q * q) as f64);
        let mut covariance = map_reduce_rows(points.nrows(), operations, sum_partition, |own, other| *own += other)?;
        let features = Mat::from_fn(q, self.precision.size(), |i, j| krigings[i].features[j]);
        for (term, sign) in [(features, -1.0), (self.whiten_features(&krigings), 1.0)] {
            add_upper_product(covariance.as_mut(), term.as_ref(), term.transpose(), sign, all_threads());
        }
        Ok(covariance)
    }

    pub(super) fn draw_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths> {
        let (x, m, mut random) = (self.table.x(), self.precision.size(), run.random("path update"));
        let prior_paths =
            PriorPaths::draw(self.prior.clone(), (self.latent_count(), count), Some(x), x.nrows() + m, run)?;
        let mut values = -prior_paths.observe(x, &|row| self.table.get_noise(row), &mut random, run)?;
        let mut weights = draw_normals(m, prior_paths.function_count(), &mut random);
        if let Some(Basis::Points { points, factor }) = &self.basis {
            let mut observed = prior_paths.observe(points.as_ref(), &|_| factor.added(), &mut random, run)?;
            factor.solve_lower(observed.as_mut());
            self.precision.solve_upper(weights.as_mut());
            weights -= observed;
        }
        prior_paths.add_to_each_sample(&mut values, self.mean.values.as_ref());
        prior_paths.add_to_each_sample(&mut weights, self.mean.weights.as_ref());
        let update = NeighborUpdate { predictor: self, expansion: Expansion { values, weights } };
        Ok(Paths::new(prior_paths, Some(Box::new(update)), run))
    }
}

#[derive(Debug)]
struct NeighborUpdate {
    predictor: Arc<NeighborPredictor>,
    expansion: Expansion,
}

impl PathUpdate for NeighborUpdate {
    fn add_values(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        self.predictor.add_values(&self.expansion, x, out, run)
    }

    fn gradient(&self, function: usize, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.predictor.differentiate_function(&self.expansion, function, x, &run.without_progress())
    }
}
