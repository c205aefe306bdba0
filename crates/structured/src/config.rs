//! Dispatch from a method and its settings to the covariance operator that implements it.

use std::sync::Arc;

use sparsegp_core::faer::Mat;
use sparsegp_core::{Data, Error, Result, Run};
use sparsegp_model::{Prior, Size};

use crate::covariance::{CovarianceOperator, SolveAccuracy};
use crate::grid::{self, GapSettings, GridCovariance, GridKind, Layout};
use crate::iteration::Iteration;
use crate::matrix_free::{self, MatrixFreeCovariance};

/// A method and its own setting.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// The preconditioner's rank.
    Cg(Size),
    Kronecker,
    Toeplitz,
}

/// The settings of a model, apart from its prior.
#[derive(Clone, Copy, Debug)]
pub struct SolverConfig {
    pub kind: Kind,
    pub iteration: Iteration,
    pub seed: u64,
}

/// The structure of the rows, which is found once and kept while the hyperparameters change.
pub enum RowStructure {
    Scattered { rank: usize, pivots: Option<Mat<f64>> },
    Grid(GridKind, Arc<Layout>),
}

impl RowStructure {
    /// Checks that the kernel has the form that this structure needs.
    pub fn check_kernel(&self, prior: &Prior) -> Result<()> {
        match self {
            Self::Scattered { .. } => Ok(()),
            Self::Grid(GridKind::Kronecker, layout) => grid::check_separable(prior, layout),
            Self::Grid(GridKind::Toeplitz, _) => grid::check_stationary(&*prior.kernel),
        }
    }
}

impl SolverConfig {
    /// Checks that the rows and the kernel have the structure that the method needs.
    pub fn find_structure(&self, prior: &Prior, data: Data<'_>) -> Result<RowStructure> {
        self.iteration.check()?;
        let (kind, layout) = match self.kind {
            Kind::Cg(Size::Fixed(rank)) => {
                return Ok(RowStructure::Scattered { rank: rank.min(data.rows()), pivots: None });
            }
            Kind::Cg(Size::Auto) => {
                return Ok(RowStructure::Scattered { rank: matrix_free::default_rank(data.rows()), pivots: None });
            }
            Kind::Kronecker => (GridKind::Kronecker, Layout::of_grid(data.x())?),
            Kind::Toeplitz => (GridKind::Toeplitz, Layout::of_series(data.x())?),
        };
        let structure = RowStructure::Grid(kind, Arc::new(layout));
        structure.check_kernel(prior)?;
        Ok(structure)
    }

    pub fn build_operator(
        &self,
        structure: &RowStructure,
        prior: &Prior,
        data: Data<'_>,
        accuracy: SolveAccuracy,
        run: &Run,
    ) -> Result<Arc<dyn CovarianceOperator>> {
        let noise = prior.row_noise(data);
        if let Some(noise) = noise.iter().find(|&&noise| noise <= 0.0) {
            return Err(Error::setting(
                "noise",
                format!("must be positive for cg, kronecker and toeplitz, got {noise}"),
            ));
        }
        Ok(match structure {
            RowStructure::Scattered { rank, pivots } => Arc::new(MatrixFreeCovariance::new(
                (self.iteration, self.seed),
                prior,
                data,
                noise,
                (*rank, pivots.clone()),
            )?),
            RowStructure::Grid(kind, layout) => {
                let settings = GapSettings { iteration: self.iteration, seed: self.seed, accuracy };
                Arc::new(GridCovariance::new(*kind, settings, prior, layout.clone(), &noise, run)?)
            }
        })
    }
}
