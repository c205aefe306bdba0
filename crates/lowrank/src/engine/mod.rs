//! One objective for every low-rank method, in two streaming passes over the rows.
//!
//! With features A, residual variances cᵢ = kᵢᵢ − |Aᵢ|², residuals r = y − mean, noise s, λᵢ = s + α cᵢ,
//! B = I + AᵀΛ⁻¹A, b = AᵀΛ⁻¹r and w = B⁻¹b:
//!
//! ```text
//! F = −½ (n log 2π + Σ log λᵢ + log |B| + rᵀΛ⁻¹r − bᵀw) − Σ R(cᵢ, s)
//! ```
//!
//! The first pass makes the [`SufficientStatistics`]; the second makes the gradient. Memory is O(m²) and a block per
//! thread.

mod adjoint;
mod evaluator;
mod gradient;
mod objective;

pub use adjoint::Adjoint;
pub use evaluator::{BlockEvaluator, Scratch};
pub(crate) use evaluator::{check_noise, compute_row_noise, sum_log_variances};
pub use objective::LowRank;
pub use sparsegp_model::statistics::{Solution, SufficientStatistics};
