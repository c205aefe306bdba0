//! `auto`, which chooses another method from the data and the settings.

use sparsegp_core::Result;
use sparsegp_core::learn::Evaluation;
use sparsegp_exact::Exact;
use sparsegp_kernel::AnyKernel;
use sparsegp_model::Size;
use sparsegp_model::training::Training;

use super::inducing::{INDUCING_POINTS, SELECT, Z};
use super::{Capabilities, DynEstimator, InputLayout, Likelihoods, Method, MethodDescriptor, ObjectiveKind};
use crate::{Gp, Model};

/// Learning by EP takes about this many times the operations of learning the exact GP.
const EP_COST_RATIO: f64 = 20.0;

/// The capabilities are the most that a method it chooses can have.
pub static AUTO: MethodDescriptor = MethodDescriptor {
    name: "auto",
    label: "Automatic",
    non_gaussian_label: None,
    summary: "chooses the kernel, transforms, outliers and method from the data; for other likelihoods, ep and then svgp",
    size: Some(INDUCING_POINTS),
    objective: ObjectiveKind::None,
    capabilities: Capabilities {
        likelihoods: Likelihoods::Any,
        excluded_kernels: &[],
        layout: InputLayout::Any,
        inducing_points: true,
        joint: true,
        update: true,
        streaming_update: true,
        leave_one_out: true,
        mpi: true,
        stores_training_data: true,
    },
    options: &[SELECT, Z],
    engine: None,
    format_version: 1,
    is_sweep_default: false,
    plot_style: None,
    build: |gp| Ok(Box::new(AutoEstimator(gp.clone()))),
    cost: |gp, (rows, inputs)| gp.resolve_method(rows).cost(rows, inputs),
};

impl Gp {
    fn requires_points(&self) -> bool {
        self.size != Size::Auto || self.points.is_some() || !self.options.is_empty()
    }

    /// Returns true if, on one rank, the method is chosen by model selection.
    pub(crate) fn selects_method(&self) -> bool {
        self.method == Method::Auto && !self.requires_points() && self.settings.prior.likelihood.is_gaussian()
    }

    /// The method that will run on this many rows: never `auto`. Where held-out rows decide, it is the likeliest.
    pub fn method_for(&self, rows: usize) -> Method {
        if self.method != Method::Auto {
            return self.method;
        }
        let allows_dense = |budget| !self.requires_points() && rows <= Exact::estimate_max_rows(budget);
        let (likelihood, budget) = (&self.settings.prior.likelihood, self.settings.learning.budget);
        match likelihood.is_gaussian() {
            true if allows_dense(budget) => Method::Exact,
            true if self.requires_points() => Method::Vfe,
            true => Method::Vecchia,
            false if allows_dense(budget / EP_COST_RATIO) && likelihood.has_gaussian_sites() => Method::Ep,
            false => Method::Svgp,
        }
    }

    fn resolve_method(&self, rows: usize) -> Self {
        Self { method: self.method_for(rows), ..self.clone() }
    }
}

struct AutoEstimator(Gp);

impl AutoEstimator {
    fn select_estimator(&self, training: &Training<'_>) -> Result<Box<dyn DynEstimator>> {
        match training.data.communicator().ranks() {
            1 => self.0.resolve_method(training.data.rows()).build_estimator(),
            _ => Gp { method: Method::Vfe, ..self.0.clone() }.build_estimator(),
        }
    }
}

impl DynEstimator for AutoEstimator {
    fn default_kernel(&self, _inputs: usize) -> AnyKernel {
        AnyKernel::default()
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.select_estimator(training)?.differentiate(training)
    }

    fn train(&self, training: &mut Training<'_>) -> Result<Model> {
        self.select_estimator(training)?.train(training)
    }
}
