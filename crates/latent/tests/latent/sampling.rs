//! NUTS against quadrature on problems of two and three rows.

use sparsegp_latent::*;

use crate::{assert_close, problem, settings};

/// The trapezoid rule for a standard normal, which is exact to many digits on smooth integrands.
fn normal_grid(step: f64) -> Vec<(f64, f64)> {
    let nodes = (-(6.0 / step) as i32..=(6.0 / step) as i32).map(|k| step * f64::from(k));
    nodes.map(|z| (z, step * likelihood::normal::density(z))).collect()
}

/// The evidence, and the posterior mean of `of(f)`, for rows at 0, 1 and 2 under an RBF kernel of lengthscale 1.
fn by_quadrature(likelihood: &dyn Likelihood, y: [f64; 3], variance: f64, of: impl Fn([f64; 3]) -> f64) -> (f64, f64) {
    let (near, far, grid) = (f64::exp(-0.5), f64::exp(-2.0), normal_grid(0.25));
    let second = f64::sqrt(1.0 - near * near);
    let cross = near * (1.0 - far) / second;
    let third = f64::sqrt(1.0 - far * far - cross * cross);
    let (mut mass, mut total) = (0.0, 0.0);
    for &(a, weight_a) in &grid {
        for &(b, weight_b) in &grid {
            for &(c, weight_c) in &grid {
                let f = [a, near * a + second * b, far * a + cross * b + third * c].map(|f| variance.sqrt() * f);
                let fit: f64 = (0..3).map(|i| likelihood.log_density(y[i], &[f[i]], 0.5).value).sum();
                let weight = weight_a * weight_b * weight_c * fit.exp();
                (mass, total) = (mass + weight, total + weight * of(f));
            }
        }
    }
    (mass, total / mass)
}

const X: [f64; 3] = [0.0, 1.0, 2.0];

#[test]
fn moments_match_quadrature() {
    let cases = [
        ("probit", [0.0, 1.0, 1.0]),
        ("logit", [1.0, 0.0, 1.0]),
        ("poisson", [0.0, 3.0, 1.0]),
        ("student-t", [0.2, 4.0, 0.0]),
    ];
    for (name, y) in cases {
        let mut settings = settings("rbf(lengthscale=1, variance=4)", name);
        let likelihood = settings.prior.likelihood.clone();
        settings.prior.noise = if likelihood.has_noise() { 0.5.into() } else { Param::default() };
        let model = Nuts::from(settings).draws(5000).condition(&X, &y).unwrap();
        let (diagnostics, found) = (model.diagnostics(), model.predict(&X).unwrap());
        assert!(model.report().converged() && diagnostics.r_hat < 1.01, "{name}: {diagnostics:?}");
        // Four standard errors.
        let error = 4.0 / diagnostics.effective_size.sqrt();
        for i in 0..3 {
            let mean = by_quadrature(&*likelihood, y, 4.0, |f| f[i]).1;
            let variance = by_quadrature(&*likelihood, y, 4.0, |f| (f[i] - mean).powi(2)).1;
            assert_close(found.mean[i], mean, error * variance.sqrt());
            assert_close(found.variance[i], variance, 2.0 * error * variance);
        }
        let density = by_quadrature(&*likelihood, y, 4.0, |f| likelihood.log_density(1.0, &[f[0]], 0.5).value.exp()).1;
        let nlpd = model
            .classify(&[0.0])
            .map_or_else(|_| model.score(&[0.0], &[1.0]).unwrap().nlpd, |classes| classes.score(&[1.0]).unwrap().nlpd);
        assert_close((-nlpd).exp(), density, 0.3 * error);
    }
}

#[test]
fn a_sampled_variance_matches_quadrature() {
    let (y, mut settings) = ([0.0, 6.0, 2.0], settings("rbf(lengthscale=1, variance=1)", "poisson"));
    let mut params = settings.prior.kernel.params_mut();
    params[0].fix();
    *params[1] = Param::log_normal(0.5, 0.7);
    let (mut mass, mut log_variance, mut middle) = (0.0, 0.0, 0.0);
    for (score, weight) in normal_grid(0.75) {
        let variance = 0.5 * f64::exp(0.7 * score);
        let (evidence, mean) = by_quadrature(&Poisson, y, variance, |f| f[1]);
        mass += weight * evidence;
        log_variance += weight * evidence * variance.ln();
        middle += weight * evidence * mean;
    }
    let model = Nuts::from(settings).sample_hyperparameters().draws(2000).fit(&X, &y).unwrap();
    let error = 4.0 / model.diagnostics().effective_size.sqrt();
    assert!(model.report().converged(), "{:?}", model.diagnostics());
    assert_close(model.prior().kernel.params()[1].value().ln(), log_variance / mass, 0.7 * error);
    assert_close(model.predict_mean(&[1.0]).unwrap()[0], middle / mass, 0.5 * error);
}

#[test]
fn two_softmax_classes_are_logit_with_twice_the_variance() {
    let y = [0.0, 1.0, 1.0];
    let model =
        Nuts::from(settings("rbf(lengthscale=1, variance=2)", "softmax")).draws(2000).condition(&X, &y).unwrap();
    let expected = by_quadrature(&Logit, y, 4.0, |f| 1.0 / (1.0 + (-f[2]).exp())).1;
    assert_close(model.classify(&[2.0]).unwrap().probabilities(1)[0], expected, 0.015);
}

#[test]
fn ep_is_closer_to_the_draws_than_laplace() {
    let ((x, y), settings) = (problem(140, "probit"), settings("rbf(lengthscale=1, variance=30)", "probit"));
    let probabilities = |model: &Posterior| model.classify(&x[40..]).unwrap().probabilities(1);
    let sampled = probabilities(&Nuts::from(settings.clone()).condition(&x[..40], &y[..40]).unwrap());
    let gap =
        |model: LatentGp| probabilities(&model).iter().zip(&sampled).map(|(a, b)| (a - b).abs()).sum::<f64>() / 100.0;
    let ep = gap(Ep::from(settings.clone()).condition(&x[..40], &y[..40]).unwrap());
    let laplace = gap(Laplace::from(settings).condition(&x[..40], &y[..40]).unwrap());
    assert!(ep < 0.01 && laplace > 5.0 * ep, "{ep} and {laplace}");
}

#[test]
fn short_chains_are_reported_and_a_seed_repeats() {
    let (x, y) = problem(20, "softmax");
    let fit = |seed| Nuts::new(Rbf::default(), Softmax::default()).warmup(20).draws(6).seed(seed).fit(&x, &y).unwrap();
    let [first, again, other] = [1, 1, 2].map(|seed| fit(seed).classify(&x).unwrap());
    assert!(first == again && first != other);
    assert_eq!(fit(1).report().stop, Stop::Unsettled);
}

#[test]
fn chains_converge_on_separable_classes() {
    let x: Vec<f64> = (0..24).map(|i| f64::from(i) + 0.3 * f64::from(i * i).sin()).collect();
    let y: Vec<f64> = x.iter().map(|&x| f64::from(x > 11.5)).collect();
    for likelihood in ["probit", "logit"] {
        let model = Nuts::from(settings("matern52", likelihood)).chains(2).fit(&x, &y).unwrap();
        assert!(model.report().converged(), "{likelihood}: {:?}", model.diagnostics());
        let probabilities = model.classify(&[5.0, 18.0]).unwrap().probabilities(1);
        assert!(probabilities[0] < 0.01 && probabilities[1] > 0.99, "{probabilities:?}");
    }
}
