//! Exposure, large counts and overdispersion, under every method that takes counts.

use rand::RngExt;
use rand_distr::Gamma;
use sparsegp::*;

const QUERIES: [f64; 3] = [1.3, 4.4, 7.9];
const KERNEL: &str = "matern52(lengthscale=2, variance=1)";
const METHODS: [Method; 6] = [Method::Laplace, Method::Ep, Method::Nystrom, Method::Rff, Method::Svgp, Method::Nuts];

/// Inputs in (0, 10), and counts of mean `scale` · exp(sin x) with this dispersion.
fn draw_counts(row_count: usize, scale: f64, dispersion: f64, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut random = Run::seeded(seed).random("counts");
    let draw_row = |_| {
        let x: f64 = random.random_range(0.0..10.0);
        let factor = Gamma::new(dispersion.recip(), dispersion).map_or(1.0, |gamma| random.sample(gamma));
        (x, random.sample(rand_distr::Poisson::new(scale * x.sin().exp() * factor).unwrap()))
    };
    (0..row_count).map(draw_row).unzip()
}

/// The method with a given kernel, and with no random choice that depends on the rows.
fn build_gp(method: Method, likelihood: impl Into<AnyLikelihood>) -> Gp {
    let gp = Gp::new(method).likelihood(likelihood).kernel(parse_kernel(KERNEL).unwrap());
    match method {
        Method::Nystrom | Method::Svgp => gp.inducing_at(&[0.0, 1.5, 3.0, 4.5, 6.0, 7.5, 9.0]),
        Method::Rff => gp.size(32),
        Method::Nuts => gp.option("chains", 1).unwrap().option("warmup", 100).unwrap(),
        _ => gp,
    }
}

/// The means, less `shift` of the query, and the standard deviations agree to a fraction of those. That is the Monte Carlo error of two
/// chains of 500 draws, or else the tolerance of an inner iteration.
#[track_caller]
fn assert_same_posterior(found: &Model, expected: &Model, shift: impl Fn(f64) -> f64) {
    let (method, tolerance) = (found.method(), if found.method() == Method::Nuts { 0.25 } else { 1e-3 });
    let [found, expected] = [found, expected].map(|model| model.predict(&QUERIES).unwrap());
    for row in 0..QUERIES.len() {
        let sd = expected.variance[row].sqrt();
        let errors = [found.mean[row] - shift(QUERIES[row]) - expected.mean[row], found.variance[row].sqrt() - sd];
        assert!(errors.iter().all(|error| error.abs() < tolerance * sd), "{method}: {found:?}, expected {expected:?}");
    }
}

#[test]
fn an_exposure_equals_that_many_poisson_rows() {
    let (x, y) = draw_counts(15, 8.0, 0.0, 1);
    let exposure: Vec<f64> = (0..15).map(|row| f64::from(1 + row % 3)).collect();
    // Only the sum of a group's counts matters, so its first row takes all of it.
    let split_row = |row: usize| (0..exposure[row] as usize).map(move |part| (row, f64::from(part == 0)));
    let (split_x, split_y): (Vec<f64>, Vec<f64>) =
        (0..15).flat_map(split_row).map(|(row, share)| (x[row], share * y[row])).unzip();
    let data = Data::new(&x, &y).unwrap().with_exposure(&exposure).unwrap();
    // EP's approximation depends on how the likelihood is divided into sites.
    for method in METHODS.into_iter().filter(|&method| method != Method::Ep) {
        let gp = build_gp(method, Poisson).mean(Mean::level(1.0));
        let summed = gp.fit_data(data, Hyperparameters::Keep).unwrap();
        assert_same_posterior(&summed, &gp.condition(&split_x, &split_y).unwrap(), |_| 0.0);
    }
}

