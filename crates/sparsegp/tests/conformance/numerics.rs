//! Identities that hold for every method.

use sparsegp::kernel::{Profile, ProfilePoint, Stationary};
use sparsegp::method::ObjectiveKind;
use sparsegp::*;

use crate::{Case, FIRST_ROWS, NOISE, SIZE, encode_model, list_cases, list_gaussian_cases};

/// The step of central differences, whose truncation error is then about 1e-8.
const STEP: f64 = 1e-4;

#[test]
fn the_gradient_matches_differences_of_the_objective() {
    for case in list_cases().filter(|case| case.descriptor.objective != ObjectiveKind::None) {
        let mut gp = case.build_gp();
        if case.descriptor.capabilities.inducing_points {
            // Chosen points would move with the hyperparameters.
            gp = gp.inducing_at(&Mat::from_fn(SIZE, case.x.ncols(), |j, k| case.x[(3 * j + 1, k)] + 0.05));
        }
        if case.descriptor.get_option("probes").is_some() {
            gp = gp.option("probes", 1024).unwrap();
        }
        let prior = gp.settings.prior.resolve(case.data()).unwrap();
        let evaluate = |prior: Prior| gp.clone().prior(prior).evaluate_objective(case.data()).unwrap();
        let analytic = evaluate(prior.clone());
        let reported = gp.clone().prior(prior.clone()).condition(&case.x, &case.y).unwrap().report().objective;
        // Newton's method, EP and q converge to about this.
        case.assert_close(&[analytic.value], &[reported], 1e-6);
        let differentiate = |index: usize| {
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut moved = prior.clone();
                moved.params_mut()[index].set(prior.params()[index].value() * step.exp());
                evaluate(moved).value
            });
            (above - below) / (2.0 * STEP)
        };
        let numeric: Vec<f64> = (0..prior.params().len()).map(differentiate).collect();
        // The standard error of a trace from 1,024 probes is about 1% here. Without probes, the error is that of the
        // inner iteration where there is one.
        let exact_tolerance = if case.likelihood.is_gaussian() { 1e-6 } else { 1e-3 };
        case.assert_close(&analytic.gradient, &numeric, if analytic.resolution > 0.0 { 0.04 } else { exact_tolerance });
    }
}

#[derive(Clone, Debug)]
struct InverseMultiquadric;

impl Profile for InverseMultiquadric {
    const NAME: &'static str = "imq";

    fn at(r2: f64, _shape: f64) -> ProfilePoint {
        let value = 1.0 / (1.0 + r2).sqrt();
        ProfilePoint { value, slope: -0.5 * value.powi(3), shape_slope: 0.0 }
    }
}

/// Holds the method at its largest m to the exact GP with `kernel`.
fn check_exact_limit(case: &Case, kernel: AnyKernel) -> Result<()> {
    let exact = Exact::new(kernel.clone()).noise(NOISE).condition(&case.x, &case.y)?;
    let (mut gp, size) = (Gp::new(case.method).kernel(kernel).noise(NOISE), case.descriptor.size);
    let has_finite_limit = size.is_none_or(|size| size.is_limited_by_rows);
    if case.method.has_size() {
        gp = gp.size(if has_finite_limit { case.x.nrows() } else { 2048 });
    }
    let model = gp.condition(&case.x, &case.y)?;
    let (found, expected) = (model.predict(&case.queries)?, exact.predict(&case.queries)?);
    // Monte Carlo errors, of features or of draws, are a few percent. The rest differ by jitter and solver tolerances.
    let is_deterministic = has_finite_limit && case.descriptor.objective != ObjectiveKind::None;
    let tolerance = if is_deterministic { 1e-5 } else { 0.1 };
    case.assert_close(&found.mean, &expected.mean, tolerance);
    case.assert_close(&found.variance, &expected.variance, tolerance);
    if is_deterministic {
        case.assert_close(&[model.report().objective], &[exact.report().objective], tolerance);
    }
    Ok(())
}

#[test]
fn the_largest_m_gives_the_exact_gp() {
    list_gaussian_cases().for_each(|case| check_exact_limit(&case, case.build_kernel()).unwrap());
}

