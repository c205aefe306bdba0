//! A low-rank method, and the steps that build and optimise a model of one size.

use std::time::Instant;

use sparsegp_core::{Result, Scales, check_memory};
use sparsegp_kernel::spectral::{FourierDraw, Frequencies, Sampler};
use sparsegp_model::training::Training;
use sparsegp_model::{Prior, Size};

use crate::engine::Scratch;
use crate::{Approximation, LowRank, Placement, Points};

/// The most evaluations of the hyperparameters alone, before the points start to move.
const WARMUP_EVALUATIONS: usize = 6;

/// The most rows on which starts are screened. No affordable m resolves a scale that only more rows would show.
pub(crate) const MAX_SCREEN_ROWS: usize = 16_384;

/// Where a model's basis functions come from.
#[derive(Clone, Copy, Debug)]
pub enum BasisConfig<'a> {
    /// Inducing points or landmarks.
    Points(&'a Points),
    /// This many Fourier features.
    Fourier(Size, Frequencies),
}

/// A low-rank method, as the engine sees it.
#[derive(Clone, Copy, Debug)]
pub struct LowRankTrainer<'a> {
    /// The treatment of residual variance.
    pub approximation: Approximation,
    /// The basis.
    pub basis: BasisConfig<'a>,
}

impl LowRankTrainer<'_> {
    /// A model of size m at `prior`, whose points do not move yet.
    pub fn model(&self, training: &mut Training<'_>, prior: Prior, m: usize) -> Result<LowRank> {
        let (data, run) = (training.data, training.run());
        if let Some(points) = training.points {
            return LowRank::on_points(prior, self.approximation, points);
        }
        match self.basis {
            BasisConfig::Fourier(_, frequencies) => {
                let bytes = 32.0 * m as f64 * (data.inputs() + 1) as f64;
                check_memory(bytes, || format!("a map of {m} Fourier features"), "use a smaller m")?;
                let mut sampler = Sampler::new(frequencies, run.random("frequencies"));
                let origin = Scales::of_split_inputs(data.x(), data.communicator()).input_mean;
                let draw = FourierDraw::new(&*prior.kernel, &origin, m, &mut sampler)?;
                Ok(LowRank::on_fourier_features(prior, draw))
            }
            BasisConfig::Points(Points { given: Some(points), .. }) => {
                LowRank::on_points(prior, self.approximation, points.as_ref())
            }
            BasisConfig::Points(points) => {
                let started = Instant::now();
                let chosen = points.select.choose(&prior, data, m, run)?;
                training.report.select_seconds += started.elapsed().as_secs_f64();
                training.record_cost(0, points.select.operations(data, m));
                LowRank::on_points(prior, self.approximation, chosen.as_ref())
            }
        }
    }

    /// As [`LowRankTrainer::model`] for a start that the exact GP found, with the noise raised by the residual
    /// variance of the basis.
    pub(crate) fn model_from_screening(&self, training: &mut Training<'_>, prior: &Prior, m: usize) -> Result<LowRank> {
        let mut model = self.model(training, prior.clone(), m)?;
        if prior.noise.is_fixed() || training.settings.learning.restarts <= 1 || !training.learns {
            return Ok(model);
        }
        // Fourier features give no residual variance; the default noise starts at a tenth of the targets' variance.
        let mut raise = 0.1 * training.prior.noise.value();
        if let BasisConfig::Points(_) = self.basis {
            let (sample, run) = (training.shuffle_rows(256), training.run());
            let (x, rows) = (sample.view().x(), sample.view().rows());
            let residual_variance = training.data.communicator().run_on_root(|| {
                Ok(model.evaluator(&model.basis(run)?, run).features(x, Scratch::new(rows, model.size()).block(rows)))
            })?;
            raise = (1.0 - self.approximation.alpha()) * (residual_variance.iter().sum::<f64>() / rows as f64);
        }
        model.prior.noise.set(prior.noise.value() + raise);
        Ok(model)
    }

    /// Learns within `evaluations`, and gives the value reached. Points move if the placement says so and there are
    /// rows that they do not cover.
    pub(crate) fn optimize(
        &self,
        training: &mut Training<'_>,
        mut model: LowRank,
        mut evaluations: usize,
        stage: &str,
    ) -> Result<(LowRank, f64)> {
        if self.moves_points(training, model.size()) {
            // Among thousands of coordinates, L-BFGS moves the few hyperparameters slowly. They are optimised first.
            let (before, warmup) = (training.report.evaluations, WARMUP_EVALUATIONS.min(evaluations / 3));
            if !model.moves_points() && model.prior.has_free_params() && warmup > 1 {
                training.optimize(&mut model, warmup, stage)?;
            }
            evaluations -= training.report.evaluations - before;
            model = model.with_free_points();
        }
        let value = training.optimize(&mut model, evaluations, stage)?;
        Ok((model, value))
    }

    pub(crate) fn gradient_operations(&self, training: &Training<'_>, m: usize) -> f64 {
        let approximation = matches!(self.basis, BasisConfig::Points(_)).then_some(self.approximation);
        LowRank::cost(&training.prior.kernel, approximation, (training.data.total_rows(), training.data.inputs()), m)
            .gradient_operations
    }

    /// Returns true if learning moves the m points: the placement asks for it, and they do not cover every row.
    pub fn moves_points(&self, training: &Training<'_>, m: usize) -> bool {
        matches!(self.basis, BasisConfig::Points(Points { placement: Placement::Optimize, .. }))
            && m < training.data.total_rows()
    }

    /// Returns true if learning chooses the points again.
    pub fn reselects_points(&self) -> bool {
        matches!(self.basis, BasisConfig::Points(Points { placement: Placement::Reselect, given: None, .. }))
    }
}
