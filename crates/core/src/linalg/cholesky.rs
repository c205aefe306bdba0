use std::sync::OnceLock;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, MatMut, MatRef, Par};

use super::elementwise::copy_transposed;
use super::inverse::{invert_upper, multiply_by_own_transpose};
use super::triangular::{divide_by_lower, divide_by_upper};
use super::{SquareMatrix, add_upper_product, mirror_upper, trace, transposed};
use crate::blocks::{all_threads, ranges};
use crate::{Communicator, Error, Result, Run};

/// The first jitter tried after a failure with none, relative to the diagonal.
const MIN_JITTER: f64 = 1e-10;
const MAX_JITTER: f64 = 1e-4;
/// Up to this size a factor keeps a transposed copy of itself, which makes `A L⁻¹` a third faster.
const MAX_MIRRORED_SIZE: usize = 4096;

/// The factor of a positive definite matrix K = L Lᵀ = Uᵀ U, with the jitter that it took.
#[derive(Clone, Debug)]
pub struct Cholesky {
    upper: SquareMatrix,
    lower: OnceLock<Mat<f64>>,
    jitter: f64,
    added: f64,
}

impl Cholesky {
    /// Factorises in place the upper triangle that `fill` writes into `buffer`, in n³/3 operations.
    ///
    /// `jitter` times `scale` (by default the mean diagonal) joins the diagonal. After a failure `fill` is called
    /// again with ten times the jitter, up to 1e-4.
    pub fn factorize(
        mut buffer: SquareMatrix,
        what: &'static str,
        mut jitter: f64,
        scale: Option<f64>,
        run: &Run,
        fill: &dyn Fn(MatMut<'_, f64>),
    ) -> Result<Self> {
        loop {
            fill(buffer.view_mut());
            let mean_diagonal = trace(buffer.view()) / buffer.size().max(1) as f64;
            if !mean_diagonal.is_finite() {
                return Err(Error::Overflow { what });
            }
            let added = jitter * scale.unwrap_or(mean_diagonal).max(1e-250);
            buffer.view_mut().diagonal_mut().column_vector_mut().iter_mut().for_each(|value| *value += added);
            if factor_upper(buffer.view_mut(), run)? {
                return Ok(Self { upper: buffer, lower: OnceLock::new(), jitter, added });
            }
            if jitter > 0.5 * MAX_JITTER {
                return Err(Error::NotPositiveDefinite { what, jitter: MAX_JITTER });
            }
            jitter = if jitter == 0.0 { MIN_JITTER } else { 10_f64.powi(jitter.log10().round() as i32 + 1) };
        }
    }

    /// As [`Cholesky::factorize`], on a copy of the upper triangle of `matrix`.
    pub fn of(matrix: MatRef<'_, f64>, what: &'static str, jitter: f64, scale: Option<f64>, run: &Run) -> Result<Self> {
        let fill = |mut buffer: MatMut<'_, f64>| buffer.copy_from_triangular_upper(matrix);
        Self::factorize(SquareMatrix::zeros(matrix.nrows()), what, jitter, scale, run, &fill)
    }

    /// The factor after k rows are added, given their covariance with the old rows (k x n) and among
    /// themselves, in k n² operations. `None` if they need more jitter than the old rows did.
    pub fn extended(&self, mut cross: Mat<f64>, own: MatRef<'_, f64>, run: &Run) -> Result<Option<Self>> {
        let n = self.size();
        self.whiten_rows(cross.as_mut(), all_threads());
        let mut upper = SquareMatrix::from_upper(self.upper(), n + own.nrows());
        let (_, mut above, _, mut corner) = upper.view_mut().split_at_mut(n, n);
        copy_transposed(above.as_mut(), cross.as_ref());
        corner.copy_from_triangular_upper(own);
        corner.as_mut().diagonal_mut().column_vector_mut().iter_mut().for_each(|value| *value += self.added);
        let smallest = smallest_pivots(corner.as_ref(), n);
        add_upper_product(corner.as_mut(), cross.as_ref(), above.as_ref(), -1.0, all_threads());
        let succeeded = factor_upper(corner.as_mut(), run)? && pivots_exceed(corner.as_ref(), &smallest);
        Ok(succeeded.then(|| Self { upper, lower: OnceLock::new(), ..*self }))
    }

    /// Replaces the factor by the root rank's, which may differ in rounding and even in jitter.
    pub fn broadcast(&mut self, communicator: Communicator<'_>) {
        communicator.broadcast(self.upper.upper_mut().chain([&mut self.jitter, &mut self.added]));
        self.lower.take();
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.upper.size()
    }

    /// The jitter, relative to the diagonal.
    pub fn jitter(&self) -> f64 {
        self.jitter
    }

    /// The amount that was added to the diagonal.
    pub fn added(&self) -> f64 {
        self.added
    }

    /// U. Entries below the diagonal have no meaning.
    pub fn upper(&self) -> MatRef<'_, f64> {
        self.upper.view()
    }

    /// Gives the buffer back for another factorisation.
    pub fn into_buffer(self) -> SquareMatrix {
        self.upper
    }