#[test]
fn a_users_stationary_kernel_works_wherever_no_spectrum_is_needed() {
    for case in list_gaussian_cases() {
        let own = Stationary::<InverseMultiquadric>::default().lengthscale(0.8) * Periodic::default().period(3.0);
        match check_exact_limit(&case, Kronecker::product_of(own, case.x.ncols())) {
            Ok(()) => {}
            Err(error) => {
                let cause = if case.method == Method::StateSpace { "cannot represent" } else { "no known spectrum" };
                assert!(error.to_string().contains(cause), "{case}: {error}");
            }
        }
    }
}

#[test]
fn components_add_up_to_the_mean_and_approach_the_exact_ones() {
    for case in list_cases().filter(|case| case.descriptor.capabilities.joint) {
        let (short, long) = (case.build_kernel(), parse_kernel("matern52(lengthscale=4, variance=0.6)").unwrap());
        // A product over two inputs has no sum of that kind.
        let kernel =
            if case.method == Method::Kronecker { short } else { short + White::default().variance(0.01) + long };
        let kernel = if case.likelihood.is_gaussian() { kernel } else { case.build_kernel() + Constant::default() };
        let gp = case.build_gp().kernel(kernel).mean(Mean::Zero);
        let model = gp.condition(&case.x, &case.y).unwrap();
        let components = model.components(&case.queries).unwrap();
        let sum_terms =
            |target: usize, row: usize| components.iter().filter(|it| it.target == target).map(|it| it.mean[row]).sum();
        let sums: Vec<f64> =
            (0..model.targets()).flat_map(|target| (0..4).map(move |row| sum_terms(target, row))).collect();
        case.assert_close(&sums, &model.predict_mean(&case.queries).unwrap(), 1e-8);
        if !case.likelihood.is_gaussian() {
            continue;
        }
        let exact = Exact::default().prior(model.prior().clone()).condition(&case.x, &case.y).unwrap();
        let has_finite_limit = case.descriptor.size.is_none_or(|size| size.is_limited_by_rows);
        let gp =
            if case.method.has_size() { gp.size(if has_finite_limit { case.x.nrows() } else { 2048 }) } else { gp };
        let [found, expected] = [&*gp.condition(&case.x, &case.y).unwrap(), &exact].map(|model| {
            let components = model.components(&case.queries).unwrap();
            components.into_iter().flat_map(|it| [it.mean, it.variance].concat()).collect::<Vec<_>>()
        });
        case.assert_close(&found, &expected, if has_finite_limit { 1e-5 } else { 0.1 });
    }
}

#[test]
fn variances_are_the_diagonal_of_the_covariance() {
    for case in list_cases().filter(|case| case.descriptor.capabilities.joint) {
        let model = case.condition();
        let (prediction, covariance) =
            (model.predict(&case.queries).unwrap(), model.covariance(&case.queries).unwrap());
        let diagonal: Vec<f64> = covariance.diagonal().column_vector().iter().copied().collect();
        // An iterative variance stops early, at a relative error of at most 1e-3.
        let tolerance = if model.report().objective_error.is_some() { 1e-3 } else { 1e-10 };
        case.assert_close(&prediction.variance, &diagonal, tolerance);
        assert_eq!(covariance, covariance.transpose(), "{case}");
    }
}

#[test]
fn a_prediction_depends_on_neither_the_other_queries_nor_the_call() {
    for case in list_cases() {
        let model = case.condition();
        let together = model.predict(&case.queries).unwrap();
        case.assert_close(&model.predict_mean(&case.queries).unwrap(), &together.mean, 1e-10);
        let alone = (0..case.queries.nrows()).map(|row| model.predict(&case.queries.subrows(row, 1)).unwrap());
        let (means, variances): (Vec<f64>, Vec<f64>) = alone.map(|it| (it.mean[0], it.variance[0])).unzip();
        case.assert_close(&means, together.mean_of(0), 1e-10);
        case.assert_close(&variances, &together.variance, 1e-8);
    }
}

