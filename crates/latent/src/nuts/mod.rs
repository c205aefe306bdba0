//! Sampling the posterior with the No-U-Turn sampler of nuts-rs.

mod chain;
mod density;
mod diagnostics;
mod gp;

pub use diagnostics::Diagnostics;
pub use gp::NutsGp;
use sparsegp_core::blocks::map_tasks;
use sparsegp_core::faer::Mat;
use sparsegp_core::learn::Stop;
use sparsegp_core::{
    AsMatrix, Data, Error, LogNormal, Param, Parameters, Result, Role, Run, check_memory, list_learnt_ranges,
};
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::{Approximation, LowRank, Select};
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::predictor::{Draws, MixturePredictor};
use sparsegp_model::training::Training;
use sparsegp_model::{Cost, Estimator, InputGroups, Prior, Settings};

use self::density::{Density, SampledParam};
use crate::evidence::MAX_ITERATIONS;
use crate::{Inference, SiteEvidence, dense, method};

/// The standard deviation of the logarithm of a sampled hyperparameter that has no prior of its own.
const DEFAULT_SIGMA: f64 = 1.5;
/// The largest learnt variance of a classifier, relative to its typical value: a latent sd of about 25 under probit.
const MAX_CLASS_VARIANCE: f64 = 400.0;
/// The most evaluations of the optimisation under that bound.
const LIMITED_EVALUATIONS: usize = 100;
const EP: Inference = Inference::Ep { damping: None };

/// The No-U-Turn sampler (Hoffman and Gelman 2014) on the whitened latent function: the reference that the
/// approximations are judged against. It takes every likelihood, and runs its chains in parallel.
///
/// [`condition`](Estimator::condition) keeps the hyperparameters, and a gradient then costs O(n²).
/// [`fit`](Estimator::fit) first learns them by EP. Where EP does not apply, or after
/// [`sample_hyperparameters`](Self::sample_hyperparameters), it samples them too, at O(n³) a gradient.
#[derive(Clone, Debug)]
pub struct Nuts {
    settings: Settings,
    chains: usize,
    warmup: usize,
    draws: usize,
    acceptance: f64,
    samples_hyperparameters: bool,
}

impl From<Settings> for Nuts {
    fn from(settings: Settings) -> Self {
        Self { settings, chains: 4, warmup: 300, draws: 500, acceptance: 0.9, samples_hyperparameters: false }
    }
}

impl Nuts {
    /// The sampler with this kernel and likelihood.
    pub fn new(kernel: impl Into<AnyKernel>, likelihood: impl Into<AnyLikelihood>) -> Self {
        Self::from(Settings::new(kernel)).likelihood(likelihood)
    }

    /// Sets the number of chains. The default is 4.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// Sets the draws that each chain spends on tuning and discards. The default is 300.
    pub fn warmup(self, warmup: usize) -> Self {
        Self { warmup, ..self }
    }

    /// Sets the draws that each chain keeps. The default is 500.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// Sets the acceptance rate that tuning aims for. The default is 0.9; a higher one cures divergences.
    pub fn acceptance(self, acceptance: f64) -> Self {
        Self { acceptance, ..self }
    }

    /// Makes `fit` sample the free hyperparameters, each under its [prior](Param::log_normal). One without gets a
    /// log-normal around its starting value, with a sigma of 1.5.
    pub fn sample_hyperparameters(self) -> Self {
        Self { samples_hyperparameters: true, ..self }
    }

    /// What sampling at fixed hyperparameters takes on `rows` rows of `inputs` inputs, roughly.
    pub fn cost(&self, rows: usize, inputs: usize) -> Cost {
        let (ep, n) = (EP.cost(&self.settings.prior.kernel, rows, inputs), rows as f64);
        let (steps, kept) = (self.chains as f64 * (self.warmup + self.draws) as f64, (self.chains * self.draws) as f64);
        // About 30 gradients a draw, whose products with vectors run at a tenth of the speed of matrix products.
        let operations = ep.operations + 30.0 * steps * 80.0 * n * n;
        Cost {
            operations,
            query_operations: ep.query_operations + kept * (2.0 * n + 5e3),
            bytes: 48.0 * n * (n + kept),
            ..ep
        }
    }

