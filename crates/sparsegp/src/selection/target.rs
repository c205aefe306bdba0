//! The model of one target: its outliers, and then its structure.

use std::f64::consts::TAU;

use sparsegp_core::{Data, Error, Parameters, Result, list_other_rows};
use sparsegp_model::training::Training;
use sparsegp_model::transform::Transform;

use super::candidate::{Candidate, Structure};
use super::choices::Scope;
use super::outliers::{Residuals, can_have_outliers};
use super::search::Search;

/// On fewer rows, some candidate would fit exactly by chance.
const MIN_ROWS: usize = 10;
/// The most searches for the structure. Each can reveal outliers that a worse model hid, or explain others.
const MAX_ROUNDS: usize = 3;
/// The most nats for each row that a target may lose by sharing hyperparameters.
const MAX_SHARING_LOSS: f64 = 0.02;

/// The best candidate for the rows that are not outliers.
pub struct TargetModel {
    pub candidate: Candidate,
    /// Sorted.
    pub outliers: Vec<usize>,
    search: Search,
}

impl TargetModel {
    /// Searches from the `base` structure, for the single target of `data`.
    pub fn select(data: Data<'_>, base: Structure, scope: Scope, training: &mut Training<'_>) -> Result<Self> {
        let search = Search::new(data, scope, training);
        let mut model = Self { candidate: search.fit_structure(base, training)?, outliers: Vec::new(), search };
        if data.rows() < MIN_ROWS {
            return Ok(model);
        }
        let seeks_outliers = scope.outliers && can_have_outliers(data) && model.candidate.score.is_finite();
        for round in 0..MAX_ROUNDS {
            let revised = match seeks_outliers.then(|| model.revise_outliers(data, scope, training)) {
                // A logarithm was chosen without some outlier that it cannot take, so that row must stay out.
                None | Some(Err(Error::OutsideDomain { .. })) => None,
                Some(revised) => revised?,
            };
            if revised.is_none() && round > 0 {
                break;
            }
            model = revised.unwrap_or(model);
            let structure = model.candidate.structure.clone();
            model.candidate = model.search.improve(model.candidate, training)?;
            if model.candidate.structure == structure && model.outliers.is_empty() {
                break;
            }
        }
        Ok(model)
    }

    /// The factor on the scale of `reference` with which its hyperparameters serve this target as well as its own do, less
    /// the nat that each of its own gains by chance.
    pub fn find_shared_scale(&self, reference: &Self, training: &Training<'_>) -> Result<Option<f64>> {
        let (own, transforms) = (&self.candidate, &self.candidate.structure.transforms);
        if *transforms != reference.candidate.structure.transforms || transforms.targets[0] != Transform::Identity {
            return Ok(None);
        }
        let mut shared = reference.candidate.prior.clone();
        shared.mean = own.prior.mean.clone();
        let [errors, own_errors] = [&shared, &own.prior].map(|prior| own.rows.list_errors(prior, training.run()));
        let (errors, own_errors) = (errors?, own_errors?);
        let square = errors.iter().map(|it| it.error.powi(2) / it.variance).sum::<f64>() / errors.len() as f64;
        let evidence: f64 = errors.iter().map(|it| -0.5 * ((TAU * square * it.variance).ln() + 1.0)).sum();
        let loss = own_errors.iter().map(|it| it.log_density).sum::<f64>() - evidence;
        let allowed = (own.prior.params().iter().filter(|it| it.is_independent()).count() as f64)
            .min(MAX_SHARING_LOSS * errors.len() as f64);
        Ok((square.is_normal() && loss < allowed).then(|| square.sqrt()))
    }

    /// The same structure, fitted without the sorted rows `outliers`: afresh, or from the present values.
    fn refit(
        &self,
        data: Data<'_>,
        outliers: Vec<usize>,
        (scope, restarts): (Scope, bool),
        training: &mut Training<'_>,
    ) -> Result<Self> {
        let search = Search::new(data.gather(&list_other_rows(data.rows(), &outliers)).view(), scope, training);
        let structure = self.candidate.structure.clone();
        let candidate = match restarts {
            true => search.fit_structure(structure, training)?,
            false => search
                .refine(search.build_candidate(structure, None, training)?.inherit_values(&self.candidate), training)?,
        };
        Ok(Self { candidate, outliers, search })
    }

    /// The model with the outliers that the present structure shows, if they are not the present ones.
    fn revise_outliers(&self, data: Data<'_>, scope: Scope, training: &mut Training<'_>) -> Result<Option<Self>> {
        let residuals = Residuals::new(&self.candidate, data, &self.outliers, training)?;
        let (mut flagged, mut is_distorted) = (residuals.list_flagged_rows(), residuals.is_distorted());
        if self.outliers.is_empty() && (flagged.is_empty() || !is_distorted && !residuals.has_gap()) {
            return Ok(None);
        }
        let mut refit_count = 0;
        let (trial, outliers) = loop {
            let trial = self.refit(
                data,
                flagged,
                (scope, is_distorted && self.candidate.structure.terms.len() == 1),
                training,
            )?;
            let residuals = Residuals::new(&trial.candidate, data, &trial.outliers, training)?;
            // Large outliers and their neighbors can hide smaller ones, which this fit has then seen.
            let outliers = residuals.list_outliers(&trial.candidate, data)?;
            let has_seen_outlier = outliers.iter().any(|row| trial.outliers.binary_search(row).is_err());
            refit_count += 1;
            if refit_count == MAX_ROUNDS || !(has_seen_outlier || residuals.is_distorted()) {
                break (trial, outliers);
            }
            (flagged, is_distorted) = (residuals.list_flagged_rows(), true);
        };
        if outliers == self.outliers {
            return Ok(None);
        }
        if outliers == trial.outliers {
            Ok(Some(trial))
        } else {
            trial.refit(data, outliers, (scope, false), training).map(Some)
        }
    }
}
