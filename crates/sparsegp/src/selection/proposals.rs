//! The table of changes that the search tries on its best model.

use sparsegp_core::{Cycle, Parameters, Quantiles, Result, Role, Scales};
use sparsegp_kernel::Family;
use sparsegp_model::training::Training;
use sparsegp_model::transform::Transform;

use super::candidate::{Candidate, SMOOTHNESS, Structure, Term};
use super::choices::Scope;
use super::logarithms::{build_input_logarithm, is_skewed, list_target_logarithms};
use super::search::Search;

/// The most inputs whose logarithms are tried one at a time, beside all together.
const MAX_SINGLE_LOGARITHMS: usize = 3;
/// A second scale needs this many rows for each of its lengthscales.
const MIN_ROWS_PER_SCALE: usize = 30;
/// The factor between the starting lengthscales of two scales.
const SCALE_RATIO: f64 = 8.0;
/// An input is unused if its standardized lengthscale is this many times the shortest.
const UNUSED_RATIO: f64 = 30.0;
/// On fewer rows, screening has seen enough of them to find every input that is of use.
const MIN_ROWS_FOR_UNUSED_INPUTS: usize = 2000;
const MAX_CYCLES: usize = 2;
/// A cycle's period is at most this many standard deviations of its input: about three cycles in the range.
const MAX_PERIOD_IN_STDS: f64 = 1.2;

/// The periods over which a cycle's shape starts to drift. Learning can lengthen that, but hardly sees a need to shorten it.
const DRIFT_PERIODS: f64 = 30.0;