    fn check(&self, data: Data<'_>, latents: usize) -> Result<()> {
        let counts =
            [("chains", self.chains, 1, 1000), ("warmup", self.warmup, 20, 1 << 24), ("draws", self.draws, 4, 1 << 24)];
        if let Some((name, count, min, max)) =
            counts.into_iter().find(|(_, count, min, max)| !(min..=max).contains(&count))
        {
            return Err(Error::setting(name, format!("must lie between {min} and {max}, got {count}")));
        }
        if !(self.acceptance > 0.0 && self.acceptance < 1.0) {
            return Err(Error::setting("acceptance", format!("must lie between 0 and 1, got {}", self.acceptance)));
        }
        dense::check_fits(data.rows())?;
        let job = || format!("sampling on {} rows", data.rows());
        check_memory(latents as f64 * self.cost(data.rows(), data.inputs()).bytes, job, "keep fewer draws, or use svgp")
    }

    /// The prior to sample under or start from, and the hyperparameters that are sampled.
    fn hyperparameters(&self, training: &mut Training<'_>) -> Result<(Prior, Vec<SampledParam>)> {
        let given = training.prior.clone();
        if !training.learns {
            return Ok((given, Vec::new()));
        }
        if given.likelihood.has_gaussian_sites() && !self.samples_hyperparameters {
            let learnt = method::learn(training, EP, MAX_ITERATIONS)?.prior;
            return Ok((limit_variances(learnt, training)?, Vec::new()));
        }
        let params = given.params();
        let free = list_learnt_ranges(&params).into_iter().filter(|it| params[it.start].role() != Role::Location);
        let prior_of = |param: &Param| {
            param.prior().unwrap_or(LogNormal { median: param.value().max(param.bounds().0), sigma: DEFAULT_SIGMA })
        };
        let sampled: Vec<_> =
            free.map(|indices| SampledParam { prior: prior_of(params[indices.start]), indices }).collect();
        let screened = training.on_pseudo_targets(&given, |regression| regression.screen_starts(usize::MAX))?;
        Ok((within_priors(given.adopting(&screened[0]), &sampled), sampled))
    }
}

/// `learnt`, optimised again under an upper bound if a classifier's variance exceeds that.
///
/// On separable classes the evidence rises with the variance without bound. The link then becomes a step on the scale of
/// the posterior, and every trajectory that meets it diverges.
fn limit_variances(mut learnt: Prior, training: &mut Training<'_>) -> Result<Prior> {
    if learnt.likelihood.target().classes().is_none() {
        return Ok(learnt);
    }
    let mut is_limited = false;
    for param in learnt.params_mut().into_iter().filter(|param| param.role() == Role::Variance && !param.is_fixed()) {
        let limit = (MAX_CLASS_VARIANCE * param.typical()).max(param.bounds().0);
        is_limited |= param.value() > limit;
        param.set_upper_bound(limit);
        param.set(param.value().min(limit));
    }
    let mut evidence = SiteEvidence::new(learnt, EP);
    if is_limited {
        training.optimize(&mut evidence, LIMITED_EVALUATIONS, "learning")?;
    }
    Ok(evidence.prior)
}

/// `start` with each sampled value within two standard deviations of its prior's median.
fn within_priors(mut start: Prior, sampled: &[SampledParam]) -> Prior {
    let mut params = start.params_mut();
    for SampledParam { indices, prior: LogNormal { median, sigma } } in sampled {
        let value = params[indices.start].value().clamp(median * (-2.0 * sigma).exp(), median * (2.0 * sigma).exp());
        params[indices.clone()].iter_mut().for_each(|param| param.set(value));
    }
    start
}

