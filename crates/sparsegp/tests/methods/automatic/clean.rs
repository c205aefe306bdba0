//! On data that need no choice, the search costs nothing and invents nothing.

use super::*;
use crate::support::*;

#[test]
fn draws_from_matern52_lose_nothing_to_the_search() {
    let (mut loss, mut coverage, mut invention_count) = (0.0, 0.0, 0);
    let shapes = [(20, 1), (40, 2), (80, 1), (120, 3), (260, 2)].into_iter().cycle().take(20);
    for (seed, (rows, inputs)) in (0..).zip(shapes) {
        let x = draw_uniform(rows + 200, inputs, seed);
        let kernel = Matern52::default().lengthscale(0.25 * (inputs as f64).sqrt()).variance(1.0);
        let function = Prior::new(kernel).sample(&x, 1, seed).unwrap();
        let y = Mat::from_fn(x.nrows(), 1, |i, _| 4.0 + function[(i, 0)]) + 0.15 * normals(x.nrows(), 1, !seed);
        let data = Data::new(&x, &y).unwrap();
        let (model, scores) = fit_and_score(data, rows);
        let known = fit(&Gp::new(Method::Exact), data.block(0..rows));
        loss += (scores.nlpd - known.score_data(data.block(rows..x.nrows())).unwrap().nlpd) / 20.0;
        coverage += scores.coverage / 20.0;
        let has_cycle = model.prior().kernel.to_string().contains("periodic");
        invention_count += usize::from(has_cycle || !model.parts().is_empty() || !model.report().outliers.is_empty());
    }
    assert!(
        loss < 0.02 && (0.92..0.98).contains(&coverage) && invention_count <= 1,
        "{loss} {coverage} {invention_count}"
    );
}

#[test]
fn rescaling_any_column_leaves_the_fit_the_same() {
    let skewed = |x: &[f64], noise: f64| ((3.0 * x[0].ln()).sin() + x[1] + 0.2 * noise).exp();
    for rows in [60, 240] {
        let uniform = draw_uniform(rows, 2, 1);
        let x = Mat::from_fn(rows, 2, |i, k| if k == 0 { 100_f64.powf(uniform[(i, k)]) } else { uniform[(i, k)] });
        let data = observe(&x, 1, skewed);
        let rescaled = data.view().map_values(|k, value| value * [1e-5, 3e4][k], |_, value| 250.0 * value);
        let [plain, other] =
            [&data, &rescaled].map(|it| fit(&Gp::default(), it.view()).predict(&it.view().x()).unwrap());
        assert_all_close(&Vec::from_iter(other.mean.iter().map(|mean| mean / 250.0)), &plain.mean, 1e-4);
        assert_all_close(&Vec::from_iter(other.variance.iter().map(|it| it / 62_500.0)), &plain.variance, 1e-4);
    }
}

#[test]
fn what_is_given_is_not_chosen() {
    let data = observe(&draw_uniform(60, 1, 2), 2, |x, noise| (3.0 * (6.0 * x[0]).sin() + 0.3 * noise).exp());
    let has_logarithm = |gp: Gp| !fit(&gp, data.view()).parts().is_empty();
    assert!(has_logarithm(Gp::default()) && has_logarithm(Gp::default().kernel(Matern32::default())));
    assert!(has_logarithm(Gp::new(Method::Vfe).size(12).transform(Choice::Auto)));
    let in_units = [Gp::default().noise(0.1), Gp::default().kernel(Rbf::default().variance(2.0))];
    let named = [Gp::new(Method::Exact), Gp::default().size(12), Gp::default().transform(Transform::Identity)];
    assert!(!in_units.into_iter().chain(named).any(has_logarithm));
    let kept = fit(&Gp::default().kernel(Matern12::default()), data.view());
    assert!(kept.prior().kernel.to_string().starts_with("matern12(") && kept.prior().kernel.list_leaves().len() == 1);
    assert_eq!(fit(&Gp::default().size(12), data.view()).method(), Method::Vfe);
    let refusal = Gp::default().auto_kernel().fit_data(data.view(), Hyperparameters::Keep).unwrap_err();
    assert!(refusal.to_string().contains("auto needs learning"));
}

#[test]
fn max_evals_caps_the_search_too() {
    let (x, y) = wave(320, 2, 0);
    for cap in [0, 3, 40] {
        assert!(Gp::default().max_evals(cap).fit(&x, &y).unwrap().report().evaluations <= cap);
    }
}
