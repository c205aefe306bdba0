use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{CgState, PreconditionedOperator, SINGULAR_COVARIANCE, solve_cg};
use sparsegp_core::{Error, Result, Run};

use crate::support::{
    Layouts, ROUNDING, assert_close, cancel_after, draw_matrix, draw_positive_definite, factorize_naively,
    multiply_naively,
};

/// A dense matrix with a diagonal preconditioner.
struct DenseOperator {
    matrix: Mat<f64>,
    preconditioner: Vec<f64>,
}

impl DenseOperator {
    fn from_diagonal(values: &[f64]) -> Self {
        let matrix = Mat::from_fn(values.len(), values.len(), |i, j| if i == j { values[i] } else { 0.0 });
        Self { matrix, preconditioner: vec![1.0; values.len()] }
    }

    fn draw(size: usize) -> Self {
        Self {
            matrix: draw_positive_definite(size, 1),
            preconditioner: (0..size).map(|i| 1.0 + (i % 3) as f64).collect(),
        }
    }
}

impl PreconditionedOperator for DenseOperator {
    fn apply(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        run.check().map(|()| multiply_naively(self.matrix.as_ref(), columns))
    }

    fn precondition(&self, columns: MatRef<'_, f64>, _run: &Run) -> Result<Mat<f64>> {
        Ok(Mat::from_fn(columns.nrows(), columns.ncols(), |i, j| columns[(i, j)] / self.preconditioner[i]))
    }
}

/// With a condition number below 20, this residual leaves an error below `ROUNDING`.
fn is_converged(_column: usize, state: &CgState) -> bool {
    state.relative_residual() < 1e-14
}

#[test]
fn solutions_and_quadratic_forms_match_the_known_ones() {
    for (size, count) in [1, 2, 7, 8, 9, 97].into_iter().flat_map(|size| [0, 1, 3].map(|count| (size, count))) {
        let (operator, expected) = (DenseOperator::draw(size), draw_matrix(size, count, 2));
        for b in Layouts::new(multiply_naively(operator.matrix.as_ref(), expected.as_ref())).views() {
            let (x, states) = solve_cg(&operator, b, &is_converged, 200, &Run::default()).unwrap();
            assert_close(x.as_ref(), expected.as_ref(), ROUNDING);
            let forms = multiply_naively(b.transpose(), expected.as_ref());
            assert!((0..count).all(|j| (states[j].quadratic_form() - forms[(j, j)]).abs() < ROUNDING));
        }
    }
}

#[test]
fn columns_stop_independently_and_give_the_logarithm() {
    let values: Vec<f64> = (0..40).map(|i| 1e-3 * 1.4_f64.powi(i)).collect();
    let (operator, b) =
        (DenseOperator::from_diagonal(&values), Mat::from_fn(40, 3, |i, j| [0.0, f64::from(i == 7), 1.0][j]));
    let is_converged = |_, state: &CgState| state.relative_residual() < 1e-12;
    let (x, states) = solve_cg(&operator, b.as_ref(), &is_converged, 2000, &Run::default()).unwrap();
    // The condition number is 5e5, which multiplies rounding to about 1e-10 of each result.
    assert_close(multiply_naively(operator.matrix.as_ref(), x.as_ref()).as_ref(), b.as_ref(), 1e-9);
    assert_eq!((states[0].step_count(), states[1].step_count()), (0, 1));
    assert!((states[2].quadratic_form() - values.iter().map(|value| value.recip()).sum::<f64>()).abs() < 1e-6);
    assert!((states[2].log_quadrature() - values.iter().map(|value| value.ln()).sum::<f64>()).abs() < 1e-7);
}

#[test]
fn quadratures_over_a_basis_sum_to_the_log_determinant() {
    for size in [1, 2, 9, 25] {
        let operator = DenseOperator::draw(size);
        // With b = P^½ eᵢ, each quadrature is a diagonal entry of log(P^-½ C P^-½).
        let b = Mat::from_fn(size, size, |i, j| f64::from(i == j) * operator.preconditioner[i].sqrt());
        let (_, states) = solve_cg(&operator, b.as_ref(), &is_converged, 200, &Run::default()).unwrap();
        let upper = factorize_naively(operator.matrix.as_ref());
        let expected: f64 = (0..size).map(|i| 2.0 * upper[(i, i)].ln() - operator.preconditioner[i].ln()).sum();
        let actual: f64 = states.iter().map(CgState::log_quadrature).sum();
        assert!((actual - expected).abs() < ROUNDING, "{actual}, expected {expected}");
        assert!(states.iter().all(CgState::is_quadrature_converged));
    }
}

#[test]
fn the_step_limit_is_exact() {
    // Three distinct eigenvalues take three steps.
    let (operator, b) = (DenseOperator::from_diagonal(&[1.0, 2.0, 3.0, 3.0]), draw_matrix(4, 1, 3));
    let solve = |max_steps| solve_cg(&operator, b.as_ref(), &is_converged, max_steps, &Run::default());
    assert_eq!(solve(3).unwrap().1[0].step_count(), 3);
    std::assert_matches!(solve(2), Err(Error::NotConverged { steps: 2, .. }));
}

#[test]
fn an_indefinite_matrix_or_a_nan_is_an_error() {
    for (diagonal, entry) in [([1.0, -2.0], 1.0), ([1.0, 2.0], f64::NAN)] {
        let (operator, b) = (DenseOperator::from_diagonal(&diagonal), Mat::from_fn(2, 1, |_, _| entry));
        assert_eq!(
            solve_cg(&operator, b.as_ref(), &is_converged, 10, &Run::default()).unwrap_err(),
            SINGULAR_COVARIANCE
        );
    }
}

#[test]
fn cancellation_reaches_the_product() {
    // The only step checks the run once itself, and once in the product.
    let (operator, b) = (DenseOperator::from_diagonal(&[2.0]), draw_matrix(1, 1, 4));
    let errors =
        [0, 1, 2].map(|checks| solve_cg(&operator, b.as_ref(), &is_converged, 10, &cancel_after(checks)).err());
    assert_eq!(errors, [Some(Error::Cancelled), Some(Error::Cancelled), None]);
}
