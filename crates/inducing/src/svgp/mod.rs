//! The stochastic variational GP (Hensman, Fusi and Lawrence 2013), whitened: u = L v with v ~ q.

mod batches;
mod elbo;
mod expectation;
mod large_counts;
mod learning;
mod natural_gradient;
mod non_conjugate;
mod schedule;
mod state;
mod streaming;
mod variational;

pub use elbo::Elbo;
pub use schedule::{Optimizer, Schedule};
use sparsegp_core::blocks::in_pool;
use sparsegp_core::learn::Evaluation;
use sparsegp_core::{Error, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::engine::SufficientStatistics;
use sparsegp_lowrank::{Approximation, BasisConfig, LowRank, LowRankGp, LowRankTrainer, Points, WithPoints};
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::training::Training;
use sparsegp_model::{Estimator, Settings};
pub use variational::Variational;

use self::batches::Batches;
use self::schedule::StepConfig;
use crate::collapsed::default_points;

/// SVGP, trained on shuffled minibatches. By default it takes natural gradients for q, and Adam for the hyperparameters and points.
///
/// A step on b rows takes about 5bm² + 5m³ operations, whatever n is. Learning stops by itself. The closing pass, an
/// epoch with natural-gradient steps of (batch ÷ rows seen) then takes q exactly to its optimum, which is VFE's.
///
/// It takes every [likelihood](Estimator::likelihood). Under the others the closing pass is repeated until
/// the ELBO stops rising. Large counts are learnt by whole passes too, unless a setting of the steps is given.
#[derive(Clone, Debug)]
pub struct Svgp {
    settings: Settings,
    points: Points,
    batch: usize,
    config: StepConfig,
}

impl From<Settings> for Svgp {
    fn from(settings: Settings) -> Self {
        Self { settings, points: default_points(), batch: 1024, config: StepConfig::DEFAULT }
    }
}

impl Svgp {
    /// SVGP with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Sets the rows per minibatch. The default is 1024.
    pub fn batch(self, rows: usize) -> Self {
        Self { batch: rows, ..self }
    }

    /// Sets the passes over the data while learning. It takes fewer only if it has converged and spent the budget.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.config.epochs = Some(epochs);
        self
    }

    /// Takes this many minibatch steps, in place of the budget and even if the hyperparameters are kept. The model is
    /// then as the last step left it, unless [`Svgp::closing_pass`] is set.
    pub fn steps(mut self, step_count: usize) -> Self {
        self.config.steps = Some(step_count);
        self
    }

    /// Sets whether q ends at its optimum for all rows, or as the last step left it.
    pub fn closing_pass(mut self, is_enabled: bool) -> Self {
        self.config.closing_pass = Some(is_enabled);
        self
    }

    /// Sets what moves q. The default is natural gradients.
    pub fn optimizer(mut self, optimizer: Optimizer) -> Self {
        self.config.optimizer = optimizer;
        self
    }

    /// Sets how the learning rates change. The default is adaptive.
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.config.schedule = schedule;
        self
    }

    /// Sets Adam's first learning rate, which for hyperparameters is in their logarithms. The default is 0.03.
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.config.learning_rate = rate;
        self
    }

    /// Sets the first natural-gradient step, as a fraction of the way to the batch's optimal q. The default is 0.2.
    pub fn natural_learning_rate(mut self, rate: f64) -> Self {
        self.config.natural_learning_rate = rate;
        self
    }

    fn build_trainer(&self) -> LowRankTrainer<'_> {
        LowRankTrainer { approximation: Approximation::Vfe, basis: BasisConfig::Points(&self.points) }
    }

    /// One epoch of natural-gradient steps. q's natural parameters are the engine's sums, and a step moves them
    /// towards one batch's sums scaled to all rows.
    fn run_closing_pass(&self, model: LowRank, training: &Training<'_>) -> Result<LowRankGp> {
        let (data, run) = (training.data, training.run());
        let basis = model.basis(run)?;
        // Any batch size ends at the same q, and each step handles m x m sums, so batches here are large beside m.
        let batch = self.batch.max(8 * basis.size());
        let (evaluator, mut batches) =
            (model.evaluator(&basis, run), Batches::new(data, batch, run.random("last epoch")));
        let (mut q, mut seen) = (SufficientStatistics::zeros(basis.size(), data.targets()), 0);
        while seen < data.rows() {
            let batch = batches.draw();
            let rows = batch.view().rows();
            seen += rows;
            let step = rows as f64 / seen as f64;
            q.scale_and_add(
                1.0 - step,
                &evaluator.compute_statistics(batch.view(), false)?,
                step * data.rows() as f64 / rows as f64,
            );
            run.report("closing pass", seen, data.rows(), None);
        }
        let report = training.finish(&model.prior);
        LowRankGp::from_statistics(model.prior, Approximation::Vfe, basis, q, true, report, run)
    }
}

impl WithPoints for Svgp {
    fn points_mut(&mut self) -> &mut Points {
        &mut self.points
    }
}

impl Estimator for Svgp {
    type Fitted = LowRankGp;

    sparsegp_model::settings_accessors!();

    fn check_likelihood(&self, _likelihood: &AnyLikelihood) -> Result<()> {
        Ok(())
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LowRankGp> {
        if self.batch == 0 {
            return Err(Error::setting("batch", "must be at least 1, got 0"));
        }
        self.config.check()?;
        let trainer = self.build_trainer();
        if !training.prior.likelihood.is_gaussian() {
            let model = trainer.start_on_pseudo_targets(training)?;
            return in_pool(f64::INFINITY, || non_conjugate::train(self, &trainer, model, training));
        }
        let model = trainer.start(training)?;
        in_pool(training.data.rows() as f64 * (model.size() as f64).powi(2), || {
            let iterate = learning::learn(self, &trainer, model, training)?;
            if self.config.has_closing_pass() {
                self.run_closing_pass(iterate.model, training)
            } else {
                iterate.build_gp(training.data, training.finish(&iterate.model.prior), training.run())
            }
        })
    }

    /// The ELBO on all rows with q at its optimum, where its gradient equals that with q held fixed.
    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        let (data, run) = (training.data, training.run());
        let (model, natural);
        if training.prior.likelihood.is_gaussian() {
            model = self.build_trainer().start(training)?;
            natural = model.evaluator(&model.basis(run)?, run).compute_statistics(data, false)?;
        } else {
            model = self.build_trainer().start_on_pseudo_targets(training)?;
            natural = non_conjugate::optimize_variational(&model, training, non_conjugate::FINAL_TOLERANCE)?.0;
        }
        let elbo = Elbo::estimate(&model, &Variational::from_natural(&natural, run)?, data, data.rows(), run)?;
        Ok(Evaluation { value: elbo.value, gradient: elbo.gradient, resolution: 0.0 })
    }
}
