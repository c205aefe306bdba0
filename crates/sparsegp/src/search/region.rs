//! The maximum of an acquisition function within bounds.

use rand::RngExt;
use sparsegp_core::blocks::map_tasks;
use sparsegp_core::learn::{Evaluation, StoppingCriteria, optimize};
use sparsegp_core::{Random, gather_rows};

use super::domain::{AxisKind, Domain};
use super::repeats::Repeats;
use crate::{Mat, MatRef, Param, Posterior, Result, Run};

/// Random candidates from the whole region.
const GLOBAL_CANDIDATES: usize = 2048;
/// How many of those start an optimisation.
const GLOBAL_STARTS: usize = 5;
/// Random candidates near the best point so far, where peaks grow too narrow to be hit by chance.
const LOCAL_CANDIDATES: usize = 512;
const LOCAL_STARTS: usize = 3;
const CRITERIA: StoppingCriteria = StoppingCriteria { max_evaluations: 80, tolerance: 1e-9, observation_count: 1 };
/// An optimisation that ends within this fraction of the width from a bound was converging to it.
const AT_BOUND: f64 = 1e-7;
/// Points within this fraction of the region's distances are the same measurement.
const MIN_SEPARATION: f64 = 1e-3;
/// The separation of a point that replaces a repeat, which would otherwise lie as close to that as is allowed.
const REPLACEMENT_SEPARATION: f64 = 3e-2;
/// The most moves among discrete values from one start.
const MAX_MOVES: usize = 64;

/// A function to maximise, of a size near 1.
pub trait AcquisitionObjective: Sync {
    /// At each row.
    fn values(&self, x: MatRef<'_, f64>) -> Result<Vec<f64>>;

    /// At a single row.
    fn value_and_gradient(&self, point: MatRef<'_, f64>) -> Result<(f64, Vec<f64>)>;
}

/// A point with its value.
type Rated = (f64, Vec<f64>);

/// The domain, with the model's scales inside it.
pub struct Region<'a> {
    pub domain: &'a Domain,
    /// For each input, its lengthscale or its width, whichever is less; 0 for an indicator.
    pub distances: Vec<f64>,
    pub prior_sd: f64,
    run: Run,
}

impl<'a> Region<'a> {
    pub fn new(domain: &'a Domain, posterior: &Posterior) -> Self {
        let axes = &domain.axes;
        let corners = Mat::from_fn(2, axes.len(), |end, k| if end == 0 { axes[k].low } else { axes[k].high });
        let variance = posterior.prior().kernel.diagonal(corners.as_ref()).into_iter().fold(1e-250, f64::max);
        let distances = (posterior.prior().input_distances().into_iter().zip(axes))
            .map(|(distance, axis)| if axis.kind == AxisKind::Indicator { 0.0 } else { distance.min(axis.width()) })
            .collect();
        Self { domain, distances, prior_sd: variance.sqrt(), run: posterior.run().clone() }
    }

    /// Those of `rows` that are within the bounds.
    pub fn select_rows_within(&self, rows: Option<MatRef<'_, f64>>) -> Mat<f64> {
        let Some(rows) = rows else { return Mat::new() };
        let is_within = |&row: &usize| self.domain.contains(rows.row(row).iter().copied());
        gather_rows(rows, &(0..rows.nrows()).filter(is_within).collect::<Vec<_>>())
    }

