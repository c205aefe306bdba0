//! Categorical inputs, as groups of indicators.

use super::*;
use crate::support::*;

const OFFSETS: [f64; 4] = [0.0, 1.0, -0.8, 0.4];
/// The indicators of a category with an effect, and of one without. The last of each is never 1.
const GROUPS: [std::ops::Range<usize>; 2] = [1..6, 6..10];

fn draw_rows(row_count: usize, seed: u64) -> OwnedData {
    let uniform = draw_uniform(row_count, 3, seed);
    let x = Mat::from_fn(row_count, 10, |i, k| match k {
        0 => uniform[(i, 0)],
        1..6 => f64::from(k - 1 == (4.0 * uniform[(i, 1)].powi(2)) as usize),
        _ => f64::from(k - 6 == (3.0 * uniform[(i, 2)]) as usize),
    });
    let get_offset = |x: &[f64]| x[1..].iter().zip(OFFSETS).map(|(is_set, offset)| is_set * offset).sum::<f64>();
    observe(&x, seed, |x, noise| (6.0 * x[0]).sin() + get_offset(x) + 0.1 * noise)
}

#[test]
fn a_category_has_one_relevance_and_an_unseen_level_is_uncertain() {
    let (train, test) = (draw_rows(120, 0), draw_rows(200, 1));
    let named = [Method::Exact, Method::Vecchia].map(Gp::new);
    let linear = [Method::Exact, Method::Vecchia].map(|method| Gp::new(method).mean(Mean::Linear));
    for gp in [Gp::default(), Gp::new(Method::Vfe).size(50)].into_iter().chain(named).chain(linear) {
        let model = fit(&gp.clone().indicator_groups(GROUPS), train.view());
        let relevance = model.prior().relevance();
        for group in GROUPS {
            assert!(relevance[group.clone()].iter().all(|it| *it == relevance[group.start]), "{relevance:?}");
        }
        assert!(model.score_data(test.view()).unwrap().rmse < 0.14, "{}", gp.method);
        if matches!(gp.settings.prior.mean, Mean::Constant) {
            assert!(relevance[1] > 5.0 * relevance[6], "{}: {relevance:?}", gp.method);
            let queries = Mat::from_fn(2, 10, |i, k| if k == 0 { 0.5 } else { f64::from(k == [1, 5][i] || k == 6) });
            let variance = model.predict(&queries).unwrap().variance;
            assert!(variance[1] > 10.0 * variance[0], "{}: {variance:?}", gp.method);
        }
    }
}

#[test]
fn a_list_of_lengthscales_may_have_one_for_each_category() {
    let (data, gp) = (draw_rows(30, 2), Gp::new(Method::Exact).indicator_groups(GROUPS));
    let predict = |lengthscales: Vec<f64>| {
        let model =
            gp.clone().kernel(Rbf::default().lengthscale(lengthscales)).fit_data(data.view(), Hyperparameters::Keep);
        model.and_then(|model| model.predict(&data.view().x()))
    };
    let expanded = [vec![0.3], vec![2.0; 5], vec![7.0; 4]].concat();
    assert_predict_alike(&predict(vec![0.3, 2.0, 7.0]).unwrap(), &predict(expanded).unwrap(), 1e-12);
    assert!(predict(vec![0.3, 2.0]).unwrap_err().to_string().contains("2 values for 3 inputs"));
}

#[test]
fn groups_that_overlap_or_pass_the_inputs_are_refused() {
    for groups in [[1..6, 5..10], [1..6, 6..11], [3..3, 6..10]] {
        let result = Gp::default().indicator_groups(groups).fit_data(draw_rows(20, 3).view(), Hyperparameters::Learn);
        assert!(result.unwrap_err().to_string().contains("disjoint ranges of the 10 inputs"));
    }
}

#[test]
fn with_categories_alone_validation_keeps_the_levels_in_training() {
    let gp = Gp::default().indicator_groups(std::iter::once(0..4));
    for (row_count, kind) in [(24, ValidationKind::Refitted(5)), (90, ValidationKind::Folds(5))] {
        let x = Mat::from_fn(row_count, 4, |i, k| f64::from(i % 3 == k));
        let data = observe(&x, 4, |x, noise| x[0] - 2.0 * x[1] + 0.1 * noise);
        let validation = gp.validate(&fit(&gp, data.view()), data.view()).unwrap();
        assert_eq!(validation.kind, kind);
        // A level's mean from a few rows adds a little to the noise. Without its rows, the error would be over 1.
        let noise_sd = 0.1 * observe(&x, 4, |_, noise| noise).view().y().norm_l2() / (row_count as f64).sqrt();
        let ratio = Scores::of_forecasts(validation.targets[0].clone()).rmse / noise_sd;
        assert!((0.9..1.3).contains(&ratio), "{ratio} on {row_count} rows");
    }
}
