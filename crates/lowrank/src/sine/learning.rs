//! Learning in rounds: lay out a basis for the present values, learn in it, and repeat if they have outgrown it.

use sparsegp_core::learn::Objective;
use sparsegp_core::{Parameters, Result, Role};
use sparsegp_kernel::spectral::DensityTerm;
use sparsegp_model::Prior;
use sparsegp_model::training::{StartComparison, Trainer, Training};

use super::diagnosis::{MAX_RESIDUAL_RATIO, advise_size};
use super::evidence::{SineEvidence, estimate_step_operations, get_shared_noise, has_known_noise};
use super::layout::{Layout, broadcast_basis, estimate_rounding, list_sizes, measure_trimmed_ranges};
use super::sums::estimate_pass_operations;
use crate::LowRank;
use crate::rank::CANDIDATE_MARGIN;
use crate::trainer::MAX_SCREEN_ROWS;

const MAX_ROUNDS: usize = 6;
/// The least automatic m. A step of learning at this size takes about a millisecond.
const MIN_AUTO_SIZE: usize = 256;
/// An automatic m is at most this many times the rows, or else the second number.
const MAX_SIZE_PER_ROW: usize = 4;
const MAX_SIZE_FOR_FEW_ROWS: usize = 512;
/// The steps of learning that the budget must pay for at an automatic m.
const MIN_EVALUATIONS: usize = 100;
/// The evidence does not see prior variance that the basis lacks, so learning could raise that without limit. This
/// [penalty](SineEvidence::penalty_weight) prevents it, and is at most a tenth of a nat where the basis suffices.
const MAX_PENALTY_WEIGHT: f64 = 10.0;
/// Few rows say so little of the noise that the full penalty would inflate it.
const PENALTY_WEIGHT_PER_ROW: f64 = 0.02;
/// Only an input whose lengthscale is at least this many standard deviations can be ignored.
const MIN_IGNORED_LENGTHSCALE: f64 = 10.0;

/// The settings of one fit, with what its rounds need of the rows.
pub(super) struct SineTrainer {
    size: Option<usize>,
    boundary_factor: Option<f64>,
    ranges: Vec<[f64; 2]>,
    /// The screened start, or else the given one.
    start: Prior,
}

/// The geometric mean of the rows' noise variances.
fn compute_typical_noise(prior: &Prior, training: &Training<'_>) -> f64 {
    let (data, shared) = (training.data, get_shared_noise(prior));
    if !has_known_noise(data) {
        return shared;
    }
    let mut log_sum: f64 = data.noise().unwrap_or_default().iter().map(|known| (shared + known).ln()).sum();
    data.communicator().sum([&mut log_sum]);
    (log_sum / data.total_rows() as f64).exp()
}

/// The ratio of residual variance to noise that costs about `size_tolerance` nats a row.
fn get_tolerance_ratio(training: &Training<'_>) -> f64 {
    2.0 * training.settings.learning.size_tolerance
}

/// The residual variance at that ratio.
fn compute_tolerance(prior: &Prior, training: &Training<'_>) -> f64 {
    get_tolerance_ratio(training) * compute_typical_noise(prior, training)
}

/// Makes each term ignore the inputs along which it varies by less than the tolerance. Sines would need some ten times
/// as many functions to represent a constant along one.
fn ignore_flat_inputs(prior: &mut Prior, training: &Training<'_>) -> Result<()> {
    let tolerance = compute_tolerance(prior, training);
    for term in DensityTerm::list(&*prior.kernel, training.data.inputs())? {
        let mut flat_indices = Vec::new();
        for lengthscale in &term.lengthscales {
            let distance = prior.input_std()[lengthscale.input] / lengthscale.value;
            let is_flat = distance * MIN_IGNORED_LENGTHSCALE < 1.0
                && 2.0 * term.variance * (1.0 - term.compute_correlation(distance)) < tolerance;
            let is_shared = term.lengthscales.iter().filter(|it| it.param_index == lengthscale.param_index).count() > 1
                || prior.indicator_groups.iter().any(|group| group.contains(&lengthscale.input));
            let is_free = !prior.params()[lengthscale.param_index].is_fixed();
            if training.data.communicator().all(is_flat && is_free && !is_shared) {
                flat_indices.push(lengthscale.param_index);
            }
        }
        for &index in flat_indices.iter().filter(|_| flat_indices.len() < term.lengthscales.len()) {
            let param = prior.params_mut().swap_remove(index);
            param.set(DensityTerm::IGNORED_LENGTHSCALE);
            param.fix();
        }
    }
    Ok(())
}

