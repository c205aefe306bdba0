//! Importance sampling of the tails of a spectrum.
//!
//! Precise data leave a posterior whose variance is all at frequencies that hold a tiny fraction of the prior's power,
//! which a few hundred plain draws never reach. The proposal is a mixture that includes the spectrum itself, so no
//! weight exceeds 2 (Hesterberg 1995).

use rand::RngExt;
use sparsegp_core::Random;
use sparsegp_core::faer::RowMut;

/// The probability that a draw is left as it is.
const PLAIN_PROBABILITY: f64 = 0.5;
/// The probability of a log-uniform quantile, which reaches the polynomial tail of a Matérn spectrum.
const QUANTILE_PROBABILITY: f64 = 0.25;
/// The probability of each way to widen the normals, which reach a Gaussian or exponential tail.
const WIDENING_PROBABILITY: f64 = 0.125;
/// Minus the logarithm of the least quantile, whose power is at the rounding error of the prior variance.
const LOG_QUANTILE_RANGE: f64 = 34.0;
/// The factor when all normals are widened.
const JOINT_SCALE: f64 = 2.0;
/// The factor when one is, for a function that varies along few of its inputs.
const SINGLE_SCALE: f64 = 4.0;

/// log N(z | 0, scale²) − log N(z | 0, 1).
fn compute_log_ratio(z: f64, scale: f64) -> f64 {
    0.5 * z * z * (1.0 - scale.powi(-2)) - scale.ln()
}

/// Turns a row of standard normals and a uniform quantile into a draw from the proposal, and returns its log weight.
pub(super) fn widen_tails(mut row: RowMut<'_, f64>, random: &mut Random) -> f64 {
    let (inputs, component) = (row.ncols() - 1, random.random::<f64>());
    if component < QUANTILE_PROBABILITY {
        row[inputs] = (-LOG_QUANTILE_RANGE * row[inputs]).exp();
    } else if component < QUANTILE_PROBABILITY + WIDENING_PROBABILITY {
        (0..inputs).for_each(|k| row[k] *= JOINT_SCALE);
    } else if component < 1.0 - PLAIN_PROBABILITY {
        row[random.random_range(0..inputs)] *= SINGLE_SCALE;
    }
    let joint_ratio = (0..inputs).map(|k| compute_log_ratio(row[k], JOINT_SCALE)).sum::<f64>().exp();
    let single_ratio = (0..inputs).map(|k| compute_log_ratio(row[k], SINGLE_SCALE).exp()).sum::<f64>() / inputs as f64;
    let quantile_ratio = (LOG_QUANTILE_RANGE * row[inputs]).recip();
    -(PLAIN_PROBABILITY + QUANTILE_PROBABILITY * quantile_ratio + WIDENING_PROBABILITY * (joint_ratio + single_ratio))
        .ln()
}
