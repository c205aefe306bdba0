//! The exact GP, on all rows or on a random subset.

use sparsegp_exact::{Exact, Subset};
use sparsegp_model::DenseEvidence;

use super::descriptor::wrap_estimator;
use super::{
    Capabilities, Engine, InputLayout, Likelihoods, MethodDescriptor, ObjectiveKind, SizeParameter, SweepGrid,
};

/// The capabilities of an exact GP on stored rows, however it is computed.
pub const EXACT_CAPABILITIES: Capabilities = Capabilities {
    likelihoods: Likelihoods::Gaussian,
    excluded_kernels: &[],
    layout: InputLayout::Any,
    inducing_points: false,
    joint: true,
    update: true,
    streaming_update: false,
    leave_one_out: true,
    mpi: false,
    stores_training_data: true,
};

pub static EXACT: MethodDescriptor = MethodDescriptor {
    name: "exact",
    label: "Exact GP",
    non_gaussian_label: None,
    summary: "the exact GP, by Cholesky factorisation",
    size: None,
    objective: ObjectiveKind::Exact,
    capabilities: EXACT_CAPABILITIES,
    options: &[],
    engine: Some(Engine::Exact),
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, Exact::from(gp.settings.clone())),
    cost: |gp, (rows, inputs)| DenseEvidence::cost(&gp.settings.prior.kernel, rows, inputs),
};

pub static SUBSET: MethodDescriptor = MethodDescriptor {
    name: "subset",
    label: "Subset",
    non_gaussian_label: None,
    summary: "the exact GP on m random rows",
    size: Some(SizeParameter { counts: "rows", is_limited_by_rows: true, sweep_grid: Some(SweepGrid::RANKS) }),
    objective: ObjectiveKind::Subset,
    capabilities: EXACT_CAPABILITIES,
    options: &[],
    engine: Some(Engine::Exact),
    format_version: 1,
    is_sweep_default: true,
    plot_style: Some(5),
    build: |gp| wrap_estimator(gp, Subset::from(gp.settings.clone()).rows(gp.size)),
    cost: |gp, (rows, inputs)| DenseEvidence::cost(&gp.settings.prior.kernel, gp.estimate_size().min(rows), inputs),
};
