use sparsegp_core::blocks::all_threads;
use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::{Cholesky, transposed};
use sparsegp_core::{Error, Result, Run};

use crate::support::{
    Layouts, ROUNDING, assert_close, cancel_after, draw_matrix, draw_positive_definite, factorize_naively,
    for_each_pool, invert_upper_naively, keep_upper, multiply_naively,
};

/// Around the vector (8), the register tile (24), and one and two panels or leaves of the inverse (48).
const SIZES: [usize; 15] = [0, 1, 2, 7, 8, 9, 23, 24, 25, 47, 48, 49, 95, 96, 97];

fn factorize(matrix: MatRef<'_, f64>) -> Result<Cholesky> {
    Cholesky::of(matrix, "matrix", 0.0, None, &Run::default())
}

#[track_caller]
fn assert_upper_close(actual: MatRef<'_, f64>, expected: MatRef<'_, f64>) {
    assert_close(keep_upper(actual, 0.0).as_ref(), keep_upper(expected, 0.0).as_ref(), ROUNDING);
}

#[test]
fn the_factor_matches_the_naive_one_and_reads_only_the_upper_triangle() {
    // Panels widen from 48 to 96 columns at size 588.
    for size in SIZES.into_iter().chain([587, 588]) {
        let matrix = Layouts::new(keep_upper(draw_positive_definite(size, 1).as_ref(), f64::NAN));
        let expected = factorize_naively(matrix.column_major());
        let log_determinant: f64 = (0..size).map(|i| 2.0 * expected[(i, i)].ln()).sum();
        for_each_pool(|| {
            for factor in matrix.views().map(|view| factorize(view).unwrap()) {
                assert_upper_close(factor.upper(), expected.as_ref());
                assert!((factor.log_determinant() - log_determinant).abs() < ROUNDING);
                assert_eq!(factor.jitter(), 0.0);
            }
        });
    }
}

#[test]
fn inverses_match_back_substitution() {
    // The second half of these has 191, 192 and 193 columns, around one strip of the triangular product.
    for size in SIZES.into_iter().chain([407, 408, 409]) {
        let matrix = draw_positive_definite(size, 2);
        let inverse_upper = invert_upper_naively(factorize_naively(matrix.as_ref()).as_ref());
        let inverse_lower = transposed(inverse_upper.as_ref());
        let inverse = multiply_naively(inverse_lower.transpose(), inverse_lower.as_ref());
        for_each_pool(|| {
            let factor = factorize(matrix.as_ref()).unwrap();
            assert_close(factor.inverse_upper().view(), inverse_upper.as_ref(), ROUNDING);
            assert_close(factor.inverse().as_ref(), inverse.as_ref(), ROUNDING);
            assert_upper_close(factor.into_inverse().view(), inverse.as_ref());
        });
    }
}

