use sparsegp_kernel::core::Run;
use sparsegp_kernel::core::neighbors::Candidates;
use sparsegp_kernel::faer::Mat;
use sparsegp_kernel::neighbors::NeighborSearch;
use sparsegp_kernel::{Scales, parse_kernel};

const COUNT: usize = 20;

/// The fraction of the `count` earlier rows that `ranking` correlates most, which the search for `expression` finds.
fn measure_recall(expression: &str, (ranking, count): (&str, usize), x: &Mat<f64>) -> f64 {
    let (mut kernel, scales) = (parse_kernel(expression).unwrap(), Scales::of_inputs(x.as_ref()));
    kernel.resolve(&scales).unwrap();
    let (matrix, search) = (
        parse_kernel(ranking).unwrap().matrix(x, x).unwrap(),
        NeighborSearch::by_correlation(&kernel, &scales.input_std, x.as_ref(), usize::MAX),
    );
    let lists =
        search.list_neighbors(x.as_ref(), |row| Candidates::Before(row as u32), COUNT, &Run::default()).unwrap();
    let (mut found_count, mut total) = (0, 0);
    for (list, row) in lists.queries().iter().map(|&row| row as usize).enumerate() {
        let measure_gap = |other: usize| matrix[(other, other)] + matrix[(row, row)] - 2.0 * matrix[(other, row)];
        let mut gaps: Vec<f64> = (0..row).map(measure_gap).collect();
        gaps.sort_by(f64::total_cmp);
        assert_eq!(lists.get(list).len(), COUNT.min(row));
        found_count += lists
            .get(list)
            .iter()
            .filter(|&&other| measure_gap(other as usize) <= 1.000_001 * gaps[count.min(row) - 1])
            .count()
            .min(count);
        total += count.min(row);
    }
    found_count as f64 / total as f64
}

fn draw_points(inputs: usize) -> Mat<f64> {
    Mat::from_fn(900, inputs, |i, k| 1.7e9 + 30.0 * ((i * i) as f64 * (k as f64 + 2.0).ln()).fract())
}

#[test]
fn one_stationary_kernel_gets_exactly_its_most_correlated_rows() {
    for expression in ["matern12(lengthscale=[3, 40])", "rq[1] + white", "constant * periodic(period=[2.3, 7])"] {
        assert_eq!(measure_recall(expression, (expression, COUNT), &draw_points(2)), 1.0, "{expression}");
    }
}

#[test]
fn half_of_the_neighbors_of_sums_and_products_are_their_most_correlated_rows() {
    let cases = [
        ("rbf(lengthscale=50, variance=2) + rbf(lengthscale=20, variance=1) * periodic(period=1, lengthscale=0.5)", 1),
        ("matern32(lengthscale=0.05, variance=1) + periodic(period=1, lengthscale=1, variance=1)", 1),
        ("linear(variance=0.01) + periodic(period=1, lengthscale=1, variance=1)", 1),
        ("matern12(lengthscale=3)[0] * matern12(lengthscale=9)[1]", 2),
        ("rbf(lengthscale=2)[0] + rbf(lengthscale=2)[1]", 2),
    ];
    for (expression, inputs) in cases {
        let recall = measure_recall(expression, (expression, COUNT / 2), &draw_points(inputs));
        assert!(recall > 0.95, "{expression}: {recall}");
    }
}

#[test]
fn a_small_term_of_a_sum_still_gets_its_nearest_rows() {
    let terms = ["matern32(lengthscale=2, variance=0.001)", "periodic(period=1, lengthscale=1, variance=100)"];
    for term in terms {
        assert_eq!(measure_recall(&terms.join(" + "), (term, COUNT / 4), &draw_points(1)), 1.0, "{term}");
    }
}