#[test]
fn an_exposure_equals_its_logarithm_in_the_mean() {
    let (x, y) = draw_counts(15, 8.0, 0.3, 1);
    let exposure: Vec<f64> = x.iter().map(|x| (0.2 * x).exp()).collect();
    let data = Data::new(&x, &y).unwrap().with_exposure(&exposure).unwrap();
    for method in METHODS {
        let gp = build_gp(method, NegativeBinomial).noise(0.3);
        let found = gp.clone().mean(Mean::Zero).fit_data(data, Hyperparameters::Keep).unwrap();
        let expected = gp.mean(Mean::function(|point: &[f64]| 0.2 * point[0])).condition(&x, &y).unwrap();
        assert_same_posterior(&found, &expected, |x| -0.2 * x);
    }
}

#[test]
fn the_unit_of_exposure_shifts_only_the_mean() {
    let (x, y) = draw_counts(24, 8.0, 0.3, 2);
    let exposure: Vec<f64> = (0..24).map(|row| 0.5 + f64::from(row % 4)).collect();
    let scaled: Vec<f64> = exposure.iter().map(|value| 1e6 * value).collect();
    let data = [&exposure, &scaled].map(|values| Data::new(&x, &y).unwrap().with_exposure(values).unwrap());
    for method in METHODS {
        let gp = build_gp(method, NegativeBinomial).noise(0.3);
        let models = data.map(|data| gp.fit_data(data, Hyperparameters::Keep).unwrap());
        assert_same_posterior(&models[1], &models[0], |_| -1e6_f64.ln());
        assert_eq!(models[0].prior().noise.value(), 0.3, "{method}");
    }
    let gp = Gp::new(Method::Laplace).likelihood(NegativeBinomial).restarts(1);
    let [expected, found] = data.map(|data| gp.cross_validate(data, 3, Hyperparameters::Learn).unwrap().scores);
    assert!((found.nlpd - expected.nlpd).abs() < 1e-4 && (found.rmse / expected.rmse - 1.0).abs() < 1e-4);
    assert_eq!(found.coverage, expected.coverage);
}

#[test]
fn an_exposure_is_positive_and_needs_counts() {
    let data = Data::new(&[0.0, 1.0, 2.0], &[1.0, 0.0, 1.0]).unwrap();
    for (exposure, cause) in [(&[1.0, 0.0, 1.0][..], "row 1"), (&[1.0, 1.0, f64::NAN], "row 2"), (&[1.0], "have 1")] {
        assert!(data.with_exposure(exposure).unwrap_err().to_string().contains(cause));
    }
    let exposed = data.with_exposure(&[1.0, 2.0, 3.0]).unwrap();
    let gaussian = Gp::new(Method::Exact).fit_data(data, Hyperparameters::Keep).unwrap();
    let errors = [
        Gp::default().fit_data(exposed, Hyperparameters::Learn).err(),
        Gp::default().likelihood(Probit).fit_data(exposed, Hyperparameters::Learn).err(),
        gaussian.score_data(exposed).err(),
        gaussian.update(exposed).err(),
        gaussian.forecast_with_exposure(&[0.5], &[2.0]).err(),
    ];
    errors.into_iter().for_each(|error| assert!(error.unwrap().to_string().contains("poisson or negative-binomial")));
}

#[test]
fn the_posterior_of_large_counts_is_the_exact_gp_on_logarithms() {
    let (x, y) = draw_counts(40, 1e9, 0.0, 3);
    let (logarithms, variances): (Vec<f64>, Vec<f64>) = y.iter().map(|y| (y.ln(), y.recip())).unzip();
    let gp = Gp::new(Method::Exact).kernel(parse_kernel(KERNEL).unwrap()).noise(0.0).mean(Mean::level(20.0));
    let data = Data::new(&x, &logarithms).unwrap().with_noise(&variances).unwrap();
    let exact = gp.fit_data(data, Hyperparameters::Keep).unwrap();
    for method in [Method::Laplace, Method::Ep] {
        for gp in [build_gp(method, Poisson), build_gp(method, NegativeBinomial).noise(0.0)] {
            let model = gp.mean(Mean::level(20.0)).condition(&x, &y).unwrap();
            assert!(model.report().converged(), "{method}");
            assert_same_posterior(&model, &exact, |_| 0.0);
            let evidence = exact.report().objective - logarithms.iter().sum::<f64>();
            assert!((model.report().objective - evidence).abs() < 1e-4, "{method}");
        }
    }
}

