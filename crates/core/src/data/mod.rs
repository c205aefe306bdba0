//! Checked views of users' data.

#[cfg(feature = "ndarray")]
mod arrays;
mod split;

use std::ops::Range;

use faer::{ColRef, Mat, MatRef};
use split::Split;

use crate::blocks::iterate_row_blocks;
use crate::{Error, Result};

/// The largest magnitude accepted in data, which keeps squares and their sums finite.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// Anything that can be viewed, without a copy, as a matrix with one row per observation.
///
/// A slice of numbers is one column; a slice of arrays is a list of rows. For flat storage use
/// [`MatRef::from_row_major_slice`] or [`MatRef::from_column_major_slice`]. With the feature `ndarray`, arrays and
/// views of one or two dimensions are matrices too, whatever their strides.
pub trait AsMatrix {
    /// The view.
    fn as_matrix(&self) -> MatRef<'_, f64>;
}

/// A row of a slice: one number, or an array of them.
pub trait Row: Sized {
    /// Views the rows as a matrix.
    fn view(rows: &[Self]) -> MatRef<'_, f64>;
}

impl Row for f64 {
    fn view(rows: &[Self]) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(rows, rows.len(), 1)
    }
}

impl<const D: usize> Row for [f64; D] {
    fn view(rows: &[Self]) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(rows.as_flattened(), rows.len(), D)
    }
}

impl<R: Row> AsMatrix for [R] {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        R::view(self)
    }
}

impl<R: Row, const N: usize> AsMatrix for [R; N] {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        R::view(self)
    }
}

impl<R: Row> AsMatrix for Vec<R> {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        R::view(self)
    }
}

impl AsMatrix for Mat<f64> {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        self.as_ref()
    }
}

impl AsMatrix for MatRef<'_, f64> {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        *self
    }
}

impl AsMatrix for faer::Col<f64> {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        self.as_mat()
    }
}

impl<T: AsMatrix + ?Sized> AsMatrix for &T {
    fn as_matrix(&self) -> MatRef<'_, f64> {
        (**self).as_matrix()
    }
}

fn check_finite(what: &'static str, values: MatRef<'_, f64>) -> Result<()> {
    // A scan that cannot stop early vectorises, and nearly all data pass it.
    let include = |is_valid: bool, value: &f64| is_valid & (value.abs() <= MAX_MAGNITUDE);
    let is_valid = |column: ColRef<'_, f64>| match column.try_as_col_major() {
        Some(column) => column.as_slice().iter().fold(true, include),
        None => column.iter().fold(true, include),
    };
    if iterate_row_blocks(values).all(|block| block.col_iter().all(is_valid)) {
        return Ok(());
    }
    let first_in = |column: usize| Some((values.col(column).iter().position(|value| !include(true, value))?, column));
    match (0..values.ncols()).filter_map(first_in).min() {
        Some((row, column)) => Err(Error::NonFinite { what, row, column, value: values[(row, column)] }),
        None => Ok(()),
    }
}

/// Checks that a matrix has rows, columns and only finite values.
pub fn check_inputs(what: &'static str, x: MatRef<'_, f64>) -> Result<()> {
    if x.nrows() == 0 || x.ncols() == 0 {
        return Err(Error::Empty { what });
    }
    check_finite(what, x)
}

/// Checks that a matrix, which may have no rows, has `columns` columns and only finite values.
pub fn check_queries(what: &'static str, x: MatRef<'_, f64>, columns: usize) -> Result<()> {
    if x.ncols() != columns {
        return Err(Error::ColumnCount { what, expected: columns, found: x.ncols() });
    }
    check_finite(what, x)
}

/// Checks that `exposure` has a positive, finite value for each of `row_count` rows.
pub fn check_exposure(exposure: &[f64], row_count: usize) -> Result<()> {
    let what = "exposures";
    if exposure.len() != row_count {
        return Err(Error::RowCount { what, expected: row_count, found: exposure.len() });
    }
    check_finite(what, exposure.as_matrix())?;
    match exposure.iter().position(|&value| value <= 0.0) {
        Some(row) => Err(Error::setting(what, format!("must be positive, got {} in row {row}", exposure[row]))),
        None => Ok(()),
    }
}

