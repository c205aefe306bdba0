//! The library's own methods, behind the trait that users' methods implement.

use std::sync::Arc;

use sparsegp::method::{Engine, LabelRule, OptionDescriptor};
use sparsegp::{Cost, Estimator, Gp, Method, OptionValue, Placement, Prior, Run, Size};

use super::observer::{RunObserver, wrap_posterior};
use super::prior::build_gp;
use crate::approximation::{Approximation, Fitted, Job};
use crate::config::{self, MethodEntry, Model, Protocol};
use crate::error::{Result, bail, ensure};
use crate::results::Variant;

/// The options that the key of a saved run always has, set or not.
const KEYED_OPTIONS: [&str; 6] = ["select", "z", "frequencies", "power", "batch", "epochs"];

pub struct BuiltinMethod(Gp);

impl BuiltinMethod {
    /// `others` are the names of users' methods, for suggestions.
    pub fn new(entry: &MethodEntry, model: &Model, others: &[String]) -> Result<Self> {
        let Some(method) = entry.find_builtin() else {
            let names: Vec<&str> = others.iter().map(String::as_str).chain(Method::list_names(|_| true)).collect();
            let suggestion = config::suggest_nearest(&entry.name, names.iter().copied());
            bail!(Config, "no such method; there are {}{suggestion}", names.join(", "));
        };
        let mut gp = build_gp(method, model)?;
        for (&name, value) in &entry.options {
            let option = method.find_option(name)?;
            // Spelling out a default must not make a different run.
            if option.is_redundant(value) {
                continue;
            }
            let moves_points = name == "z" && *value != Placement::Keep.name().into();
            ensure!(
                model.hyperparameters == Protocol::Own || !(option.requires_learning || moves_points),
                Config,
                "`{name}` needs hyperparameters = \"own\"; other protocols keep the hyperparameters and inducing points"
            );
            gp = gp.option(name, value.clone())?;
        }
        let likelihood = model.likelihood.clone().unwrap_or_default();
        method.check_likelihood(&likelihood)?;
        ensure!(entry.m.is_none() || method.has_size(), Config, "`m` does not apply, since it uses every row");
        Ok(Self(gp.likelihood(likelihood)))
    }

    pub fn method(&self) -> Method {
        self.0.method
    }

    /// Whether it fits by MCMC, which is slow even on few rows.
    pub fn is_sampled(&self) -> bool {
        self.0.method.descriptor().engine == Some(Engine::Nuts)
    }

    fn has_inducing_points(&self) -> bool {
        self.0.method.descriptor().capabilities.inducing_points
    }

    /// Its label names the choice of inducing points, since that is often all that sets two curves apart.
    pub fn variant(&self) -> Variant {
        let (descriptor, options) = (self.0.method.descriptor(), &self.0.options);
        let get_shown = |option: &OptionDescriptor| {
            let default = (option.label_rule == LabelRule::Always).then(|| OptionValue::from(option.default));
            options.get(option).cloned().or(default)
        };
        let shown = descriptor.options.iter().filter_map(|option| Some((option.format_label)(&get_shown(option)?)));
        let given = descriptor.options.iter().filter_map(|option| options.get(option).map(option.format_label));
        let title = descriptor.get_label(&self.0.settings.prior.likelihood).to_owned();
        Variant {
            name: self.name(),
            label: [title].into_iter().chain(shown).collect::<Vec<_>>().join(", "),
            select: descriptor.get_option("select").and_then(get_shown).map(|select| select.to_string()),
            options: given.collect(),
        }
    }

    fn configured(&self, prior: &Prior, m: usize) -> Gp {
        let size = if self.0.method.has_size() { Size::Fixed(m) } else { Size::Auto };
        self.0.clone().size(size).prior(prior.clone())
    }

    pub fn cost(&self, prior: &Prior, (rows, inputs): (usize, usize), m: usize) -> Cost {
        self.configured(prior, m).cost(rows, inputs)
    }

    /// About how many operations learning takes, given those of one gradient.
    pub fn learning_operations(&self, gradient: f64) -> f64 {
        // The exact GP learns only hyperparameters; others have many inducing points to move as well.
        let default_evaluations = if self.has_inducing_points() { 500.0 } else { 60.0 };
        let learning = &self.0.settings.learning;
        let allowed = learning.max_evals.map_or((learning.budget / gradient).max(30.0), |max_evals| max_evals as f64);
        gradient * allowed.min(default_evaluations)
    }
}

impl Approximation for BuiltinMethod {
    fn name(&self) -> String {
        self.0.method.to_string()
    }

    fn settings(&self) -> String {
        let options = self.0.options.iter().map(|(name, value)| (name, value.clone())).collect();
        config::to_config_string(&config::to_stored_options(&options, &KEYED_OPTIONS))
    }

    fn fit(&self, job: &Job) -> Result<Fitted> {
        let (mut gp, observer) = (self.configured(job.prior, job.m), Arc::new(RunObserver::new(job, self.0.method)));
        gp.settings.run = Run { seed: job.seed, observer: Some(observer.clone()) };
        let model = if job.learn { gp.fit(&job.x, job.y)? } else { gp.condition(&job.x, job.y)? };
        let model = model.with_run(job.run);
        let (report, mut fitted) = (model.report(), wrap_posterior(&model, self.0.method));
        if let Some(low_rank) = model.as_low_rank().cloned() {
            fitted.features = Some(Box::new(move |x| Ok(low_rank.features(&x)?)));
        }
        if fitted.objective.is_some() {
            fitted.trace = observer.take_objectives();
        }
        fitted.prior = Some(model.prior().clone());
        fitted.inducing_points = model.inducing_points().map(|points| points.to_owned());
        fitted.converged = Some(report.converged());
        fitted.evaluations = (job.learn || report.evaluations > 0).then_some(report.evaluations);
        fitted.jitter = Some(report.jitter);
        fitted.select_seconds = self.has_inducing_points().then_some(report.select_seconds);
        fitted.model = Some(model);
        Ok(fitted)
    }
}
