//! The methods of one sweep.

use std::collections::BTreeSet;
use std::sync::Arc;

use sparsegp::format::join_words;
use sparsegp::method::{SizeParameter, SweepGrid};
use sparsegp::{AnyLikelihood, Method};

use super::builtin::BuiltinMethod;
use super::task::Task;
use crate::approximation::Approximation;
use crate::config::{Config, Grid, List, MethodEntry, Named, find_duplicate, to_config_string};
use crate::error::{Context, Result, bail, ensure};
use crate::progress::Progress;
use crate::results::Variant;

/// How the m of a user's method is swept.
const OWN_METHOD_SIZE: SizeParameter =
    SizeParameter { counts: "basis functions", is_limited_by_rows: true, sweep_grid: Some(SweepGrid::RANKS) };
/// The most rows on which NUTS is the baseline without being asked for.
const MAX_NUTS_BASELINE_ROWS: usize = 1000;

enum Engine {
    Builtin(Box<BuiltinMethod>),
    Own(Arc<dyn Approximation>),
}

/// A method with its options and label.
pub struct SweepMethod {
    pub variant: Variant,
    engine: Engine,
    /// Its own list of m.
    sizes: Option<BTreeSet<usize>>,
    /// Whether `[sweep] m` does not apply to it.
    pub ignores_listed_sizes: bool,
}

impl SweepMethod {
    pub fn approximation(&self) -> &dyn Approximation {
        match &self.engine {
            Engine::Builtin(builtin) => &**builtin,
            Engine::Own(own) => &**own,
        }
    }

    pub fn builtin(&self) -> Option<&BuiltinMethod> {
        match &self.engine {
            Engine::Builtin(builtin) => Some(builtin),
            Engine::Own(_) => None,
        }
    }

    fn get_size_parameter(&self) -> Option<SizeParameter> {
        match &self.engine {
            Engine::Builtin(builtin) => builtin.method().descriptor().size,
            Engine::Own(own) => own.has_size().then_some(OWN_METHOD_SIZE),
        }
    }

    fn get_grid(&self) -> Option<SweepGrid> {
        self.get_size_parameter()?.sweep_grid
    }

    /// The m to run at on `n` rows; for a method that uses every row, n.
    pub fn sizes(&self, config: &Config, n: usize) -> BTreeSet<usize> {
        let Some(SizeParameter { sweep_grid: Some(grid), is_limited_by_rows, .. }) = self.get_size_parameter() else {
            return [n].into();
        };
        let listed = config.sweep.m.as_ref().filter(|_| !self.ignores_listed_sizes);
        let listed = listed.map(|sizes| sizes.iter().map(|m| m.get()).collect());
        let mut sizes = self.sizes.clone().or(listed).unwrap_or_else(|| grid.list_sizes(n).into_iter().collect());
        sizes.retain(|&m| m <= n || !is_limited_by_rows);
        sizes
    }
}

/// Fills in what follows from the data: the kernel, the baseline and the methods, where the config names none.
pub fn apply_defaults(config: &mut Config, tasks: &[Task], progress: &dyn Progress) -> Result<()> {
    let (first, likelihood) = (&tasks[0].problem.id.dataset, &tasks[0].written.likelihood);
    let family = |likelihood: &AnyLikelihood| (likelihood.is_gaussian(), likelihood.has_gaussian_sites());
    if let Some(other) = tasks.iter().find(|task| family(&task.written.likelihood) != family(likelihood)) {
        let (name, theirs) = (&other.problem.id.dataset, &other.written.likelihood);
        bail!(Config, "\"{first}\" has the {likelihood} likelihood and \"{name}\" the {theirs}; sweep them separately");
    }
    if config.model.kernel.is_none() {
        let kernels: BTreeSet<String> = tasks.iter().map(|task| task.problem.id.kernel.clone()).collect();
        config.model.kernel = Some(List(kernels.into_iter().collect()));
    }
    if likelihood.is_gaussian() {
        return Ok(());
    }
    let (sweep, rows) = (&mut config.sweep, tasks.iter().map(|task| task.problem.id.n).max().unwrap_or(0));
    if sweep.baseline.is_none() && !likelihood.has_gaussian_sites() && rows > MAX_NUTS_BASELINE_ROWS && sweep.exact {
        progress
            .note(&format!("there is no baseline, as nuts is slow on {rows} rows; baseline = \"nuts\" runs it anyway"));
        sweep.exact = false;
    }
    let baseline = if likelihood.has_gaussian_sites() { Method::Ep } else { Method::Nuts };
    sweep.baseline.get_or_insert(Named(MethodEntry::named(baseline.name())));
    if to_config_string(&sweep.methods) == to_config_string(&Grid::default().methods) {
        sweep.methods = Grid::list_default_methods(likelihood);
    }
    config.model.likelihood = Some(likelihood.clone());
    Ok(())
}

