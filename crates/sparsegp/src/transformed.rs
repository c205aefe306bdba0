//! A model whose columns are transformed, or whose targets have separate GPs.

use std::ops::{Deref, Range};
use std::sync::Arc;

use sparsegp_core::{Data, OwnedData, Result, Run};
use sparsegp_model::transform::{Part, TransformedPredictor, Transforms};
use sparsegp_model::{Posterior, Report};

use crate::Model;
use crate::model::Fitted;

/// The model of some consecutive targets, in latent units.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FittedPart {
    /// The model of the latent rows.
    pub model: Model,
    /// The transforms of all inputs, and of its own targets.
    pub transforms: Transforms,
    /// What turns the model's objective into that of the targets in their own units.
    pub(crate) log_jacobian: f64,
}

impl FittedPart {
    /// The part whose `model` was fitted to the transformed `data`.
    pub(crate) fn new(model: Model, transforms: Transforms, data: Data<'_>) -> Self {
        let mut log_jacobian = transforms.sum_log_derivatives(data.y());
        data.communicator().sum([&mut log_jacobian]);
        // A subset's objective covers fewer rows.
        log_jacobian *= model.report().rows as f64 / data.total_rows() as f64;
        Self { model, transforms, log_jacobian }
    }

    /// The latent rows for its `targets` of `data`.
    pub(crate) fn transform_rows(&self, data: Data<'_>, targets: Range<usize>) -> Result<OwnedData> {
        let first_target = targets.start;
        self.transforms.apply(data.with_columns(data.x(), data.y().get(.., targets))).map_err(|mut error| {
            if let sparsegp_core::Error::OutsideDomain { what: "targets", column, .. } = &mut error {
                *column += first_target;
            }
            error
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TransformedGp {
    posterior: Posterior,
    pub parts: Arc<[FittedPart]>,
}

impl TransformedGp {
    pub fn with_run(&self, run: &Run) -> Self {
        Self { posterior: self.posterior.with_run(run), parts: self.parts.clone() }
    }
}

impl Deref for TransformedGp {
    type Target = Posterior;
    fn deref(&self) -> &Posterior {
        &self.posterior
    }
}

/// The first part's report, with the sum of the objectives and the worst of every sign of trouble.
fn merge_reports(parts: &[FittedPart]) -> Report {
    let mut merged = parts[0].model.report().clone();
    merged.objective = parts.iter().map(|part| part.model.report().objective + part.log_jacobian).sum();
    merged.objective_error = parts.iter().filter_map(|part| part.model.report().objective_error).reduce(f64::hypot);
    for report in parts[1..].iter().map(|part| part.model.report()) {
        merged.stop = if merged.converged() { report.stop } else { merged.stop };
        (merged.evaluations, merged.jitter) =
            (merged.evaluations.max(report.evaluations), merged.jitter.max(report.jitter));
        merged.noise_at_floor |= report.noise_at_floor;
    }
    merged
}

impl Model {
    /// The model of at least one part. A single part without transforms is its own model.
    pub(crate) fn from_parts(parts: Vec<FittedPart>) -> Result<Self> {
        if let [only] = &parts[..]
            && only.transforms.is_identity()
        {
            return Ok(only.model.clone());
        }
        let describe =
            |part: &FittedPart| Part { posterior: (*part.model).clone(), transforms: part.transforms.clone() };
        let predictor = TransformedPredictor::new(parts.iter().map(describe).collect());
        let (method, posterior) =
            (parts[0].model.method(), Posterior::new(Arc::new(predictor), merge_reports(&parts))?);
        Ok(Self::new(method, Fitted::Transformed(TransformedGp { posterior, parts: parts.into() })))
    }

    /// The engines' models behind this one, each with the targets that it predicts. There is one, without transforms,
    /// unless a column is transformed or the targets have their own hyperparameters.
    pub fn list_parts(&self) -> Vec<(Range<usize>, FittedPart)> {
        let Fitted::Transformed(gp) = &self.fitted else {
            let [inputs, targets] = [self.inputs(), self.target_columns()].map(|count| vec![Default::default(); count]);
            let part =
                FittedPart { model: self.clone(), transforms: Transforms { inputs, targets }, log_jacobian: 0.0 };
            return vec![(0..self.target_columns(), part)];
        };
        let locate = |end: &mut usize, part: &FittedPart| {
            let start = std::mem::replace(end, *end + part.transforms.targets.len());
            Some((start..*end, FittedPart { model: part.model.with_run(self.run()), ..part.clone() }))
        };
        gp.parts.iter().scan(0, locate).collect()
    }

    /// [`Model::update`] for each part.
    pub(crate) fn update_parts(&self, more: Data<'_>) -> Result<Self> {
        self.check_columns(more)?;
        let update = |(targets, part): (Range<usize>, FittedPart)| {
            let model =
                part.model.update(part.transform_rows(more, targets.clone())?.view().among(more.communicator()))?;
            let mut added = part.transforms.sum_log_derivatives(more.y().get(.., targets));
            more.communicator().sum([&mut added]);
            Ok(FittedPart { model, log_jacobian: part.log_jacobian + added, ..part })
        };
        Self::from_parts(self.list_parts().into_iter().map(update).collect::<Result<_>>()?)
    }
}