/// Copies the given rows, in the given order.
pub fn gather_rows(x: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), x.ncols(), |i, k| x[(rows[i], k)])
}

/// The indices below `row_count` that are not in the sorted `excluded`.
pub fn list_other_rows(row_count: usize, excluded: &[usize]) -> Vec<usize> {
    (0..row_count).filter(|row| excluded.binary_search(row).is_err()).collect()
}

/// Training rows that have passed the checks: inputs, one or more target columns, and any known noise or exposure.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    x: MatRef<'a, f64>,
    y: MatRef<'a, f64>,
    noise: Option<&'a [f64]>,
    exposure: Option<&'a [f64]>,
    split: Split<'a>,
}

impl<'a> Data<'a> {
    /// Checks that `x` and `y` are finite and have the same, non-zero number of rows.
    pub fn new(x: &'a (impl AsMatrix + ?Sized), y: &'a (impl AsMatrix + ?Sized)) -> Result<Self> {
        Self::from_views(x.as_matrix(), y.as_matrix())
    }

    /// As [`Data::new`], for views that are not stored anywhere.
    pub fn from_views(x: MatRef<'a, f64>, y: MatRef<'a, f64>) -> Result<Self> {
        if x.nrows() != y.nrows() {
            return Err(Error::RowCount { what: "targets", expected: x.nrows(), found: y.nrows() });
        }
        check_inputs("inputs", x)?;
        check_inputs("targets", y)?;
        Ok(Self::unchecked(x, y))
    }

    /// For finite values with equal numbers of rows, which may be zero on one rank.
    pub(crate) fn unchecked(x: MatRef<'a, f64>, y: MatRef<'a, f64>) -> Self {
        Self { x, y, noise: None, exposure: None, split: Split::whole(x.nrows()) }
    }

    /// Gives each row a known noise variance, which adds to the model's own.
    pub fn with_noise(self, variances: &'a [f64]) -> Result<Self> {
        let what = "noise variances";
        if variances.len() != self.rows() {
            return Err(Error::RowCount { what, expected: self.rows(), found: variances.len() });
        }
        check_finite(what, variances.as_matrix())?;
        match variances.iter().position(|&variance| variance < 0.0) {
            Some(row) => Err(Error::setting(what, format!("row {row} is {}, below zero", variances[row]))),
            None => Ok(Self { noise: Some(variances), ..self }),
        }
    }

    /// Gives each row of counts an exposure, such as a time, an area or a population. Its expected count is then
    /// `exposure` times eᶠ.
    pub fn with_exposure(self, exposure: &'a [f64]) -> Result<Self> {
        check_exposure(exposure, self.rows()).map(|()| Self { exposure: Some(exposure), ..self })
    }

