//! The part of VIF's gradient that passes through the inducing points' features.

use sparsegp_core::blocks::{all_threads, blocks_of, map_reduce_rows};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{add_upper_product, mirror_upper, transposed};
use sparsegp_core::{Result, Run};
use sparsegp_lowrank::engine::Adjoint;
use sparsegp_lowrank::{Approximation, LowRank};
use sparsegp_model::Basis;
use sparsegp_model::conditionals::VecchiaEvidence;

/// See [`FeatureVjp`](sparsegp_model::conditionals::FeatureVjp).
pub fn differentiate_features(
    evidence: &VecchiaEvidence,
    basis: &Basis,
    features: MatRef<'_, f64>,
    d_features: Mat<f64>,
    run: &Run,
) -> Result<Vec<f64>> {
    let points: MatRef<'_, f64> = evidence.inducing_points().expect("features come from inducing points");
    let (model, data) = (LowRank::on_points(evidence.prior.clone(), Approximation::Fitc, points)?, evidence.data());
    let evaluator = model.evaluator(basis, run);
    let sum_partition = |rows| {
        let mut adjoint = Adjoint::zeros(&evaluator, false);
        for rows in blocks_of(rows) {
            run.check()?;
            let mut block = transposed(d_features.get(.., rows.clone()));
            basis.unwhiten(block.as_mut());
            adjoint.accumulate_kfu_vjp(&evaluator, data.x().get(rows, ..), block.as_ref());
        }
        Ok(adjoint)
    };
    let mut adjoint = map_reduce_rows(data.rows(), evaluator.operations(data), sum_partition, Adjoint::merge)?;
    let mut whitened = Mat::zeros(basis.size(), basis.size());
    add_upper_product(whitened.as_mut(), features, d_features.transpose(), -0.5, all_threads());
    mirror_upper(whitened.as_mut());
    adjoint.accumulate_kuu_vjp(&evaluator, whitened)?;
    model.gradient_of(adjoint)
}
