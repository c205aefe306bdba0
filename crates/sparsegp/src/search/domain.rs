//! The points that a search may propose, in the latent units of the model's inputs.

use std::ops::Range;

use rand::RngExt;
use sparsegp_core::Random;
use sparsegp_model::transform::Transform;

use super::Search;
use crate::{Error, Result};

/// The values of one input.
#[derive(Clone, Copy)]
pub struct Axis {
    /// The bounds in the units of the data.
    bounds: (f64, f64),
    transform: Transform,
    pub kind: AxisKind,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AxisKind {
    Continuous,
    Integer,
    Indicator,
}

impl Axis {
    fn new(bounds: (f64, f64), transform: Transform, kind: AxisKind) -> Result<Self> {
        let limit = transform.get_limit();
        if bounds.0 <= limit {
            let reason =
                format!("must be above {limit} for an input whose logarithm the model takes, got {}", bounds.0);
            return Err(Error::setting("bounds", reason));
        }
        Ok(Self { bounds, transform, kind, low: transform.apply(bounds.0), high: transform.apply(bounds.1) })
    }

    pub fn width(&self) -> f64 {
        self.high - self.low
    }

    /// The latent value at this fraction of the way between the bounds.
    pub fn interpolate(&self, fraction: f64) -> f64 {
        if fraction >= 1.0 { self.high } else { (self.low + fraction * self.width()).clamp(self.low, self.high) }
    }

    /// The nearest allowed value in the units of the data. One on a bound returns to it exactly.
    pub fn to_data_units(self, latent: f64) -> f64 {
        let value = match self.bounds {
            (low, _) if latent <= self.low => low,
            (_, high) if latent >= self.high => high,
            (low, high) => self.transform.invert(latent).clamp(low, high),
        };
        // Adding zero removes the sign of −0.
        if self.kind == AxisKind::Continuous { value } else { value.round() + 0.0 }
    }

    /// The nearest allowed latent value.
    pub fn round(&self, latent: f64) -> f64 {
        match self.kind {
            AxisKind::Continuous => latent.clamp(self.low, self.high),
            _ => self.transform.apply(self.to_data_units(latent)),
        }
    }

    /// The number of whole steps between the bounds.
    fn count_steps(&self) -> f64 {
        self.bounds.1 - self.bounds.0
    }

    fn get_whole_value(&self, step: f64) -> f64 {
        self.transform.apply(self.bounds.0 + step)
    }
}

/// The indicators of one categorical input.
struct Group {
    inputs: Range<usize>,
    /// The inputs that may be the one that is 1.
    levels: Vec<usize>,
}

impl Group {
    fn new(inputs: Range<usize>, bounds: &[(f64, f64)]) -> Result<Self> {
        let allows = |k: usize, value: f64| (bounds[k].0..=bounds[k].1).contains(&value);
        let required: Vec<usize> = inputs.clone().filter(|&k| !allows(k, 0.0)).collect();
        let is_allowed = |&level: &usize| allows(level, 1.0) && required.iter().all(|&k| k == level);
        let levels: Vec<usize> = (inputs.start..inputs.end - 1).filter(is_allowed).collect();
        if levels.is_empty() {
            return Err(Error::setting("bounds", format!("allow no level of the indicator group {inputs:?}")));
        }
        Ok(Self { inputs, levels })
    }
}

pub struct Domain {
    pub axes: Vec<Axis>,
    groups: Vec<Group>,
}

impl Domain {
    /// `transforms` has one for each input, or none.
    pub fn new(search: &Search, transforms: &[Transform]) -> Result<Self> {
        let (mut bounds, d) = (search.bounds.clone(), search.bounds.len());
        let (mut kinds, mut groups) = (vec![AxisKind::Continuous; d], Vec::new());
        for inputs in &search.indicator_groups {
            let is_free = |kinds: &[AxisKind]| kinds.len() > 1 && !kinds.contains(&AxisKind::Indicator);
            if !kinds.get(inputs.clone()).is_some_and(is_free) {
                let reason = format!("must be disjoint ranges of at least 2 of the {d} inputs, got {inputs:?}");
                return Err(Error::setting("indicator_groups", reason));
            }
            let group = Group::new(inputs.clone(), &bounds)?;
            for k in inputs.clone() {
                let (low, high) = (group.levels == [k], group.levels.binary_search(&k).is_ok());
                (bounds[k], kinds[k]) = ((f64::from(low), f64::from(high)), AxisKind::Indicator);
            }
            groups.push(group);
        }
        for &k in &search.integer_inputs {
            let Some(&(low, high)) = bounds.get(k) else {
                return Err(Error::setting("integer_inputs", format!("must be below the model's {d} inputs, got {k}")));
            };
            if low.ceil() > high.floor() {
                return Err(Error::setting("bounds", format!("{low} to {high} hold no whole number for input {k}")));
            }
            if kinds[k] == AxisKind::Continuous {
                (bounds[k], kinds[k]) = ((low.ceil(), high.floor()), AxisKind::Integer);
            }
        }
        let axes = (0..d).map(|k| Axis::new(bounds[k], transforms.get(k).copied().unwrap_or_default(), kinds[k]));
        Ok(Self { axes: axes.collect::<Result<_>>()?, groups })
    }

