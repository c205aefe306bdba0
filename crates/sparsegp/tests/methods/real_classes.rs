//! Classes and counts in public data. These read `$SPARSEGP_DATA`, and run with `--ignored`.

use rand::seq::SliceRandom;
use sparsegp::*;

/// The inputs and the last column's text, from a plain CSV file with a header.
fn read(name: &str) -> (Mat<f64>, Vec<String>) {
    let directory = std::env::var("SPARSEGP_DATA").expect("SPARSEGP_DATA names the directory of data files");
    let text = std::fs::read_to_string(format!("{directory}/{name}.csv")).unwrap();
    let rows: Vec<Vec<&str>> = text.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let inputs = rows[0].len() - 1;
    let x = Mat::from_fn(rows.len(), inputs, |i, k| rows[i][k].parse().unwrap());
    (x, rows.iter().map(|row| row[inputs].into()).collect())
}

fn classes(name: &str) -> (Mat<f64>, Vec<f64>) {
    let (x, labels) = read(name);
    (x, Labels::encode(labels).unwrap().1)
}

/// Kuss and Rasmussen's (2005) model: probit, with a zero mean and one lengthscale.
fn on_ionosphere(method: Method) -> Gp {
    Gp::new(method).kernel(Rbf::default().lengthscale(3.0)).likelihood(Probit).mean(Mean::Zero).restarts(1)
}

#[test]
#[ignore = "needs public data"]
fn ionosphere_is_near_the_published_figures() {
    let (x, y) = classes("ionosphere");
    let share = y.iter().sum::<f64>() / y.len() as f64;
    let entropy = -share * share.ln() - (1.0 - share) * (1.0 - share).ln();
    for (method, error, bits) in [(Method::Laplace, 0.0884, 0.591), (Method::Ep, 0.0799, 0.661)] {
        let held_out = on_ionosphere(method).cross_classify(Data::new(&x, &y).unwrap(), 10, Hyperparameters::Learn);
        let scores = held_out.unwrap().score(&y).unwrap();
        let information = (entropy - scores.nlpd) / std::f64::consts::LN_2;
        println!("{method}: error {:.4}, information {information:.3} bits", scores.error);
        // Their folds are not known, and 351 rows give standard errors of 1.5% and 0.04 bits.
        assert!((scores.error - error).abs() < 0.03 && (information - bits).abs() < 0.08);
    }
}

#[test]
#[ignore = "needs public data"]
fn on_ionosphere_ep_is_closer_to_nuts_than_laplace_is() {
    let (x, y) = classes("ionosphere");
    let data = Data::new(&x, &y).unwrap();
    let (train, test) = (data.block(0..200), data.block(200..351));
    let prior = on_ionosphere(Method::Ep).fit_data(train, Hyperparameters::Learn).unwrap().prior().clone();
    let [nuts, ep, laplace] = [Method::Nuts, Method::Ep, Method::Laplace].map(|method| {
        let model = Gp::new(method).prior(prior.clone()).fit_data(train, Hyperparameters::Keep).unwrap();
        assert!(model.report().converged(), "{method}");
        model.classify(&test.x()).unwrap().probabilities(1)
    });
    let [ep, laplace] = [ep, laplace].map(|own| own.iter().zip(&nuts).map(|(a, b)| (a - b).abs()).sum::<f64>() / 151.0);
    println!("mean difference from NUTS in probability: EP {ep:.4}, Laplace {laplace:.4}");
    assert!(ep < 0.01 && laplace > 5.0 * ep);
}

#[test]
#[ignore = "needs public data"]
fn sixty_lengthscales_do_not_learn_sonar_by_heart() {
    let (x, y) = classes("sonar");
    let held_out =
        Gp::default().likelihood(Probit).cross_classify(Data::new(&x, &y).unwrap(), 4, Hyperparameters::Learn);
    let scores = held_out.unwrap().score(&y).unwrap();
    println!("sonar: {scores:.3?}");
    assert!(scores.error < 0.22 && scores.nlpd < 0.43);
}

/// The mean test error of default SVGP fits over random 80/20 splits, with the training rows in the file's order.
fn svgp_error(name: &str, splits: u64) -> f64 {
    let (x, y) = classes(name);
    let data = Data::new(&x, &y).unwrap();
    let error = |seed| {
        let mut rows: Vec<usize> = (0..y.len()).collect();
        rows.shuffle(&mut Run::seeded(seed).random("split"));
        let (test, train) = rows.split_at_mut(y.len() / 5);
        train.sort_unstable();
        let (train, test, started) = (data.gather(train), data.gather(test), std::time::Instant::now());
        let model = Gp::new(Method::Svgp).likelihood(Probit).fit_data(train.view(), Hyperparameters::Learn).unwrap();
        let (seconds, test) = (started.elapsed().as_secs_f64(), test.view());
        let scores = model.classify(&test.x()).unwrap().score(&test.y()).unwrap();
        println!("{name}: {scores:.4?}, m = {}, {}, {seconds:.1} s", model.size(), model.report().stop);
        scores.error
    };
    (0..splits).map(error).sum::<f64>() / splits as f64
}

#[test]
#[ignore = "needs public data"]
fn svgp_classifies_banana() {
    assert!(svgp_error("banana", 5) < 0.105);
}

#[test]
#[ignore = "needs public data"]
fn svgp_classifies_magic_which_is_sorted_by_class() {
    let splits = std::env::var("SPARSEGP_SPLITS").map_or(1, |splits| splits.parse().unwrap());
    assert!(svgp_error("magic", splits) < 0.14);
}

#[test]
#[ignore = "needs public data"]
fn the_rate_of_coal_disasters_falls_near_1890() {
    let (years, counts) = read("coal");
    let counts: Vec<f64> = counts.iter().map(|count| count.parse().unwrap()).collect();
    for method in [Method::Svgp, Method::Ep, Method::Laplace] {
        let model = Gp::new(method).likelihood(Poisson).fit(&years, &counts).unwrap();
        let rates: Vec<f64> = model.forecast(&years).unwrap().iter().map(|forecast| forecast.mean).collect();
        let halfway = 1851 + rates.iter().position(|&rate| rate < 2.0).unwrap();
        println!("{method}: {:.2} a year in 1870, under 2 from {halfway}, {:.2} in 1910", rates[19], rates[59]);
        assert!(rates[19] > 2.7 && rates[59] < 1.3 && (1885..=1895).contains(&halfway));
    }
}
