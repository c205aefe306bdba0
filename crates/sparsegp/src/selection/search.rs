//! The greedy search for the model of one target.

use rand::seq::SliceRandom;
use sparsegp_core::{Data, Result};
use sparsegp_model::training::{ScreeningSet, TIE, Training};

use super::candidate::{Candidate, Structure, Term};
use super::choices::Scope;
use super::confirmation::{MAX_CONFIRMED_ROWS, RowErrors};
use super::proposals::{PROPOSALS, Proposal};

/// Up to this many rows, candidates are scored by their exact evidence.
pub const MAX_EXACT_ROWS: usize = 200;
/// Above that, by this many conditionals.
const CONDITIONALS: usize = 3072;
const NEIGHBORS: usize = 16;
/// A few neighbors cannot show both a cycle and the long range. So with a cycle, data of up to the first number of rows
/// are scored by the exact evidence of the second.
const MAX_ROWS_FOR_CYCLE_SUBSET: usize = 1000;
const CYCLE_SUBSET_ROWS: usize = 300;
/// The evaluations for every proposal, and then for the best.
const FIRST_EVALUATIONS: usize = 10;
const SECOND_EVALUATIONS: usize = 40;
/// A proposal goes on to its second round if it is within this many nats, and this many for each row.
const CONTENTION_MARGIN: f64 = 3.0;
const CONTENTION_MARGIN_PER_ROW: f64 = 0.01;
/// The gain for each row that a change must bring, beyond its penalty.
const MIN_GAIN_PER_ROW: f64 = 0.002;
/// A kind of change that loses by this many contention margins is not tried again.
const REJECTION_MARGINS: f64 = 2.0;
const MAX_ATTEMPTS: usize = 40;
/// No change is tried once less than this fraction of the budget is left.
const RESERVED_BUDGET_FRACTION: f64 = 0.5;

/// The rows of one target, and the sample on which all of its candidates are scored.
pub struct Search {
    pub scope: Scope,
    /// The rows in a random order and in their own units.
    all_rows: ScreeningSet,
    /// Those of them on which candidates are scored.
    rows: ScreeningSet,
    /// The unweighted rows that a sample of conditionals is worth, over all rows.
    efficiency: f64,
}

impl Search {
    pub fn new(data: Data<'_>, scope: Scope, training: &Training<'_>) -> Self {
        let mut order: Vec<usize> = (0..data.rows()).collect();
        order.shuffle(&mut training.run().random("selection"));
        let mut rows = ScreeningSet::exact(data.gather(&order));
        if data.rows() > MAX_EXACT_ROWS {
            rows = rows.sample_conditionals(CONDITIONALS, NEIGHBORS, training.run());
        }
        let weights =
            rows.conditionals().map(|sample| sample.weights.iter().map(|weight| weight * weight).sum::<f64>());
        Self {
            scope,
            efficiency: weights.map_or(1.0, |squares| data.rows() as f64 / squares),
            all_rows: rows.clone(),
            rows,
        }
    }

