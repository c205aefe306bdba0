//! What a fit learnt, as Python dictionaries.

use pyo3::prelude::*;
use sparsegp::summary::TargetSummary;
use sparsegp::{AnyKernel, Transform};

/// A leaf of a kernel: its expression's name, and the values of each argument.
pub type LeafDescription = (String, Vec<(&'static str, Vec<f64>)>);

pub fn describe_leaves(kernel: &AnyKernel) -> Vec<LeafDescription> {
    let describe = |(kernel, leaf): (&dyn sparsegp::Kernel, sparsegp::kernel::Leaf<'_>)| {
        let name = kernel.to_string().split(['(', '[']).next().unwrap_or_default().to_owned();
        let list_values = |params: &[sparsegp::Param]| params.iter().map(|param| param.value()).collect();
        (name, leaf.arguments.iter().map(|&(name, params)| (name, list_values(params))).collect())
    };
    kernel.list_leaves().into_iter().map(describe).collect()
}

/// The model of one target.
#[derive(IntoPyObject)]
pub struct TargetDescription {
    method: &'static str,
    m: Option<usize>,
    kernel: String,
    leaves: Vec<LeafDescription>,
    noise: Option<f64>,
    relevance: Vec<f64>,
    transform: String,
    log_inputs: Vec<usize>,
}

impl From<TargetSummary> for TargetDescription {
    fn from(
        TargetSummary { method, size, kernel, noise, relevance, transform, log_inputs, .. }: TargetSummary,
    ) -> Self {
        let (leaves, transform) = (describe_leaves(&kernel), Transform::to_string(&transform));
        Self {
            method: method.name(),
            m: size,
            kernel: kernel.to_string(),
            leaves,
            noise,
            relevance,
            transform,
            log_inputs,
        }
    }
}

/// A model.
#[derive(IntoPyObject)]
pub struct ModelDescription {
    targets: Vec<TargetDescription>,
    likelihood: String,
    labels: Option<Vec<String>>,
    objective: Option<f64>,
    converged: bool,
    outliers: Vec<usize>,
}

impl From<&sparsegp::ModelFile> for ModelDescription {
    fn from(file: &sparsegp::ModelFile) -> Self {
        let (model, report) = (&file.model, file.model.report());
        let has_objective = model.method().descriptor().objective != sparsegp::method::ObjectiveKind::None;
        Self {
            targets: file.summarize().targets.into_iter().map(Into::into).collect(),
            likelihood: model.prior().likelihood.to_string(),
            labels: file.labels().map(|labels| labels.names().to_vec()),
            objective: has_objective.then_some(report.objective),
            converged: report.converged(),
            outliers: report.outliers.clone(),
        }
    }
}
