//! Gradients in a query's inputs, with its neighbors held fixed.
//!
//! A function aᵀv[N] + gᵀβ is k(x, N) α + f(x) (β − F[N]ᵀα), for α = S[N, N]⁻¹ (v − Fβ)[N]. Half the gradient of the
//! variance is that of the function with v = 0 and β = M⁻¹g, plus that of ½ k(x, x) − k(x, N) a − f(x) g.

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::lanes::Buffer;
use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{Result, Run, gather_rows};
use sparsegp_model::{BasisFunctions, Gradients, Predictor};

use super::{Expansion, Kriging, NeighborPredictor};
use sparsegp_model::conditionals::{Batch, Factors};

/// The weights of a function on the kernels at each lane's neighbors, by lanes, and on its features, a column for each.
pub(super) struct DualWeights<'a> {
    pub on_neighbors: Buffer<'a>,
    pub on_features: Mat<f64>,
}

impl<'a> DualWeights<'a> {
    /// For the `values` at each lane's neighbors, and a column of `weights` for each lane.
    pub fn new(batch: &Batch<'a>, factors: &Factors<'_>, mut values: Buffer<'a>, weights: Mat<f64>) -> Self {
        let length = values.len() - batch.lanes;
        let alpha = &mut values[..length];
        batch.add_projections(alpha, weights.as_ref(), -1.0);
        factors.solve(alpha);
        Self { on_features: weights - batch.combine_features(alpha), on_neighbors: values }
    }

    fn of_expansion(batch: &Batch<'a>, factors: &Factors<'_>, expansion: &Expansion, function: usize) -> Self {
        let weights =
            Mat::from_fn(expansion.weights.nrows(), batch.lists.len(), |j, _| expansion.weights[(j, function)]);
        Self::new(batch, factors, batch.gather_values(expansion.values.col_as_slice(function), None), weights)
    }
}

impl NeighborPredictor {
    /// For each lane, twice the gradient of its function, and of k(x, x) once if `includes_prior`.
    fn compute_doubled_gradients(
        &self,
        batch: &Batch<'_>,
        mut weights: DualWeights<'_>,
        includes_prior: bool,
    ) -> Vec<Mat<f64>> {
        let kernel = &self.prior.kernel;
        if let Some(factor) = self.basis.as_ref().and_then(|basis| basis.factor()) {
            factor.solve_upper(weights.on_features.as_mut());
        }
        let differentiate_lane = |(lane, list): (usize, usize)| {
            let rows: Vec<usize> = batch.problem.lists.get(list).iter().map(|&row| row as usize).collect();
            let (x, neighbors) = (
                batch.problem.points.x().subrows(batch.problem.get_point(list), 1),
                gather_rows(self.table.x(), &rows),
            );
            let alpha = batch.get_lane(&weights.on_neighbors, lane).subrows(0, rows.len()).transpose();
            let mut gradient =
                BasisFunctions::at_points(kernel, neighbors.as_ref()).variance_gradient(x, alpha, includes_prior);
            if let Some(basis) = &self.basis {
                gradient += basis.functions(kernel).variance_gradient(
                    x,
                    weights.on_features.subcols(lane, 1).transpose(),
                    false,
                );
            }
            gradient
        };
        batch.lists.clone().enumerate().map(differentiate_lane).collect()
    }

    fn differentiate_variances(&self, batch: &Batch<'_>, factors: &Factors<'_>) -> Vec<Mat<f64>> {
        let krigings = Kriging::list(batch, factors);
        let features = Mat::from_fn(self.precision.size(), krigings.len(), |j, lane| krigings[lane].features[j]);
        let (mut solved, zeros) = (features.clone(), batch.pool.take_zeros(factors.u.len()));
        self.precision.solve(solved.as_mut());
        let mut weights = DualWeights::new(batch, factors, zeros, solved);
        weights.on_features -= features;
        for (lane, kriging) in krigings.iter().enumerate() {
            let entries = weights.on_neighbors.chunks_exact_mut(batch.lanes);
            entries.zip(&kriging.weights).for_each(|(entry, (_, weight))| entry[lane] -= weight);
        }
        self.compute_doubled_gradients(batch, weights, true)
    }

    /// The gradient of one function of `expansion` at each row of `x`.
    pub(super) fn differentiate_function(
        &self,
        expansion: &Expansion,
        function: usize,
        x: MatRef<'_, f64>,
        run: &Run,
    ) -> Result<Mat<f64>> {
        let mut gradient = Mat::zeros(x.nrows(), x.ncols());
        let map = |batch: &Batch<'_>, factors: &Factors<'_>| {
            self.compute_doubled_gradients(batch, DualWeights::of_expansion(batch, factors, expansion, function), false)
        };
        self.visit_queries((x, &|_| Candidates::All), run, map, |query, row| {
            gradient.subrows_mut(query, 1).copy_from(0.5 * row)
        })?;
        Ok(gradient)
    }

    pub(super) fn compute_gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients> {
        let mut mean: Vec<Mat<f64>> = (0..self.latent_count()).map(|t| self.prior.mean.gradient(x, t)).collect();
        let mut variance = Mat::zeros(x.nrows(), x.ncols());
        let map = |batch: &Batch<'_>, factors: &Factors<'_>| {
            let mut lanes: Vec<_> =
                self.differentiate_variances(batch, factors).into_iter().map(|it| (it, Vec::new())).collect();
            for target in 0..self.latent_count() {
                let rows = self.compute_doubled_gradients(
                    batch,
                    DualWeights::of_expansion(batch, factors, &self.mean, target),
                    false,
                );
                lanes.iter_mut().zip(rows).for_each(|((_, of_means), row)| of_means.push(0.5 * row));
            }
            lanes
        };
        self.visit_queries((x, &|_| Candidates::All), run, map, |query, (of_variance, of_means)| {
            variance.subrows_mut(query, 1).copy_from(of_variance);
            for (mean, row) in mean.iter_mut().zip(of_means) {
                let mut sum = mean.subrows_mut(query, 1);
                sum += row;
            }
        })?;
        Ok(Gradients { mean, variance })
    }
}
