//! How a report shows each method, from its descriptor.

use sparsegp::Method;
use sparsegp::method::{Likelihoods, MethodDescriptor, ObjectiveKind, SweepGrid};
use sparsegp_chart::{Colour, Line, Style};

use crate::results::Variant;

pub const EXACT: Style = Style::line(Colour::BLACK, Line::Solid).width(1.2);

/// `None` for a user's method.
fn find_descriptor(name: &str) -> Option<&'static MethodDescriptor> {
    Method::list_concrete().map(Method::descriptor).find(|descriptor| descriptor.name == name)
}

/// The indices of the styles whose colours no descriptor reserves, without end.
fn list_spare_styles() -> impl Iterator<Item = usize> {
    let reserved: Vec<usize> = Method::list_concrete().filter_map(|method| method.descriptor().plot_style).collect();
    let has_spare_colour = (0..Style::COLOURS).any(|colour| !reserved.contains(&colour));
    (0..).filter(move |index| !reserved.contains(&if has_spare_colour { index % Style::COLOURS } else { *index }))
}

/// The style of each of the library's regression methods, where all appear together.
pub fn method_style(method: Method) -> Style {
    let is_unstyled = |other: &Method| {
        let descriptor = other.descriptor();
        *other != Method::Exact
            && descriptor.plot_style.is_none()
            && descriptor.capabilities.likelihoods == Likelihoods::Gaussian
    };
    let mut spare = Method::list_concrete().filter(is_unstyled).zip(list_spare_styles());
    let index = method.descriptor().plot_style.or_else(|| Some(spare.find(|(other, _)| *other == method)?.1));
    index.map_or(EXACT, Style::nth)
}

/// A method looks the same in every sweep. Its further variants, and users' methods, take the styles whose colours are
/// the farthest from those in use.
pub fn assign_styles(variants: &[Variant]) -> Vec<Style> {
    let get_reserved = |variant: &Variant| {
        let plainest =
            variants.iter().filter(|other| other.name == variant.name).min_by_key(|other| other.options.len());
        let own = find_descriptor(&variant.name).and_then(|descriptor| descriptor.plot_style).map(Style::nth);
        if variant.label == variants[0].label {
            Some(EXACT)
        } else {
            own.filter(|_| plainest.is_some_and(|it| it.label == variant.label))
        }
    };
    let reserved: Vec<Option<Style>> = variants.iter().map(get_reserved).collect();
    let mut used: Vec<Style> = reserved.iter().flatten().copied().collect();
    reserved
        .into_iter()
        .map(|style| style.unwrap_or_else(|| *used.push_mut(Style::find_most_distinct(&used))))
        .collect()
}

/// The baseline's name as it reads within a sentence.
pub fn get_baseline_name(method: &str) -> String {
    let approximate = find_descriptor(method).filter(|descriptor| !descriptor.objective.is_exact());
    approximate.map_or("the exact GP".into(), |descriptor| descriptor.label.replace("Dense", "dense"))
}

/// Whether the method's m is a number of neighbors.
pub fn counts_neighbors(method: &str) -> bool {
    find_descriptor(method).and_then(|descriptor| descriptor.size?.sweep_grid) == Some(SweepGrid::NEIGHBORS)
}

/// Whether the method's objective is a collapsed variational bound, which only the Gaussian likelihood has.
pub fn is_collapsed_bound(method: &str) -> bool {
    find_descriptor(method).is_some_and(|descriptor| {
        descriptor.objective == ObjectiveKind::LowerBound
            && descriptor.capabilities.likelihoods == Likelihoods::Gaussian
    })
}
