use sparsegp_core::blocks::try_fill_rows;
use sparsegp_core::faer::{Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{Cholesky, SquareMatrix};
use sparsegp_core::{Result, Run, check_memory, check_queries};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::FourierFeatures;

use crate::BasisFunctions;
use crate::dense::fill_upper;
use crate::sine::SineFeatures;

/// The m functions that a posterior is made of. Whitened, they give the features A with A Aᵀ ≈ K.
#[derive(Clone, Debug)]
pub enum Basis {
    /// The kernel centred on each point Z, with A = k(x, Z) L⁻ᵀ.
    Points {
        /// Z, one point per row.
        points: Mat<f64>,
        /// The factor L of k(Z, Z); in the exact GP, of that plus the noise.
        factor: Cholesky,
    },
    /// Fourier features, which need no whitening.
    Fourier(FourierFeatures),
    /// Sines on a box, which need no whitening either.
    Sine(SineFeatures),
}

impl Basis {
    /// The jitter on K_uu, relative to its diagonal. At 1e-6 a converged bound would lose whole nats.
    pub const POINT_JITTER: f64 = 1e-10;

    /// Factorises a resolved kernel at inducing points, in m³/3 operations.
    pub fn at_points(kernel: &AnyKernel, points: Mat<f64>, run: &Run) -> Result<Self> {
        let fill = |out: MatMut<'_, f64>| fill_upper(kernel, points.as_ref(), out);
        let factor = Cholesky::factorize(
            SquareMatrix::zeros(points.nrows()),
            "inducing covariance",
            Self::POINT_JITTER,
            None,
            run,
            &fill,
        )?;
        Ok(Self::Points { points, factor })
    }

    /// The number of functions, m.
    pub fn size(&self) -> usize {
        match self {
            Self::Points { points, .. } => points.nrows(),
            Self::Fourier(fourier) => fourier.size(),
            Self::Sine(sines) => sines.size(),
        }
    }

    /// The number of inputs, d.
    pub fn inputs(&self) -> usize {
        match self {
            Self::Points { points, .. } => points.ncols(),
            Self::Fourier(fourier) => fourier.inputs(),
            Self::Sine(sines) => sines.inputs(),
        }
    }

    /// Z, for a basis of points.
    pub fn points(&self) -> Option<MatRef<'_, f64>> {
        match self {
            Self::Points { points, .. } => Some(points.as_ref()),
            Self::Fourier(_) | Self::Sine(_) => None,
        }
    }

    /// Returns true if k(x, x) − |A(x)|² is prior variance that the features lack. For Fourier features it is zero.
    pub fn has_residual_variance(&self) -> bool {
        !matches!(self, Self::Fourier(_))
    }

    /// L, for a basis of points.
    pub fn factor(&self) -> Option<&Cholesky> {
        if let Self::Points { factor, .. } = self { Some(factor) } else { None }
    }

    /// The functions, for the kernel that the basis was made from.
    pub fn functions<'a>(&'a self, kernel: &'a AnyKernel) -> BasisFunctions<'a> {
        match self {
            Self::Points { points, .. } => BasisFunctions::at_points(kernel, points.as_ref()),
            Self::Fourier(features) => BasisFunctions::from_fourier(kernel, features),
            Self::Sine(features) => BasisFunctions::from_sines(kernel, features),
        }
    }

    /// Turns a block of values into features.
    pub fn whiten(&self, block: MatMut<'_, f64>) {
        if let Some(factor) = self.factor() {
            factor.whiten_rows(block, Par::Seq);
        }
    }

    /// Carries a gradient in the features back to one in the values.
    pub fn unwhiten(&self, block: MatMut<'_, f64>) {
        if let Some(factor) = self.factor() {
            factor.unwhiten_rows(block, Par::Seq);
        }
    }

    /// The whole feature matrix A at `x`, on all cores.
    pub fn features(&self, kernel: &AnyKernel, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.check_features_fit(x.nrows())?;
        let mut features = Mat::zeros(x.nrows(), self.size());
        self.fill_features(kernel, x, features.as_mut(), run).map(|()| features)
    }

    /// Fails if the features of `row_count` rows need more memory than there is.
    pub fn check_features_fit(&self, row_count: usize) -> Result<()> {
        let bytes = 8.0 * row_count as f64 * self.size() as f64;
        check_memory(bytes, || "the feature matrix".into(), "transform fewer rows at a time")
    }

    /// As [`Basis::features`], into the contiguous columns of `features`.
    pub fn fill_features(
        &self,
        kernel: &AnyKernel,
        x: MatRef<'_, f64>,
        features: MatMut<'_, f64>,
        run: &Run,
    ) -> Result<()> {
        check_queries("queries", x, self.inputs())?;
        let entries = x.nrows() as f64 * self.size() as f64;
        let operations =
            entries * (kernel.entry_operations(x.ncols()) + self.factor().map_or(0, Cholesky::size) as f64);
        let fill = |rows, mut block: MatMut<'_, f64>, (): &mut ()| {
            self.functions(kernel).evaluate(x.get(rows, ..), block.as_mut());
            self.whiten(block);
            run.check()
        };
        try_fill_rows(features, operations, || (), fill)
    }

    /// The mean of K_uu's diagonal times the trace of its inverse, in m³/3 operations: about its condition
    /// number. Skipping a triangular solve magnifies rounding by this, so it is done only when this is small.
    pub fn estimate_condition_number(&self) -> f64 {
        self.factor().map_or(1.0, |factor| self.mean_variance() * factor.inverse_upper().view().squared_norm_l2())
    }

    /// The mean of K_uu's diagonal.
    pub fn mean_variance(&self) -> f64 {
        self.factor().map_or(1.0, |factor| factor.added() / factor.jitter().max(f64::MIN_POSITIVE))
    }
}
