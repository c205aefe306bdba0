//! Finding the grid that rows lie on, in whatever order they come.

use std::sync::Arc;

use sparsegp_core::blocks::map_tasks;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Error, Result};

/// The maximum number of cells per row. A sparser grid is slower than `cg`.
const MAX_CELLS_PER_ROW: f64 = 4.0;
/// How far a value of a series may be from its grid point, in steps.
const SPACING_TOLERANCE: f64 = 1e-6;

#[derive(Debug)]
pub struct Axis {
    pub input: usize,
    /// In ascending order.
    pub values: Vec<f64>,
    /// How far from one of them a coordinate may be and still count as equal.
    tolerance: f64,
}

impl Axis {
    fn of(x: MatRef<'_, f64>, input: usize) -> Self {
        // Adding zero turns −0 into 0.
        let mut values: Vec<f64> = x.col(input).iter().map(|value| value + 0.0).collect();
        values.dedup();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        values.shrink_to_fit();
        Self { input, values, tolerance: 0.0 }
    }

    fn find_index(&self, value: f64) -> Option<usize> {
        let index = self.values.partition_point(|other| value - other > self.tolerance);
        self.values.get(index).filter(|&other| other - value <= self.tolerance).map(|_| index)
    }
}

/// Cells are numbered with the first axis varying fastest. Saved weights rely on this order.
#[derive(Debug)]
pub struct Layout {
    /// The longest first.
    pub axes: Vec<Axis>,
    /// The inputs of every cell.
    pub points: Arc<Mat<f64>>,
    /// The cell of each row.
    pub cells: Vec<usize>,
    /// The cells without a row, in ascending order.
    pub gaps: Vec<usize>,
}

fn unsupported<T>(reason: String) -> Result<T> {
    Err(Error::Unsupported(reason))
}

impl Layout {
    pub fn of_grid(x: MatRef<'_, f64>) -> Result<Self> {
        let inputs = (0..x.ncols()).collect::<Vec<_>>();
        let axis = |input| Axis::of(x, input);
        let mut axes =
            if x.nrows() > 20_000 { map_tasks(inputs, axis) } else { inputs.into_iter().map(axis).collect() };
        if axes.iter().map(|axis| axis.values.len() as f64).product::<f64>() > MAX_CELLS_PER_ROW * x.nrows() as f64 {
            let sizes: Vec<String> = axes.iter().map(|axis| axis.values.len().to_string()).collect();
            return unsupported(format!(
                "kronecker needs rows that fill at least a quarter of a grid, but the inputs take {} distinct values \
                 in only {} rows; round inputs that should be equal, or use the cg or vfe method",
                sizes.join(" x "),
                x.nrows()
            ));
        }
        axes.sort_by_key(|axis| std::cmp::Reverse(axis.values.len()));
        Self::new(axes, x)
    }

    /// The step is the smallest difference between two rows.
    pub fn of_series(x: MatRef<'_, f64>) -> Result<Self> {
        if x.ncols() != 1 {
            return unsupported(format!("toeplitz takes one input, such as time, and there are {}", x.ncols()));
        }
        let found = Axis::of(x, 0).values;
        let (first, last) = (found[0], found[found.len() - 1]);
        let smallest = found.array_windows().map(|[low, high]| high - low).fold(f64::INFINITY, f64::min);
        // Counting from row to row keeps the rounding of one step from adding up.
        let steps = found.array_windows().map(|[low, high]| ((high - low) / smallest).round());
        let rounding = 4.0 * f64::EPSILON * first.abs().max(last.abs());
        let uneven = |[from, to]: [f64; 2], step: f64| {
            unsupported(format!(
                "toeplitz needs evenly spaced inputs, but from {from} to {to} is no whole number of steps of {step}; \
                 number the steps instead, or use the cg or vfe method"
            ))
        };
        let is_whole = |(pair, steps): &(&[f64], f64)| {
            (pair[1] - pair[0] - steps * smallest).abs()
                <= (1.0 + steps) * (2.0 * SPACING_TOLERANCE * smallest + rounding)
        };
        if let Some((pair, _)) = found.windows(2).zip(steps.clone()).find(|step| !is_whole(step)) {
            return uneven([pair[0], pair[1]], smallest);
        }
        let count = steps.sum::<f64>() + 1.0;
        if count > MAX_CELLS_PER_ROW * x.nrows() as f64 {
            return unsupported(format!(
                "toeplitz needs rows at a quarter or more of the steps, but {} rows span {count:.0} steps of \
                 {smallest}; use the cg or vfe method",
                x.nrows()
            ));
        }
        let step = (last - first) / (count - 1.0).max(1.0);
        let values = (0..count as usize).map(|index| first + index as f64 * step).collect();
        let axis = Axis { input: 0, values, tolerance: (SPACING_TOLERANCE * step + rounding).min(0.01 * step) };
        match found.iter().find(|&&value| axis.find_index(value).is_none()) {
            Some(&value) => uneven([first, value], step),
            None => Self::new(vec![axis], x),
        }
    }