    /// The best point found that is not among `repeats`; `None` if all are.
    pub fn maximize(
        &self,
        objective: &dyn AcquisitionObjective,
        (near, repeats): (Option<&[f64]>, Option<&Repeats<'_>>),
        random: &mut Random,
    ) -> Result<Option<Vec<f64>>> {
        let is_new = |point: &[f64], separation| repeats.map_or(Ok(true), |it| Ok(!it.contains(point, separation)?));
        // A larger domain is at least half free, so that random candidates find new points.
        let point_count = self.domain.count_points();
        if point_count <= (2 * (GLOBAL_CANDIDATES + repeats.map_or(0, Repeats::count_points))) as f64 {
            let all = (0..point_count as usize).map(|index| self.domain.get_point(index)).collect();
            return Ok(find_first(&rank_points(objective, all)?, |point| is_new(point, 0.0))?.map(|best| best.1));
        }
        let everywhere = (0..GLOBAL_CANDIDATES).map(|_| self.domain.draw_point(random)).collect();
        let mut candidates = rank_points(objective, everywhere)?;
        let mut starts = candidates[..GLOBAL_STARTS].to_vec();
        if let Some(near) = near {
            let nearby = (0..LOCAL_CANDIDATES).map(|i| self.draw_near(near, 0.5_f64.powi(i as i32 % 10), random));
            let nearby = rank_points(objective, nearby.collect())?;
            starts.extend_from_slice(&nearby[..LOCAL_STARTS]);
            candidates.extend(nearby);
        }
        let is_distinct = |point: &[f64]| is_new(point, MIN_SEPARATION);
        let ends = map_tasks(starts, |start| self.refine(objective, start, &is_distinct));
        let mut ends = ends.into_iter().collect::<Result<Vec<_>>>()?;
        sort_best_first(&mut ends);
        if is_distinct(&ends[0].1)? {
            return Ok(Some(ends.swap_remove(0).1));
        }
        candidates.extend(ends);
        sort_best_first(&mut candidates);
        Ok(find_first(&candidates, |point| is_new(point, REPLACEMENT_SEPARATION))?.map(|best| best.1))
    }

    /// A random point at the levels of `centre`, within `radius` times each distance of it.
    fn draw_near(&self, centre: &[f64], radius: f64, random: &mut Random) -> Vec<f64> {
        let shift = |k: usize| centre[k] + radius * self.distances[k] * random.random_range(-1.0..1.0);
        self.round((0..centre.len()).map(shift).collect())
    }

    fn round(&self, point: Vec<f64>) -> Vec<f64> {
        point.into_iter().zip(&self.domain.axes).map(|(value, axis)| axis.round(value)).collect()
    }

    /// A local maximum: the continuous inputs follow the gradient, in turns with moves among the discrete values.
    fn refine(
        &self,
        objective: &dyn AcquisitionObjective,
        start: Rated,
        is_distinct: &dyn Fn(&[f64]) -> Result<bool>,
    ) -> Result<Rated> {
        let polish = |rated: Rated| match self.domain.varies(AxisKind::Continuous) {
            true => self.optimize_from(objective, &rated.1, &[AxisKind::Continuous]),
            false => Ok(rated),
        };
        let mut best = polish(start)?;
        if self.domain.varies(AxisKind::Integer) {
            // Relaxing the whole numbers follows a ridge that single moves would have to zigzag along.
            let relaxed = self.optimize_from(objective, &best.1, &[AxisKind::Continuous, AxisKind::Integer])?;
            let rounded = polish(rank_points(objective, vec![self.round(relaxed.1)])?.swap_remove(0))?;
            best = if rounded.0 > best.0 { rounded } else { best };
        }
        for _ in 0..MAX_MOVES {
            let neighbors = rank_points(objective, self.domain.list_neighbors(&best.1))?;
            let Some(next) = find_first(&neighbors, is_distinct)? else { break };
            let is_better = next.0 > best.0 || !is_distinct(&best.1)?;
            let polished = polish(next.clone())?;
            best = match is_distinct(&polished.1)? {
                true if is_better || polished.0 > best.0 => polished,
                false if is_better => next,
                _ => break,
            };
        }
        Ok(best)
    }

    /// Optimises the inputs of these `kinds` in unbounded coordinates: each lies at the fraction (1 + sin angle) / 2
    /// between its bounds, so that a maximum on a bound is an ordinary smooth one.
    fn optimize_from(&self, objective: &dyn AcquisitionObjective, start: &[f64], kinds: &[AxisKind]) -> Result<Rated> {
        let axes = &self.domain.axes;
        let free: Vec<usize> =
            (0..axes.len()).filter(|&k| kinds.contains(&axes[k].kind) && axes[k].width() > 0.0).collect();
        let to_angle = |&k: &usize| {
            // On a bound itself the angle would have no derivative to leave by.
            let fraction = ((start[k] - axes[k].low) / axes[k].width()).clamp(AT_BOUND, 1.0 - AT_BOUND);
            Param::location((2.0 * fraction - 1.0).asin(), 0.2 * self.distances[k] / axes[k].width())
        };
        // The point at these angles, moved onto any bound that is within the fraction `snap`.
        let locate_point = |angles: &[Param], snap: f64| {
            let mut point = start.to_vec();
            for (&k, angle) in free.iter().zip(angles) {
                let fraction = 0.5 + 0.5 * angle.value().sin();
                point[k] =
                    axes[k].interpolate(if fraction.min(1.0 - fraction) < snap { fraction.round() } else { fraction });
            }
            point
        };
        let mut angles: Vec<Param> = free.iter().map(to_angle).collect();
        let mut evaluate = |angles: &[Param]| {
            let (value, derivatives) =
                objective.value_and_gradient(stack_rows(&[locate_point(angles, 0.0)]).as_ref())?;
            let in_angle = |(&k, angle): (&usize, &Param)| derivatives[k] * 0.5 * axes[k].width() * angle.value().cos();
            Ok(Evaluation { value, gradient: free.iter().zip(angles).map(in_angle).collect(), resolution: 0.0 })
        };
        let result = optimize(&mut angles, &mut evaluate, CRITERIA, "searching", &self.run)?;
        Ok((result.value, locate_point(&angles, AT_BOUND)))
    }
}

/// The matrix of at least one point.
pub fn stack_rows(points: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(points.len(), points[0].len(), |i, k| points[i][k])
}

fn sort_best_first(rated: &mut [Rated]) {
    rated.sort_by(|a, b| b.0.total_cmp(&a.0));
}

fn rank_points(objective: &dyn AcquisitionObjective, points: Vec<Vec<f64>>) -> Result<Vec<Rated>> {
    let values = if points.is_empty() { Vec::new() } else { objective.values(stack_rows(&points).as_ref())? };
    let mut rated: Vec<Rated> = values.into_iter().zip(points).collect();
    sort_best_first(&mut rated);
    Ok(rated)
}

fn find_first(rated: &[Rated], is_accepted: impl Fn(&[f64]) -> Result<bool>) -> Result<Option<Rated>> {
    rated.iter().find_map(|it| is_accepted(&it.1).map(|accepted| accepted.then(|| it.clone())).transpose()).transpose()
}
