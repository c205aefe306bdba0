//! Methods by name, and model files, under likelihoods that are not Gaussian.

use std::fs;

use sparsegp::*;

use crate::{QUERIES, bytes, fixture, rows};

const PAIRINGS: [(Method, &str); 9] = [
    (Method::Laplace, "logit"),
    (Method::Ep, "probit"),
    (Method::Nuts, "poisson"),
    (Method::Nuts, "softmax"),
    (Method::Svgp, "softmax"),
    (Method::Svgp, "student-t"),
    (Method::Nystrom, "poisson"),
    (Method::Rff, "logit"),
    (Method::Ep, "negative-binomial"),
];

fn small(method: Method, name: &str) -> ModelFile {
    let (x, y) = rows(16);
    let level = |y: &f64| f64::from(*y > 5500.0) + f64::from(name != "logit" && name != "probit" && *y > 6200.0);
    let y: Vec<f64> = y.iter().map(level).collect();
    let mut gp = Gp::new(method).likelihood(name.parse::<AnyLikelihood>().unwrap()).restarts(1).max_evals(8);
    match method {
        Method::Nuts => gp = gp.option("chains", 1).unwrap().option("warmup", 20).unwrap().option("draws", 4).unwrap(),
        Method::Laplace | Method::Ep => {}
        _ => gp = gp.size(6),
    }
    let mut file = ModelFile::from(gp.fit(&x, &y).unwrap());
    let classes = file.model.prior().likelihood.target().classes();
    file.schema.targets[0].labels = classes.map(|count| Labels::encode(&["a", "b", "c"][..count]).unwrap().0);
    file
}

/// Log probabilities of classes, or the means and variances of numbers.
fn predictions(model: &Model) -> Vec<f64> {
    match model.classify(&QUERIES) {
        Ok(classes) => classes.log_probabilities.col_iter().flat_map(|logs| logs.iter().copied()).collect(),
        Err(_) => model.forecast(&QUERIES).unwrap().iter().flat_map(|it| [it.mean, it.observed_variance]).collect(),
    }
}

fn path(method: Method, name: &str, extension: &str) -> std::path::PathBuf {
    let version = if name == "negative-binomial" { 2 } else { 1 };
    fixture(method, extension).with_file_name(format!("v{version}-{method}-{name}.{extension}"))
}

#[test]
fn a_loaded_model_predicts_and_saves_bit_for_bit() {
    for (method, name) in PAIRINGS {
        let file = small(method, name);
        let loaded = ModelFile::read(&bytes(&file)[..], &Run::default()).unwrap();
        assert_eq!(predictions(&loaded.model), predictions(&file.model), "{method} with {name}");
        assert_eq!((bytes(&loaded), &loaded.schema), (bytes(&file), &file.schema));
    }
}

#[test]
fn released_files_still_predict_the_same() {
    for (method, name) in PAIRINGS {
        let found = predictions(&Model::load(path(method, name, "sgp")).unwrap());
        let expected: Vec<f64> = serde_json::from_slice(&fs::read(path(method, name, "json")).unwrap()).unwrap();
        assert_eq!(found.len(), expected.len());
        // Another processor rounds the factorisation differently.
        assert!(found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-7), "{method}");
    }
}

#[test]
#[ignore = "adds the fixture of a new pairing; those that exist must never change"]
fn write_missing_fixtures() {
    for (method, name) in PAIRINGS.into_iter().filter(|&(method, name)| !path(method, name, "sgp").exists()) {
        let file = small(method, name);
        file.save(path(method, name, "sgp")).unwrap();
        fs::write(path(method, name, "json"), format!("{:?}\n", predictions(&file.model))).unwrap();
    }
}

#[test]
fn every_pairing_works_or_names_one_that_does() {
    let (x, y) = ([0.0, 1.0, 2.0, 3.0], [0.0, 1.0, 1.0, 0.0]);
    for name in AnyLikelihood::NAMES {
        let likelihood: AnyLikelihood = name.parse().unwrap();
        for &method in Method::ALL {
            let fit = |method| Gp::new(method).likelihood(likelihood.clone()).condition(&x, &y);
            if let Err(error) = fit(method) {
                let message = error.to_string();
                let advice = message.split_once("likelihood; use ").unwrap_or_else(|| panic!("{message}")).1;
                advice.replace(" or", ",").split(", ").for_each(|other| drop(fit(other.parse().unwrap()).unwrap()));
            }
        }
    }
}

#[test]
fn auto_takes_ep_where_it_can() {
    let (probit, softmax) = (Gp::default().likelihood(Probit), Gp::default().likelihood(Softmax::default()));
    assert_eq!([500, 50_000].map(|rows| probit.method_for(rows)), [Method::Ep, Method::Svgp]);
    assert_eq!([probit.size(20).method_for(500), softmax.method_for(500)], [Method::Svgp; 2]);
}
