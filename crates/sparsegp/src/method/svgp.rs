//! SVGP, and the options of its optimizer.

use std::ops::Bound::{Excluded, Included};

use sparsegp_inducing::{Optimizer, Schedule, Svgp};
use sparsegp_lowrank::{Approximation, Select};

use super::descriptor::{apply_option, wrap_estimator};
use super::inducing::{
    INDUCING_POINTS, LOW_RANK_CAPABILITIES, SELECT, Z, configure_points, estimate_cost, scale_for_likelihood,
};
use super::{
    Capabilities, Engine, LabelRule, Likelihoods, MethodDescriptor, ObjectiveKind, OptionDescriptor, OptionKind,
    OptionValue,
};
use crate::format::count_of;

const BATCH: OptionDescriptor = OptionDescriptor {
    name: "batch",
    kind: OptionKind::Integer(1, usize::MAX),
    help: "Rows in a minibatch",
    default: "1024",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("batch {value}"),
};

const EPOCHS: OptionDescriptor = OptionDescriptor {
    name: "epochs",
    kind: OptionKind::Integer(0, usize::MAX),
    help: "Passes over the data while learning; fewer if it has converged and spent the budget",
    default: "until converged, within the budget",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} epochs"),
};

const STEPS: OptionDescriptor = OptionDescriptor {
    name: "steps",
    kind: OptionKind::Integer(0, usize::MAX),
    help: "Minibatch steps to take, even under fixed hyperparameters",
    default: "as for epochs",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| count_of(value.as_integer().unwrap_or_default(), "step"),
};

const CLOSING_PASS: OptionDescriptor = OptionDescriptor {
    name: "closing_pass",
    kind: OptionKind::Boolean,
    help: "Whether a last pass over all rows takes q to its optimum",
    default: "true unless steps is given",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| if *value == true.into() { "closing pass" } else { "no closing pass" }.into(),
};

const OPTIMIZER: OptionDescriptor = OptionDescriptor {
    name: "optimizer",
    kind: OptionKind::Choice(|| Optimizer::ALL.iter().map(|choice| choice.name()).collect()),
    help: "What moves q: natural gradients or Adam",
    default: "natural",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| value.to_string().replace("adam", "Adam"),
};

const LEARNING_RATE: OptionDescriptor = OptionDescriptor {
    name: "learning_rate",
    kind: OptionKind::Real(Excluded(0.0), Included(1.0)),
    help: "Adam's first learning rate",
    default: "0.03",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("rate {value}"),
};

const NATURAL_LEARNING_RATE: OptionDescriptor = OptionDescriptor {
    name: "natural_learning_rate",
    kind: OptionKind::Real(Excluded(0.0), Included(1.0)),
    help: "The first natural-gradient step of q",
    default: "0.2",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("natural rate {value}"),
};

const SCHEDULE: OptionDescriptor = OptionDescriptor {
    name: "schedule",
    kind: OptionKind::Choice(|| Schedule::ALL.iter().map(|choice| choice.name()).collect()),
    help: "How the learning rates fall",
    default: "adaptive",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: OptionValue::to_string,
};

pub static SVGP: MethodDescriptor = MethodDescriptor {
    name: "svgp",
    label: "SVGP",
    non_gaussian_label: None,
    summary: "the stochastic variational GP, on minibatches",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::LowerBound,
    capabilities: Capabilities {
        likelihoods: Likelihoods::Any,
        streaming_update: true,
        mpi: false,
        ..LOW_RANK_CAPABILITIES
    },
    options: &[
        SELECT,
        Z,
        BATCH,
        EPOCHS,
        STEPS,
        CLOSING_PASS,
        OPTIMIZER,
        LEARNING_RATE,
        NATURAL_LEARNING_RATE,
        SCHEDULE,
    ],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: true,
    plot_style: Some(4),
    build: |gp| {
        let svgp = apply_option(configure_points(gp), gp.options.get_integer(&BATCH), Svgp::batch);
        let svgp = apply_option(svgp, gp.options.get_integer(&EPOCHS), Svgp::epochs);
        let svgp = apply_option(svgp, gp.options.get_integer(&STEPS), Svgp::steps);
        let svgp = apply_option(svgp, gp.options.get_choice(&CLOSING_PASS), Svgp::closing_pass);
        let svgp = apply_option(svgp, gp.options.get_choice(&OPTIMIZER), Svgp::optimizer);
        let svgp = apply_option(svgp, gp.options.get_real(&LEARNING_RATE), Svgp::learning_rate);
        let svgp = apply_option(svgp, gp.options.get_real(&NATURAL_LEARNING_RATE), Svgp::natural_learning_rate);
        wrap_estimator(gp, apply_option(svgp, gp.options.get_choice(&SCHEDULE), Svgp::schedule))
    },
    cost: |gp, shape| scale_for_likelihood(gp, estimate_cost(gp, shape, Approximation::Vfe, Select::KMeans), 30.0),
};