/// A model on the distinct rows. If hyperparameters are fixed, it leaves out those that the rest explain to rounding.
fn on_rows(prior: Prior, training: &Training<'_>, all: bool) -> Result<LowRank> {
    let (data, run) = (training.data, training.run());
    let points = if all {
        let firsts: Vec<usize> = InputGroups::new(data.x()).iter().map(|group| group[0]).collect();
        sparsegp_core::gather_rows(data.x(), &firsts)
    } else {
        Select::Greedy.choose(&prior, data, data.rows(), run)?
    };
    LowRank::on_points(prior, Approximation::Dtc, points.as_ref())
}

/// A Gaussian near the posterior of the whitened values: EP's where it applies.
fn first_guess(model: &LowRank, data: Data<'_>, run: &Run) -> Result<sparsegp_lowrank::engine::Solution> {
    let basis = model.basis(run)?;
    let evaluator = model.evaluator(&basis, run);
    if !model.prior.likelihood.has_gaussian_sites() {
        return evaluator.pseudo_target_statistics(data)?.solve(run);
    }
    let sites = SiteEvidence::new(model.prior.clone(), EP).into_sites(data, run)?;
    evaluator.site_statistics(data, &sites.precisions, sites.shifts.as_matrix())?.solve(run)
}

impl Estimator for Nuts {
    type Fitted = NutsGp;

    sparsegp_model::settings_accessors!();

    fn check_likelihood(&self, _likelihood: &AnyLikelihood) -> Result<()> {
        Ok(())
    }

    fn train(&self, training: &mut Training<'_>) -> Result<NutsGp> {
        let (data, run, latents) = (training.data, training.run(), training.prior.likelihood.latents());
        training.prior.check_observations(data)?;
        self.check(data, latents)?;
        let (prior, sampled) = self.hyperparameters(training)?;
        let model = on_rows(prior, training, !sampled.is_empty())?;
        let density = Density::new(model.clone(), data, first_guess(&model, data, run)?, sampled.clone(), run)?;

        let stage = run.start_stage("sampling", self.chains * (self.warmup + self.draws));
        let after_step = || stage.advance(1);
        let chains = map_tasks((0..self.chains).collect(), |chain| {
            let random = run.random(&format!("chain {chain}"));
            chain::sample(&density, (self.warmup, self.draws), self.acceptance, random, &after_step)
        });
        let (positions, diverged): (Vec<_>, Vec<bool>) =
            chains.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().unzip();

        let mut diagnostics = Diagnostics::new(self.chains, positions.len(), diverged.iter().filter(|&&it| it).count());
        let monitored = map_tasks(positions.iter().collect(), |position| density.compute_monitored_values(position));
        let monitored = monitored.into_iter().collect::<Result<Vec<_>>>()?;
        (0..monitored[0].len())
            .for_each(|k| diagnostics.include(&monitored.iter().map(|draw| draw[k]).collect::<Vec<_>>()));

        let mut whitened = Mat::zeros(model.size(), positions.len() * latents);
        for (draw, position) in positions.iter().enumerate() {
            whitened.as_mut().subcols_mut(draw * latents, latents).copy_from(density.whitened(position));
        }
        let priors: Vec<Prior> = positions.iter().filter_map(|at| Some(density.moved_model(at)?.prior)).collect();
        let (points, mut prior) = (model.points().unwrap_or_else(Mat::new), model.prior);
        for index in sampled.into_iter().flat_map(|param| param.indices) {
            let logs = priors.iter().map(|draw| draw.params()[index].value().ln());
            prior.params_mut()[index].set((logs.sum::<f64>() / priors.len() as f64).exp());
        }
        let mut report = training.finish(&prior);
        report.stop = match report.stop {
            _ if !diagnostics.converged() => Stop::Unsettled,
            Stop::NothingToLearn if !priors.is_empty() => Stop::Converged,
            learning => learning,
        };
        NutsGp::new(MixturePredictor::new(prior, points, Draws { whitened, priors }, run)?, diagnostics, report)
    }
}
