//! Two classes. The second, y = 1, is the one that a large f makes likely.

use sparsegp_core::faer::Mat;

use super::normal::log_cdf;
use super::quadrature::find_root;
use super::{Likelihood, LogDensity, Target, Tilted};

/// Two classes, with p(y = 1 | f) = 1/(1 + e⁻ᶠ).
#[derive(Clone, Copy, Debug, Default)]
pub struct Logit;

/// Two classes, with p(y = 1 | f) = Φ(f). Its predictions and EP's updates have closed forms.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probit;

fn log_sigmoid(z: f64) -> LogDensity {
    let small = (-z.abs()).exp();
    let (likely, unlikely) = (1.0 / (1.0 + small), small / (1.0 + small));
    let (derivative, curvature) = (if z < 0.0 { likely } else { unlikely }, likely * unlikely);
    let d_curvature = curvature * (2.0 * derivative - 1.0);
    LogDensity { value: z.min(0.0) - small.ln_1p(), derivative, curvature, d_curvature, d_noise: 0.0 }
}

/// The log density of class y, from that of class 1.
fn signed(link: impl Fn(f64) -> LogDensity, y: f64, f: f64) -> LogDensity {
    let sign = if y > 0.0 { 1.0 } else { -1.0 };
    let point = link(sign * f);
    LogDensity { derivative: sign * point.derivative, d_curvature: sign * point.d_curvature, ..point }
}

/// The labels on the link's steepest tangent, around the level that gives each class its fraction of the rows.
fn linearised(link: fn(f64) -> LogDensity, y: &[f64]) -> Mat<f64> {
    let (positives, rows) = (y.iter().filter(|&&y| y > 0.0).count() as f64, y.len() as f64);
    let log_fraction = ((positives + 0.5) / (rows + 1.0)).ln();
    let level = find_root(|f| (log_fraction - link(f).value, link(f).derivative), 0.0, 1.0, 1e-12);
    Mat::from_fn(y.len(), 1, |i, _| level + 2.0 * (f64::from(y[i] > 0.0) - positives / rows) / link(0.0).derivative)
}

macro_rules! bernoulli {
    ($name:ident, $text:literal, $link:ident, { $($more:tt)* }) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($text)
            }
        }

        impl Likelihood for $name {
            fn target(&self) -> Target {
                Target::Classes(2)
            }

            fn log_density(&self, y: f64, f: &[f64], _noise: f64) -> LogDensity {
                signed($link, y, f[0])
            }

            fn pseudo_targets(&self, y: &[f64]) -> Mat<f64> {
                linearised($link, y)
            }

            fn is_log_concave(&self) -> bool {
                true
            }

            $($more)*
        }
    };
}

bernoulli!(Logit, "logit", log_sigmoid, {
    fn bend(&self, _y: f64, _noise: f64) -> (f64, f64) {
        (0.0, 2.0)
    }
});

bernoulli!(Probit, "probit", log_cdf, {
    fn tilted(&self, y: f64, mean: f64, variance: f64, _noise: f64) -> Tilted {
        let sd = (1.0 + variance).sqrt();
        let point = signed(log_cdf, y, mean / sd);
        Tilted {
            log_mass: point.value,
            derivative: point.derivative / sd,
            curvature: point.curvature / (1.0 + variance),
        }
    }
});
