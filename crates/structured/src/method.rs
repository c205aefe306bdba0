//! The three methods' settings.

use sparsegp_core::Result;
use sparsegp_core::learn::Evaluation;
use sparsegp_kernel::AnyKernel;
use sparsegp_model::training::Training;
use sparsegp_model::{Cost, Estimator, Settings, Size};

use crate::config::{Kind, SolverConfig};
use crate::{Iteration, StructuredGp, WithIteration, grid, learning, matrix_free};

macro_rules! structured_method {
    ($(#[$doc:meta])* $name:ident = $kind:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            settings: Settings,
            kind: Kind,
            iteration: Iteration,
        }

        impl $name {
            /// The method with this kernel.
            pub fn new(kernel: impl Into<AnyKernel>) -> Self {
                Settings::new(kernel).into()
            }

            /// Roughly what it takes on `rows` rows of `inputs` inputs; a grid is taken to be square and full.
            pub fn cost(&self, rows: usize, inputs: usize) -> Cost {
                cost(self.kind, &self.settings.prior.kernel, rows, inputs)
            }

            fn build_config(&self) -> SolverConfig {
                SolverConfig { kind: self.kind, iteration: self.iteration, seed: self.settings.run.seed }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Settings::default().into()
            }
        }

        impl From<Settings> for $name {
            fn from(settings: Settings) -> Self {
                Self { settings, kind: $kind, iteration: Iteration::default() }
            }
        }

        impl WithIteration for $name {
            fn iteration_mut(&mut self) -> &mut Iteration {
                &mut self.iteration
            }
        }

        impl Estimator for $name {
            type Fitted = StructuredGp;

            sparsegp_model::settings_accessors!();

            fn default_kernel(&self, inputs: usize) -> AnyKernel {
                match self.kind {
                    Kind::Kronecker if inputs > 1 => Kronecker::product_of(AnyKernel::default(), inputs),
                    _ => AnyKernel::default(),
                }
            }

            fn train(&self, training: &mut Training<'_>) -> Result<StructuredGp> {
                learning::train(self.build_config(), training)
            }

            fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
                learning::differentiate(self.build_config(), training)
            }
        }
    };
}

structured_method! {
    /// The exact GP by conjugate gradients, for any rows and kernel (Gardner et al. 2018).
    ///
    /// The kernel matrix is never stored: each step evaluates it again, in O(n²) time. A pivoted Cholesky factor of
    /// rank k preconditions the steps, and takes the O(nk) memory. The evidence and its gradient are estimated from
    /// random probes. A mean costs O(n), and a variance a solve.
    Cg = Kind::Cg(Size::Auto)
}

structured_method! {
    /// The exact GP on a grid, for a kernel that is a product over the inputs (Saatçi 2011).
    ///
    /// With nₖ values of input k, in any spacing, the covariance is a Kronecker product whose eigenvectors take
    /// O(Σ nₖ³) time, and a solve O(n Σ nₖ). Up to three quarters of the cells may be missing. The default kernel is a
    /// product of one Matérn 5/2 kernel for each input.
    Kronecker = Kind::Kronecker
}

structured_method! {
    /// The exact GP on an evenly spaced series, for a stationary kernel.
    ///
    /// The evidence and its gradient take O(n log² n) time, by the doubling Schur algorithm (Ammar and Gragg 1988),
    /// and a solve O(n log n), by the Gohberg–Semencul formula. Up to three quarters of the steps may be missing.
    Toeplitz = Kind::Toeplitz
}

impl Cg {
    /// Sets the preconditioner's rank, which changes the speed and not the answer; 0 turns it off. The default is
    /// √(200 n), within 512 MB.
    pub fn rank(self, rank: impl Into<Size>) -> Self {
        Self { kind: Kind::Cg(rank.into()), ..self }
    }
}

impl Kronecker {
    /// The product of a copy of `kernel` on each of `inputs` inputs.
    pub fn product_of(kernel: impl Into<AnyKernel>, inputs: usize) -> AnyKernel {
        let kernel = kernel.into();
        (1..inputs).fold(kernel.clone().on([0]), |product, input| product * kernel.clone().on([input]))
    }
}

fn cost(kind: Kind, kernel: &AnyKernel, rows: usize, inputs: usize) -> Cost {
    match kind {
        Kind::Cg(Size::Fixed(rank)) => matrix_free::cost(kernel, rows, inputs, rank.min(rows)),
        Kind::Cg(Size::Auto) => matrix_free::cost(kernel, rows, inputs, matrix_free::default_rank(rows)),
        Kind::Kronecker => grid::kronecker_cost(&vec![(rows as f64).powf(1.0 / inputs as f64); inputs]),
        Kind::Toeplitz => grid::toeplitz_cost(rows as f64),
    }
}
