//! The methods that condition on neighbors.

use sparsegp_core::Result;
use sparsegp_vecchia::{MAX_NEIGHBORS, RowOrdering, Vecchia, Vif, WithNeighbors};

use super::descriptor::{apply_option, wrap_estimator};
use super::exact::EXACT_CAPABILITIES;
use super::inducing::{INDUCING_POINTS, SELECT, configure_points};
use super::{
    Capabilities, Engine, LabelRule, MethodDescriptor, ObjectiveKind, OptionDescriptor, OptionKind, SizeParameter,
    SweepGrid,
};
use crate::Gp;

const NEIGHBORS: OptionDescriptor = OptionDescriptor {
    name: "neighbors",
    kind: OptionKind::Integer(0, MAX_NEIGHBORS),
    help: "The earlier rows that each training row is conditioned on",
    default: "30",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} neighbors"),
};

const PREDICTION_NEIGHBORS: OptionDescriptor = OptionDescriptor {
    name: "prediction_neighbors",
    kind: OptionKind::Integer(0, MAX_NEIGHBORS),
    help: "The rows that each query is conditioned on",
    default: "4 times a training row's, and at most 256 more",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} to predict"),
};

const ORDERING: OptionDescriptor = OptionDescriptor {
    name: "ordering",
    kind: OptionKind::Choice(|| RowOrdering::ALL.iter().map(|choice| choice.name()).collect()),
    help: "The order in which training rows are conditioned",
    default: "maxmin",
    requires_learning: false,
    label_rule: LabelRule::UnlessDefault,
    format_label: |value| format!("{value} ordering"),
};

const CONDITIONALS: OptionDescriptor = OptionDescriptor {
    name: "conditionals",
    kind: OptionKind::Integer(1, usize::MAX),
    help: "About how many rows a step of learning samples, and then the reported evidence",
    default: "16384, and down to 2048 with many neighbors",
    requires_learning: true,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} conditionals"),
};

fn configure_neighbors<E: WithNeighbors>(gp: &Gp, estimator: E, neighbors: Option<usize>) -> E {
    let estimator = apply_option(estimator, neighbors, E::neighbors);
    let estimator = apply_option(estimator, gp.options.get_integer(&PREDICTION_NEIGHBORS), E::prediction_neighbors);
    let estimator = apply_option(estimator, gp.options.get_choice(&ORDERING), E::ordering);
    apply_option(estimator, gp.options.get_integer(&CONDITIONALS), E::conditionals)
}

fn configure_vecchia(gp: &Gp) -> Result<Vecchia> {
    Ok(configure_neighbors(gp, Vecchia::from(gp.settings.clone()), gp.size.given()?))
}

fn configure_vif(gp: &Gp) -> Vif {
    configure_neighbors(gp, configure_points(gp), gp.options.get_integer(&NEIGHBORS))
}

pub static VECCHIA: MethodDescriptor = MethodDescriptor {
    name: "vecchia",
    label: "Vecchia (m neighbors)",
    non_gaussian_label: None,
    summary: "Vecchia's approximation, which conditions on nearest neighbors",
    size: Some(SizeParameter { counts: "neighbors", is_limited_by_rows: true, sweep_grid: Some(SweepGrid::NEIGHBORS) }),
    objective: ObjectiveKind::Approximate,
    capabilities: EXACT_CAPABILITIES,
    options: &[PREDICTION_NEIGHBORS, ORDERING, CONDITIONALS],
    engine: Some(Engine::Vecchia),
    format_version: 2,
    is_sweep_default: true,
    plot_style: Some(10),
    build: |gp| wrap_estimator(gp, configure_vecchia(gp)?),
    cost: |gp, (rows, inputs)| configure_vecchia(gp).unwrap_or_default().cost(rows, inputs),
};

pub static VIF: MethodDescriptor = MethodDescriptor {
    name: "vif",
    label: "VIF",
    non_gaussian_label: None,
    summary: "inducing points, with Vecchia's approximation of their residual",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::Approximate,
    capabilities: Capabilities { inducing_points: true, ..EXACT_CAPABILITIES },
    options: &[SELECT, NEIGHBORS, PREDICTION_NEIGHBORS, ORDERING, CONDITIONALS],
    engine: Some(Engine::Vecchia),
    format_version: 2,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, configure_vif(gp)),
    cost: |gp, (rows, inputs)| configure_vif(gp).cost(rows, inputs),
};
