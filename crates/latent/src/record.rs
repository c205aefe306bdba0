//! The models of Laplace's method, EP and NUTS as model files store them.

use serde::{Deserialize, Serialize};
use sparsegp_core::faer::MatMut;
use sparsegp_core::linalg::SquareMatrix;
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Result, Run};
use sparsegp_model::dense::fill_upper;
use sparsegp_model::predictor::{Draws, MixturePredictor};
use sparsegp_model::record::{PriorRecord, ReportRecord};

use crate::dense::{check_fits, factor_with_noise};
use crate::{Diagnostics, LatentGp, NutsGp};

/// A [`LatentGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LatentRecord {
    prior: PriorRecord,
    report: ReportRecord,
    iterations: usize,
    x: MatrixRecord,
    weights: MatrixRecord,
    site_variances: Vec<f64>,
}

impl LatentRecord {
    /// Copies the model's inputs, sites and hyperparameters.
    pub fn new(gp: &LatentGp) -> Result<Self> {
        Ok(Self {
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            iterations: gp.iterations(),
            x: MatrixRecord::new(gp.training_inputs().expect("a dense model's basis is its rows")),
            weights: MatrixRecord::new(gp.predictor.weights()),
            site_variances: gp.site_variances().to_vec(),
        })
    }

    /// Checks the record and factorises the model again, in O(n³).
    pub fn open(self, run: &Run) -> Result<LatentGp> {
        let (x, weights, noise) = (self.x.open("inputs")?, self.weights.open("weights")?, self.site_variances);
        let usable = noise.iter().all(|&variance| variance > 0.0 && variance.is_finite());
        ensure_intact(usable && noise.len() == x.nrows() && weights.shape() == (x.nrows(), 1), "sites")?;
        check_fits(x.nrows())?;
        let prior = self.prior.open(x.ncols(), 1)?;
        let fill = |matrix: MatMut<'_, f64>| fill_upper(&prior.kernel, x.as_ref(), matrix);
        let variances = prior.kernel.diagonal(x.as_ref());
        let factor = factor_with_noise(SquareMatrix::zeros(x.nrows()), &noise, &variances, run, &fill)?;
        LatentGp::new(prior, x, (factor, noise), weights, self.iterations, self.report.into())
    }
}

/// [`Diagnostics`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiagnosticsRecord {
    chains: usize,
    draws: usize,
    r_hat: f64,
    effective_size: f64,
    divergences: usize,
}

impl From<Diagnostics> for DiagnosticsRecord {
    fn from(Diagnostics { chains, draws, r_hat, effective_size, divergences }: Diagnostics) -> Self {
        Self { chains, draws, r_hat, effective_size, divergences }
    }
}

/// A [`NutsGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NutsRecord {
    prior: PriorRecord,
    report: ReportRecord,
    diagnostics: DiagnosticsRecord,
    points: MatrixRecord,
    whitened: MatrixRecord,
    priors: Vec<PriorRecord>,
}

impl NutsRecord {
    /// Copies the model's points, draws and hyperparameters.
    pub fn new(gp: &NutsGp) -> Result<Self> {
        Ok(Self {
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            diagnostics: gp.diagnostics().into(),
            points: MatrixRecord::new(gp.predictor.points()),
            whitened: MatrixRecord::new(gp.draws().whitened.as_ref()),
            priors: gp.draws().priors.iter().map(PriorRecord::new).collect::<Result<_>>()?,
        })
    }

    /// Checks the record and factorises the model again, in O(n³).
    pub fn open(self, run: &Run) -> Result<NutsGp> {
        let (points, whitened) = (self.points.open("points")?, self.whitened.open("draws")?);
        ensure_intact(points.nrows() == whitened.nrows(), "draws")?;
        check_fits(points.nrows())?;
        let (inputs, latents) = (points.ncols(), self.prior.latent_count());
        let priors = self.priors.into_iter().map(|prior| prior.open(inputs, latents)).collect::<Result<_>>()?;
        let predictor =
            MixturePredictor::new(self.prior.open(inputs, latents)?, points, Draws { whitened, priors }, run)?;
        let DiagnosticsRecord { chains, draws, r_hat, effective_size, divergences } = self.diagnostics;
        NutsGp::new(predictor, Diagnostics { chains, draws, r_hat, effective_size, divergences }, self.report.into())
    }
}
