//! Updates of a low-rank model by rows beyond its inducing points, and updates under other likelihoods.

use sparsegp::*;

use crate::support::*;

const KERNEL: &str = "matern52(lengthscale=2, variance=4)";
const OLD_ROWS: usize = 300;

fn fit_old_rows(method: Method, data: Data<'_>) -> Model {
    gp(method, KERNEL, 0.01).size(24).fit_data(data.block(0..OLD_ROWS), Hyperparameters::Keep).unwrap()
}

/// Against the sine without its noise, whose sd is 0.1.
fn compute_max_error(model: &Model, x: &[f64]) -> f64 {
    model.predict_mean(x).unwrap().iter().zip(x).map(|(mean, x)| (mean - x.sin()).abs()).fold(0.0, f64::max)
}

#[test]
fn a_series_that_goes_on_is_fitted_at_old_and_new_rows() {
    let (x, y) = series(500, 25.0, 1.0, 0.14);
    let data = Data::new(&x, &y).unwrap();
    for method in INDUCING {
        let old = fit_old_rows(method, data);
        let updated = old.update(data.block(OLD_ROWS..500)).unwrap();
        assert!((25..=48).contains(&updated.size()), "{method}: m = {}", updated.size());
        assert!(compute_max_error(&updated, &x) < 0.12, "{method}: {}", compute_max_error(&updated, &x));
        assert_eq!(updated.check_coverage(data.x()).unwrap(), None);
        let loaded: Model = serde_json::from_str(&serde_json::to_string(&updated).unwrap()).unwrap();
        assert_eq!(loaded.predict(&x).unwrap(), updated.predict(&x).unwrap());
    }
}

#[test]
fn single_rows_add_points_only_as_needed() {
    let (x, y) = series(500, 25.0, 1.0, 0.14);
    let data = Data::new(&x, &y).unwrap();
    let add_row = |model: Model, row: usize| model.update(data.block(row..row + 1)).unwrap();
    let updated = (OLD_ROWS..500).fold(fit_old_rows(Method::Vfe, data), add_row);
    assert!(updated.size() <= 60, "m = {}", updated.size());
    assert!(compute_max_error(&updated, &x) < 0.15, "{}", compute_max_error(&updated, &x));
}

#[test]
fn rows_among_the_old_add_no_points() {
    let (x, y) = series(OLD_ROWS, 25.0, 1.0, 0.14);
    let data = Data::new(&x, &y).unwrap();
    assert_eq!(fit_old_rows(Method::Vfe, data).update(data).unwrap().size(), 24);
}

/// Rows in the order of their input, with targets that suit `likelihood`.
fn draw_stream(likelihood: &AnyLikelihood) -> (Vec<f64>, Vec<f64>) {
    let (x, y) = series(240, 18.0, 1.0, 0.5);
    let convert = |y: f64| match likelihood.target() {
        likelihood::Target::Classes(2) => f64::from(y > 0.0),
        likelihood::Target::Classes(_) => f64::from(y > -0.4) + f64::from(y > 0.4),
        likelihood::Target::Count => (3.0 * y.exp()).round(),
        likelihood::Target::Real => y,
    };
    (x, y.into_iter().map(convert).collect())
}

/// The inputs of a stream, the model that took it in five parts, and the model of all its rows.
fn fit_stream(method: Method, likelihood: &str) -> (Vec<f64>, Model, Model) {
    let likelihood: AnyLikelihood = likelihood.parse().unwrap();
    let (x, y) = draw_stream(&likelihood);
    let data = Data::new(&x, &y).unwrap();
    let mut gp = Gp::new(method).likelihood(likelihood.clone()).kernel(parse_kernel(KERNEL).unwrap()).mean(Mean::Zero);
    gp = if likelihood.has_noise() { gp.noise(0.1) } else { gp };
    let condition = |m: usize, rows: Data<'_>| {
        let gp = if method.has_size() { gp.clone().size(m) } else { gp.clone() };
        gp.fit_data(rows, Hyperparameters::Keep).unwrap()
    };
    let add_rows = |model: Model, start: usize| model.update(data.block(start..start + 40)).unwrap();
    let (found, expected) =
        ((80..240).step_by(40).fold(condition(12, data.block(0..80)), add_rows), condition(60, data));
    assert_eq!((found.method(), found.report().rows, found.report().converged()), (method, 240, true));
    (x, found, expected)
}

#[test]
fn a_stream_under_another_likelihood_ends_near_the_model_of_all_rows() {
    let cases = [
        (Method::Ep, "probit"),
        (Method::Laplace, "logit"),
        (Method::Ep, "poisson"),
        (Method::Nystrom, "poisson"),
        (Method::Svgp, "probit"),
        (Method::Svgp, "student-t"),
    ];
    for (method, name) in cases {
        let (x, found, expected) = fit_stream(method, name);
        let [own, all] = [&found, &expected].map(|model| model.predict(&x).unwrap());
        let errors = own.mean.iter().zip(&all.mean).zip(&all.variance);
        let squared_error = errors.map(|((own, all), variance)| (own - all).powi(2) / variance).sum::<f64>();
        assert!(squared_error / 240.0 < 0.05, "{method}, {name}: {squared_error}");
        let gap = found.report().objective - expected.report().objective;
        assert!(gap.abs() < 0.02 * 240.0, "{method}, {name}: {gap}");
    }
}

/// The classes share one site precision, which holds the latent function of an unlikely class too firmly to compare.
#[test]
fn a_stream_under_softmax_ends_near_the_probabilities_of_all_rows() {
    let (x, found, expected) = fit_stream(Method::Svgp, "softmax(3)");
    let [own, all] = [&found, &expected].map(|model| model.classify(&x).unwrap());
    let differences = (0..3).flat_map(|class| own.probabilities(class).into_iter().zip(all.probabilities(class)));
    let mean_difference = differences.map(|(own, all)| (own - all).abs()).sum::<f64>() / 720.0;
    assert!(mean_difference < 0.05, "{mean_difference}");
}

#[test]
fn the_sites_of_gaussian_rows_give_the_exact_evidence_in_an_update() {
    let (x, y) = series(60, 10.0, 1.0, 0.14);
    let data = Data::new(&x, &y).unwrap();
    let condition =
        |method, rows| gp(method, KERNEL, 0.01).mean(Mean::Zero).fit_data(rows, Hyperparameters::Keep).unwrap();
    for method in [Method::Laplace, Method::Ep] {
        let found = condition(method, data.block(0..25)).update(data.block(25..60)).unwrap().report().objective;
        assert!((found - condition(Method::Exact, data).report().objective).abs() < 1e-6, "{method}: {found}");
    }
}

#[test]
fn ep_stays_accurate_on_separable_classes_under_a_huge_variance() {
    let x: Vec<[f64; 2]> = (0..160).map(|i| [0.7549, 0.5698].map(|step| (f64::from(i) * step).fract())).collect();
    let y: Vec<f64> = x.iter().map(|[a, b]| f64::from(a + b > 1.0)).collect();
    let kernel = parse_kernel("matern32(lengthscale=1, variance=1e4)").unwrap();
    let (gp, data) =
        (Gp::new(Method::Ep).likelihood(Probit).kernel(kernel).mean(Mean::Zero), Data::new(&x, &y).unwrap());
    let first = gp.fit_data(data.block(0..40), Hyperparameters::Keep).unwrap();
    let found = (40..160).step_by(20).fold(first, |model, start| model.update(data.block(start..start + 20)).unwrap());
    let gap = found.report().objective - gp.condition(&x, &y).unwrap().report().objective;
    assert!(found.report().converged() && gap.abs() < 1.0, "{gap}");
}
