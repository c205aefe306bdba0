use std::sync::Arc;

use sparsegp_core::Result;
use sparsegp_model::predictor::{Draws, MixturePredictor};
use sparsegp_model::{Posterior, Report, fitted_model};

use super::Diagnostics;

/// The draws from [`Nuts`](super::Nuts). It classifies, forecasts and predicts through [`Posterior`], which averages
/// over them. Sampling gives no evidence, so its report's objective is 0.
#[derive(Clone, Debug)]
pub struct NutsGp {
    posterior: Posterior,
    pub(crate) predictor: Arc<MixturePredictor>,
    diagnostics: Diagnostics,
}

fitted_model!(NutsGp, crate::NutsRecord);

impl NutsGp {
    pub(crate) fn new(predictor: MixturePredictor, diagnostics: Diagnostics, report: Report) -> Result<Self> {
        let predictor = Arc::new(predictor);
        Ok(Self { posterior: Posterior::new(predictor.clone(), report)?, predictor, diagnostics })
    }

    /// R-hat, the effective sample size and the divergences.
    pub fn diagnostics(&self) -> Diagnostics {
        self.diagnostics
    }

    /// The draws.
    pub fn draws(&self) -> &Draws {
        self.predictor.draws()
    }
}