/// Checks that `solve` turns `input` into `expected`, in both storage orders.
#[track_caller]
fn assert_solves(input: MatRef<'_, f64>, expected: MatRef<'_, f64>, solve: impl Fn(MatMut<'_, f64>)) {
    let (mut by_columns, mut by_rows) = (transposed(input.transpose()), transposed(input));
    solve(by_columns.as_mut());
    solve(by_rows.as_mut().transpose_mut());
    assert_close(by_columns.as_ref(), expected, ROUNDING);
    assert_close(by_rows.transpose(), expected, ROUNDING);
}

#[test]
fn solves_invert_products_with_the_factor() {
    // From 32 rows `unwhiten_rows` uses a transposed copy, and 170 rows of 97 columns are three tasks.
    for (size, count) in SIZES.into_iter().flat_map(|size| [0, 1, 31, 32, 33, 170].map(|count| (size, count))) {
        let (matrix, solution) = (draw_positive_definite(size, 3), draw_matrix(size, count, 4));
        let (upper, solution) = (factorize_naively(matrix.as_ref()), solution.as_ref());
        let [by_lower, by_upper, by_matrix] =
            [upper.transpose(), upper.as_ref(), matrix.as_ref()].map(|lhs| multiply_naively(lhs, solution));
        for_each_pool(|| {
            let factor = factorize(matrix.as_ref()).unwrap();
            assert_solves(by_lower.as_ref(), solution, |columns| factor.solve_lower(columns));
            assert_solves(by_upper.as_ref(), solution, |columns| factor.solve_upper(columns));
            assert_solves(by_matrix.as_ref(), solution, |columns| factor.solve(columns));
            assert_solves(by_lower.transpose(), solution.transpose(), |rows| factor.whiten_rows(rows, all_threads()));
            assert_solves(by_upper.transpose(), solution.transpose(), |rows| factor.unwhiten_rows(rows, all_threads()));
        });
    }
}

#[test]
fn whitening_both_sides_maps_between_the_matrix_the_identity_and_the_inverse() {
    for size in SIZES {
        let (matrix, identity) = (draw_positive_definite(size, 5), Mat::<f64>::identity(size, size));
        let factor = factorize(matrix.as_ref()).unwrap();
        assert_close(factor.whiten_both_sides(matrix.clone()).as_ref(), identity.as_ref(), ROUNDING);
        let inverse = factor.unwhiten_both_sides(identity.clone());
        assert_close(multiply_naively(inverse.as_ref(), matrix.as_ref()).as_ref(), identity.as_ref(), ROUNDING);
    }
}

#[test]
fn an_extended_factor_is_that_of_the_whole_matrix_with_the_same_jitter() {
    for (old_count, new_count) in SIZES[1..].iter().flat_map(|&size| [(size, 9), (49, size)]) {
        let (size, run) = (old_count + new_count, Run::default());
        let matrix = draw_positive_definite(size, 6);
        let jittered = Mat::from_fn(size, size, |i, j| matrix[(i, j)] + 1e-5 * f64::from(i == j));
        let expected = factorize_naively(jittered.as_ref());
        for_each_pool(|| {
            let old = Cholesky::of(matrix.get(..old_count, ..old_count), "matrix", 1e-5, Some(1.0), &run).unwrap();
            let (cross, own) = (matrix.get(old_count.., ..old_count).to_owned(), matrix.get(old_count.., old_count..));
            assert_upper_close(old.extended(cross, own, &run).unwrap().unwrap().upper(), expected.as_ref());
        });
    }
}

#[test]
fn a_duplicate_row_cannot_extend_a_factor_without_jitter() {
    let matrix = draw_positive_definite(9, 7);
    let (cross, own) = (matrix.get(..1, ..).to_owned(), matrix.get(..1, ..1));
    assert!(factorize(matrix.as_ref()).unwrap().extended(cross, own, &Run::default()).unwrap().is_none());
}

#[test]
fn jitter_increases_tenfold_until_the_matrix_is_positive_definite() {
    // The eigenvalues are 8 + 4·deficit and −4·deficit, and the mean diagonal is 4.
    let build_matrix = |deficit: f64| Mat::from_fn(2, 2, |i, j| if i == j { 4.0 } else { 4.0 * (1.0 + deficit) });
    for (deficit, expected) in [(0.0, 1e-10), (5e-10, 1e-9), (5e-7, 1e-6), (5e-5, 1e-4)] {
        let factor = factorize(build_matrix(deficit).as_ref()).unwrap();
        // A power of ten is computed to a few units in the last place.
        assert!((factor.jitter() / expected - 1.0).abs() < 1e-14, "{} for {deficit}", factor.jitter());
        assert_eq!(factor.added(), 4.0 * factor.jitter());
    }
    let error = factorize(build_matrix(2e-4).as_ref()).unwrap_err();
    assert_eq!(error, Error::NotPositiveDefinite { what: "matrix", jitter: 1e-4 });
    let infinite = Mat::from_fn(1, 1, |_, _| f64::INFINITY);
    assert_eq!(factorize(infinite.as_ref()).unwrap_err(), Error::Overflow { what: "matrix" });
}

#[test]
fn a_negative_pivot_is_found_on_either_side_of_a_panel_edge() {
    for index in [0, 47, 48, 95, 96] {
        let mut matrix = draw_positive_definite(97, 8);
        matrix[(index, index)] = -1.0;
        std::assert_matches!(factorize(matrix.as_ref()), Err(Error::NotPositiveDefinite { .. }));
    }
}

#[test]
fn factorization_can_be_cancelled_before_each_panel() {
    let matrix = draw_positive_definite(97, 9);
    let errors =
        [0, 1, 2, 3].map(|checks| Cholesky::of(matrix.as_ref(), "matrix", 0.0, None, &cancel_after(checks)).err());
    assert_eq!(errors, [Some(Error::Cancelled), Some(Error::Cancelled), Some(Error::Cancelled), None]);
}
