//! SVGP's optimizers and schedules, and its model without the closing pass.

use sparsegp::*;

use crate::support::{assert_all_close, assert_close, assert_predict_alike, gp_at, wave};

const KERNEL: &str = "rbf(lengthscale=0.8, variance=1.3)";
const NOISE: f64 = 0.2;
const ROWS: usize = 240;

struct Problem {
    x: Mat<f64>,
    y: Mat<f64>,
    points: Vec<f64>,
}

impl Problem {
    fn new() -> Self {
        let (x, y) = wave(ROWS, 1, 3);
        Self { x, y, points: vec![-2.0, -1.2, -0.4, 0.4, 1.2, 2.0] }
    }

    fn build_gp(&self, method: Method, options: &[(&str, OptionValue)]) -> Gp {
        let gp = gp_at(method, KERNEL, NOISE, &self.points).mean(Mean::Zero);
        options.iter().fold(gp, |gp, (name, value)| gp.option(name, value.clone()).unwrap())
    }

    fn condition(&self, method: Method, options: &[(&str, OptionValue)]) -> Model {
        self.build_gp(method, options).condition(&self.x, &self.y).unwrap()
    }
}

/// Each step on all rows moves q's natural parameters towards VFE's, so q is VFE's under a larger noise.
#[test]
fn natural_steps_on_all_rows_follow_their_closed_form() {
    let problem = Problem::new();
    let cases = [("constant", 1.0, vec![1.0]), ("constant", 0.1, vec![0.1; 3]), ("cosine", 0.4, vec![0.4, 0.3, 0.1])];
    for (schedule, rate, lengths) in cases {
        let options =
            [("steps", lengths.len().into()), ("schedule", schedule.into()), ("natural_learning_rate", rate.into())];
        let model = problem.condition(Method::Svgp, &options);
        let fraction = 1.0 - lengths.iter().map(|length| 1.0 - length).product::<f64>();
        let tempered =
            problem.build_gp(Method::Vfe, &[]).noise(NOISE / fraction).condition(&problem.x, &problem.y).unwrap();
        let [found, expected] = [&model, &tempered].map(|model| model.predict(&[-1.7, 0.1, 3.0]).unwrap());
        assert_all_close(&found.mean, &expected.mean, 1e-9);
        assert_all_close(&found.variance, &expected.variance, 1e-9);
        assert_eq!(model.report().evaluations, lengths.len());
    }
}

#[test]
fn both_optimizers_rise_from_the_prior_to_the_bound_of_vfe() {
    let problem = Problem::new();
    let vfe = problem.condition(Method::Vfe, &[]);
    let prior_elbo = -0.5
        * (ROWS as f64 * ((std::f64::consts::TAU * NOISE).ln() + 1.3 / NOISE) + problem.y.squared_norm_l2() / NOISE);
    for optimizer in ["natural", "adam"] {
        let take_steps = |count: usize| {
            let options = [
                ("optimizer", optimizer.into()),
                ("schedule", "cosine".into()),
                ("batch", 60.into()),
                ("steps", count.into()),
            ];
            problem.condition(Method::Svgp, &options)
        };
        let models = [0, 2, 20, 2000].map(take_steps);
        let elbos = models.each_ref().map(|model| model.report().objective);
        assert_close(elbos[0], prior_elbo, 1e-9);
        let gap = vfe.report().objective - elbos[3];
        assert!(elbos.is_sorted() && (0.0..0.01).contains(&gap), "{optimizer}: {elbos:?}, gap {gap}");
        assert_predict_alike(
            &models[3].predict(&problem.points).unwrap(),
            &vfe.predict(&problem.points).unwrap(),
            0.01,
        );
    }
}

#[test]
fn adams_first_step_moves_each_coordinate_by_the_learning_rate() {
    let problem = Problem { points: vec![0.7], ..Problem::new() };
    let options = [("optimizer", "adam".into()), ("learning_rate", 0.25.into()), ("steps", 1.into())];
    let prediction = problem.condition(Method::Svgp, &options).predict(&problem.points).unwrap();
    assert_close(prediction.mean[0].abs(), 0.25 * 1.3_f64.sqrt(), 1e-6);
    assert_close(prediction.variance[0], 1.3 * (-0.5_f64).exp(), 1e-6);
}

#[test]
fn a_closing_pass_after_any_steps_gives_vfe() {
    let problem = Problem::new();
    let options = [("optimizer", "adam".into()), ("steps", 3.into()), ("closing_pass", true.into())];
    let (found, expected) = (problem.condition(Method::Svgp, &options), problem.condition(Method::Vfe, &[]));
    assert_close(found.report().objective, expected.report().objective, 1e-9);
    assert!(found.report().converged());
}

#[test]
fn adam_learns_what_natural_gradients_learn_under_each_kind_of_likelihood() {
    let problem = Problem::new();
    let get_value = |row: usize| problem.y[(row, 0)];
    let targets: [(&str, &dyn Fn(usize) -> f64); 4] = [
        ("gaussian", &get_value),
        ("probit", &|row| f64::from(get_value(row) > 0.0)),
        ("softmax", &|row| f64::from(get_value(row) > -0.4) + f64::from(get_value(row) > 0.4)),
        ("poisson", &|row| (1.0 + get_value(row)).exp().round()),
    ];
    for (likelihood, get_target) in targets {
        let y: Vec<f64> = (0..ROWS).map(get_target).collect();
        let [natural, adam] = [Optimizer::Natural, Optimizer::Adam].map(|optimizer| {
            let svgp = Svgp::new(Rbf::default())
                .likelihood(likelihood.parse::<AnyLikelihood>().unwrap())
                .inducing(8)
                .batch(60);
            let svgp = svgp.optimizer(optimizer).schedule(Schedule::Cosine).steps(1200).restarts(1);
            svgp.fit(&problem.x, &y).unwrap().report().objective / ROWS as f64
        });
        assert!((natural - adam).abs() < 0.03, "{likelihood}: {natural} and {adam}");
    }
}

#[test]
fn a_model_without_the_closing_pass_is_saved_whole_and_refuses_what_needs_sums_over_rows() {
    let problem = Problem::new();
    let model = problem.condition(Method::Svgp, &[("optimizer", "adam".into()), ("steps", 5.into())]);
    let (file, mut bytes) = (ModelFile::from(model.clone()), Vec::new());
    file.write(&mut bytes).unwrap();
    assert_eq!(file.format_version(), 2);
    let loaded = ModelFile::read(&bytes[..], &Run::default()).unwrap().model;
    assert_eq!(loaded.report().objective, model.report().objective);
    assert_eq!(loaded.predict(&problem.points), model.predict(&problem.points));

    let (data, gp) = (Data::new(&problem.x, &problem.y).unwrap(), loaded.as_low_rank().unwrap());
    assert_eq!((gp.bracket(), loaded.has_leave_one_out()), (Ok(None), false));
    for error in [loaded.update(data).err(), loaded.leave_one_out(data).err(), gp.every_size(data).err()] {
        assert!(error.unwrap().to_string().contains("closing pass"));
    }
}

#[test]
fn a_learning_rate_out_of_range_is_named() {
    let error = Svgp::new(Rbf::default()).natural_learning_rate(1.5).fit(&[0.0, 1.0], &[0.3, 0.1]).unwrap_err();
    assert_eq!(error.to_string(), "natural_learning_rate: must be a number above 0 and at most 1, got 1.5");
}
