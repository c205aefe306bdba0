//! Analytic gradients against central differences.

use proptest::prelude::*;
use sparsegp::core::Role;
use sparsegp::kernel::spectral::{FourierDraw, Sampler};
use sparsegp::*;

use crate::support::*;

/// Differences with a step of 1e-5 are good to about 1e-7 of the largest entry.
#[track_caller]
fn check_gradient(objective: &mut dyn Objective, data: Data<'_>, most: usize) {
    let (run, step) = (Run::default(), 1e-5);
    let (_, gradient) = objective.value_and_gradient(data, &run).unwrap();
    let difference = |index: usize| {
        let param = *objective.params()[index];
        let [above, below, _] = [step, -step, 0.0].map(|step: f64| {
            objective.params_mut()[index].set(if param.role() == Role::Location {
                param.value() + step
            } else {
                param.value() * step.exp()
            });
            objective.evaluate(data, None, &run).unwrap()
        });
        (above - below) / (2.0 * step)
    };
    let count = gradient.len().min(most);
    assert_all_close(&gradient[..count], &(0..count).map(difference).collect::<Vec<_>>(), 2e-6);
}

const APPROXIMATIONS: [Approximation; 5] =
    [Approximation::Dtc, Approximation::Fitc, Approximation::Vfe, Approximation::VfeTight, Approximation::PowerEp(0.3)];
const STATIONARY: [&str; 5] = [
    "rbf",
    "matern12(lengthscale=2) + white",
    "rq(alpha=1.7) * matern32[1] + constant",
    "periodic(period=[2, 3]) * matern52",
    "periodic(period=2.5)[0] * constant + rbf[1]",
];

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn every_objective_matches_differences(seed: u64) {
        let (x, y, z) = (normals(45, 2, seed), normals(45, 2, seed ^ 1), normals(5, 2, seed ^ 2));
        let known: Vec<f64> = (0..45).map(|i| 0.02 * f64::from(i % 3)).collect();
        let data = Data::new(&x, &y).unwrap().with_noise(&known).unwrap();
        for text in STATIONARY.into_iter().chain(["(rbf + white) * (linear + white) + matern52"]) {
            let prior = Prior::new(parse_kernel(text).unwrap()).resolve(data).unwrap();
            check_gradient(&mut DenseEvidence::new(prior.clone()), data, usize::MAX);
            for approximation in APPROXIMATIONS {
                check_gradient(&mut LowRank::on_points(prior.clone(), approximation, z.as_ref()).unwrap().with_free_points(), data, usize::MAX);
            }
        }
        for (text, m) in STATIONARY.into_iter().zip([20, 21].into_iter().cycle()) {
            let prior = Prior::new(parse_kernel(text).unwrap()).resolve(data).unwrap();
            let mut sampler = Sampler::new(Frequencies::Independent, Run::seeded(seed).random("frequencies"));
            let draw = FourierDraw::new(&*prior.kernel, &[0.1, -0.2], m, &mut sampler).unwrap();
            check_gradient(&mut LowRank::on_fourier_features(prior, draw), data, usize::MAX);
        }
    }
}

#[test]
fn the_exact_gradient_holds_across_panels_and_threads() {
    let (x, y) = wave(613, 3, 0);
    let data = Data::new(&x, &y).unwrap();
    check_gradient(&mut DenseEvidence::new(Prior::default().resolve(data).unwrap()), data, usize::MAX);
}

#[test]
fn deferred_whitening_agrees_with_the_direct_path() {
    let (x, y, z, run) = (normals(3001, 6, 0), normals(3001, 2, 1), normals(101, 6, 2), Run::default());
    let uneven: Vec<f64> = (0..3001).map(|i| 0.02 * f64::from(i % 3)).collect();
    let even = Data::new(&x, &y).unwrap();
    for (data, approximation) in [
        (even, Approximation::Vfe),
        (even, Approximation::Dtc),
        (even.with_noise(&uneven).unwrap(), Approximation::Vfe),
    ] {
        let mut model = LowRank::on_points(Prior::default().resolve(data).unwrap(), approximation, z.as_ref())
            .unwrap()
            .with_free_points();
        let basis = model.basis(&run).unwrap();
        let evaluator = model.evaluator(&basis, &run);
        assert!(evaluator.can_defer_whitening(data));
        let [fast, stable] = [true, false]
            .map(|is_deferred| evaluator.compute_statistics(data, is_deferred).unwrap().solve(&run).unwrap());
        assert_all_close(&[fast.objective], &[stable.objective], 1e-12);
        assert_all_close(&entries(&fast.weights), &entries(&stable.weights), 1e-9);
        check_gradient(&mut model, data, 14);
    }
}

#[test]
fn a_nearly_singular_basis_does_not_defer_whitening() {
    let ((x, y), z, run) = (wave(5000, 1, 0), normals(100, 1, 1), Run::default());
    let data = Data::new(&x, &y).unwrap();
    let model =
        LowRank::on_points(Prior::new(Rbf::default()).resolve(data).unwrap(), Approximation::Vfe, z.as_ref()).unwrap();
    assert!(!model.evaluator(&model.basis(&run).unwrap(), &run).can_defer_whitening(data));
}
