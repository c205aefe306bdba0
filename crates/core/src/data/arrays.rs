//! `ndarray` arrays as matrices.

use faer::MatRef;
use faer_ext::IntoFaer;
use ndarray::{ArrayBase, ArrayRef, ArrayRef1, ArrayRef2, Axis, Data, Dimension};

use super::AsMatrix;

impl AsMatrix for ArrayRef1<f64> {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        self.view().insert_axis(Axis(1)).into_faer()
    }
}

impl AsMatrix for ArrayRef2<f64> {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        self.view().into_faer()
    }
}

impl<S: Data<Elem = f64>, D: Dimension> AsMatrix for ArrayBase<S, D>
where
    ArrayRef<f64, D>: AsMatrix,
{
    fn as_matrix(&self) -> MatRef<'_, f64> {
        (**self).as_matrix()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    use super::AsMatrix;

    #[test]
    fn views_share_the_memory_of_any_layout() {
        let array = Array2::from_shape_fn((5, 3), |(i, j)| (10 * i + j) as f64);
        let first_row = array.row(0);
        for view in [array.view(), array.t(), array.slice(s![..;-2, 1..]), first_row.broadcast((4, 3)).unwrap()] {
            let matrix = view.as_matrix();
            assert_eq!(matrix.shape(), view.dim());
            assert!(view.indexed_iter().all(|(index, value)| std::ptr::eq(value, &matrix[index])));
        }
        let column = array.column(1);
        assert_eq!((column.as_matrix().shape(), column.as_matrix()[(4, 0)]), ((5, 1), 41.0));
        assert!(std::ptr::eq(array.as_matrix().as_ptr(), array.as_ptr()));
    }
}
