//! Every metric of a sweep, worked out again from dense matrices and textbook formulas.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex};

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef, Side};
use sparsegp::{Estimator, Gp, Method};
use sparsegp_experiments::data::{Source, Split};
use sparsegp_experiments::{Approximation, Config, Error, Fitted, Job, Result};

use crate::{SMALL, find, run, sweep};

const NOISE: f64 = 0.05;
const SIGNAL: f64 = 1.5;
const M: usize = 8;

fn kernel(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), b.nrows(), |i, j| {
        SIGNAL * (-(a.row(i) - b.row(j)).squared_norm_l2() / (2.0 * 0.4 * 0.4)).exp()
    })
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

struct Dense {
    evidence: f64,
    mean: Vec<f64>,
    variance: Vec<f64>,
}

/// The GP with this training covariance (less noise), test-by-training covariance and prior variance at each test row.
fn dense(train: &Mat<f64>, cross: &Mat<f64>, prior: impl Fn(usize) -> f64, y: &[f64]) -> Dense {
    let n = y.len();
    let factor = (train + NOISE * Mat::<f64>::identity(n, n)).llt(Side::Lower).unwrap();
    let (inverse, y) = (factor.inverse(), MatRef::from_column_major_slice(y, n, 1));
    let log_determinant: f64 = (0..n).map(|i| 2.0 * factor.L()[(i, i)].ln()).sum();
    let explained = cross * &inverse * cross.transpose();
    Dense {
        evidence: -0.5 * ((y.transpose() * &inverse * y)[(0, 0)] + log_determinant + n as f64 * TAU.ln()),
        mean: (cross * &inverse * y).col_as_slice(0).to_vec(),
        variance: (0..cross.nrows()).map(|i| prior(i) - explained[(i, i)]).collect(),
    }
}

/// Fits a library method with the seed and prior that the sweep hands to every method.
struct Spy(Method, Arc<Mutex<Option<sparsegp::Model>>>);

impl Approximation for Spy {
    fn name(&self) -> String {
        "spy".into()
    }

    fn settings(&self) -> String {
        String::new()
    }

    fn fit(&self, job: &Job) -> Result<Fitted> {
        let gp = Gp::new(self.0).size(job.m).prior(job.prior.clone()).seed(job.seed);
        *self.1.lock().unwrap() = Some(gp.condition(&job.x, job.y)?);
        Err(Error::method("only spying"))
    }
}

#[test]
fn every_metric_matches_dense_algebra() {
    for method in [Method::Vfe, Method::Fitc, Method::Nystrom, Method::Rff] {
        let text =
            format!("{SMALL}methods = \"{method}\"").replace("[8, 32]", "8").replace("repeats = 2", "repeats = 1");
        let (config, spied, directory) = (Config::parse(&text).unwrap(), Arc::default(), tempfile::tempdir().unwrap());
        let results = run(sweep(&text).method(Spy(method, Arc::clone(&spied))), directory.path());
        let model = spied.lock().unwrap().take().unwrap();
        let Split { train, test } = Source::load(&config, &config.data[0], &()).unwrap().split(1).unwrap();
        let (x, t, n) = (train.x.as_ref(), test.x.as_ref(), train.y.len());

        let k = kernel(x, x);
        let exact = dense(&k, &kernel(t, x), |_| SIGNAL, &train.y);
        let low_rank = |a: MatRef<f64>, b: MatRef<f64>| match model.inducing_points() {
            Some(z) => kernel(a, z) * kernel(z, z).llt(Side::Lower).unwrap().inverse() * kernel(z, b),
            None => {
                model.as_low_rank().unwrap().features(&a).unwrap()
                    * model.as_low_rank().unwrap().features(&b).unwrap().transpose()
            }
        };
        let (q, q_test) = (low_rank(x, x), low_rank(t, t));
        let covariance = Mat::from_fn(n, n, |i, j| if i == j && method == Method::Fitc { SIGNAL } else { q[(i, j)] });
        let own = dense(
            &covariance,
            &low_rank(t, x),
            |i| if method == Method::Rff { q_test[(i, i)] } else { SIGNAL },
            &train.y,
        );
        let lost: f64 = (0..n).map(|i| SIGNAL - q[(i, i)]).sum();
        let objective = own.evidence - if method == Method::Vfe { lost / (2.0 * NOISE) } else { 0.0 };

        let over_test = |value: &dyn Fn(usize) -> f64| mean((0..test.y.len()).map(value));
        let centre = mean(train.y.iter().copied());
        let sd = mean(train.y.iter().map(|y| (y - centre).powi(2))).sqrt();
        let mut ratios: Vec<f64> = (0..60).map(|i| (own.variance[i] / exact.variance[i]).sqrt()).collect();
        ratios.sort_by(f64::total_cmp);
        let kl = |i: usize| {
            let (p, q) = (exact.variance[i] + NOISE, own.variance[i] + NOISE);
            0.5 * ((q / p).ln() + (p + (exact.mean[i] - own.mean[i]).powi(2)) / q - 1.0)
        };
        let row = find(&results, method.name(), Some(M));
        let mut checks = vec![
            ("objective", row.objective, objective),
            ("objective_gap", row.objective_gap, (exact.evidence - objective) / n as f64),
            ("mean_error", row.mean_error, over_test(&|i| (own.mean[i] - exact.mean[i]).powi(2)).sqrt() / sd),
            ("sd_error", row.sd_error, over_test(&|i| ratios[i].ln().powi(2)).sqrt()),
            ("sd_ratio", row.sd_ratio, (ratios[29] + ratios[30]) / 2.0),
            ("kl", row.kl, over_test(&kl)),
            ("kernel_error", row.kernel_error, (&k - &q).norm_l2() / k.norm_l2()),
            ("exact objective", find(&results, "exact", None).objective, exact.evidence),
        ];
        for (row, gp) in [(row, &own), (find(&results, "exact", None), &exact)] {
            let (miss, variance) = (|i: usize| (test.y[i] - gp.mean[i]).powi(2), |i: usize| gp.variance[i] + NOISE);
            checks.extend([
                ("rmse", row.rmse, over_test(&miss).sqrt()),
                ("nlpd", row.nlpd, over_test(&|i| 0.5 * (TAU * variance(i)).ln() + miss(i) / (2.0 * variance(i)))),
                ("coverage", row.coverage, over_test(&|i| f64::from(miss(i) < 1.959964_f64.powi(2) * variance(i)))),
            ]);
        }
        for (name, found, expected) in checks {
            // The library's jitter of 1e-10 on K_uu is the only difference.
            assert!(
                (found.unwrap() - expected).abs() < 1e-6 * expected.abs(),
                "{method} {name}: {found:?} for {expected}"
            );
        }
        if method == Method::Vfe {
            assert!(row.lower_bound.unwrap() <= exact.evidence && exact.evidence <= row.upper_bound.unwrap());
        }
    }
}
