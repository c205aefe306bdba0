//! The map between parameters and the unbounded, unit-free coordinates that optimisers see.

use std::ops::Range;

use crate::{LogNormal, Param, Role, list_learnt_ranges};

/// The width, in the logarithm, of the Cauchy prior among pooled parameters. Its heavy tails let a few relevant
/// inputs leave the rest at a cost of a few nats each.
const POOL_WIDTH: f64 = 0.4;
/// The most members of a pool that are tried as its center.
const MAX_TRIAL_CENTERS: usize = 64;

/// One learnt value. It is at its start where all coordinates are 0.
struct Axis {
    /// The parameters that take the value.
    indices: Range<usize>,
    start: f64,
    step: f64,
    /// Its own coordinate, unless its pool fixes its ratio to the others.
    coordinate: Option<usize>,
    pool: Option<Membership>,
    /// Bounds on the logarithm; `None` for a location.
    log_bounds: Option<(f64, f64)>,
    prior: Option<LogNormal>,
}

/// A parameter's part in a [pool](Param::pooling).
#[derive(Clone, Copy)]
struct Membership {
    /// The coordinate that moves all members together, and its step.
    coordinate: usize,
    step: f64,
    /// The distance of the start from the pool's center.
    offset: f64,
    weight: f64,
}

fn compute_pool_penalty(offset: f64) -> f64 {
    (offset / POOL_WIDTH).powi(2).ln_1p()
}

/// The center with the least penalty, by reweighted means from the best of some members.
fn find_center(levels: &[f64]) -> f64 {
    let sum_penalties = |center: f64| levels.iter().map(|level| compute_pool_penalty(level - center)).sum::<f64>();
    let trials = levels.iter().step_by(levels.len().div_ceil(MAX_TRIAL_CENTERS)).map(|&it| (sum_penalties(it), it));
    let start = trials.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |best| best.1);
    (0..20).fold(start, |center, _| {
        let weigh = |level: &f64| (1.0 + ((level - center) / POOL_WIDTH).powi(2)).recip();
        levels.iter().map(|level| level * weigh(level)).sum::<f64>() / levels.iter().map(weigh).sum::<f64>()
    })
}

fn softplus(u: f64) -> f64 {
    u.max(0.0) + (-u.abs()).exp().ln_1p()
}

fn sigmoid(u: f64) -> f64 {
    1.0 / (1.0 + (-u).exp())
}

impl Axis {
    fn new(indices: Range<usize>, param: &Param) -> Self {
        let log_bounds = (param.role() != Role::Location).then(|| (param.bounds().0.ln(), param.bounds().1.ln()));
        let start = log_bounds.map_or(param.value(), |(lower, upper)| {
            // Exactly on a bound the gradient would be zero for good.
            let inside = param.value().ln().max(lower + 1e-3).min(upper - 1e-3);
            lower + (inside - lower).exp_m1().ln() - (-(inside - upper).exp_m1()).ln()
        });
        Self { indices, start, step: param.step(), coordinate: None, pool: None, log_bounds, prior: param.prior() }
    }

    /// The distance that its own coordinate has moved it.
    fn get_own_shift(&self, point: &[f64]) -> f64 {
        self.coordinate.map_or(0.0, |coordinate| self.step * point[coordinate])
    }

    /// The location or logarithm at `point`, and its derivative in a shift. Bounds are approached smoothly.
    fn at(&self, point: &[f64]) -> (f64, f64) {
        let u = self.start + self.get_own_shift(point) + self.pool.map_or(0.0, |it| it.step * point[it.coordinate]);
        self.log_bounds.map_or((u, 1.0), |(lower, upper)| {
            (u + softplus(lower - u) - softplus(u - upper), sigmoid(u - lower) - sigmoid(u - upper))
        })
    }
}

pub(super) struct Coordinates {
    axes: Vec<Axis>,
    count: usize,
}

impl Coordinates {
    pub fn new(params: &[&Param]) -> Self {
        let free: Vec<_> = list_learnt_ranges(params).into_iter().map(|it| (it.clone(), params[it.start])).collect();
        let (mut axes, mut coordinates) = (Vec::with_capacity(free.len()), 0..);
        for group in free.chunk_by(|(_, a), (_, b)| a.pooling() > 0.0 && b.pooling() > 0.0 && a.role() == b.role()) {
            let first = axes.len();
            axes.extend(group.iter().map(|(indices, param)| Axis::new(indices.clone(), param)));
            let members = &mut axes[first..];
            if let Some(coordinate) = (group.len() > 1).then(|| coordinates.next()).flatten() {
                let levels: Vec<f64> =
                    members.iter().map(|it| it.start - params[it.indices.start].typical().ln()).collect();
                let (center, is_tied) = (find_center(&levels), group[0].1.pooling().is_infinite());
                let step = if is_tied { 1.0 } else { (group.len() as f64).sqrt().recip() };
                for (axis, level) in members.iter_mut().zip(levels) {
                    let weight = params[axis.indices.start].pooling();
                    axis.pool = Some(Membership { coordinate, step, offset: level - center, weight });
                }
            }
            for axis in members.iter_mut().filter(|axis| axis.pool.is_none_or(|pool| pool.weight.is_finite())) {
                axis.coordinate = coordinates.next();
            }
        }
        Self { axes, count: coordinates.start }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Moves the parameters to `point`.
    pub fn write(&self, point: &[f64], mut params: Vec<&mut Param>) {
        for axis in &self.axes {
            let (value, _) = axis.at(point);
            let value = if axis.log_bounds.is_some() { value.exp() } else { value };
            params[axis.indices.clone()].iter_mut().for_each(|param| param.set(value));
        }
    }

    /// The log prior at `point`, up to a constant, and the gradient in the coordinates of objective plus prior.
    pub fn pull_back(&self, point: &[f64], gradient: &[f64]) -> (f64, Vec<f64>) {
        let (mut log_prior, mut derivatives) = (0.0, vec![0.0; self.count]);
        for axis in &self.axes {
            let (value, by_shift) = axis.at(point);
            let prior_derivative = axis.prior.map_or(0.0, |prior| {
                let score = (value - prior.median.ln()) / prior.sigma;
                log_prior -= 0.5 * score * score;
                -score / prior.sigma
            });
            let mut derivative = (gradient[axis.indices.clone()].iter().sum::<f64>() + prior_derivative) * by_shift;
            if let Some(pool) = axis.pool {
                derivatives[pool.coordinate] += pool.step * derivative;
            }
            let Some(coordinate) = axis.coordinate else { continue };
            if let Some(Membership { offset, weight, .. }) = axis.pool {
                let offset = offset + axis.get_own_shift(point);
                log_prior -= weight * compute_pool_penalty(offset);
                derivative -= weight * 2.0 * offset / (POOL_WIDTH.powi(2) + offset * offset);
            }
            derivatives[coordinate] = axis.step * derivative;
        }
        (log_prior, derivatives)
    }
}
