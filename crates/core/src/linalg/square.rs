use faer::{MatMut, MatRef};

use super::column;

/// An n x n buffer whose pages stay untouched until written, so that a triangle costs half the memory.
#[derive(Debug, Default)]
pub struct SquareMatrix {
    values: Vec<f64>,
    size: usize,
}

/// Numbers per cache line.
const LINE: usize = 8;

impl SquareMatrix {
    /// A buffer of zeros.
    pub fn zeros(size: usize) -> Self {
        Self { values: vec![0.0; Self::stride(size) * size + LINE], size }
    }

    /// An odd number of cache lines, so that the entries of a row do not evict each other.
    fn stride(size: usize) -> usize {
        (size.div_ceil(LINE) | 1) * LINE
    }

    fn offset(&self) -> usize {
        self.values.as_ptr().align_offset(LINE * size_of::<f64>()).min(self.values.len()).min(LINE)
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.size
    }

    /// A view of the whole buffer.
    pub fn view(&self) -> MatRef<'_, f64> {
        let size = self.size;
        MatRef::from_column_major_slice_with_stride(&self.values[self.offset()..], size, size, Self::stride(size))
    }

    /// A mutable view of the whole buffer.
    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        let (size, offset, stride) = (self.size, self.offset(), Self::stride(self.size));
        MatMut::from_column_major_slice_mut(&mut self.values[offset..][..stride * size], stride, size)
            .subrows_mut(0, size)
    }

    /// The entries on and above the diagonal, column by column.
    pub fn upper_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        let (size, offset) = (self.size, self.offset());
        self.values[offset..]
            .chunks_mut(Self::stride(size))
            .zip(1..=size)
            .flat_map(|(column, rows)| &mut column[..rows])
    }

    /// A copy of the entries on and above the diagonal, column by column.
    pub fn list_upper(&self) -> Vec<f64> {
        (0..self.size).flat_map(|j| &column(self.view(), j)[..=j]).copied().collect()
    }

    /// A buffer of `size` that starts with the upper triangle of `matrix`.
    pub fn from_upper(matrix: MatRef<'_, f64>, size: usize) -> Self {
        let (mut square, n) = (Self::zeros(size), matrix.nrows());
        square.view_mut().submatrix_mut(0, 0, n, n).copy_from_triangular_upper(matrix);
        square
    }
}

impl Clone for SquareMatrix {
    /// Copies the upper triangle alone.
    fn clone(&self) -> Self {
        Self::from_upper(self.view(), self.size)
    }
}
