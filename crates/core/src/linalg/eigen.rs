use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{ColMut, MatMut, MatRef, Par};

/// The eigenvalues of a symmetric matrix, in ascending order, with its eigenvectors in the columns of `vectors` if that
/// is given. `None` if the iteration does not converge.
pub fn eigenvalues(matrix: MatRef<'_, f64>, vectors: Option<MatMut<'_, f64>>) -> Option<Vec<f64>> {
    let mode = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let scratch = self_adjoint_evd_scratch::<f64>(matrix.nrows(), mode, Par::Seq, Default::default());
    let (mut values, mut scratch) = (vec![0.0; matrix.nrows()], MemBuffer::new(scratch));
    let diagonal = ColMut::from_slice_mut(&mut values).as_diagonal_mut();
    self_adjoint_evd(matrix, diagonal, vectors, Par::Seq, MemStack::new(&mut scratch), Default::default()).ok()?;
    Some(values)
}
