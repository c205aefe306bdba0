//! Analytic gradients against central differences.

use sparsegp_core::Role;
use sparsegp_kernel::spectral::{FourierDraw, Sampler};
use sparsegp_latent::*;
use sparsegp_lowrank::{Approximation, LowRank};

use crate::{assert_close, problem, settings};

/// The inner iterations stop about 1e-7 short, so the step is long, and the five-point rule is good to about 1e-4.
#[track_caller]
fn check_gradient<O: Objective + Clone>(objective: O, data: Data<'_>) {
    let (run, step) = (Run::default(), 2e-3);
    let (_, gradient) = objective.clone().value_and_gradient(data, &run).unwrap();
    for (index, derivative) in gradient.into_iter().enumerate() {
        let [above, below, far_above, far_below] = [step, -step, 2.0 * step, -2.0 * step].map(|step: f64| {
            let (mut moved, param) = (objective.clone(), *objective.params()[index]);
            let value = if param.role() == Role::Location { param.value() + step } else { param.value() * step.exp() };
            moved.params_mut()[index].set(value);
            moved.evaluate(data, None, &run).unwrap()
        });
        assert_close(
            derivative,
            (8.0 * (above - below) - far_above + far_below) / (12.0 * step),
            2e-4 * (1.0 + derivative.abs()),
        );
    }
}

#[test]
fn dense_evidence() {
    for likelihood in ["logit", "probit", "poisson", "negative-binomial", "gaussian"] {
        let (x, y) = problem(60, likelihood);
        let data = Data::new(&x, &y).unwrap();
        let mut prior = settings("matern32 * rq[0] + linear", likelihood).prior;
        prior.mean = Mean::Linear;
        for inference in [Inference::Laplace, Inference::Ep { damping: None }] {
            check_gradient(SiteEvidence::new(prior.resolve(data).unwrap(), inference), data);
        }
    }
}

#[test]
fn evidence_on_features() {
    for likelihood in ["logit", "probit", "poisson", "negative-binomial"] {
        let (x, y) = problem(500, likelihood);
        let data = Data::new(&x, &y).unwrap();
        let prior = settings("matern52 + rbf[1]", likelihood).prior.resolve(data).unwrap();
        let on_points = LowRank::on_points(prior.clone(), Approximation::Dtc, data.x().subrows(0, 6)).unwrap();
        check_gradient(FeatureEvidence::new(on_points.with_free_points()), data);
        let mut sampler = Sampler::new(Frequencies::Independent, Run::default().random("frequencies"));
        let draw = FourierDraw::new(&*prior.kernel, &[0.0, 0.0], 20, &mut sampler).unwrap();
        check_gradient(FeatureEvidence::new(LowRank::on_fourier_features(prior, draw)), data);
    }
}
