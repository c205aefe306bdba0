use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{column, orthonormal_columns};
use sparsegp_core::{Error, Result, Run, vectorized};
use sparsegp_kernel::math::{exp_neg, ln_1p};

use super::ziggurat::draw_normal;
use super::{Expectation, Likelihood, LogDensity, MAX_CLASSES, Target};

/// Antithetic pairs of draws for an expectation; many classes raise it to two pairs per class.
const TRAINING_PAIRS: usize = 32;
/// The same for class probabilities.
const PREDICTION_PAIRS: usize = 512;
/// Draws from a posterior take turns among this many parts of those for class probabilities.
const PARTS: usize = 16;

/// Several classes, each with its own latent function: p(y = c | f) = exp f_c / Σ exp f.
///
/// Integrals over f are Monte Carlo estimates from fixed draws, so they are smooth and repeatable. The default
/// takes the number of classes from the data.
#[derive(Clone, Debug)]
pub struct Softmax {
    training: Mat<f64>,
    predicting: Mat<f64>,
}

/// Normal draws, one per row, adjusted to have exactly the right mean, covariance and symmetry.
fn draws(pairs: usize, classes: usize) -> Mat<f64> {
    let (pairs, mut random) = (pairs.max(2 * classes), Run::default().random("softmax"));
    let mut half = Mat::from_fn(pairs, classes, |_, _| draw_normal(&mut random));
    orthonormal_columns(half.as_mut());
    let scale = (pairs as f64).sqrt();
    Mat::from_fn(
        2 * pairs,
        classes,
        |s, c| if s < pairs { scale * half[(s, c)] } else { -scale * half[(s - pairs, c)] },
    )
}

/// At each draw of f: the class probabilities, class by class, and log Σ exp f.
fn probabilities(draws: MatRef<'_, f64>, mean: &[f64], sd: f64) -> (Vec<f64>, Vec<f64>) {
    let count = draws.nrows();
    let (mut class_probabilities, mut maxima, mut totals) =
        (vec![0.0; count * mean.len()], vec![f64::MIN; count], vec![0.0; count]);
    vectorized! {
        for (c, values) in class_probabilities.chunks_exact_mut(count).enumerate() {
            for ((value, maximum), draw) in values.iter_mut().zip(&mut maxima).zip(column(draws, c)) {
                *value = mean[c] + sd * draw;
                *maximum = if *value > *maximum { *value } else { *maximum };
            }
        }
        for values in class_probabilities.chunks_exact_mut(count) {
            for ((value, total), maximum) in values.iter_mut().zip(&mut totals).zip(&maxima) {
                *value = exp_neg(maximum - *value);
                *total += *value;
            }
        }
        for (maximum, total) in maxima.iter_mut().zip(&mut totals) {
            *maximum += ln_1p(*total - 1.0);
            *total = 1.0 / *total;
        }
        for values in class_probabilities.chunks_exact_mut(count) {
            for (value, per_total) in values.iter_mut().zip(&totals) {
                *value *= per_total;
            }
        }
    }
    (class_probabilities, maxima)
}

fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let maximum = values.clone().fold(f64::MIN, f64::max);
    maximum + values.map(|value| (value - maximum).exp()).sum::<f64>().ln()
}

fn log_mean_probabilities(draws: MatRef<'_, f64>, mean: &[f64], sd: f64, out: &mut [f64]) {
    let (count, (class_probabilities, log_totals)) = (draws.nrows(), probabilities(draws, mean, sd));
    for (c, class_probabilities) in class_probabilities.chunks_exact(count).enumerate() {
        let total: f64 = class_probabilities.iter().sum();
        let logs = column(draws, c).iter().zip(&log_totals).map(|(z, all)| mean[c] + sd * z - all);
        out[c] = if total > 1e-80 { total.ln() } else { log_sum_exp(logs) } - (count as f64).ln();
    }
}