/// The baseline, and then the listed methods.
fn list_entries(sweep: &Grid) -> Result<Vec<MethodEntry>> {
    let mut baseline = sweep.baseline.clone().map_or(MethodEntry::named(Method::Exact.name()), |Named(entry)| entry);
    let Some(method) = baseline.find_builtin().filter(|method| !method.has_size()) else {
        let (names, name) = (join_words(&Grid::list_baselines(), "or"), &baseline.name);
        bail!(Config, "`baseline` must be a method that uses every row ({names}), got \"{name}\"");
    };
    let is_exact = method.descriptor().objective.is_exact();
    // The baseline is always there, so listing it adds nothing but the options of a method that is not exact.
    let is_baseline = |entry: &MethodEntry| entry.find_builtin() == Some(if is_exact { Method::Exact } else { method });
    let (repeats, listed): (Vec<_>, Vec<_>) =
        sweep.methods.iter().map(|Named(entry)| entry.clone()).partition(is_baseline);
    if let Some(name) = repeats.iter().chain([&baseline]).find_map(|entry| entry.option_lists.keys().next()) {
        bail!(Config, "{method} is the baseline, of which there is one, so its `{name}` cannot be a list");
    }
    let listed: Vec<Vec<_>> = listed.iter().map(MethodEntry::list_variants).collect::<Result<_>>()?;
    if let Some(repeat) =
        repeats.into_iter().find(|entry| !is_exact && (!entry.options.is_empty() || entry.m.is_some()))
    {
        ensure!(
            baseline.options.is_empty(),
            Config,
            "give the options of {method} in `baseline` or in `methods`, not in both"
        );
        (baseline.options, baseline.m) = (repeat.options, repeat.m);
    }
    if is_exact && method != Method::Exact {
        baseline.label.get_or_insert(format!("{} by {method}", Method::Exact.descriptor().label));
    }
    Ok([baseline].into_iter().chain(listed.concat()).collect())
}

/// The exact GP or what stands for it, then the config's methods, then those of the user's that it does not list.
pub fn build_methods(config: &Config, own: Vec<Box<dyn Approximation>>) -> Result<Vec<SweepMethod>> {
    let own: Vec<Arc<dyn Approximation>> = own.into_iter().map(Into::into).collect();
    let names: Vec<String> = own.iter().map(|method| method.name()).collect();
    if let Some(name) = find_duplicate(names.iter().cloned().chain(Method::ALL.iter().map(Method::to_string))) {
        bail!(Config, "two methods are named \"{name}\"");
    }
    let mut entries = list_entries(&config.sweep)?;
    let is_listed = |name: &&String| config.sweep.methods.iter().any(|Named(entry)| entry.name == **name);
    entries.extend(names.iter().filter(|name| !is_listed(name)).map(|name| MethodEntry::named(name)));

    let build_method = |entry: &MethodEntry| {
        let (mut variant, engine) = match names.iter().position(|name| *name == entry.name) {
            Some(index) => {
                ensure!(entry.options.is_empty(), Config, "options are for the library's methods");
                ensure!(entry.m.is_none() || own[index].has_size(), Config, "`m` does not apply, since it has none");
                let variant = Variant { name: entry.name.clone(), label: entry.name.clone(), ..Variant::default() };
                (variant, Engine::Own(own[index].clone()))
            }
            None => {
                let builtin = BuiltinMethod::new(entry, &config.model, &names)?;
                (builtin.variant(), Engine::Builtin(Box::new(builtin)))
            }
        };
        variant.label = entry.label.clone().unwrap_or(variant.label);
        ensure!(!variant.label.trim().is_empty(), Config, "`label` is empty");
        let sizes = entry.m.as_ref().map(|sizes| sizes.iter().map(|m| m.get()).collect());
        Ok(SweepMethod { variant, engine, sizes, ignores_listed_sizes: false })
    };
    let methods =
        entries.iter().map(|entry| build_method(entry).with_context(|| format!("in `methods`, \"{}\"", entry.name)));
    let mut methods: Vec<SweepMethod> = methods.collect::<Result<_>>()?;
    // Where `[sweep] m` lists ranks, its values would be far too many neighbors.
    let lists_ranks =
        methods.iter().any(|method| method.sizes.is_none() && method.get_grid() == Some(SweepGrid::RANKS));
    for method in &mut methods {
        method.ignores_listed_sizes = lists_ranks && method.get_grid() == Some(SweepGrid::NEIGHBORS);
    }
    if let Some(label) = find_duplicate(methods.iter().map(|method| method.variant.label.clone())) {
        bail!(Config, "in `methods`: two are called \"{label}\"; remove one, or give each its own `label`");
    }
    Ok(methods)
}
