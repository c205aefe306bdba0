//! Regression on Nyström, random Fourier or sine features; for classes and counts, Laplace's method on the first two.

use std::ops::Bound::{Excluded, Included};

use sparsegp_core::{AsMatrix, Error, Result};
use sparsegp_kernel::Family;
use sparsegp_kernel::spectral::Frequencies;
use sparsegp_latent::LowRankLaplace;
use sparsegp_lowrank::{Approximation, FeatureMap, Hsgp, LowRank, Select};
use sparsegp_nystrom::Nystrom;
use sparsegp_rff::Rff;

use super::descriptor::{apply_option, wrap_estimator};
use super::inducing::{
    INDUCING_POINTS, LOW_RANK_CAPABILITIES, SELECT, Z, configure_points, estimate_cost, scale_for_likelihood,
};
use super::{
    Capabilities, Engine, LabelRule, Likelihoods, MethodDescriptor, ObjectiveKind, OptionDescriptor, OptionKind,
    OptionValue, SizeParameter, SweepGrid,
};
use crate::{Choices, Gp, Method};

/// The passes over the rows that Newton's method typically takes.
const NEWTON_PASSES: f64 = 10.0;

const FREQUENCIES: OptionDescriptor = OptionDescriptor {
    name: "frequencies",
    kind: OptionKind::Choice(|| Frequencies::ALL.iter().map(|choice| choice.name()).collect()),
    help: "How the frequencies are drawn",
    default: "orthogonal",
    requires_learning: false,
    label_rule: LabelRule::UnlessDefault,
    format_label: OptionValue::to_string,
};

const BOUNDARY_FACTOR: OptionDescriptor = OptionDescriptor {
    name: "boundary_factor",
    kind: OptionKind::Real(Excluded(1.0), Included(Hsgp::MAX_BOUNDARY_FACTOR)),
    help: "The width of the box over the range of the rows",
    default: "from the lengthscales and m",
    requires_learning: false,
    label_rule: LabelRule::WhenGiven,
    format_label: |value| format!("boundary factor {value}"),
};

impl Gp {
    fn build_rff(&self) -> Rff {
        let frequencies = self.options.get_choice(&FREQUENCIES).unwrap_or_default();
        Rff::from(self.settings.clone()).frequencies(frequencies).features(self.size)
    }

    /// The feature map of `nystrom` or `rff` for inputs like `x`, with the kernel's values kept.
    pub fn build_feature_map(&self, x: &(impl AsMatrix + ?Sized)) -> Result<FeatureMap> {
        self.build_estimator()?;
        if self.choices != Choices::default() {
            return Err(Error::Unsupported("a feature map has no targets from which to choose a kernel".into()));
        }
        match self.method {
            Method::Nystrom => configure_points::<Nystrom>(self).feature_map(x),
            Method::Rff => self.build_rff().feature_map(x),
            method => Err(Error::Unsupported(format!("{method} has no feature map; use nystrom or rff"))),
        }
    }
}

pub static NYSTROM: MethodDescriptor = MethodDescriptor {
    name: "nystrom",
    label: "Nyström",
    non_gaussian_label: Some("Nyström Laplace"),
    summary: "regression on Nyström features",
    size: Some(SizeParameter { counts: "landmarks", ..INDUCING_POINTS }),
    objective: ObjectiveKind::Approximate,
    capabilities: Capabilities {
        likelihoods: Likelihoods::LogConcave,
        streaming_update: true,
        ..LOW_RANK_CAPABILITIES
    },
    options: &[OptionDescriptor { default: "rpcholesky", ..SELECT }, OptionDescriptor { default: "reselect", ..Z }],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: true,
    plot_style: Some(2),
    build: |gp| match gp.settings.prior.likelihood.is_gaussian() {
        true => wrap_estimator(gp, configure_points::<Nystrom>(gp)),
        false => wrap_estimator(gp, configure_points::<LowRankLaplace>(gp)),
    },
    cost: |gp, shape| {
        scale_for_likelihood(gp, estimate_cost(gp, shape, Approximation::Dtc, Select::RpCholesky), NEWTON_PASSES)
    },
};

pub static RFF: MethodDescriptor = MethodDescriptor {
    name: "rff",
    label: "RFF",
    non_gaussian_label: Some("RFF Laplace"),
    summary: "regression on random Fourier features",
    size: Some(SizeParameter { counts: "features", is_limited_by_rows: false, sweep_grid: Some(SweepGrid::RANKS) }),
    objective: ObjectiveKind::Approximate,
    capabilities: Capabilities {
        likelihoods: Likelihoods::LogConcave,
        excluded_kernels: &[Family::Linear],
        inducing_points: false,
        ..LOW_RANK_CAPABILITIES
    },
    options: &[FREQUENCIES],
    engine: Some(Engine::LowRank),
    format_version: 1,
    is_sweep_default: true,
    plot_style: Some(3),
    build: |gp| {
        let (settings, frequencies) = (gp.settings.clone(), gp.options.get_choice(&FREQUENCIES).unwrap_or_default());
        match settings.prior.likelihood.is_gaussian() {
            true => wrap_estimator(gp, gp.build_rff()),
            false => wrap_estimator(gp, LowRankLaplace::from(settings).frequencies(frequencies).features(gp.size)),
        }
    },
    cost: |gp, shape| {
        scale_for_likelihood(
            gp,
            LowRank::cost(&gp.settings.prior.kernel, None, shape, gp.estimate_size()),
            NEWTON_PASSES,
        )
    },
};

pub static HSGP: MethodDescriptor = MethodDescriptor {
    name: "hsgp",
    label: "HSGP",
    non_gaussian_label: None,
    summary: "regression on sines on a box, for RBF and Matérn kernels on up to four inputs",
    size: Some(SizeParameter {
        counts: "basis functions",
        is_limited_by_rows: false,
        sweep_grid: Some(SweepGrid::RANKS),
    }),
    objective: ObjectiveKind::Approximate,
    capabilities: Capabilities {
        excluded_kernels: &[Family::RationalQuadratic, Family::Periodic, Family::Linear],
        inducing_points: false,
        ..LOW_RANK_CAPABILITIES
    },
    options: &[BOUNDARY_FACTOR],
    engine: Some(Engine::LowRank),
    format_version: 2,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| {
        let hsgp = Hsgp::from(gp.settings.clone()).functions(gp.size);
        wrap_estimator(gp, apply_option(hsgp, gp.options.get_real(&BOUNDARY_FACTOR), Hsgp::boundary_factor))
    },
    cost: |gp, shape| Hsgp::estimate_cost(shape, gp.estimate_size()),
};