#[test]
fn learning_converges_on_large_counts() {
    let (x, y) = draw_counts(80, 1e9, 0.0, 4);
    let svgp = Gp::new(Method::Svgp).option("batch", 20).unwrap();
    for gp in [Gp::new(Method::Ep), Gp::new(Method::Laplace), Gp::new(Method::Nystrom), svgp] {
        let model = gp.likelihood(Poisson).fit(&x, &y).unwrap();
        assert!(model.report().converged(), "{}: {}", model.method(), model.report().stop);
        // The logarithm of a count y has the standard deviation 1/√y.
        for ((mean, x), y) in model.predict_mean(&x).unwrap().into_iter().zip(&x).zip(&y) {
            assert!((mean - 1e9_f64.ln() - x.sin()).abs() < 4.0 / y.sqrt(), "{}: {mean} at {x}", model.method());
        }
    }
}

#[test]
fn svgp_reaches_the_poisson_limit_on_counts_from_zero_to_millions() {
    let mut random = Run::seeded(5).random("counts");
    let draw_row = |x: f64| (x, random.sample(rand_distr::Poisson::new((6.0 + 9.0 * x.sin()).exp()).unwrap()));
    let (x, y): (Vec<f64>, Vec<f64>) = (0..60).map(|i| f64::from(i) / 6.0).map(draw_row).unzip();
    let model = Gp::new(Method::Svgp).likelihood(NegativeBinomial).max_evals(1500).fit(&x, &y).unwrap();
    let dispersion = model.prior().noise.value();
    assert!(model.report().converged() && dispersion < 1e-5, "{}, at {dispersion}", model.report().stop);
}

#[test]
fn the_dispersion_is_learnt_or_kept() {
    for (scale, dispersion) in [(30.0, 0.2), (1e9, 4.0), (1e9, 1e-6)] {
        let (x, y) = draw_counts(120, scale, dispersion, 5);
        for gp in [Gp::new(Method::Laplace), Gp::new(Method::Svgp)] {
            let model = gp.likelihood(NegativeBinomial).fit(&x, &y).unwrap();
            // Three standard errors of a variance from this many rows.
            let ratio = model.prior().noise.value() / dispersion;
            assert!(
                ratio.ln().abs() < 0.5 && model.report().converged(),
                "{}: {ratio} of {dispersion}",
                model.method()
            );
        }
    }
    let ((x, y), gp) = (draw_counts(30, 30.0, 0.2, 5), Gp::new(Method::Nystrom).likelihood(NegativeBinomial));
    assert_eq!(gp.noise(Param::fixed(0.7)).fit(&x, &y).unwrap().prior().noise.value(), 0.7);
}

#[test]
fn only_overdispersed_counts_get_a_warning() {
    let cases = [(100, 0.5, 0.0), (100, 1e7, 0.0), (400, 20.0, 0.0), (100, 1e3, 0.1), (400, 5.0, 0.5)];
    for (seed, (row_count, scale, dispersion)) in (6..).zip(cases) {
        let (x, y) = draw_counts(row_count, scale, dispersion, seed);
        let gp = if row_count > 100 { Gp::new(Method::Nystrom).size(16) } else { Gp::new(Method::Laplace) };
        let gp = gp.likelihood(Poisson);
        let warning = gp.check_overdispersion(&gp.fit(&x, &y).unwrap(), Data::new(&x, &y).unwrap()).unwrap();
        assert_eq!(matches!(warning, Some(Warning::Overdispersed { .. })), dispersion > 0.0, "{scale}: {warning:?}");
    }
}