impl Softmax {
    /// The likelihood of this many classes.
    pub fn new(classes: usize) -> Result<Self> {
        if !(2..=MAX_CLASSES).contains(&classes) {
            return Err(Error::setting("softmax", format!("takes from 2 to {MAX_CLASSES} classes, got {classes}")));
        }
        Ok(Self { training: draws(TRAINING_PAIRS, classes), predicting: draws(PREDICTION_PAIRS, classes) })
    }
}

impl Default for Softmax {
    fn default() -> Self {
        Self { training: Mat::new(), predicting: Mat::new() }
    }
}

impl std::fmt::Display for Softmax {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.latents() {
            0 => f.write_str("softmax"),
            classes => write!(f, "softmax({classes})"),
        }
    }
}

impl Likelihood for Softmax {
    fn target(&self) -> Target {
        Target::Classes(self.latents())
    }

    fn log_density(&self, y: f64, f: &[f64], _noise: f64) -> LogDensity {
        let (class, log_total) = (Target::class_of(y), log_sum_exp(f.iter().copied()));
        let first = (f[0] - log_total).exp();
        let (derivative, curvature) = (f64::from(class == 0) - first, first * (1.0 - first));
        let d_curvature = curvature * (1.0 - 2.0 * first);
        LogDensity { value: f[class] - log_total, derivative, curvature, d_curvature, d_noise: 0.0 }
    }

    fn pseudo_targets(&self, y: &[f64]) -> Mat<f64> {
        let (classes, rows) = (self.latents(), y.len() as f64);
        let mut counts = vec![0.0; classes];
        y.iter().for_each(|&y| counts[Target::class_of(y)] += 1.0);
        Mat::from_fn(y.len(), classes, |i, c| {
            let level = (classes as f64 * (counts[c] + 0.5) / rows).ln();
            level + 4.0 * (f64::from(Target::class_of(y[i]) == c) - counts[c] / rows)
        })
    }

    fn latents(&self) -> usize {
        self.training.ncols()
    }

    fn is_log_concave(&self) -> bool {
        true
    }

    fn expectation(&self, y: f64, mean: &[f64], variance: f64, _noise: f64, d_mean: &mut [f64]) -> Expectation {
        let (class, count, sd) = (Target::class_of(y), self.training.nrows(), variance.sqrt());
        let (mut log_total, mut d_variance) = (0.0, 0.0);
        if variance > 0.0 {
            let (class_probabilities, log_totals) = probabilities(self.training.as_ref(), mean, sd);
            for (c, class_probabilities) in class_probabilities.chunks_exact(count).enumerate() {
                let terms = class_probabilities.iter().zip(self.training.col_as_slice(c));
                let sums = terms
                    .fold((0.0, 0.0), |sums, (probability, draw)| (sums.0 + probability, sums.1 + probability * draw));
                d_mean[c] = -sums.0 / count as f64;
                d_variance -= 0.5 * sums.1 / (sd * count as f64);
            }
            log_total += log_totals.iter().sum::<f64>() / count as f64;
        } else {
            log_total += log_sum_exp(mean.iter().copied());
            d_mean.iter_mut().zip(mean).for_each(|(derivative, mean)| *derivative = -(mean - log_total).exp());
            d_variance += d_mean.iter().map(|derivative| 0.5 * derivative * (1.0 + derivative)).sum::<f64>();
        }
        d_mean[class] += 1.0;
        Expectation { value: mean[class] - log_total, d_variance, d_noise: 0.0 }
    }

    fn log_probabilities(&self, mean: &[f64], variance: f64, out: &mut [f64]) {
        log_mean_probabilities(self.predicting.as_ref(), mean, variance.sqrt(), out);
    }

    fn log_probabilities_of_draw(&self, draw: usize, mean: &[f64], variance: f64, out: &mut [f64]) {
        // Each part is followed by its mirror image.
        let (size, part) = (self.predicting.nrows() / PARTS, draw % 2 * PARTS / 2 + draw % PARTS / 2);
        log_mean_probabilities(self.predicting.subrows(part * size, size), mean, variance.sqrt(), out);
    }
}
