//! An evenly spaced series under a stationary kernel, whose covariance has one value on each diagonal.
//!
//! With a from [`schur::predictor`], b = (0, aₙ₋₁, …, a₁), and L(·) the lower triangular Toeplitz matrix with that
//! first column, Gohberg and Semencul's formula is C⁻¹ = (L(a) L(a)ᵀ − L(b) L(b)ᵀ) / σ².

use sparsegp_core::blocks::map_tasks;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{SINGULAR_COVARIANCE, add_scaled, column};
use sparsegp_core::{AsMatrix, Error, Parameters, Result, Run};
use sparsegp_kernel::{Family, Kernel};
use sparsegp_model::{Cost, Prior};

use super::full::FullGridCovariance;
use super::layout::Layout;
use super::schur;
use crate::columns::{map_columns, partition_columns};
use sparsegp_core::fourier::{Fourier, Spectrum};

/// The residual of a solve, relative to |C| |x|, that a Cholesky factor would reach too.
const BACKWARD_ERROR: f64 = 1e-14;
const MAX_REFINEMENTS: usize = 8;

pub fn cost(count: f64) -> Cost {
    // One transform, in the operations that a matrix product does meanwhile.
    let transform = 20.0 * count * (2.0 * count).log2();
    let operations = transform * (20.0 + 3.0 * count.log2());
    Cost {
        operations,
        gradient_operations: operations + 10.0 * transform,
        query_operations: 8.0 * transform,
        bytes: 400.0 * count,
    }
}

pub fn check_stationary(kernel: &dyn Kernel) -> Result<()> {
    let Some((leaf, description)) = kernel.list_leaves().into_iter().find(|(_, leaf)| !leaf.is_stationary) else {
        return Ok(());
    };
    let advice = match description.family {
        Family::Custom => "if it is, set `is_stationary` in its `Kernel::structure`",
        _ => "a linear mean can take a trend",
    };
    Err(Error::Unsupported(format!("toeplitz needs a stationary kernel, and {leaf:.3} is not; {advice}")))
}

#[derive(Debug)]
pub struct ToeplitzCovariance {
    fourier: Fourier,
    /// Each cell's distance from the first.
    lags: Vec<f64>,
    noise: f64,
    /// The eigenvalues of a circulant matrix that has K in its corner.
    kernel: Vec<f64>,
    /// a/σ and b/σ.
    generators: [Vec<f64>; 2],
    spectra: [Spectrum; 2],
    log_determinant: f64,
    /// The formula loses digits where C is ill-conditioned, which this many steps of iterative refinement recover.
    refinements: usize,
}

impl ToeplitzCovariance {
    pub fn new(prior: &Prior, layout: &Layout, noise: f64, run: &Run) -> Result<Self> {
        run.check()?;
        let (cells, count) = (&layout.axes[0].values, layout.size());
        let step = (cells[count - 1] - cells[0]) / (count - 1).max(1) as f64;
        let (lags, fourier) =
            ((0..count).map(|lag| lag as f64 * step).collect::<Vec<_>>(), Fourier::for_products(count));
        let mut first = Mat::zeros(count, 1);
        prior.kernel.cross(lags.as_matrix(), [0.0].as_matrix(), first.as_mut());
        let mut first = first.col_as_slice(0).to_vec();
        let kernel = fourier.spectrum(&first).iter().map(|entry| 2.0 * entry.re - first[0]).collect();
        let middle: Vec<f64> = (0..count).map(|cell| first[cell.abs_diff(count / 2)]).collect();
        first[0] += noise;

        let (predictor, variances) = schur::predictor(&first);
        let (log_determinant, scale) =
            (variances.iter().map(|variance| variance.ln()).sum(), variances[count - 1].sqrt().recip());
        let a: Vec<f64> = predictor.iter().map(|value| value * scale).collect();
        let generators = [a.clone(), [0.0].into_iter().chain(a[1..].iter().rev().copied()).collect()];
        let spectra = generators.each_ref().map(|generator| fourier.spectrum(generator));
        let mut inverse = Self { fourier, lags, noise, kernel, generators, spectra, log_determinant, refinements: 0 };

        // A column of K is as hard as any right-hand side, since its solution is small.
        let norm = |values: &[f64]| values.as_matrix().norm_l2();
        let (size, mut solved) = (inverse.kernel.as_matrix().norm_max() + noise, inverse.apply_inverse(&middle));
        while inverse.refinements <= MAX_REFINEMENTS && log_determinant.is_finite() {
            run.check()?;
            let residual = inverse.residual(&middle, &solved);
            if norm(&residual) <= BACKWARD_ERROR * size * norm(&solved) {
                return Ok(inverse);
            }
            add_scaled(&mut solved, 1.0, &inverse.apply_inverse(&residual));
            inverse.refinements += 1;
        }
        Err(SINGULAR_COVARIANCE)
    }

