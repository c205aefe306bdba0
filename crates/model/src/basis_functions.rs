//! Values, weighted sums and input gradients of a set of basis functions.

use sparsegp_core::blocks::{BLOCK_ROWS, fill_rows, ranges, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{column, gemm};
use sparsegp_core::{Mean, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::FourierFeatures;

use crate::prediction::PREDICTING;
use crate::sine::SineFeatures;

/// Numbers in a tile of basis values for the mean alone, which then stays in the cache.
const MEAN_TILE: usize = 1 << 15;

#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    Points(MatRef<'a, f64>),
    Fourier(&'a FourierFeatures),
    Sine(&'a SineFeatures),
}

/// A view of m functions φ of the inputs, before any whitening.
#[derive(Clone, Copy, Debug)]
pub struct BasisFunctions<'a> {
    kernel: &'a AnyKernel,
    kind: Kind<'a>,
}

impl<'a> BasisFunctions<'a> {
    /// The kernel centred on each row of `points`.
    pub fn at_points(kernel: &'a AnyKernel, points: MatRef<'a, f64>) -> Self {
        Self { kernel, kind: Kind::Points(points) }
    }

    /// Fourier features of the kernel.
    pub fn from_fourier(kernel: &'a AnyKernel, features: &'a FourierFeatures) -> Self {
        Self { kernel, kind: Kind::Fourier(features) }
    }

    /// Sine features of the kernel.
    pub fn from_sines(kernel: &'a AnyKernel, features: &'a SineFeatures) -> Self {
        Self { kernel, kind: Kind::Sine(features) }
    }

    /// The number of functions and the number of inputs.
    fn shape(&self) -> (usize, usize) {
        match self.kind {
            Kind::Points(points) => points.shape(),
            Kind::Fourier(features) => (features.size(), features.inputs()),
            Kind::Sine(features) => (features.size(), features.inputs()),
        }
    }

    /// The operations to evaluate every function at one row.
    pub fn row_operations(&self) -> f64 {
        let (m, inputs) = self.shape();
        m as f64 * self.kernel.entry_operations(inputs)
    }

    /// Fills a block with each function's value at each row of `x`.
    pub fn evaluate(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        match self.kind {
            Kind::Points(points) => self.kernel.cross(x, points, out),
            Kind::Fourier(features) => features.features(x, out),
            Kind::Sine(features) => features.evaluate(x, out),
        }
    }

    /// The values with a row for each function and a column for each row of `x`, on all cores.
    pub fn evaluate_transposed(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let Kind::Points(points) = self.kind else {
            let mut values = Mat::zeros(x.nrows(), self.shape().0);
            self.evaluate(x, values.as_mut());
            return values.transpose().to_owned();
        };
        let mut values = Mat::zeros(points.nrows(), x.nrows());
        let fill = |rows, out: MatMut<'_, f64>, (): &mut ()| self.kernel.cross(points.get(rows, ..), x, out);
        fill_rows(values.as_mut(), x.nrows() as f64 * self.row_operations(), || (), fill);
        values
    }

    /// Adds the values at `x` times `weights` to `out`, on all cores and a tile at a time.
    pub fn add_weighted(
        &self,
        x: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        out: MatMut<'_, f64>,
        run: &Run,
    ) -> Result<()> {
        let (m, height) = (self.shape().0, x.nrows().clamp(1, BLOCK_ROWS));
        let width = if matches!(self.kind, Kind::Points(_)) { (MEAN_TILE / height).min(m) } else { m };
        let operations = x.nrows() as f64 * (self.row_operations() + 2.0 * (m * weights.ncols()) as f64);
        let (stage, scratch) = (run.start_stage(PREDICTING, x.nrows()), || vec![0.0; height * width]);
        try_fill_rows(out, operations, scratch, |rows, mut out, scratch| {
            let x = x.get(rows, ..);
            for columns in ranges(0..m, width) {
                run.check()?;
                let (rows, count) = (x.nrows(), columns.len());
                let mut tile = MatMut::from_column_major_slice_mut(&mut scratch[..rows * count], rows, count);
                match self.kind {
                    Kind::Points(points) => self.kernel.cross(x, points.get(columns.clone(), ..), tile.as_mut()),
                    Kind::Fourier(_) | Kind::Sine(_) => self.evaluate(x, tile.as_mut()),
                }
                gemm(out.as_mut(), Accum::Add, tile.as_ref(), weights.get(columns, ..), 1.0, Par::Seq);
            }
            stage.advance(x.nrows())
        })
    }

    /// The gradient in `x` of Σ `weights` ∘ values.
    fn input_vjp(&self, x: MatRef<'_, f64>, weights: MatRef<'_, f64>) -> Mat<f64> {
        let points = match self.kind {
            Kind::Points(points) => points,
            Kind::Fourier(features) => return features.input_vjp(x, weights),
            Kind::Sine(features) => return features.input_vjp(x, weights),
        };
        let (mut d_x, mut unused) = (Mat::zeros(x.nrows(), x.ncols()), vec![0.0; self.kernel.params().len()]);
        self.kernel.cross_vjp(points, x, weights.transpose(), &mut unused, Some(d_x.as_mut()));
        d_x
    }

    /// The gradient of φ(x) · `weights` at each row.
    pub fn weighted_gradient(&self, x: MatRef<'_, f64>, weights: &[f64], run: &Run) -> Result<Mat<f64>> {
        let mut gradient = Mat::zeros(x.nrows(), x.ncols());
        let fill = |rows: std::ops::Range<usize>, mut out: MatMut<'_, f64>, (): &mut ()| {
            // A basis of a million rows must not be repeated for a whole block.
            ranges(0..rows.len(), ((1 << 22) / weights.len()).max(1)).try_for_each(|part| {
                let x = x.subrows(rows.start + part.start, part.len());
                let weights = Mat::from_fn(part.len(), weights.len(), |_, j| weights[j]);
                out.as_mut().get_mut(part, ..).copy_from(self.input_vjp(x, weights.as_ref()));
                run.check()
            })
        };
        try_fill_rows(gradient.as_mut(), x.nrows() as f64 * self.row_operations(), || (), fill)?;
        Ok(gradient)
    }

    /// The gradient of `mean` + φ(x) · w at each row, for each column w of `weights`.
    pub fn mean_gradients(
        &self,
        mean: &Mean,
        x: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        run: &Run,
    ) -> Result<Vec<Mat<f64>>> {
        let of_target = |t| Ok(mean.gradient(x, t) + self.weighted_gradient(x, column(weights, t), run)?);
        (0..weights.ncols()).map(of_target).collect()
    }

    /// The gradient of a variance whose derivative in the basis values is 2 · `weights`, and which includes k(x, x)
    /// if `includes_prior`.
    pub fn variance_gradient(&self, x: MatRef<'_, f64>, weights: MatRef<'_, f64>, includes_prior: bool) -> Mat<f64> {
        let (mut half, mut unused) = (self.input_vjp(x, weights), vec![0.0; self.kernel.params().len()]);
        // Identity weights pair each row with itself; small blocks keep the wasted pairs few.
        for rows in ranges(0..x.nrows(), 16).filter(|_| includes_prior) {
            let (own, identity) = (x.get(rows.clone(), ..), Mat::identity(rows.len(), rows.len()));
            self.kernel.cross_vjp(own, own, identity.as_ref(), &mut unused, Some(half.get_mut(rows, ..)));
        }
        2.0 * half
    }
}
