use sparsegp_latent::*;

use crate::settings;

const X: [f64; 3] = [0.0, 1.0, 2.0];
const CLASSES: [f64; 3] = [0.0, 1.0, 1.0];

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn an_unsupported_pairing_names_one_that_works() {
    for name in ["softmax", "student-t"] {
        assert_refused(Ep::from(settings("rbf", name)).fit(&X, &CLASSES), "use svgp or nuts");
        assert_refused(Laplace::from(settings("rbf", name)).fit(&X, &CLASSES), "use svgp or nuts");
        assert_refused(LowRankLaplace::from(settings("rbf", name)).fit(&X, &CLASSES), "use svgp or nuts");
    }
    assert_refused(LowRankLaplace::from(settings("rbf", "gaussian")).fit(&X, &CLASSES), "nystrom");
}

#[test]
fn targets_must_suit_the_likelihood() {
    let ep = |name: &str| Ep::from(settings("rbf", name));
    assert_refused(ep("probit").fit(&X, &[0.0, 1.0, 2.0]), "row 2 is 2");
    assert_refused(ep("logit").fit(&X, &[0.0, -1.0, 1.0]), "row 1 is -1");
    assert_refused(ep("poisson").fit(&X, &[0.0, 1.5, 2.0]), "row 1 is 1.5, which is not a count");
    assert_refused(ep("poisson").fit(&X, &[[1.0, 2.0]; 3]), "several columns");
    assert_refused(Nuts::from(settings("rbf", "softmax(3)")).fit(&X, &[0.0, 3.0, 1.0]), "from 0 to 2");
}

#[test]
fn noise_is_refused_where_it_would_be_ignored() {
    let ep = Ep::from(settings("rbf", "probit"));
    let data = Data::new(&X, &CLASSES).unwrap();
    assert_refused(ep.clone().noise(0.1).fit(&X, &CLASSES), "has none");
    assert_refused(ep.fit_data(data.with_noise(&[0.1; 3]).unwrap(), Hyperparameters::Keep), "known noise");
    assert_refused(Ep::from(settings("rbf + white", "probit")).fit(&X, &CLASSES), "white");
}

#[test]
fn what_a_model_cannot_do_is_an_error() {
    let settings = settings("rbf", "probit");
    let on_features = LowRankLaplace::from(settings.clone()).condition(&X, &CLASSES).unwrap();
    let data = Data::new(&X, &CLASSES).unwrap();
    assert_refused(on_features.update(data), "needs the gaussian likelihood");
    assert_refused(on_features.leave_one_out(data), "needs the gaussian likelihood");
    assert_refused(on_features.score(&X, &CLASSES), "use `classify`");
    assert_refused(Ep::from(settings.clone()).damping(0.0).fit(&X, &CLASSES), "damping");
    assert_refused(Nuts::from(settings.clone()).chains(0).fit(&X, &CLASSES), "chains");
    let sampled = Nuts::from(settings).warmup(20).draws(4).condition(&X, &CLASSES).unwrap();
    assert_refused(sampled.sample(&X, 1, 0), "nuts");
    assert_refused(sampled.gradients(&X), "nuts");
}
