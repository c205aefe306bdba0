//! Methods check each other.

use sparsegp_latent::*;
use sparsegp_model::DenseSolution;

use crate::{assert_all_close, assert_close, problem, settings};

const KERNEL: &str = "matern52(lengthscale=1.5, variance=3)";
const QUERIES: [[f64; 2]; 4] = [[0.0, 0.1], [1.0, -1.5], [0.8, 0.7], [9.0, 9.0]];

#[test]
fn with_gaussian_noise_both_are_the_exact_gp() {
    let ((x, y), mut settings) = (problem(50, "gaussian"), settings(KERNEL, "gaussian"));
    settings.prior.noise = 0.3.into();
    let data = Data::new(&x, &y).unwrap();
    let exact = DenseSolution::new(&settings.prior.resolve(data).unwrap(), data, &Run::default()).unwrap();
    for model in [Laplace::from(settings.clone()).condition(&x, &y), Ep::from(settings).condition(&x, &y)] {
        let model = model.unwrap();
        assert_close(model.report().objective, exact.terms.total(), 1e-8);
        let weights = model.downcast_predictor::<sparsegp_model::predictor::BasisPredictor>().unwrap().weights();
        assert!((weights - &exact.weights).norm_max() < 1e-8);
        assert_all_close(model.site_variances(), &[0.3; 50], 1e-10);
    }
}

#[test]
fn features_tend_to_dense_laplace() {
    for likelihood in ["logit", "probit", "poisson"] {
        let ((x, y), settings) = (problem(80, likelihood), settings(KERNEL, likelihood));
        let dense = Laplace::from(settings.clone()).condition(&x, &y).unwrap();
        let on_all = LowRankLaplace::from(settings.clone()).inducing_at(&x).condition(&x, &y).unwrap();
        let fourier = LowRankLaplace::from(settings).frequencies(Frequencies::Sobol).features(600);
        // The first differs by the jitter on K_uu, and the second by its sampling of frequencies.
        for (model, tolerance) in [(on_all, 1e-5), (fourier.condition(&x, &y).unwrap(), 0.2)] {
            let [found, expected] = [&*model, &*dense].map(|model| model.predict(&QUERIES[..3]).unwrap());
            assert_close(model.report().objective, dense.report().objective, 5.0 * tolerance);
            assert_all_close(&found.mean, &expected.mean, tolerance);
            assert_all_close(&found.variance, &expected.variance, tolerance);
        }
    }
}

#[test]
fn learning_finds_the_wave_whatever_the_order_of_the_rows() {
    let (x, y) = problem(700, "probit");
    let (test, mut order) = (Data::new(&x[200..], &y[200..]).unwrap(), (0..200).collect::<Vec<_>>());
    order.sort_by(|&a, &b| y[a].total_cmp(&y[b]));
    let all = Data::new(&x, &y).unwrap();
    let sorted = all.gather(&order);
    // The true function's own score.
    let truth =
        |(point, y): (&[f64; 2], &f64)| -Probit.log_density(*y, &[2.0 * (point[0] + point[1]).sin()], 0.0).value;
    let best = x.iter().zip(&y).skip(200).map(truth).sum::<f64>() / 500.0;
    for rows in [all.block(0..200), sorted.view()] {
        let (kernel, learn) = (Matern52::default, Hyperparameters::Learn);
        let models: [&Posterior; 4] = [
            &Ep::new(kernel(), Probit).fit_data(rows, learn).unwrap(),
            &Laplace::new(kernel(), Logit).fit_data(rows, learn).unwrap(),
            &LowRankLaplace::nystrom(kernel(), Probit).fit_data(rows, learn).unwrap(),
            &LowRankLaplace::rff(kernel(), Logit).features(100).fit_data(rows, learn).unwrap(),
        ];
        for model in models {
            assert!(model.report().converged(), "{:?}", model.report().stop);
            let nlpd = model.classify(&test.x()).unwrap().score(&test.y()).unwrap().nlpd;
            assert!(nlpd < best + 0.08, "{nlpd} for {best}: m = {}, {:.3}", model.size(), model.prior().kernel);
        }
    }
}

#[test]
fn counts_from_zero_to_millions_are_followed() {
    let log_rate = |x: f64| 6.0 + 9.0 * x.sin();
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..80).map(|i| f64::from(i) / 8.0).map(|x| (x, log_rate(x).exp().round())).unzip();
    let models: [&Posterior; 3] = [
        &Ep::new(Rbf::default(), Poisson).fit(&x, &y).unwrap(),
        &Laplace::new(Rbf::default(), Poisson).fit(&x, &y).unwrap(),
        &LowRankLaplace::nystrom(Rbf::default(), Poisson).fit(&x, &y).unwrap(),
    ];
    for model in models {
        assert_ne!(model.report().stop, Stop::Unsettled);
        assert_all_close(&model.predict_mean(&[0.3, 1.55, 7.1]).unwrap(), &[0.3, 1.55, 7.1].map(log_rate), 0.01);
    }
}

#[test]
fn equal_rows_all_count() {
    let (x, y) = ([[0.0; 30], [1.0; 30]].concat(), [[0.0; 30], [1.0; 30]].concat());
    let model = Ep::new(Rbf::default(), Probit).fit(&x, &y).unwrap();
    assert_eq!((model.report().rows, model.report().duplicates), (60, 0));
    assert!(model.classify(&[1.0]).unwrap().probabilities(1)[0] > 0.95);
}

#[test]
fn saved_models_predict_the_same_bits() {
    fn check<E: Estimator<Fitted: serde::Serialize + serde::de::DeserializeOwned>>(method: E) {
        let (x, y) = problem(30, "probit");
        let model = method.max_evals(5).fit(&x, &y).unwrap();
        let loaded: E::Fitted = serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
        assert_eq!(loaded.classify(&QUERIES).unwrap(), model.classify(&QUERIES).unwrap());
        assert_eq!(loaded.report().objective, model.report().objective);
    }
    check(Ep::new(Rbf::default(), Probit));
    check(Laplace::new(Rbf::default(), Logit));
    check(LowRankLaplace::nystrom(Rbf::default(), Logit).features(8));
    check(LowRankLaplace::rff(Rbf::default(), Logit).features(8));
    check(Nuts::new(Rbf::default(), Probit).warmup(20).draws(10).sample_hyperparameters());
}