/// The candidates near the best one.
type Propose = fn(&Search, &Candidate, &Training<'_>) -> Result<Vec<Candidate>>;

/// One kind of change.
pub struct Proposal {
    /// The name of the stage in progress reports.
    pub stage: &'static str,
    pub is_in_scope: fn(Scope) -> bool,
    pub propose: Propose,
    /// Simpler explanations of the same gain, which its best candidate must also beat.
    pub alternatives: Option<Propose>,
    /// Whether it is tried again after other changes, even if it failed by far.
    pub is_retried: bool,
}

/// Earlier changes are tried first. Transforms lead, since the best kernel depends on them, and a trend comes last, since
/// it extrapolates with more confidence than a long scale does.
pub static PROPOSALS: &[Proposal] = &[
    Proposal {
        stage: "trying the target's logarithm",
        is_in_scope: |it| it.transform,
        propose: transform_target,
        alternatives: None,
        is_retried: false,
    },
    Proposal {
        stage: "trying logarithms of inputs",
        is_in_scope: |it| it.log_inputs,
        propose: transform_inputs,
        alternatives: None,
        is_retried: false,
    },
    Proposal {
        stage: "trying a shared lengthscale",
        is_in_scope: |it| it.kernel,
        propose: share_lengthscales,
        alternatives: None,
        is_retried: false,
    },
    Proposal {
        stage: "trying a cycle",
        is_in_scope: |it| it.allows(Family::Periodic),
        propose: add_cycle,
        // Rows that cluster along an input have peaks too, and a cycle would then stand in for a short scale.
        alternatives: Some(add_short_scale),
        is_retried: false,
    },
    Proposal {
        stage: "trying other smoothness",
        is_in_scope: |it| it.kernel,
        propose: change_smoothness,
        alternatives: None,
        is_retried: true,
    },
    Proposal {
        stage: "trying unused inputs",
        is_in_scope: |it| it.kernel,
        propose: restore_inputs,
        alternatives: None,
        is_retried: false,
    },
    Proposal {
        stage: "trying two scales",
        is_in_scope: |it| it.kernel,
        propose: add_scale,
        alternatives: None,
        is_retried: false,
    },
    Proposal {
        stage: "trying a trend",
        is_in_scope: |it| it.allows(Family::Linear),
        propose: add_trend,
        alternatives: None,
        is_retried: false,
    },
];

/// `best` with a change to its structure, at the starting values of a new fit.
fn restructure(
    search: &Search,
    best: &Candidate,
    training: &Training<'_>,
    change: impl FnOnce(&mut Structure),
) -> Result<Candidate> {
    let mut structure = best.structure.clone();
    change(&mut structure);
    search.build_candidate(structure, Some(best), training)
}

/// The starts after a change of transforms: the values of `best`, which may now be far off, and the `fresh` ones.
fn list_transformed_starts(fresh: Candidate, best: &Candidate) -> Vec<Candidate> {
    let inherited = fresh.clone().inherit_values(best);
    if best.structure.terms.len() > 1 { vec![inherited] } else { vec![inherited, fresh] }
}

fn transform_target(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    let transforms = match best.structure.transforms.targets[0] {
        Transform::Identity => list_target_logarithms(&Quantiles::of_column(search.data().y().col(0))),
        _ => vec![Transform::Identity],
    };
    let list_starts = |transform| {
        let fresh = restructure(search, best, training, |it| it.transforms.targets[0] = transform)?;
        Ok(list_transformed_starts(fresh, best))
    };
    Ok(transforms.into_iter().map(list_starts).collect::<Result<Vec<_>>>()?.concat())
}

fn transform_inputs(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    let is_open = |&input: &usize| {
        let has_cycle =
            best.structure.terms.iter().any(|term| matches!(*term, Term::Cycle { input: own, .. } if own == input));
        best.structure.transforms.inputs[input] == Transform::Identity && !has_cycle
    };
    let columns =
        (0..search.data().inputs()).filter(is_open).map(|k| (k, Quantiles::of_column(search.data().x().col(k))));
    let skewed: Vec<_> =
        columns.filter(|(_, it)| is_skewed(it)).map(|(k, it)| (k, build_input_logarithm(&it))).collect();
    let singles = skewed.chunks(1).filter(|_| (2..=MAX_SINGLE_LOGARITHMS).contains(&skewed.len()));
    let list_starts = |changes: &[(usize, Transform)]| {
        let change = |it: &mut Structure| changes.iter().for_each(|&(k, log)| it.transforms.inputs[k] = log);
        Ok(list_transformed_starts(restructure(search, best, training, change)?, best))
    };
    Ok(singles.chain(skewed.chunks(usize::MAX)).map(list_starts).collect::<Result<Vec<_>>>()?.concat())
}

fn share_lengthscales(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    let is_shrunk = best.prior.params().iter().any(|it| it.role() == Role::Lengthscale && it.pooling() > 0.0);
    if !is_shrunk || best.structure.is_isotropic || best.structure.terms.len() > 1 {
        return Ok(Vec::new());
    }
    Ok(vec![restructure(search, best, training, |it| it.is_isotropic = true)?])
}

fn change_smoothness(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    let mut candidates = Vec::new();
    for (index, term) in best.structure.terms.iter().enumerate() {
        let Some(level) = SMOOTHNESS.iter().position(|&family| *term == Term::Radial(family)) else { continue };
        for other in (0..SMOOTHNESS.len()).filter(|&it| it.abs_diff(level) == 1 && search.scope.allows(SMOOTHNESS[it]))
        {
            // A rougher kernel needs a longer lengthscale for the same correlation nearby.
            let factor = 1.6_f64.powi(level as i32 - other as i32);
            let candidate =
                restructure(search, best, training, |it| it.terms[index] = Term::Radial(SMOOTHNESS[other]))?;
            candidates.push(candidate.inherit_values(best).adjust(index, Role::Lengthscale, |value, _| value * factor));
        }
    }
    Ok(candidates)
}

/// Shortens the lengthscales that are too long to have a gradient. An input that was of no use to a smoother kernel, or
/// on fewer rows, may be of use now.
fn restore_inputs(search: &Search, best: &Candidate, _training: &Training<'_>) -> Result<Vec<Candidate>> {
    let params = best.prior.params();
    let lengthscales = params[..search.data().inputs()].iter().filter(|param| param.is_independent());
    let ratios = || lengthscales.clone().map(|param| param.value() / param.typical());
    let limit = UNUSED_RATIO * ratios().fold(f64::INFINITY, f64::min);
    if search.data().rows() < MIN_ROWS_FOR_UNUSED_INPUTS || ratios().all(|ratio| ratio < limit) {
        return Ok(Vec::new());
    }
    let restored = 2.0 * ratios().filter(|&ratio| ratio < limit).fold(0.0, f64::max);
    Ok(vec![best.clone().adjust(0, Role::Lengthscale, |value, typical| value.min(restored * typical))])
}

fn add_scale(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    let (terms, data) = (&best.structure.terms, search.data());
    if terms[1..].iter().any(|term| matches!(term, Term::Radial(_)))
        || data.rows() < MIN_ROWS_PER_SCALE * best.prior.count_distinct_inputs()
    {
        return Ok(Vec::new());
    }
    let (first, last) = (best.prior.params(), terms.len());
    let (variance, noise) = (first[data.inputs()].value(), best.prior.noise.value());
    let build_start = |first_term: Term, factor: f64, added_variance: f64| -> Result<Candidate> {
        let candidate = restructure(search, best, training, |it| {
            it.terms[0] = first_term;
            it.terms.push(Term::Radial(if factor > 1.0 { Family::Matern52 } else { Family::Matern12 }));
        });
        let mut candidate = candidate?.inherit_values(best).adjust(last, Role::Variance, |_, _| added_variance);
        let mut params = candidate.prior.kernel.params_mut();
        let lengthscales = params.iter_mut().rev().skip(1).take(data.inputs()).rev().zip(&first);
        for (param, first) in lengthscales.filter(|(param, _)| !param.is_fixed()) {
            let (typical, scaled) = (param.typical(), factor * first.value());
            param.set(scaled.clamp(if factor > 1.0 { 0.5 * typical } else { 0.0 }, SCALE_RATIO * typical));
        }
        Ok(candidate)
    };
    let shrink_first = |candidate: Candidate, variance: f64, factor: f64| {
        candidate.adjust(0, Role::Variance, |_, _| variance).adjust(0, Role::Lengthscale, |value, _| factor * value)
    };
    // The new term takes what was noise, or it takes the long range from the first. Along one input, what a trend
    // leaves is usually small and rough.
    let shorter = build_start(terms[0], SCALE_RATIO.recip(), noise.max(1e-4 * variance))?;
    let longer = shrink_first(build_start(terms[0], SCALE_RATIO, variance)?, 0.1 * variance, 0.5);
    if data.inputs() > 1 {
        return Ok(vec![shorter, longer]);
    }
    let over_rough = build_start(Term::Radial(Family::Matern12), 0.5 * SCALE_RATIO, 4.0 * variance)?;
    Ok(vec![shorter, longer, shrink_first(over_rough, (10.0 * noise).min(0.1 * variance), SCALE_RATIO.recip())])
}

fn add_short_scale(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    Ok(add_scale(search, best, training)?.into_iter().take(1).collect())
}

fn add_trend(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    if best.structure.terms.contains(&Term::Trend) {
        return Ok(Vec::new());
    }
    let candidate = restructure(search, best, training, |it| it.terms.push(Term::Trend))?;
    Ok(vec![candidate.inherit_values(best).adjust(0, Role::Variance, |value, _| 0.5 * value)])
}

/// Along the most relevant input: the highest significant peak of the periodogram, and the most significant.
fn add_cycle(search: &Search, best: &Candidate, training: &Training<'_>) -> Result<Vec<Candidate>> {
    let get_period = |term: &Term| if let Term::Cycle { period, .. } = *term { Some(period) } else { None };
    let known: Vec<f64> = best.structure.terms.iter().filter_map(get_period).collect();
    let is_numeric = |(input, _): &(usize, f64)| !best.prior.indicator_groups.iter().any(|it| it.contains(input));
    let relevance =
        best.prior.relevance().into_iter().enumerate().filter(is_numeric).max_by(|a, b| a.1.total_cmp(&b.1));
    let Some((input, _)) = relevance.filter(|_| known.len() < MAX_CYCLES) else { return Ok(Vec::new()) };
    let is_harmonic = |cycle: &Cycle| {
        known.iter().map(|period| period / cycle.period).any(|ratio| (ratio - ratio.round()).abs() < 0.02 * ratio)
    };
    let mut cycles = Scales::of(best.rows.data(), &best.prior.mean).find_cycles(input);
    let max_period = MAX_PERIOD_IN_STDS * best.prior.input_std()[input];
    cycles.retain(|cycle| cycle.significance > 1.0 && cycle.period < max_period && !is_harmonic(cycle));
    let most_significant = cycles.iter().map(|cycle| cycle.significance).fold(0.0, f64::max);
    let (mut candidates, last) = (Vec::new(), best.structure.terms.len());
    for (_, cycle) in cycles.iter().enumerate().filter(|(rank, it)| *rank == 0 || it.significance == most_significant) {
        let mut candidate =
            restructure(search, best, training, |it| it.terms.push(Term::Cycle { input, period: cycle.period }))?
                .inherit_values(best)
                .adjust(last, Role::Lengthscale, |_, typical| (10.0 * typical).min(DRIFT_PERIODS * cycle.period))
                .adjust(last, Role::Variance, |_, _| cycle.amplitude.powi(2));
        // The first term may have been following the cycle, with a short lengthscale and hardly any noise.
        if !candidate.prior.noise.is_fixed() {
            candidate.prior.noise.set(best.prior.noise.value().max(0.01 * cycle.amplitude.powi(2)));
        }
        candidates.extend([candidate.clone().adjust(0, Role::Lengthscale, f64::max), candidate]);
    }
    Ok(candidates)
}
