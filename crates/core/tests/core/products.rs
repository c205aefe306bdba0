use sparsegp_core::blocks::all_threads;
use sparsegp_core::faer::{Accum, Mat};
use sparsegp_core::linalg::{SquareMatrix, add_upper_product, gemm, matmul_upper, mirror_upper, transposed};

use crate::support::{Layouts, ROUNDING, assert_close, draw_matrix, for_each_pool, keep_upper, multiply_naively};

/// Around the transpose tile (8), the register tile (24), the packing threshold (96) and the packed width (256).
const SIZES: [usize; 18] = [0, 1, 2, 7, 8, 9, 15, 16, 17, 23, 24, 25, 95, 96, 97, 255, 256, 257];

#[test]
fn gemm_matches_the_naive_product() {
    let shapes = SIZES.into_iter().flat_map(|size| [(size, 97, 97), (97, size, 97), (97, 97, size)]);
    for (rows, depth, columns) in shapes.chain([(96, 96, 513), (300, 96, 257)]) {
        let (lhs, rhs) = (Layouts::new(draw_matrix(rows, depth, 1)), Layouts::new(draw_matrix(depth, columns, 2)));
        let (initial, product) =
            (draw_matrix(rows, columns, 3), multiply_naively(lhs.column_major(), rhs.column_major()));
        for (accum, kept) in [(Accum::Replace, 0.0), (Accum::Add, 1.0)] {
            let expected = Mat::from_fn(rows, columns, |i, j| kept * initial[(i, j)] - 0.5 * product[(i, j)]);
            for_each_pool(|| {
                for (lhs, rhs) in lhs.views().into_iter().flat_map(|lhs| rhs.views().map(|rhs| (lhs, rhs))) {
                    let mut actual = initial.clone();
                    gemm(actual.as_mut(), accum, lhs, rhs, -0.5, all_threads());
                    assert_close(actual.as_ref(), expected.as_ref(), ROUNDING);
                }
            });
        }
    }
}

#[test]
fn matmul_upper_ignores_the_lower_triangle() {
    for (rows, size) in SIZES.into_iter().flat_map(|size| [(size, 97), (25, size)]) {
        let (lhs, square) = (Layouts::new(draw_matrix(rows, size, 1)), draw_matrix(size, size, 2));
        let expected = multiply_naively(lhs.column_major(), keep_upper(square.as_ref(), 0.0).as_ref());
        let square = Layouts::new(square);
        for_each_pool(|| {
            for (lhs, square) in lhs.views().into_iter().flat_map(|lhs| square.views().map(|square| (lhs, square))) {
                let mut actual = draw_matrix(rows, size, 3);
                matmul_upper(actual.as_mut(), lhs, square, all_threads());
                assert_close(actual.as_ref(), expected.as_ref(), ROUNDING);
            }
        });
    }
}

#[test]
fn add_upper_product_changes_only_the_upper_triangle() {
    let shapes = SIZES.into_iter().flat_map(|size| [(size, 97), (97, size)]);
    for (size, depth) in shapes.chain([(513, 96)]) {
        let (lhs, rhs) = (Layouts::new(draw_matrix(size, depth, 1)), Layouts::new(draw_matrix(depth, size, 2)));
        let (initial, product) = (draw_matrix(size, size, 3), multiply_naively(lhs.column_major(), rhs.column_major()));
        let expected = Mat::from_fn(size, size, |i, j| initial[(i, j)] - 0.5 * f64::from(i <= j) * product[(i, j)]);
        for_each_pool(|| {
            for (lhs, rhs) in lhs.views().into_iter().flat_map(|lhs| rhs.views().map(|rhs| (lhs, rhs))) {
                let mut actual = initial.clone();
                add_upper_product(actual.as_mut(), lhs, rhs, -0.5, all_threads());
                assert_close(actual.as_ref(), expected.as_ref(), ROUNDING);
            }
        });
    }
}

#[test]
fn transposed_copies_every_entry() {
    for (rows, columns) in SIZES.into_iter().flat_map(|rows| SIZES.map(|columns| (rows, columns))) {
        for view in Layouts::new(draw_matrix(rows, columns, 1)).views() {
            assert_close(transposed(view).as_ref(), view.transpose(), 0.0);
        }
    }
}

#[test]
fn mirror_upper_overwrites_the_lower_triangle_in_either_layout() {
    for size in SIZES {
        let original = draw_matrix(size, size, 1);
        let expected = Mat::from_fn(size, size, |i, j| original[(i.min(j), i.max(j))]);
        let (mut by_columns, mut by_rows) = (original.clone(), transposed(original.as_ref()));
        mirror_upper(by_columns.as_mut());
        mirror_upper(by_rows.as_mut().transpose_mut());
        assert_close(by_columns.as_ref(), expected.as_ref(), 0.0);
        assert_close(by_rows.transpose(), expected.as_ref(), 0.0);
    }
}

#[test]
fn a_square_matrix_clones_and_iterates_its_upper_triangle() {
    for size in SIZES {
        let original = draw_matrix(size, size, 1);
        let mut square = SquareMatrix::from_upper(original.as_ref(), size);
        assert_close(square.clone().view(), keep_upper(original.as_ref(), 0.0).as_ref(), 0.0);
        let expected = (0..size).flat_map(|j| &original.col_as_slice(j)[..=j]);
        assert!(square.upper_mut().map(|value| &*value).eq(expected), "size {size}");
    }
}