    /// The inputs, n x d.
    pub fn x(&self) -> MatRef<'a, f64> {
        self.x
    }

    /// The targets, one column each.
    pub fn y(&self) -> MatRef<'a, f64> {
        self.y
    }

    /// The known noise variance of each row.
    pub fn noise(&self) -> Option<&'a [f64]> {
        self.noise
    }

    /// The exposure of each row.
    pub fn exposure(&self) -> Option<&'a [f64]> {
        self.exposure
    }

    /// The logarithm of the exposure of `row`; 0 if the rows have none.
    pub fn get_log_exposure(&self, row: usize) -> f64 {
        self.exposure.map_or(0.0, |exposure| exposure[row].ln())
    }

    /// The number of rows in this process: n, unless they are [split among ranks](Data::among).
    pub fn rows(&self) -> usize {
        self.x.nrows()
    }

    /// The number of inputs, d.
    pub fn inputs(&self) -> usize {
        self.x.ncols()
    }

    /// The number of target columns.
    pub fn targets(&self) -> usize {
        self.y.ncols()
    }

    /// A view of consecutive rows.
    pub fn block(&self, rows: Range<usize>) -> Self {
        let part = |values: MatRef<'a, f64>| values.subrows(rows.start, rows.len());
        let [noise, exposure] = [self.noise, self.exposure].map(|values| values.map(|values| &values[rows.clone()]));
        Self { x: part(self.x), y: part(self.y), noise, exposure, split: Split::whole(rows.len()) }
    }

    /// The same rows with other finite values in as many rows.
    pub fn with_columns<'b>(&self, x: MatRef<'b, f64>, y: MatRef<'b, f64>) -> Data<'b>
    where
        'a: 'b,
    {
        assert!(x.nrows() == self.rows() && y.nrows() == self.rows(), "the columns must have {} rows", self.rows());
        Data { x, y, ..*self }
    }

    /// A view of one target column.
    pub fn select_target(&self, target: usize) -> Self {
        Self { y: self.y.subcols(target, 1), ..*self }
    }

    /// A copy with `input(column, value)` for each input and `target(column, value)` for each target, which must be
    /// finite.
    pub fn map_values(&self, input: impl Fn(usize, f64) -> f64, target: impl Fn(usize, f64) -> f64) -> OwnedData {
        OwnedData {
            x: Mat::from_fn(self.rows(), self.inputs(), |i, k| input(k, self.x[(i, k)])),
            y: Mat::from_fn(self.rows(), self.targets(), |i, t| target(t, self.y[(i, t)])),
            noise: self.noise.map(<[f64]>::to_vec),
            exposure: self.exposure.map(<[f64]>::to_vec),
        }
    }

    /// A copy of the given rows.
    pub fn gather(&self, rows: &[usize]) -> OwnedData {
        let gather = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        let (noise, exposure) = (self.noise.map(gather), self.exposure.map(gather));
        OwnedData { x: gather_rows(self.x, rows), y: gather_rows(self.y, rows), noise, exposure }
    }

    /// A copy of all rows.
    pub fn to_owned(&self) -> OwnedData {
        let (noise, exposure) = (self.noise.map(<[f64]>::to_vec), self.exposure.map(<[f64]>::to_vec));
        OwnedData { x: self.x.to_owned(), y: self.y.to_owned(), noise, exposure }
    }

    /// A copy of these rows followed by those of `more`, which must have the same columns.
    pub fn followed_by(&self, more: Data<'_>) -> OwnedData {
        let n = self.rows();
        let stack = |top: MatRef<'_, f64>, bottom: MatRef<'_, f64>| {
            Mat::from_fn(n + more.rows(), top.ncols(), |i, k| if i < n { top[(i, k)] } else { bottom[(i - n, k)] })
        };
        let join = |first: Option<&[f64]>, second: Option<&[f64]>, default: f64| {
            let fill = |values: Option<&[f64]>, count| values.map_or_else(|| vec![default; count], <[f64]>::to_vec);
            first.or(second).map(|_| [fill(first, n), fill(second, more.rows())].concat())
        };
        let (noise, exposure) = (join(self.noise, more.noise, 0.0), join(self.exposure, more.exposure, 1.0));
        OwnedData { x: stack(self.x, more.x), y: stack(self.y, more.y), noise, exposure }
    }
}

/// Checked rows that own their storage.
#[derive(Clone, Debug)]
pub struct OwnedData {
    x: Mat<f64>,
    y: Mat<f64>,
    noise: Option<Vec<f64>>,
    exposure: Option<Vec<f64>>,
}

impl OwnedData {
    /// A view of all rows.
    pub fn view(&self) -> Data<'_> {
        Data {
            x: self.x.as_ref(),
            y: self.y.as_ref(),
            noise: self.noise.as_deref(),
            exposure: self.exposure.as_deref(),
            split: Split::whole(self.x.nrows()),
        }
    }
}