    fn new(axes: Vec<Axis>, x: MatRef<'_, f64>) -> Result<Self> {
        let size = axes.iter().map(|axis| axis.values.len()).product();
        let (mut points, mut stride) = (Mat::zeros(size, x.ncols()), 1);
        for axis in &axes {
            let runs = points.col_as_slice_mut(axis.input).chunks_mut(stride);
            runs.zip(axis.values.iter().cycle()).for_each(|(run, &value)| run.fill(value));
            stride *= axis.values.len();
        }
        let mut layout = Self { axes, points: Arc::new(points), cells: Vec::new(), gaps: Vec::new() };
        let mut is_filled = vec![false; size];
        for row in 0..x.nrows() {
            let cell = layout.cell_at(x, row).expect("the axes hold every row's values");
            if std::mem::replace(&mut is_filled[cell], true) {
                let inputs: Vec<f64> = x.row(row).iter().copied().collect();
                return unsupported(format!(
                    "kronecker and toeplitz take one row in each cell, but several have the inputs {inputs:?}; \
                     average them, or use the cg or vfe method"
                ));
            }
            layout.cells.push(cell);
        }
        layout.gaps = (0..size).filter(|&cell| !is_filled[cell]).collect();
        Ok(layout)
    }

    pub fn size(&self) -> usize {
        self.points.nrows()
    }

    /// The cell that a row of `x` lies on, if any.
    pub fn cell_at(&self, x: MatRef<'_, f64>, row: usize) -> Option<usize> {
        let narrow = |cell, axis: &Axis| Some(cell * axis.values.len() + axis.find_index(x[(row, axis.input)])?);
        self.axes.iter().rev().try_fold(0, narrow)
    }

    /// The cell's index on each axis.
    pub fn axis_indices(&self, cell: usize) -> impl Iterator<Item = usize> {
        let sizes = self.axes.iter().map(|axis| axis.values.len());
        sizes.scan(cell, |rest, size| Some(std::mem::replace(rest, *rest / size) % size))
    }

    /// The cell that is `stride` times `steps` away from these axis indices, if the grid reaches that far.
    pub fn offset_cell(&self, indices: &[usize], steps: &[isize], stride: isize) -> Option<usize> {
        self.axes.iter().zip(indices).zip(steps).rev().try_fold(0, |cell, ((axis, index), step)| {
            let size = axis.values.len();
            Some(cell * size + index.checked_add_signed(stride * step).filter(|&index| index < size)?)
        })
    }

    /// Columns over all cells, with the rows of `values` at `cells` and zeros elsewhere.
    pub fn scatter(&self, values: MatRef<'_, f64>, cells: &[usize]) -> Mat<f64> {
        let mut scatter = Mat::zeros(self.size(), values.ncols());
        for (j, values) in values.col_iter().enumerate() {
            let column = scatter.col_as_slice_mut(j);
            cells.iter().zip(values.iter()).for_each(|(&cell, &value)| column[cell] = value);
        }
        scatter
    }
}
