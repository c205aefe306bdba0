//! Default fits on public data sets, which are not part of the project. Set `SPARSEGP_DATA` to their directory and
//! run with `--ignored`.

use rand::seq::SliceRandom;
use sparsegp::core::OwnedData;
use sparsegp::*;

use crate::support::*;

/// A plain CSV with a header, whose last column is the target.
fn read(name: &str) -> OwnedData {
    let directory = std::env::var("SPARSEGP_DATA").expect("SPARSEGP_DATA names the directory of data sets");
    let text = std::fs::read_to_string(format!("{directory}/{name}.csv")).unwrap();
    let rows: Vec<Vec<f64>> =
        text.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    let table = Mat::from_fn(rows.len(), rows[0].len(), |i, k| rows[i][k]);
    let (x, y) = table.split_at_col(table.ncols() - 1);
    Data::from_views(x, y).unwrap().to_owned()
}

/// Nine tenths of the rows for training, and the rest.
fn split(data: Data<'_>) -> (OwnedData, OwnedData) {
    let mut order: Vec<usize> = (0..data.rows()).collect();
    order.shuffle(&mut Run::default().random("split"));
    let (test, train) = order.split_at(data.rows().div_ceil(10));
    (data.gather(train), data.gather(test))
}

fn fit(gp: Gp, data: &OwnedData) -> Model {
    gp.fit_data(data.view(), Hyperparameters::Learn).unwrap()
}

