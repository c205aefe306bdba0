//! The factors of a product kernel, read off its values.
//!
//! Take a cell a, with v = k(a, a). If the kernel is a product over the inputs, then k(x, z) = v Πᵢ kᵢ(xᵢ, zᵢ), where
//! v kᵢ is the kernel on the line through a along input i. This holds however the kernel was put together.

use rand::RngExt;
use sparsegp_core::blocks::fill_rows;
use sparsegp_core::faer::Mat;
use sparsegp_core::linalg::SINGULAR_COVARIANCE;
use sparsegp_core::{Error, Result, Run, gather_rows};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::Prior;

use super::layout::Layout;

/// Points at which a kernel is compared with the product of its lines.
const TEST_POINTS: usize = 16;

#[derive(Debug)]
pub struct Lines {
    /// a, as one row.
    pub centre: Mat<f64>,
    /// v.
    pub variance: f64,
}

impl Lines {
    /// Through the cell with the largest variance, which is not zero even for a linear kernel.
    pub fn new(prior: &Prior, layout: &Layout) -> Result<Self> {
        let points = layout.points.as_ref().as_ref();
        let larger = |best: (usize, f64), (cell, variance)| if variance > best.1 { (cell, variance) } else { best };
        match prior.kernel.diagonal(points).into_iter().enumerate().fold((0, 0.0), larger) {
            (cell, variance) if variance.is_normal() => Ok(Self { centre: gather_rows(points, &[cell]), variance }),
            _ => Err(SINGULAR_COVARIANCE),
        }
    }

    /// The points of one line at these coordinates.
    pub fn along(&self, input: usize, values: &[f64]) -> Mat<f64> {
        Mat::from_fn(values.len(), self.centre.ncols(), |i, k| if k == input { values[i] } else { self.centre[(0, k)] })
    }

    /// kᵢ between two lists of coordinates.
    pub fn factor(&self, kernel: &AnyKernel, input: usize, [x, z]: [&[f64]; 2]) -> Mat<f64> {
        let (x, z, mut factor) = (self.along(input, x), self.along(input, z), Mat::zeros(x.len(), z.len()));
        let operations = (x.nrows() * z.nrows()) as f64 * kernel.entry_operations(x.ncols());
        fill_rows(factor.as_mut(), operations, || (), |rows, out, ()| kernel.cross(x.get(rows, ..), z.as_ref(), out));
        factor /= self.variance;
        factor
    }
}

/// Compares the kernel with the product of its lines: within its shortest distances, and across the grid.
pub fn check_separable(prior: &Prior, layout: &Layout) -> Result<()> {
    let (lines, distances, inputs) = (Lines::new(prior, layout)?, prior.input_distances(), layout.axes.len());
    let mut random = Run::default().random("test points");
    let radius = |k: usize| distances[k].min(Some(prior.input_std()[k]).filter(|&std| std > 0.0).unwrap_or(1.0));
    let near =
        Mat::from_fn(TEST_POINTS, inputs, |_, k| lines.centre[(0, k)] + radius(k) * random.random_range(-1.0..1.0));
    let cells: Vec<usize> = (0..TEST_POINTS).map(|_| random.random_range(0..layout.size())).collect();
    for points in [near, gather_rows(layout.points.as_ref().as_ref(), &cells)] {
        let mut expected = Mat::zeros(TEST_POINTS, TEST_POINTS);
        prior.kernel.cross(points.as_ref(), points.as_ref(), expected.as_mut());
        let factors: Vec<_> =
            (0..inputs).map(|k| lines.factor(&prior.kernel, k, [points.col_as_slice(k); 2])).collect();
        let product = |i, j| lines.variance * factors.iter().map(|factor| factor[(i, j)]).product::<f64>();
        if (Mat::from_fn(TEST_POINTS, TEST_POINTS, product) - &expected).norm_max() > 1e-9 * expected.norm_max() {
            return Err(Error::Unsupported(format!(
                "kronecker needs a kernel that is a product over the inputs, such as rbf or \
                 matern52[0] * matern52[1], and {:.3} is not",
                prior.kernel
            )));
        }
    }
    Ok(())
}
