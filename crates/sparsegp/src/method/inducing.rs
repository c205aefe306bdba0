//! The methods on inducing points.

use std::ops::Bound::{Excluded, Included};

use sparsegp_inducing::{Dtc, Fitc, PowerEp, Vfe, VfeTight};
use sparsegp_lowrank::{Approximation, LowRank, Placement, Select, WithPoints};
use sparsegp_model::{Cost, Settings};

use super::descriptor::{apply_option, wrap_estimator};
use super::{
    Capabilities, Engine, InputLayout, LabelRule, Likelihoods, MethodDescriptor, ObjectiveKind, OptionDescriptor,
    OptionKind, SizeParameter, SweepGrid,
};
use crate::Gp;

pub const INDUCING_POINTS: SizeParameter =
    SizeParameter { counts: "inducing points", is_limited_by_rows: true, sweep_grid: Some(SweepGrid::RANKS) };

/// The capabilities of the two-pass engine on inducing points.
pub const LOW_RANK_CAPABILITIES: Capabilities = Capabilities {
    likelihoods: Likelihoods::Gaussian,
    excluded_kernels: &[],
    layout: InputLayout::Any,
    inducing_points: true,
    joint: true,
    update: true,
    streaming_update: false,
    leave_one_out: true,
    mpi: true,
    stores_training_data: false,
};

pub const SELECT: OptionDescriptor = OptionDescriptor {
    name: "select",
    kind: OptionKind::Choice(|| Select::ALL.iter().map(|choice| choice.name()).collect()),
    help: "How inducing points are chosen",
    default: "kmeans",
    requires_learning: false,
    label_rule: LabelRule::Always,
    format_label: |value| value.to_string().replace("kmeans", "k-means").replace("rpcholesky", "RP Cholesky"),
};

pub const Z: OptionDescriptor = OptionDescriptor {
    name: "z",
    kind: OptionKind::Choice(|| Placement::ALL.iter().map(|choice| choice.name()).collect()),
    help: "Whether learning moves the inducing points, chooses them again or keeps them",
    default: "optimize",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("z = {value}"),
};

const POWER: OptionDescriptor = OptionDescriptor {
    name: "power",
    kind: OptionKind::Real(Excluded(0.0), Included(1.0)),
    help: "The power, from vfe near 0 to fitc at 1",
    default: "0.5",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("power {value}"),
};

/// An estimator with the m, the given points and the options `select` and `z` of `gp`.
pub fn configure_points<E: From<Settings> + WithPoints>(gp: &Gp) -> E {
    let mut estimator = E::from(gp.settings.clone()).inducing(gp.size);
    let points = estimator.points_mut();
    points.given.clone_from(&gp.points);
    points.select = gp.options.get_choice(&SELECT).unwrap_or(points.select);
    points.placement = gp.options.get_choice(&Z).unwrap_or(points.placement);
    estimator
}

/// The cost of a method on inducing points. Choosing them adds to the memory, and not to the operations.
pub fn estimate_cost(gp: &Gp, shape: (usize, usize), approximation: Approximation, default_select: Select) -> Cost {
    let m = gp.estimate_size();
    let cost = LowRank::cost(&gp.settings.prior.kernel, Some(approximation), shape, m.min(shape.0));
    let select = gp.options.get_choice(&SELECT).unwrap_or(default_select);
    Cost { bytes: cost.bytes.max(if gp.points.is_some() { 0.0 } else { select.bytes(shape, m) }), ..cost }
}

/// The cost where a likelihood other than the Gaussian takes `passes` over the rows in place of one.
pub fn scale_for_likelihood(gp: &Gp, cost: Cost, passes: f64) -> Cost {
    if gp.settings.prior.likelihood.is_gaussian() {
        return cost;
    }
    Cost { operations: passes * cost.operations, gradient_operations: 3.0 * cost.gradient_operations, ..cost }
}

pub static FITC: MethodDescriptor = MethodDescriptor {
    name: "fitc",
    label: "FITC",
    non_gaussian_label: None,
    summary: "the fully independent training conditional",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::Approximate,
    capabilities: LOW_RANK_CAPABILITIES,
    options: &[SELECT, Z],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: true,
    plot_style: Some(1),
    build: |gp| wrap_estimator(gp, configure_points::<Fitc>(gp)),
    cost: |gp, shape| estimate_cost(gp, shape, Approximation::Fitc, Select::KMeans),
};

pub static DTC: MethodDescriptor = MethodDescriptor {
    name: "dtc",
    label: "DTC",
    non_gaussian_label: None,
    summary: "the deterministic training conditional",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::Approximate,
    capabilities: LOW_RANK_CAPABILITIES,
    options: &[SELECT, Z],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: false,
    plot_style: Some(6),
    build: |gp| wrap_estimator(gp, configure_points::<Dtc>(gp)),
    cost: |gp, shape| estimate_cost(gp, shape, Approximation::Dtc, Select::KMeans),
};

pub static VFE: MethodDescriptor = MethodDescriptor {
    name: "vfe",
    label: "VFE",
    non_gaussian_label: None,
    summary: "the variational free energy method, also called SGPR",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::LowerBound,
    capabilities: LOW_RANK_CAPABILITIES,
    options: &[SELECT, Z],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: true,
    plot_style: Some(0),
    build: |gp| wrap_estimator(gp, configure_points::<Vfe>(gp)),
    cost: |gp, shape| estimate_cost(gp, shape, Approximation::Vfe, Select::KMeans),
};

pub static VFE_TIGHT: MethodDescriptor = MethodDescriptor {
    name: "vfe-tight",
    label: "Tighter VFE",
    non_gaussian_label: None,
    summary: "vfe with a tighter bound",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::LowerBound,
    capabilities: LOW_RANK_CAPABILITIES,
    options: &[SELECT, Z],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: false,
    plot_style: Some(7),
    build: |gp| wrap_estimator(gp, configure_points::<VfeTight>(gp)),
    cost: |gp, shape| estimate_cost(gp, shape, Approximation::VfeTight, Select::KMeans),
};

pub static POWER_EP: MethodDescriptor = MethodDescriptor {
    name: "power-ep",
    label: "Power-EP",
    non_gaussian_label: None,
    summary: "power expectation propagation, between vfe and fitc",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::Approximate,
    capabilities: LOW_RANK_CAPABILITIES,
    options: &[SELECT, Z, POWER],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: false,
    plot_style: Some(8),
    build: |gp| wrap_estimator(gp, apply_option(configure_points(gp), gp.options.get_real(&POWER), PowerEp::power)),
    cost: |gp, shape| estimate_cost(gp, shape, Approximation::Fitc, Select::KMeans),
};
