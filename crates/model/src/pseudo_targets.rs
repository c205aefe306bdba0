//! The regression problem that stands in for another likelihood wherever rough answers will do.

use sparsegp_core::faer::Mat;
use sparsegp_core::{Data, Error, Mean, Param, Result, Role, Run};

use crate::Prior;
use crate::likelihood::{AnyLikelihood, Softmax, Target, estimate_level, estimate_log_rates};

/// The floor of a learnt dispersion adds this fraction to the Poisson variance of the largest count.
const MIN_EXCESS_VARIANCE: f64 = 1e-3;

/// Roughly the dispersion under which the logarithms of large counts have this `variance`.
fn estimate_dispersion(variance: f64) -> f64 {
    variance.min(variance.sqrt())
}

fn targets(data: Data<'_>) -> Vec<f64> {
    data.y().col(0).iter().copied().collect()
}

impl Prior {
    /// Checks that rows suit the likelihood.
    pub fn check_observations(&self, data: Data<'_>) -> Result<()> {
        if data.noise().is_some() {
            self.likelihood.require_gaussian_for("known noise for each row")?;
        }
        self.check_exposure(data)?;
        self.likelihood.target().check(data.y())
    }

    /// Fails if rows that are not counts have an exposure.
    pub(crate) fn check_exposure(&self, data: Data<'_>) -> Result<()> {
        data.exposure().map_or(Ok(()), |_| self.likelihood.require_counts_for_exposure())
    }

    /// What the likelihood adds to the zero-mean GP at each row: the prior mean, and the logarithm of any exposure.
    /// There is a column for each of `latent_count` latent functions.
    pub fn compute_offsets(&self, data: Data<'_>, latent_count: usize) -> Mat<f64> {
        let mut offsets = self.mean.at(data.x(), latent_count);
        offsets.col_mut(0).iter_mut().enumerate().for_each(|(row, offset)| *offset += data.get_log_exposure(row));
        offsets
    }

    /// The likelihood's [pseudo-targets](crate::likelihood::Likelihood::pseudo_targets) for checked rows; with an
    /// exposure, rough log rates per unit of it.
    pub fn pseudo_targets(&self, data: Data<'_>) -> Mat<f64> {
        match data.exposure() {
            None => self.likelihood.pseudo_targets(&targets(data)),
            exposure => estimate_log_rates(&targets(data), exposure),
        }
    }

    /// The noise that the likelihood is given at each row, which must be positive if it is additive.
    pub fn likelihood_noise(&self, data: Data<'_>) -> Result<Vec<f64>> {
        let noise = self.row_noise(data);
        if self.likelihood.has_additive_noise() && noise.iter().any(|&noise| noise <= 0.0) {
            return Err(Error::setting(
                "noise",
                format!("must be positive, got {}; only the exact GP can do without", self.noise.value()),
            ));
        }
        Ok(noise)
    }

    /// Resolves a prior whose likelihood is not Gaussian: the mean and the scales are those of the pseudo-targets.
    pub(crate) fn resolve_on_pseudo_targets(&self, data: Data<'_>, noise_floor: f64, run: &Run) -> Result<Self> {
        self.check_observations(data)?;
        let mut prior = self.clone();
        if prior.likelihood.target() == Target::Classes(0) {
            let last = data.y().col(0).iter().map(|&y| Target::class_of(y)).fold(1, usize::max);
            prior.likelihood = Softmax::new(last + 1)?.into();
        }
        if !prior.likelihood.has_noise() {
            if prior.noise.is_set() && prior.noise.value() != 0.0 {
                return Err(Error::setting("noise", format!("the {} likelihood has none", prior.likelihood)));
            }
            prior.noise = Param::fixed(0.0);
        }
        let level = match data.exposure() {
            None => prior.likelihood.level(&targets(data)),
            exposure => Some(estimate_level(&targets(data), exposure)),
        };
        if let (Mean::Constant, Some(level)) = (&prior.mean, level) {
            prior.mean = Mean::level(level);
        }
        let pseudo_targets = prior.pseudo_targets(data);
        let likelihood = std::mem::take(&mut prior.likelihood);
        let mut prior =
            prior.resolve_with_floor(Data::from_views(data.x(), pseudo_targets.as_ref())?, noise_floor, run)?;
        if !likelihood.has_additive_noise() && prior.kernel.white(data.x().subrows(0, 1)).is_some() {
            return Err(Error::setting(
                "kernel",
                format!("`white` is additive noise, and the {likelihood} likelihood has none"),
            ));
        }
        if likelihood.has_dispersion() {
            // A dispersion has no units, so the variance of the pseudo-targets does not bound it.
            let floor = MIN_EXCESS_VARIANCE / data.y().norm_max().max(1.0);
            let start = estimate_dispersion(prior.noise.value()).max(10.0 * floor);
            prior.noise = self.noise;
            prior.noise.resolve("noise", Role::Noise, 1.0, start)?;
            prior.noise.set_floor(floor);
        }
        prior.likelihood = likelihood;
        Ok(prior)
    }

    /// This resolved prior as one for regression on `pseudo_targets`.
    pub(crate) fn for_pseudo_targets(&self, pseudo_targets: Data<'_>, noise_floor: f64, run: &Run) -> Result<Self> {
        let mut prior = self.clone();
        if !prior.likelihood.has_additive_noise() {
            prior.noise = Param::default();
        }
        prior.likelihood = AnyLikelihood::default();
        let mut prior = prior.resolve_with_floor(pseudo_targets, noise_floor, run)?;
        if !self.likelihood.has_additive_noise() {
            // The floor is high, and a value that starts on its bound hardly moves.
            prior.noise.set(prior.noise.value().max(4.0 * prior.noise.bounds().0));
        }
        Ok(prior)
    }

    /// This prior with what regression on its pseudo-targets learnt: the kernel, and the noise if it has any.
    pub fn adopting(&self, regression: &Self) -> Self {
        let mut prior = self.clone();
        prior.kernel = regression.kernel.clone();
        if prior.likelihood.has_additive_noise() {
            prior.noise = regression.noise;
        } else if prior.likelihood.has_dispersion() && !prior.noise.is_fixed() && !regression.noise.is_fixed() {
            // This includes the Poisson variance. Too high a start is safe, since the gradient vanishes toward zero.
            prior.noise.set(estimate_dispersion(regression.noise.value()).max(10.0 * prior.noise.bounds().0));
        }
        prior
    }
}