#[test]
fn input_gradients_match_differences() {
    for case in list_cases().filter(|case| case.descriptor.capabilities.joint) {
        let model = case.condition();
        let gradients = model.gradients(&case.queries).unwrap();
        for input in 0..case.x.ncols() {
            let [(above, upper), (below, lower)] = [STEP, -STEP].map(|step| {
                let mut moved = case.queries.clone();
                moved.col_mut(input).iter_mut().for_each(|value| *value += step);
                (model.predict_mean(&moved).unwrap(), model.covariance(&moved).unwrap())
            });
            let rows = 0..case.queries.nrows();
            let of_mean: Vec<f64> = rows.clone().map(|i| (above[i] - below[i]) / (2.0 * STEP)).collect();
            let of_variance: Vec<f64> = rows.map(|i| (upper[(i, i)] - lower[(i, i)]) / (2.0 * STEP)).collect();
            case.assert_close(gradients.mean[0].col_as_slice(input), &of_mean, 1e-6);
            case.assert_close(gradients.variance.col_as_slice(input), &of_variance, 1e-5);
        }
    }
}

#[test]
fn an_update_equals_conditioning_on_all_rows() {
    for case in list_gaussian_cases().filter(|case| case.descriptor.capabilities.update) {
        let (data, mut gp) = (case.data(), case.build_gp().mean(Mean::Zero));
        if case.descriptor.capabilities.inducing_points {
            gp = gp.inducing_at(&case.x.subrows(0, SIZE));
        } else if case.descriptor.size.is_some_and(|size| size.is_limited_by_rows) {
            gp = gp.size(data.rows());
        } else if case.descriptor.get_option("boundary_factor").is_some() {
            // The box depends on the rows, so the two models agree only where both have converged.
            gp = gp.size(1024);
        }
        let first = gp.fit_data(data.block(0..FIRST_ROWS), Hyperparameters::Keep).unwrap();
        let more = data.block(FIRST_ROWS..data.rows());
        let updated = match first.as_low_rank() {
            Some(gp) => (*gp.update_keeping_basis(more).unwrap()).clone(),
            None => (*first.update(more).unwrap()).clone(),
        };
        let [found, expected] =
            [&updated, &gp.condition(&case.x, &case.y).unwrap()].map(|it| it.predict(&case.queries).unwrap());
        // The tolerance of an iterative solve.
        case.assert_close(&found.mean, &expected.mean, 1e-5);
        case.assert_close(&found.variance, &expected.variance, 1e-5);
    }
}

#[test]
fn a_file_round_trip_changes_no_bit() {
    for case in list_cases() {
        let model = case.condition();
        let bytes = encode_model(&model);
        let version = if case.likelihood.has_dispersion() { 2 } else { case.descriptor.format_version };
        assert_eq!(bytes[14..16], version.to_le_bytes(), "{case}");
        let loaded = ModelFile::read(&bytes[..], &Run::default()).unwrap().model;
        let [found, expected] = [&loaded, &model].map(|it| it.predict_observations(&case.queries, None).unwrap());
        assert_eq!((found, loaded.method(), encode_model(&loaded)), (expected, case.method, bytes), "{case}");
    }
}

#[test]
fn a_change_of_units_changes_only_the_units() {
    let (y_scale, y_shift) = (1e-3, -7.0);
    for case in list_gaussian_cases() {
        let convert = |x: &Mat<f64>| Mat::from_fn(x.nrows(), x.ncols(), |i, k| [640.0, 0.01][k] * (x[(i, k)] + 50.0));
        let y: Vec<f64> = case.y.iter().map(|y| y_scale * y + y_shift).collect();
        // Sampling magnifies rounding without limit, so its two runs agree only to their Monte Carlo error.
        let (gp, tolerance) = match case.descriptor.objective {
            ObjectiveKind::None => (Gp::new(case.method), 0.1),
            _ => (case.build_default_gp(), 1e-4),
        };
        let gp = gp.restarts(1).max_evals(10);
        let expected = gp.fit(&case.x, &case.y).unwrap().predict(&case.queries).unwrap();
        let found = gp.fit(&convert(&case.x), &y).unwrap().predict(&convert(&case.queries)).unwrap();
        let mean: Vec<f64> = found.mean.iter().map(|mean| (mean - y_shift) / y_scale).collect();
        let variance: Vec<f64> = found.noisy_variance.iter().map(|variance| variance / (y_scale * y_scale)).collect();
        case.assert_close(&mean, &expected.mean, tolerance);
        case.assert_close(&variance, &expected.noisy_variance, tolerance);
    }
}
