//! The exact GP without its n x n matrix.

use std::ops::Bound::{Excluded, Included};

use sparsegp_kernel::Family;
use sparsegp_model::Settings;
use sparsegp_structured::{Cg, Kronecker, StateSpace, Toeplitz, WithIteration};

use super::descriptor::wrap_estimator;
use super::exact::EXACT_CAPABILITIES;
use super::{
    Capabilities, Engine, InputLayout, LabelRule, MethodDescriptor, ObjectiveKind, OptionDescriptor, OptionKind,
    SizeParameter,
};
use crate::Gp;

const TOLERANCE: OptionDescriptor = OptionDescriptor {
    name: "tolerance",
    kind: OptionKind::Real(Included(1e-14), Excluded(1.0)),
    help: "The relative residual of an iterative solve",
    default: "1e-6",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("tolerance {value}"),
};

const MAX_STEPS: OptionDescriptor = OptionDescriptor {
    name: "max_steps",
    kind: OptionKind::Integer(0, usize::MAX),
    help: "The steps after which an iterative solve fails",
    default: "5000",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("at most {value} steps"),
};

const PROBES: OptionDescriptor = OptionDescriptor {
    name: "probes",
    kind: OptionKind::Integer(0, 1024),
    help: "Random vectors that estimate the evidence: 0, or at least 2",
    default: "16",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} probes"),
};

/// The options of a grid, which apply only where it has too many gaps to factorise.
const GAP_OPTIONS: &[OptionDescriptor] =
    &[OptionDescriptor { default: "1e-10", ..TOLERANCE }, MAX_STEPS, OptionDescriptor { default: "8 or 16", ..PROBES }];

fn configure_iteration<E: From<Settings> + WithIteration>(gp: &Gp) -> E {
    let mut estimator = E::from(gp.settings.clone());
    let iteration = estimator.iteration_mut();
    iteration.tolerance = gp.options.get_real(&TOLERANCE);
    iteration.max_steps = gp.options.get_integer(&MAX_STEPS);
    iteration.probes = gp.options.get_integer(&PROBES);
    estimator
}

pub static CG: MethodDescriptor = MethodDescriptor {
    name: "cg",
    label: "CG",
    non_gaussian_label: None,
    summary: "the exact GP by conjugate gradients",
    size: Some(SizeParameter { counts: "preconditioner columns", is_limited_by_rows: true, sweep_grid: None }),
    objective: ObjectiveKind::Stochastic,
    capabilities: EXACT_CAPABILITIES,
    options: &[TOLERANCE, MAX_STEPS, PROBES],
    engine: Some(Engine::Structured),
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, configure_iteration::<Cg>(gp).rank(gp.size)),
    cost: |gp, (rows, inputs)| configure_iteration::<Cg>(gp).rank(gp.size).cost(rows, inputs),
};

pub static KRONECKER: MethodDescriptor = MethodDescriptor {
    name: "kronecker",
    label: "Kronecker",
    non_gaussian_label: None,
    summary: "the exact GP on a grid, for a product kernel",
    size: None,
    objective: ObjectiveKind::Stochastic,
    capabilities: Capabilities { layout: InputLayout::Grid, ..EXACT_CAPABILITIES },
    options: GAP_OPTIONS,
    engine: Some(Engine::Structured),
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, configure_iteration::<Kronecker>(gp)),
    cost: |gp, (rows, inputs)| configure_iteration::<Kronecker>(gp).cost(rows, inputs),
};

pub static TOEPLITZ: MethodDescriptor = MethodDescriptor {
    name: "toeplitz",
    label: "Toeplitz",
    non_gaussian_label: None,
    summary: "the exact GP on an evenly spaced series, for a stationary kernel",
    size: None,
    objective: ObjectiveKind::Stochastic,
    capabilities: Capabilities {
        excluded_kernels: &[Family::Linear],
        layout: InputLayout::Series,
        ..EXACT_CAPABILITIES
    },
    options: GAP_OPTIONS,
    engine: Some(Engine::Structured),
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, configure_iteration::<Toeplitz>(gp)),
    cost: |gp, (rows, inputs)| configure_iteration::<Toeplitz>(gp).cost(rows, inputs),
};

pub static STATE_SPACE: MethodDescriptor = MethodDescriptor {
    name: "state-space",
    label: "State space",
    non_gaussian_label: None,
    summary: "the exact GP on one input in linear time, for Matérn, periodic and linear kernels",
    size: None,
    objective: ObjectiveKind::Exact,
    capabilities: Capabilities {
        excluded_kernels: &[Family::Rbf, Family::RationalQuadratic],
        layout: InputLayout::OneInput,
        ..EXACT_CAPABILITIES
    },
    options: &[],
    engine: Some(Engine::StateSpace),
    format_version: 2,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, StateSpace::from(gp.settings.clone())),
    cost: |gp, (rows, _)| StateSpace::from(gp.settings.clone()).cost(rows),
};
