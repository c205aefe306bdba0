use sparsegp_core::{Data, Quantiles, Result};

use super::Training;
use crate::Prior;
use crate::likelihood::Target;

/// The fraction of the remaining budget and evaluations that regression on pseudo-targets may use.
const BUDGET_FRACTION: f64 = 0.2;

/// The variance that labels would have if their classes were equally frequent, over the variance that they have. It
/// inflates the gains of regression, which are relative to that variance.
fn measure_imbalance(data: Data<'_>) -> f64 {
    let classes = Quantiles::of_column(data.y().col(0));
    let fractions: Vec<f64> =
        classes.values().chunk_by(|a, b| a == b).map(|rows| rows.len() as f64 / data.rows() as f64).collect();
    let impurity = 1.0 - fractions.iter().map(|fraction| fraction * fraction).sum::<f64>();
    if fractions.len() > 1 { (1.0 - 1.0 / fractions.len() as f64) / impurity } else { 1.0 }
}

impl Training<'_> {
    /// Runs `job` as Gaussian regression on the likelihood's pseudo-targets, starting from the resolved `prior`. That
    /// is how other likelihoods get their restarts, their inducing points and an automatic m.
    pub fn on_pseudo_targets<T>(
        &mut self,
        prior: &Prior,
        job: impl FnOnce(&mut Training<'_>) -> Result<T>,
    ) -> Result<T> {
        let (pseudo_targets, mut settings) = (prior.pseudo_targets(self.data), self.settings.clone());
        let learning = &mut settings.learning;
        learning.budget = self.operations + BUDGET_FRACTION * (learning.budget - self.operations).max(0.0);
        learning.max_evals = learning
            .max_evals
            .map(|_| self.report.evaluations + (BUDGET_FRACTION * self.evaluations_left() as f64) as usize);
        // Without a floor, regression would chase the steps between labels with ever shorter lengthscales.
        let noise_floor = match prior.likelihood.target() {
            Target::Real => learning.noise_floor,
            // The logarithm of a count y has a variance of at least 1/y.
            Target::Count => self.data.y().norm_max().recip().clamp(1e-6, 1e-4),
            Target::Classes(_) => 0.1,
        };
        // Regression gains from ever more points at the steps around a rare class, which a link function makes without them.
        if prior.likelihood.target().classes().is_some() {
            learning.size_tolerance *= measure_imbalance(self.data);
        }
        let data = Data::from_views(self.data.x(), pseudo_targets.as_ref())?;
        let mut regression = prior.for_pseudo_targets(data, noise_floor, self.run())?;
        if !self.learns && prior.likelihood.has_dispersion() {
            // A noise that is not learnt must not be adopted as the dispersion.
            regression.noise.fix();
        }
        self.run_part((data, regression), &settings, job)
    }
}