    /// log |K|.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.upper().diagonal().column_vector().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// A ← A L⁻ᵀ.
    pub fn whiten_rows(&self, rows: MatMut<'_, f64>, par: Par) {
        divide_by_upper(rows, self.upper(), par);
    }

    /// A ← A L⁻¹, which carries a gradient back through [`Cholesky::whiten_rows`].
    pub fn unwhiten_rows(&self, rows: MatMut<'_, f64>, par: Par) {
        let mirrored = rows.nrows() >= 32 && self.size() <= MAX_MIRRORED_SIZE;
        let lower = if mirrored {
            self.lower.get_or_init(|| transposed(self.upper())).as_ref()
        } else {
            self.upper().transpose()
        };
        divide_by_lower(rows, lower, par);
    }

    /// b ← L⁻¹ b.
    pub fn solve_lower(&self, columns: MatMut<'_, f64>) {
        self.whiten_rows(columns.transpose_mut(), all_threads());
    }

    /// b ← L⁻ᵀ b.
    pub fn solve_upper(&self, columns: MatMut<'_, f64>) {
        divide_by_lower(columns.transpose_mut(), self.upper().transpose(), all_threads());
    }

    /// b ← K⁻¹ b.
    pub fn solve(&self, mut columns: MatMut<'_, f64>) {
        self.solve_lower(columns.as_mut());
        self.solve_upper(columns);
    }

    /// L⁻¹ M L⁻ᵀ, for a symmetric M.
    pub fn whiten_both_sides(&self, matrix: Mat<f64>) -> Mat<f64> {
        both_sides(matrix, |rows| self.whiten_rows(rows, all_threads()))
    }

    /// L⁻ᵀ M L⁻¹, for a symmetric M.
    pub fn unwhiten_both_sides(&self, matrix: Mat<f64>) -> Mat<f64> {
        both_sides(matrix, |rows| self.unwhiten_rows(rows, all_threads()))
    }

    /// U⁻¹, with zeros below the diagonal, in n³/3 operations.
    pub fn inverse_upper(&self) -> SquareMatrix {
        let mut inverse = self.upper.clone();
        invert_upper(inverse.view_mut(), all_threads());
        inverse
    }

    /// The upper triangle of K⁻¹, in place, in 2n³/3 operations.
    pub fn into_inverse(mut self) -> SquareMatrix {
        invert_upper(self.upper.view_mut(), all_threads());
        multiply_by_own_transpose(self.upper.view_mut(), all_threads());
        self.upper
    }

    /// K⁻¹, with both triangles.
    pub fn inverse(&self) -> Mat<f64> {
        let mut inverse = self.inverse_upper().view().to_owned();
        multiply_by_own_transpose(inverse.as_mut(), all_threads());
        mirror_upper(inverse.as_mut());
        inverse
    }
}

fn both_sides(mut matrix: Mat<f64>, solve: impl Fn(MatMut<'_, f64>)) -> Mat<f64> {
    solve(matrix.as_mut());
    let mut matrix = transposed(matrix.as_ref());
    solve(matrix.as_mut());
    matrix
}

/// The squared pivots below which a factor is rounding error, though every pivot is positive.
fn smallest_pivots(matrix: MatRef<'_, f64>, terms: usize) -> Vec<f64> {
    let rounding = 4.0 * f64::EPSILON * (terms as f64).sqrt();
    matrix.diagonal().column_vector().iter().map(|value| rounding * value).collect()
}

fn pivots_exceed(upper: MatRef<'_, f64>, smallest: &[f64]) -> bool {
    upper.diagonal().column_vector().iter().zip(smallest).all(|(pivot, smallest)| pivot * pivot > *smallest)
}

/// Blocked Cholesky of the upper triangle; `false` if the matrix is not positive definite.
fn factor_upper(mut matrix: MatMut<'_, f64>, run: &Run) -> Result<bool> {
    let n = matrix.nrows();
    let smallest = smallest_pivots(matrix.as_ref(), n);
    // Wide panels keep the update at full speed; narrow ones keep the serial corner small.
    let width = (n / 12).next_multiple_of(48).clamp(48, 384);
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(width, Par::Seq, Default::default()));
    for panel in ranges(0..n, width) {
        run.check()?;
        if n > MAX_MIRRORED_SIZE {
            run.report("factorising", panel.start, n, None);
        }
        let rest = matrix.as_mut().submatrix_mut(panel.start, panel.start, n - panel.start, n - panel.start);
        let (mut corner, mut right, _, trailing) = rest.split_at_mut(panel.len(), panel.len());
        let mut lower = transposed(corner.as_ref());
        let stack = MemStack::new(&mut scratch);
        if cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default()).is_err() {
            return Ok(false);
        }
        corner.copy_from_triangular_upper(lower.transpose());
        divide_by_upper(right.as_mut().transpose_mut(), corner.as_ref(), all_threads());
        add_upper_product(trailing, right.as_ref().transpose(), right.as_ref(), -1.0, all_threads());
    }
    Ok(pivots_exceed(matrix.as_ref(), &smallest))
}