impl SineTrainer {
    /// Screens the starts, if the fit learns.
    pub fn new(size: Option<usize>, boundary_factor: Option<f64>, training: &mut Training<'_>) -> Result<Self> {
        let start = training.screen_starts(MAX_SCREEN_ROWS)?.swap_remove(0);
        Ok(Self { size, boundary_factor, ranges: measure_trimmed_ranges(training.data), start })
    }

    fn describe_layout<'a>(&'a self, terms: &'a [DensityTerm]) -> Layout<'a> {
        Layout { terms, ranges: &self.ranges, boundary_factor: self.boundary_factor }
    }

    /// The least m from `min_size` that is within the tolerance, or else the largest that the budget allows.
    fn select_size(
        &self,
        layout: &Layout<'_>,
        prior: &Prior,
        min_size: usize,
        training: &Training<'_>,
    ) -> Result<usize> {
        let (data, tolerance) = (training.data, compute_tolerance(prior, training));
        let is_allowed = |&size: &usize| {
            size <= MAX_SIZE_FOR_FEW_ROWS.max(MAX_SIZE_PER_ROW * data.total_rows())
                && training.remaining_evaluations(estimate_step_operations(prior, data, size)) >= MIN_EVALUATIONS
                && LowRank::check_fits(size).is_ok()
        };
        let select = || {
            let max_size = list_sizes(min_size).take_while(is_allowed).last().unwrap_or(min_size);
            let smaller_sizes = list_sizes(min_size).take_while(|&size| size < max_size);
            Ok(vec![layout.find_size(smaller_sizes, tolerance).unwrap_or(max_size) as f64])
        };
        Ok(data.communicator().run_on_root(select)?[0] as usize)
    }

    /// The objective in the best basis for `prior`, with the residual variance that this leaves.
    fn lay_out(&self, mut prior: Prior, min_size: usize, training: &Training<'_>) -> Result<(SineEvidence, f64)> {
        let data = training.data;
        if training.learns {
            ignore_flat_inputs(&mut prior, training)?;
        }
        let terms = DensityTerm::list(&*prior.kernel, data.inputs())?;
        let layout = self.describe_layout(&terms);
        let size =
            self.size.map_or_else(|| self.select_size(&layout, &prior, min_size.max(MIN_AUTO_SIZE), training), Ok)?;
        let (features, mut residual) = layout.build_features(size);
        let mut basis = features.basis().clone();
        broadcast_basis(&mut basis, data.communicator())?;
        data.communicator().broadcast([&mut residual]);
        let penalty_weight = MAX_PENALTY_WEIGHT.min(PENALTY_WEIGHT_PER_ROW * data.total_rows() as f64);
        Ok((SineEvidence::new(prior, basis, if training.learns { penalty_weight } else { 0.0 }), residual))
    }