    fn count(&self) -> usize {
        self.lags.len()
    }

    fn apply_inverse(&self, b: &[f64]) -> Vec<f64> {
        let (fourier, b) = (&self.fourier, self.fourier.spectrum(b));
        let halfway =
            |generator: &Spectrum| fourier.spectrum(&fourier.values(self.count(), |j| generator[j].conj() * b[j]));
        let [plus, minus] = self.spectra.each_ref().map(halfway);
        fourier.values(self.count(), |j| self.spectra[0][j] * plus[j] - self.spectra[1][j] * minus[j])
    }

    fn convolve_kernel(&self, x: &[f64]) -> Vec<f64> {
        let x = self.fourier.spectrum(x);
        self.fourier.values(self.count(), |j| x[j] * self.kernel[j])
    }

    fn residual(&self, b: &[f64], x: &[f64]) -> Vec<f64> {
        self.convolve_kernel(x).iter().zip(b).zip(x).map(|((product, b), x)| b - product - self.noise * x).collect()
    }

    fn column_operations(&self) -> f64 {
        cost(self.count() as f64).query_operations
    }

    /// The gradient of Σᵢⱼ Wᵢⱼ Cᵢⱼ, given for each lag h the sum of W's diagonals h and −h.
    fn gradient(&self, prior: &Prior, mut sums: Vec<f64>) -> Vec<f64> {
        let (count, origin) = (prior.params().len(), [0.0]);
        let mut gradient = vec![0.0; count];
        sums[0] *= 0.5;
        prior.kernel.cross_vjp(
            self.lags.as_matrix(),
            origin.as_matrix(),
            sums.as_matrix(),
            &mut gradient[..count - 1],
            None,
        );
        prior.noise_vjp(origin.as_matrix(), &sums[..1], &mut gradient);
        gradient
    }
}

impl FullGridCovariance for ToeplitzCovariance {
    fn log_determinant(&self) -> f64 {
        self.log_determinant
    }

    fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        map_columns(columns, self.column_operations(), run, |b, _| {
            let mut x = self.apply_inverse(b);
            for _ in 0..self.refinements {
                let correction = self.apply_inverse(&self.residual(b, &x));
                add_scaled(&mut x, 1.0, &correction);
            }
            x
        })
    }

    fn apply_kernel(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        map_columns(columns, self.column_operations(), run, |x, _| self.convolve_kernel(x))
    }

    fn precisions(&self) -> Vec<f64> {
        let ([a, b], mut sum) = (&self.generators, 0.0);
        let running = |(a, b): (&f64, &f64)| {
            sum += a * a - b * b;
            sum
        };
        a.iter().zip(b).map(running).collect()
    }

    /// Diagonal h of L(a) L(a)ᵀ sums to Σₖ aₖ (n − k − h) aₖ₊ₕ.
    fn log_determinant_gradient(&self, prior: &Prior) -> Vec<f64> {
        let tapered = |generator: &Vec<f64>| {
            let values = generator.iter().enumerate().map(|(k, value)| (self.count() - k) as f64 * value);
            self.fourier.spectrum(&values.collect::<Vec<_>>())
        };
        let ([a, b], [tapered_a, tapered_b]) = (&self.spectra, self.generators.each_ref().map(tapered));
        self.gradient(
            prior,
            self.fourier.values(self.count(), |j| 2.0 * (a[j].conj() * tapered_a[j] - b[j].conj() * tapered_b[j])),
        )
    }

    fn pair_gradient(&self, prior: &Prior, u: MatRef<'_, f64>, v: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        let mut power = vec![0.0; self.kernel.len()];
        let sum_partition = |partition: std::ops::Range<usize>| {
            let mut power = vec![0.0; self.kernel.len()];
            for [u, v] in partition.map(|j| [u, v].map(|side| self.fourier.spectrum(column(side, j)))) {
                run.check()?;
                power.iter_mut().zip(u.iter().zip(v)).for_each(|(power, (u, v))| *power += 2.0 * (u.conj() * v).re);
            }
            Ok(power)
        };
        let partitions = partition_columns(u.ncols(), self.column_operations()).collect();
        for part in map_tasks(partitions, sum_partition) {
            add_scaled(&mut power, 1.0, &part?);
        }
        Ok(self.gradient(prior, self.fourier.values(self.count(), |j| power[j].into())))
    }
}
