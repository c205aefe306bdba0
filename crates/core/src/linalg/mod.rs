//! The narrow boundary to faer. Nothing here is generic, so faer's routines are compiled once.
//!
//! Parallel work is cut into rayon tasks here, and faer runs sequentially inside each. Symmetric matrices and
//! Cholesky factors live in the upper triangle, because faer's product is fastest when the columns of its
//! right-hand side are contiguous, and the common solve is `A U⁻¹`.

mod cholesky;
mod conjugate_gradients;
mod eigen;
mod elementwise;
mod inverse;
mod products;
mod square;
mod triangular;

pub use cholesky::Cholesky;
pub use conjugate_gradients::{CgState, PreconditionedOperator, SINGULAR_COVARIANCE, solve_cg};
pub use eigen::eigenvalues;
pub use elementwise::{
    add_row_dots, add_scaled, column, column_dot, column_mut, copy_scaled_rows, entries_mut, mirror_upper,
    multiply_entries, scale_rows, trace, transposed,
};
pub use products::{add_upper_product, gemm, matmul, matmul_upper, orthonormal_columns};
pub use square::SquareMatrix;
