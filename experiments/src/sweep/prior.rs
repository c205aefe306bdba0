//! From a config's `[model]` to the library's priors.

use faer::MatRef;
use sparsegp::{Data, Estimator, Exact, Gp, Mean, Method, Prior, Run, Schema, Settings, parse_kernel};

use crate::config::{self, Config, Model, Named};
use crate::data::Rows;
use crate::error::Result;
use crate::results::Hyperparameters;

/// Returns true if a config's `kernel` leaves the choice to the data.
pub fn is_automatic(kernel: &str) -> bool {
    kernel.trim().eq_ignore_ascii_case("auto")
}

/// The baseline, if it refuses some of the kernels that model selection could choose.
pub fn find_restricting_baseline(config: &Config) -> Option<Method> {
    let baseline = config.sweep.baseline.as_ref().and_then(|Named(entry)| entry.find_builtin());
    baseline.filter(|method| !method.descriptor().capabilities.excluded_kernels.is_empty())
}

/// `prior` with the kernel that model selection chooses for the training rows, among those that the baseline takes.
pub fn select_kernel(config: &Config, prior: &Prior, train: &Rows, run: &Run) -> Result<Prior> {
    let gp = build_gp(find_restricting_baseline(config).unwrap_or_default(), &config.model)?;
    let (mut gp, mut chosen) = (gp.prior(prior.clone()), prior.clone());
    gp.settings.run = run.with_seed(config.seed);
    chosen.kernel = gp.select_kernel(Data::new(&train.x, &train.y)?)?;
    Ok(chosen)
}

/// The prior as the config wrote it, for the inputs of `schema`.
pub fn build_prior(model: &Model, kernel: &str, schema: &Schema) -> Result<Prior> {
    let mut prior = if is_automatic(kernel) { Prior::default() } else { Prior::new(schema.parse_kernel(kernel)?) };
    prior.mean = match model.mean {
        config::Mean::Zero => Mean::Zero,
        config::Mean::Constant => Mean::Constant,
        config::Mean::Linear => Mean::Linear,
    };
    prior.indicator_groups = schema.list_indicator_groups();
    prior.noise = model.noise.map(Into::into).unwrap_or_default();
    Ok(prior)
}

/// The prior with whatever it left open set from the data.
pub fn resolve_prior(prior: &Prior, x: MatRef<f64>, y: &[f64]) -> Result<Prior> {
    Ok(prior.resolve(Data::new(&x, y)?)?)
}

pub fn get_hyperparameters(prior: &Prior) -> Hyperparameters {
    Hyperparameters {
        kernel: prior.kernel.to_string(),
        noise: prior.noise.value(),
        learnt_from_rows: None,
        converged: None,
    }
}

pub fn set_hyperparameters(mut prior: Prior, values: &Hyperparameters) -> Result<Prior> {
    (prior.kernel, prior.noise) = (parse_kernel(&values.kernel)?, values.noise.into());
    Ok(prior)
}

/// A method with the learning options of `[model]`.
pub fn build_gp(method: Method, model: &Model) -> Result<Gp> {
    Ok(config::apply_options(Gp::new(method), &model.learning)?)
}

/// The config's kernels or, without any, the default for `inputs` inputs. Every method approximates the same GP, so if
/// one of them has a default kernel of its own, all take that.
pub fn list_kernels(Config { model, sweep, .. }: &Config, inputs: usize) -> Vec<String> {
    let methods = sweep.baseline.iter().chain(&*sweep.methods).filter_map(|Named(entry)| entry.find_builtin());
    let required = methods.map(|method| Gp::new(method).default_kernel(inputs)).find(|kernel| !kernel.is_unspecified());
    model.kernel.as_ref().map_or_else(|| vec![required.unwrap_or_default().to_string()], |kernels| kernels.to_vec())
}

/// What an exact GP learns from `learn_rows` of the training rows. Under other likelihoods it is EP, or else SVGP.
pub fn learn_shared(model: &Model, start: &Prior, train: &Rows, run: Run) -> Result<Hyperparameters> {
    let settings = Settings { run, prior: start.clone(), ..build_gp(Method::Exact, model)?.settings };
    let (prior, report) = if start.likelihood.is_gaussian() {
        Exact::from(settings).learn_on_subset(Data::new(&train.x, &train.y)?, model.learn_rows.get())?
    } else {
        let method = if start.likelihood.has_gaussian_sites() { Method::Ep } else { Method::Svgp };
        let (x, y) = train.first(model.learn_rows.get());
        let learnt = Gp { method, settings, ..Gp::default() }.fit(&x, y)?;
        (learnt.prior().clone(), learnt.report().clone())
    };
    Ok(Hyperparameters {
        learnt_from_rows: Some(report.rows),
        converged: Some(report.converged()),
        ..get_hyperparameters(&prior)
    })
}
