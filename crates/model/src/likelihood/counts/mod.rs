//! Likelihoods of counts whose mean is eᶠ.
//!
//! The textbook log density y f − eᶠ − ln y! subtracts terms of size y ln y to leave one of size ln y. Here it is the
//! log density at its maximum in f, less half the deviance, and neither of those has cancellation.

mod forecast;
mod negative_binomial;
mod poisson;
mod rates;
mod special;

pub use negative_binomial::NegativeBinomial;
pub use poisson::Poisson;
pub(crate) use rates::{estimate_level, estimate_log_rates};

/// The largest f whose exponential is taken, so that squares and sums of rates stay finite.
const MAX_LOG_RATE: f64 = 150.0;

/// eᶠ, at most about 1e65.
fn compute_rate(f: f64) -> f64 {
    f.min(MAX_LOG_RATE).exp()
}