    pub fn contains(&self, point: impl Iterator<Item = f64>) -> bool {
        point.zip(&self.axes).all(|(value, axis)| (axis.low..=axis.high).contains(&value))
    }

    /// Returns true if `point` has exactly one allowed level of each group.
    pub fn has_valid_levels(&self, point: &[f64]) -> bool {
        let is_set = |&&k: &&usize| self.axes[k].to_data_units(point[k]) == 1.0;
        self.groups.iter().all(|group| group.levels.iter().filter(is_set).count() == 1)
    }

    /// Returns true if some input of this kind is not held still.
    pub fn varies(&self, kind: AxisKind) -> bool {
        self.axes.iter().any(|axis| axis.kind == kind && axis.width() > 0.0)
    }

    fn list_integer_axes(&self) -> impl Iterator<Item = (usize, &Axis)> {
        self.axes.iter().enumerate().filter(|(_, axis)| axis.kind == AxisKind::Integer)
    }

    /// The number of points, which is infinite if a continuous input varies.
    pub fn count_points(&self) -> f64 {
        if self.varies(AxisKind::Continuous) {
            return f64::INFINITY;
        }
        let levels = self.groups.iter().map(|group| group.levels.len() as f64);
        self.list_integer_axes().map(|(_, axis)| axis.count_steps() + 1.0).chain(levels).product()
    }

    fn set_level(&self, point: &mut [f64], group: &Group, level: usize) {
        group.inputs.clone().for_each(|k| point[k] = if k == level { self.axes[k].high } else { self.axes[k].low });
    }

    /// The point with this index below [`Domain::count_points`], which must be finite.
    pub fn get_point(&self, mut index: usize) -> Vec<f64> {
        let mut point: Vec<f64> = self.axes.iter().map(|axis| axis.low).collect();
        let mut take_digit = |base: usize| {
            let digit = index % base;
            index /= base;
            digit
        };
        for (k, axis) in self.list_integer_axes() {
            point[k] = axis.get_whole_value(take_digit(axis.count_steps() as usize + 1) as f64);
        }
        for group in &self.groups {
            self.set_level(&mut point, group, group.levels[take_digit(group.levels.len())]);
        }
        point
    }

    /// A random point. Whole numbers are equally likely, so that none is starved under a logarithm.
    pub fn draw_point(&self, random: &mut Random) -> Vec<f64> {
        let draw = |axis: &Axis| match (axis.kind, random.random::<f64>()) {
            (AxisKind::Integer, fraction) => axis.get_whole_value((fraction * (axis.count_steps() + 1.0)).floor()),
            (_, fraction) => axis.interpolate(fraction),
        };
        let mut point: Vec<f64> = self.axes.iter().map(draw).collect();
        for group in &self.groups {
            self.set_level(&mut point, group, group.levels[random.random_range(0..group.levels.len())]);
        }
        point
    }

    /// The points that differ from `point` in one level, or by a power of 2 in one whole number.
    pub fn list_neighbors(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let mut neighbors = Vec::new();
        for (k, axis) in self.list_integer_axes() {
            let step = axis.to_data_units(point[k]) - axis.bounds.0;
            let strides = (0..53).map(|power| 2.0_f64.powi(power));
            let steps = strides.flat_map(|stride| [step - stride, step + stride]);
            for step in steps.filter(|step| (0.0..=axis.count_steps()).contains(step)) {
                neighbors.push_mut(point.to_vec())[k] = axis.get_whole_value(step);
            }
        }
        for group in &self.groups {
            for &level in group.levels.iter().filter(|&&level| point[level] != self.axes[level].high) {
                self.set_level(neighbors.push_mut(point.to_vec()), group, level);
            }
        }
        neighbors
    }
}