    /// The rows in their own units.
    pub fn data(&self) -> Data<'_> {
        self.all_rows.data()
    }

    fn count_effective_rows(&self) -> f64 {
        self.efficiency * self.rows.data().rows() as f64
    }

    /// A candidate at its starting values. It shares the latent rows of `relative` if it has the same transforms.
    pub fn build_candidate(
        &self,
        structure: Structure,
        relative: Option<&Candidate>,
        training: &Training<'_>,
    ) -> Result<Candidate> {
        let rows = match relative.filter(|relative| relative.structure.transforms == structure.transforms) {
            Some(relative) => relative.rows.clone(),
            None if structure.transforms.is_identity() => self.rows.clone(),
            None => self.rows.with_rows(structure.transforms.apply(self.rows.data())?),
        };
        Ok(Candidate { prior: structure.build_prior(&rows, training)?, structure, rows, score: f64::NEG_INFINITY })
    }

    /// What turns the evidence of the latent targets into that of the targets.
    fn sum_log_derivatives(&self, structure: &Structure) -> f64 {
        let (transforms, y) = (&structure.transforms, self.rows.data().y());
        let Some(sample) = self.rows.conditionals() else { return transforms.sum_log_derivatives(y) };
        let log_derivative = |position: u32| transforms.targets[0].differentiate(y[(position as usize, 0)]).ln();
        sample.positions.iter().zip(&sample.weights).map(|(&position, weight)| weight * log_derivative(position)).sum()
    }

    /// The best of `candidates` after some evaluations each; `None` if none could be evaluated.
    fn optimize(
        &self,
        mut candidates: Vec<Candidate>,
        evaluations: usize,
        stage: &str,
        training: &mut Training<'_>,
    ) -> Result<Option<(Candidate, bool)>> {
        let starts = candidates.iter().map(|it| (&it.rows, it.prior.clone())).collect();
        let optima = training.optimize_each(starts, evaluations, stage)?;
        let mut best: Option<(Candidate, bool)> = None;
        for (candidate, optimum) in candidates.drain(..).zip(optima) {
            let Some(optimum) = optimum else { continue };
            let evidence = self.efficiency * (optimum.value + self.sum_log_derivatives(&candidate.structure));
            let score = evidence - candidate.structure.compute_penalty(&optimum.prior, self.count_effective_rows());
            if best.as_ref().is_none_or(|(best, _)| score > best.score + TIE) {
                best = Some((Candidate { prior: optimum.prior, score, ..candidate }, optimum.stop.converged()));
            }
        }
        Ok(best)
    }

    /// The best hyperparameters for `structure`, from the usual restarts.
    pub fn fit_structure(&self, structure: Structure, training: &mut Training<'_>) -> Result<Candidate> {
        let mut start = self.build_candidate(structure, None, training)?;
        if start.prior.has_free_params() {
            start.prior = training.screen_starts_on(&start.rows, &start.prior)?.swap_remove(0);
        }
        self.refine(start, training)
    }

    /// `candidate` at the optimum near it.
    pub fn refine(&self, candidate: Candidate, training: &mut Training<'_>) -> Result<Candidate> {
        let refined = self.optimize(vec![candidate.clone()], SECOND_EVALUATIONS, "learning", training)?;
        Ok(refined.map_or(candidate, |(refined, _)| refined))
    }

    fn compute_contention_margin(&self) -> f64 {
        CONTENTION_MARGIN + CONTENTION_MARGIN_PER_ROW * self.count_effective_rows()
    }

    /// The best of the candidates that `proposal` makes from `best`, if it makes any and no alternative is better.
    fn find_best_proposed(
        &self,
        proposal: &Proposal,
        best: &Candidate,
        accepted: &[Structure],
        training: &mut Training<'_>,
    ) -> Result<Option<Candidate>> {
        let mut candidates = (proposal.propose)(self, best, training)?;
        // Only other values for the present structure may come again.
        candidates.retain(|it| it.structure == best.structure || !accepted.contains(&it.structure));
        let Some((proposed, has_converged)) = self.optimize(candidates, FIRST_EVALUATIONS, proposal.stage, training)?
        else {
            return Ok(None);
        };
        if let Some(propose) = proposal.alternatives {
            let alternative =
                self.optimize(propose(self, best, training)?, FIRST_EVALUATIONS, proposal.stage, training)?;
            if alternative.is_some_and(|(alternative, _)| alternative.score > proposed.score.max(best.score)) {
                return Ok(None);
            }
        }
        let needs_refinement = !has_converged && proposed.score > best.score - self.compute_contention_margin();
        Ok(Some(if needs_refinement { self.refine(proposed, training)? } else { proposed }))
    }

    fn needs_exact_evidence(&self, best: &Candidate) -> bool {
        let has_cycle = best.structure.terms.iter().any(|term| matches!(term, Term::Cycle { .. }));
        has_cycle && self.rows.conditionals().is_some() && self.data().rows() <= MAX_ROWS_FOR_CYCLE_SUBSET
    }

    /// Scores by the exact evidence from here on, and returns `best` with its score under that.
    fn change_to_exact_evidence(&mut self, mut best: Candidate, training: &mut Training<'_>) -> Result<Candidate> {
        let take_subset = |set: &ScreeningSet| {
            ScreeningSet::exact(set.data().block(0..CYCLE_SUBSET_ROWS.min(set.data().rows())).to_owned())
        };
        (self.rows, best.rows, self.efficiency) = (take_subset(&self.rows), take_subset(&best.rows), 1.0);
        self.refine(best, training)
    }

    /// A new `best` with the score that proposals must beat. Learning fits the values to one choice of neighbors, which
    /// inflates the score, so it starts again from new ones as each proposal does.
    fn rescore(&mut self, best: Candidate, training: &mut Training<'_>) -> Result<Candidate> {
        if self.needs_exact_evidence(&best) {
            return self.change_to_exact_evidence(best, training);
        }
        if self.data().rows() <= MAX_CONFIRMED_ROWS {
            return Ok(best);
        }
        let rescored = self.optimize(vec![best.clone()], FIRST_EVALUATIONS, "learning", training)?;
        Ok(rescored.map_or(best, |(rescored, _)| rescored))
    }

    /// Applies each kind of change that improves `best`, until none does.
    pub fn improve(&mut self, mut best: Candidate, training: &mut Training<'_>) -> Result<Candidate> {
        let reserve = RESERVED_BUDGET_FRACTION * training.settings.learning.budget;
        let (mut accepted, min_gain) = (vec![best.structure.clone()], MIN_GAIN_PER_ROW * self.count_effective_rows());
        // For each kind, how many structures had been accepted when it last failed.
        let mut failed_at: Vec<usize> =
            PROPOSALS.iter().map(|it| if (it.is_in_scope)(self.scope) { 0 } else { usize::MAX }).collect();
        let mut best_errors: Option<RowErrors> = None;
        for _ in 0..MAX_ATTEMPTS {
            let can_go_on = best.score.is_finite() && training.remaining_evaluations(reserve) > 0;
            let Some(kind) = failed_at.iter().position(|&count| count < accepted.len()).filter(|_| can_go_on) else {
                break;
            };
            let (proposal, rejection_margin) = (&PROPOSALS[kind], REJECTION_MARGINS * self.compute_contention_margin());
            failed_at[kind] = accepted.len();
            let Some(proposed) = self.find_best_proposed(proposal, &best, &accepted, training)? else { continue };
            if proposed.score > best.score + min_gain {
                let errors = RowErrors::new(&proposed, self.data(), training.run())?;
                let others =
                    best_errors.take().map_or_else(|| RowErrors::new(&best, self.data(), training.run()), Ok)?;
                if errors.confirms_gain_over(&others) {
                    accepted.push(proposed.structure.clone());
                    (best, best_errors) = (self.rescore(proposed, training)?, None);
                    continue;
                }
                best_errors = Some(others);
            }
            if !proposal.is_retried && (proposed.score - best.score).abs() > rejection_margin {
                failed_at[kind] = usize::MAX;
            }
        }
        Ok(best)
    }
}
