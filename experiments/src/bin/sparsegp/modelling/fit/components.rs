//! A panel for each term of a kernel that is a sum.

use anyhow::{Context, Result};
use sparsegp::format::number;
use sparsegp::kernel::Family;
use sparsegp::tabular::TableFit;
use sparsegp::{AnyKernel, Component, Prediction, Transform};
use sparsegp_experiments::chart::{Axis, Panel, Series};

use super::input_axis::{SliceGrid, SliceOrigin};

const MAX_COMPONENTS: usize = 6;

/// The expression of a term without its arguments.
fn format_families(term: &AnyKernel) -> String {
    term.list_leaves().iter().fold(term.to_string(), |text, (leaf, _)| {
        let written = leaf.to_string();
        text.replacen(&written, written.split('(').next().unwrap_or_default(), 1)
    })
}

/// The period of a term whose only periodic factor has one.
fn find_period(term: &AnyKernel) -> Option<f64> {
    let leaves = term.list_leaves();
    let periods = leaves.iter().flat_map(|(_, leaf)| &leaf.arguments).filter(|(name, _)| *name == "period");
    match periods.flat_map(|(_, values)| *values).collect::<Vec<_>>()[..] {
        [period] => Some(period.value()),
        _ => None,
    }
}

/// The mean with its band. A band that would flatten the curve, as when terms can trade a large constant, is instead a
/// annotation for the title.
fn build_curve(grid: &SliceGrid, Component { mean, variance, .. }: Component) -> (Series, String) {
    let half_widths = || variance.iter().map(|variance| Prediction::Z_95 * variance.sqrt());
    let range = mean.iter().copied().fold(f64::MIN, f64::max) - mean.iter().copied().fold(f64::MAX, f64::min);
    if half_widths().all(|half_width| half_width > range) {
        return (grid.build_curve("Component", 1, mean), format!(", ± {}", number(half_widths().fold(0.0, f64::max))));
    }
    let band = grid.build_band(mean.iter().zip(half_widths()).map(|(mean, it)| (mean - it, mean + it)));
    (grid.build_curve("Component, and its 95% interval", 1, mean).band(band), String::new())
}

/// Each term along the input on which it depends most. There are none unless two terms are more than noise.
pub fn plot_components(fit: &TableFit, target: usize, origin: &SliceOrigin) -> Result<Vec<Panel>> {
    let (model, schema) = (&fit.file.model, &fit.file.schema);
    let Some((targets, part)) = model.list_parts().into_iter().find(|(targets, _)| targets.contains(&target)) else {
        return Ok(Vec::new());
    };
    let (prior, name) = (part.model.prior(), &schema.targets[target].name);
    let label = match (part.transforms.targets[target - targets.start], prior.likelihood.is_gaussian()) {
        (Transform::Log(_), _) => format!("ln({name})"),
        (_, false) => format!("{name} (latent)"),
        _ => name.clone(),
    };
    let mut terms: Vec<(usize, AnyKernel)> = prior.kernel.list_terms().into_iter().enumerate().collect();
    terms.retain(|(_, term)| term.list_leaves().iter().any(|(_, leaf)| leaf.family != Family::White));
    terms.truncate(if terms.len() > 1 { MAX_COMPONENTS } else { 0 });
    let plot_term = |(index, term): (usize, AnyKernel)| {
        let (distances, columns) = (term.input_distances(prior.input_std()), schema.list_input_columns());
        let get_relevance = |input: usize| prior.input_std()[columns[input].start] / distances[columns[input].start];
        let input =
            (0..columns.len()).rev().max_by(|&a, &b| get_relevance(a).total_cmp(&get_relevance(b))).unwrap_or(0);
        let period = find_period(&term);
        let grid = SliceGrid::new(fit, input, origin, period);
        let component = model.components(&grid.x)?.into_iter().find(|it| (it.target, it.term) == (target, index));
        let (curve, annotation) = build_curve(&grid, component.context("the model lacks a term of its kernel")?);
        let suffix =
            period.filter(|_| columns.len() == 1).map_or(String::new(), |it| format!(", period {}", number(it)));
        let title = format!("Component {}: {}{suffix}{annotation}", index + 1, format_families(&term));
        Ok(grid.build_panel(Axis::linear(&label)).title(title).series([curve]))
    };
    terms.into_iter().map(plot_term).collect()
}
