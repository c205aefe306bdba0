//! The posterior of each term of a sum, given a query's neighbors and the inducing points.
//!
//! With the term's own covariances c with the neighbors and its own features f, the kriging weights are
//! a = S[N, N]⁻¹ (c − F[N] f), and g = f − F[N]ᵀa. The conditional variance is the term's k(x, x) − aᵀc − gᵀf.

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{Result, Run, gather_rows};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::Predictor;
use sparsegp_model::conditionals::{Batch, Factors};
use sparsegp_model::predictor::TermMoments;

use super::gradients::DualWeights;
use super::{Kriging, NeighborPredictor};

impl NeighborPredictor {
    /// For each lane that is not spare.
    fn list_term_krigings(&self, batch: &Batch<'_>, factors: &Factors<'_>, term: &AnyKernel) -> Vec<Kriging> {
        let queries: Vec<usize> = batch.lists.clone().map(|list| batch.problem.get_point(list)).collect();
        let x = gather_rows(batch.problem.points.x(), &queries);
        let mut features = Mat::zeros(x.nrows(), self.precision.size());
        if let Some(basis) = &self.basis {
            basis.functions(term).evaluate(x.as_ref(), features.as_mut());
            basis.whiten(features.as_mut());
        }
        let (mut values, mut lanes) = (batch.pool.take_zeros(factors.u.len()), Vec::new());
        for (lane, list) in batch.lists.clone().enumerate() {
            let rows: Vec<usize> = batch.problem.lists.get(list).iter().map(|&row| row as usize).collect();
            let mut cross = Mat::zeros(rows.len(), 1);
            term.cross(gather_rows(self.table.x(), &rows).as_ref(), x.subrows(lane, 1), cross.as_mut());
            values
                .chunks_exact_mut(batch.lanes)
                .zip(cross.col(0).iter())
                .for_each(|(entry, value)| entry[lane] = *value);
            lanes.push((rows, cross));
        }
        let (weights, prior_variances) =
            (DualWeights::new(batch, factors, values, features.transpose().to_owned()), term.diagonal(x.as_ref()));
        let read_lane = |(lane, (rows, cross)): (usize, (Vec<usize>, Mat<f64>))| {
            let (on_neighbors, on_features) = (
                batch.get_lane(&weights.on_neighbors, lane).col(0).subrows(0, rows.len()),
                weights.on_features.col(lane),
            );
            Kriging {
                variance: prior_variances[lane]
                    - on_neighbors.transpose() * cross.col(0)
                    - features.row(lane) * on_features,
                weights: rows.into_iter().zip(on_neighbors.iter().copied()).collect(),
                features: on_features.iter().copied().collect(),
            }
        };
        lanes.into_iter().enumerate().map(read_lane).collect()
    }

    pub(super) fn compute_term_moments(
        &self,
        x: MatRef<'_, f64>,
        terms: &[AnyKernel],
        run: &Run,
    ) -> Result<Vec<TermMoments>> {
        let map = |batch: &Batch<'_>, factors: &Factors<'_>| {
            let mut rows = vec![Vec::new(); batch.lists.len()];
            for term in terms {
                for (row, (means, local, global)) in
                    rows.iter_mut().zip(self.list_moments(&self.list_term_krigings(batch, factors, term)))
                {
                    row.extend(means.into_iter().chain([local + global]));
                }
            }
            rows
        };
        let mut columns = Mat::zeros(x.nrows(), terms.len() * (self.latent_count() + 1));
        self.visit_queries((x, &|_| Candidates::All), run, map, |query, values: Vec<f64>| {
            columns.row_mut(query).iter_mut().zip(values).for_each(|(entry, value)| *entry = value);
        })?;
        Ok(TermMoments::split(columns.as_ref(), self.latent_count()))
    }
}
