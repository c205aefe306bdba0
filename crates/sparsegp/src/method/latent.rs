//! The dense methods for classes, counts and outliers.

use sparsegp_latent::{Ep, Inference, Laplace, Nuts};

use super::descriptor::{apply_option, wrap_estimator};
use super::{
    Capabilities, Engine, InputLayout, LabelRule, Likelihoods, MethodDescriptor, ObjectiveKind, OptionDescriptor,
    OptionKind,
};
use crate::Gp;

const SITE_CAPABILITIES: Capabilities = Capabilities {
    likelihoods: Likelihoods::LogConcave,
    excluded_kernels: &[],
    layout: InputLayout::Any,
    inducing_points: false,
    joint: true,
    update: true,
    streaming_update: true,
    leave_one_out: false,
    mpi: false,
    stores_training_data: true,
};

const CHAINS: OptionDescriptor = OptionDescriptor {
    name: "chains",
    kind: OptionKind::Integer(1, 1000),
    help: "The number of chains",
    default: "4",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} chains"),
};

const DRAWS: OptionDescriptor = OptionDescriptor {
    name: "draws",
    kind: OptionKind::Integer(4, 1 << 24),
    help: "Draws that each chain keeps",
    default: "500",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("{value} draws"),
};

const WARMUP: OptionDescriptor = OptionDescriptor {
    name: "warmup",
    kind: OptionKind::Integer(20, 1 << 24),
    help: "Draws that each chain spends on tuning",
    default: "300",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("warmup {value}"),
};

const SAMPLE_HYPERPARAMETERS: OptionDescriptor = OptionDescriptor {
    name: "sample_hyperparameters",
    kind: OptionKind::Flag,
    help: "Sample the hyperparameters too, in place of learning them by ep",
    default: "false",
    requires_learning: true,
    label_rule: LabelRule::WhenGiven,
    format_label: |_| "sampled hyperparameters".into(),
};

fn configure_nuts(gp: &Gp) -> Nuts {
    let nuts = apply_option(Nuts::from(gp.settings.clone()), gp.options.get_integer(&CHAINS), Nuts::chains);
    let nuts = apply_option(nuts, gp.options.get_integer(&DRAWS), Nuts::draws);
    let nuts = apply_option(nuts, gp.options.get_integer(&WARMUP), Nuts::warmup);
    if gp.options.is_enabled(&SAMPLE_HYPERPARAMETERS) { nuts.sample_hyperparameters() } else { nuts }
}

pub static LAPLACE: MethodDescriptor = MethodDescriptor {
    name: "laplace",
    label: "Dense Laplace",
    non_gaussian_label: None,
    summary: "Laplace's method on all rows",
    size: None,
    objective: ObjectiveKind::Approximate,
    capabilities: SITE_CAPABILITIES,
    options: &[],
    engine: Some(Engine::Latent),
    format_version: 1,
    is_sweep_default: true,
    plot_style: None,
    build: |gp| wrap_estimator(gp, Laplace::from(gp.settings.clone())),
    cost: |gp, (rows, inputs)| Inference::Laplace.cost(&gp.settings.prior.kernel, rows, inputs),
};

pub static EP: MethodDescriptor = MethodDescriptor {
    name: "ep",
    label: "Dense EP",
    non_gaussian_label: None,
    summary: "expectation propagation on all rows",
    size: None,
    objective: ObjectiveKind::Approximate,
    capabilities: SITE_CAPABILITIES,
    options: &[],
    engine: Some(Engine::Latent),
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, Ep::from(gp.settings.clone())),
    cost: |gp, (rows, inputs)| Inference::Ep { damping: None }.cost(&gp.settings.prior.kernel, rows, inputs),
};

pub static NUTS: MethodDescriptor = MethodDescriptor {
    name: "nuts",
    label: "NUTS",
    non_gaussian_label: None,
    summary: "draws from the posterior, by the No-U-Turn sampler",
    size: None,
    objective: ObjectiveKind::None,
    capabilities: Capabilities {
        likelihoods: Likelihoods::Any,
        update: false,
        streaming_update: false,
        joint: false,
        ..SITE_CAPABILITIES
    },
    options: &[CHAINS, DRAWS, WARMUP, SAMPLE_HYPERPARAMETERS],
    engine: Some(Engine::Nuts),
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| wrap_estimator(gp, configure_nuts(gp)),
    cost: |gp, (rows, inputs)| configure_nuts(gp).cost(rows, inputs),
};