    /// The m that the start needs, if `evidence` has too few functions for it and predicts clearly worse; otherwise 0.
    /// Learning in too small a basis takes fine structure for noise, so the learnt values alone would not show that.
    fn find_screened_size(&self, evidence: &SineEvidence, training: &Training<'_>) -> Result<usize> {
        let mut start = self.start.clone();
        ignore_flat_inputs(&mut start, training)?;
        let (terms, size) = (DensityTerm::list(&*start.kernel, self.ranges.len())?, evidence.basis.indices.len());
        let (layout, noise) = (self.describe_layout(&terms), compute_typical_noise(&start, training));
        let communicator = training.data.communicator();
        if communicator.all(layout.find_size([size].into_iter(), MAX_RESIDUAL_RATIO * noise).is_some()) {
            return Ok(0);
        }
        let margin = CANDIDATE_MARGIN * training.settings.learning.size_tolerance;
        let mut comparison = StartComparison::new(std::slice::from_ref(&start), MAX_SCREEN_ROWS, training);
        if comparison.list_better_starts(&evidence.prior, margin, training)?.is_empty() {
            return Ok(0);
        }
        Ok(communicator.run_on_root(|| Ok(vec![advise_size(&layout, size, noise) as f64]))?[0] as usize)
    }
}

/// The rows determine the noise, but only about m coefficients determine the kernel. Longer steps in its parameters
/// even out the curvature that L-BFGS sees.
fn scale_steps(evidence: &mut SineEvidence, row_count: usize) {
    let step = (row_count as f64 / evidence.basis.indices.len().max(MIN_AUTO_SIZE) as f64).sqrt().max(1.0);
    evidence
        .params_mut()
        .into_iter()
        .filter(|param| param.role() != Role::Noise)
        .for_each(|param| param.set_step(step));
}

impl Trainer for SineTrainer {
    type Objective = SineEvidence;

    fn build_objective(&self, training: &mut Training<'_>, prior: &Prior) -> Result<SineEvidence> {
        let (mut evidence, residual) = self.lay_out(prior.clone(), 0, training)?;
        if training.learns && !prior.noise.is_fixed() {
            // In this basis, what the start explained by higher frequencies is noise.
            evidence.prior.noise.set(prior.noise.value() + residual.min(training.prior.noise.value()));
        }
        Ok(evidence)
    }

    /// From a start whose residual variance exceeds the noise, the penalty can drive the signal variance to zero. Such a
    /// start competes with the given one, at the cost of another pass.
    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        let residual = self.lay_out(self.start.clone(), 0, training)?.1;
        let is_represented = residual <= compute_typical_noise(&self.start, training);
        let competes = training.settings.learning.restarts > 1 && !training.data.communicator().all(is_represented);
        Ok(std::iter::once(self.start.clone()).chain(competes.then(|| training.prior.clone())).collect())
    }

    fn refine(&self, training: &mut Training<'_>, mut evidence: SineEvidence, _: usize) -> Result<SineEvidence> {
        if !training.learns_prior() {
            return Ok(evidence);
        }
        let data = training.data;
        for round in 1..=MAX_ROUNDS {
            let size = evidence.basis.indices.len();
            training.record_cost(0, estimate_pass_operations((data.total_rows(), data.inputs()), size));
            scale_steps(&mut evidence, data.total_rows());
            let max_evaluations = training.final_evaluations(evidence.operations(data));
            training.optimize(&mut evidence, max_evaluations, &format!("learning, m = {size}"))?;
            let features = evidence.build_features()?;
            let excess = features.compute_corner_residual() - estimate_rounding(&features);
            let ratio_sum = evidence.compute_statistics(&features, data, 1, training.run())?.residual_variance;
            // Another pass is due only if the basis misses the tolerance, and a new one would gain, by a factor of two.
            let suffices = ratio_sum <= 2.0 * get_tolerance_ratio(training) * data.total_rows() as f64
                && excess <= MAX_RESIDUAL_RATIO * compute_typical_noise(&evidence.prior, training);
            if round == MAX_ROUNDS || data.communicator().all(suffices || excess <= 0.0) {
                break;
            }
            let (next, residual) = self.lay_out(evidence.prior.clone(), size, training)?;
            if data.communicator().all(excess <= 2.0 * residual) {
                break;
            }
            evidence = next;
        }
        evidence.basis.screened_size = self.find_screened_size(&evidence, training)?;
        Ok(evidence)
    }
}