fn spread(data: &OwnedData) -> f64 {
    core::Scales::of_inputs(data.view().y()).input_std[0]
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn snelson_reaches_the_published_optima() {
    let (data, rbf) = (read("snelson"), |method| Gp::new(method).kernel(Rbf::default()));
    let exact = fit(rbf(Method::Exact), &data);
    assert_close(exact.report().objective, -55.5647, 1e-4);
    assert_all_close(
        &exact.prior().params().iter().map(|param| param.value()).collect::<Vec<_>>(),
        &[0.59676, 0.68328, 0.079595],
        1e-4,
    );
    assert_close(fit(rbf(Method::Exact).mean(Mean::Zero), &data).report().objective, -55.9003, 1e-4);
    assert_close(fit(rbf(Method::Vfe).size(15), &data).report().objective, -55.5708, 1e-4);
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn kin8nm_is_within_five_percent_of_the_published_errors() {
    // The published split: NumPy's shuffle from seed 0, and its first 7,372 rows.
    let (data, mut twister, mut order) = (read("kin8nm"), rand_mt::Mt::new(0), Vec::from_iter(0..8192));
    for last in (1..8192_usize).rev() {
        let draws = std::iter::repeat_with(|| twister.next_u32() as usize % (last + 1).next_power_of_two());
        order.swap(last, draws.into_iter().find(|&draw| draw <= last).unwrap());
    }
    let (train, test) = (data.view().gather(&order[..7372]), data.view().gather(&order[7372..]));
    for (method, published) in [(Method::Vfe, 0.0864), (Method::Svgp, 0.0868), (Method::Fitc, 0.0828)] {
        let model = fit(Gp::new(method).kernel(Rbf::default().lengthscale(PerInput::shared())).size(100), &train);
        let rmse = model.score_data(test.view()).unwrap().rmse;
        println!(
            "kin8nm {method}: RMSE {rmse:.4}, {} evaluations, {}",
            model.report().evaluations,
            model.report().stop
        );
        assert!(rmse < 1.05 * published, "{method}: {rmse}");
    }
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn pumadyn_has_few_relevant_inputs() {
    let (train, test) = split(read("pumadyn32nm").view());
    let model = fit(Gp::new(Method::Vfe).size(64), &train);
    let (relevance, rmse) = (model.prior().relevance(), model.score_data(test.view()).unwrap().rmse);
    let relevant: Vec<usize> = (0..32).filter(|&k| relevance[k] > 0.02).collect();
    println!("pumadyn32nm: RMSE {rmse:.4}, relevant inputs {relevant:?}");
    assert!(rmse < 0.25 && (2..=5).contains(&relevant.len()), "{relevance:?}");
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn mauna_loa_is_at_least_as_likely_as_in_scikit_learn() {
    let kernel = "rbf(lengthscale=50, variance=2500) \
        + rbf(lengthscale=100, variance=4) * periodic(period=fixed(1), lengthscale=1, variance=fixed(1)) \
        + rq(lengthscale=1, variance=0.25, alpha=1) + rbf(lengthscale=0.1, variance=0.01)";
    let model = fit(Gp::new(Method::Exact).kernel(parse_kernel(kernel).unwrap()).noise(0.01), &read("mauna_loa"));
    println!("Mauna Loa: {} with {:.3}", model.report().objective, model.prior().kernel);
    // What scikit-learn 1.9.1 reaches from this start on the centred targets.
    assert!(model.report().objective >= -207.4694);
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn the_default_kernel_does_not_call_the_seasons_noise() {
    let (train, _) = split(read("mauna_loa").view());
    for seed in 0..3 {
        // The other optimum has a noise variance of 4.7, and is 560 nats less likely.
        assert!(fit(Gp::default().seed(seed), &train).prior().noise.value() < 0.1);
    }
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn repeating_rows_of_concrete_changes_nothing() {
    let (train, test) = split(read("concrete").view());
    let n = train.view().rows();
    let [plain, some, all] = [0, 3 * n / 10, n].map(|extra| {
        let model = fit(Gp::default(), &train.view().followed_by(train.view().block(0..extra)));
        (model.score_data(test.view()).unwrap().nlpd, model.report().duplicates)
    });
    println!("concrete, NLPD and duplicates: {plain:?}, {some:?}, {all:?}");
    assert_close(some.0, plain.0, 0.1);
    assert_close(all.0, plain.0, 0.1);
    assert!(some.1 > n / 4 && all.1 > 9 * n / 10);
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn subsets_do_not_miss_short_scales() {
    for (name, limit) in [("vic_elec", 0.08), ("modis_lst", 0.14)] {
        let data = read(name);
        let (prior, _) = Exact::default().learn_on_subset(data.view(), 1000).unwrap();
        // Consecutive rows are as dense as the whole set, at a size that the exact GP does in a moment.
        let (train, test) = split(data.view().block(30_000..34_000));
        let model = Exact::default().prior(prior).fit_data(train.view(), Hyperparameters::Keep).unwrap();
        let error = model.score_data(test.view()).unwrap().rmse / spread(&data);
        println!("{name}: standardised RMSE {error:.3} with {:.3}", model.prior().kernel);
        assert!(error < limit, "{name}: {error}");
    }
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn an_automatic_m_matches_the_exact_gp_on_small_sets() {
    for name in ["snelson", "mcycle", "mauna_loa", "concrete"] {
        let (train, test) = split(read(name).view());
        let [sparse, exact] = [Method::Vfe, Method::Exact].map(|method| fit(Gp::new(method), &train));
        let [found, expected] = [&sparse, &exact].map(|model| model.score_data(test.view()).unwrap().nlpd);
        println!("{name}: m = {}, NLPD {found:.3} against {expected:.3}", sparse.size());
        assert_ne!(sparse.report().growth.as_ref().unwrap().end, GrowthEnd::Budget);
        assert!(found < expected + 0.05, "{name}");
    }
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn rescaling_airfoil_leaves_the_fit_the_same() {
    let data = read("airfoil");
    let (x, y) = (data.view().x(), data.view().y());
    let moved_x = Mat::from_fn(x.nrows(), 5, |i, k| (x[(i, k)] + 100.0) * 30_f64.powi(k as i32 - 2));
    let moved_y = Mat::from_fn(y.nrows(), 1, |i, _| 1000.0 * y[(i, 0)] + 5000.0);
    for (gp, tolerance) in [(Gp::new(Method::Exact), 1e-4), (Gp::new(Method::Vfe).size(64), 0.02)] {
        let [plain, moved] = [data.view(), Data::new(&moved_x, &moved_y).unwrap()].map(|data| {
            let (train, test) = split(data);
            fit(gp.clone(), &train).score_data(test.view()).unwrap().nlpd
        });
        assert_close(moved - 1000_f64.ln(), plain, tolerance);
    }
}

#[test]
#[ignore = "needs SPARSEGP_DATA"]
fn vecchia_beats_the_best_published_error_on_the_satellite_image() {
    // The split of Heaton et al. (2019), whose best entry has an RMSE of 1.53.
    const TRAINING_ROWS: usize = 105_569;
    let data = read("modis_lst");
    let gp = Gp::new(Method::Vecchia).kernel(Matern12::default());
    let model = gp.fit_data(data.view().block(0..TRAINING_ROWS), Hyperparameters::Learn).unwrap();
    let scores = model.score_data(data.view().block(TRAINING_ROWS..data.view().rows())).unwrap();
    assert!(scores.rmse < 1.53 && (0.94..0.965).contains(&scores.coverage), "{scores:?}");
}
