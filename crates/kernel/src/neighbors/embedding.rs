//! Coordinates in which rows that a kernel correlates are near each other.
//!
//! Nearby, k(x, x) + k(z, z) − 2k(x, z) is about a squared Euclidean distance: in inputs over their lengthscales, and
//! on a circle for each period. Far off, one term of a sum can still correlate rows that the others do not, so each term
//! has an embedding of its own beside the joint one.

use std::f64::consts::TAU;

use sparsegp_core::faer::{Mat, MatRef};

use crate::{Family, Kernel, Structure};

/// The most embeddings of one kernel.
const MAX_EMBEDDINGS: usize = 6;

/// An input times `weight` or, with a period, wrapped round a circle of that radius.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Axis {
    input: usize,
    period: Option<f64>,
    weight: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embedding(Vec<Axis>);

impl Embedding {
    /// The inputs over these lengthscales.
    pub fn from_lengthscales(inputs: impl Iterator<Item = usize>, lengthscales: impl Iterator<Item = f64>) -> Self {
        Self(
            inputs
                .zip(lengthscales)
                .map(|(input, length)| Axis { input, period: None, weight: length.recip() })
                .collect(),
        )
    }

    fn scale(mut self, factor: f64) -> Self {
        self.0.iter_mut().for_each(|axis| axis.weight *= factor);
        self
    }

    /// The embedding whose squared distance is the sum of the two.
    fn join(mut self, other: &Self) -> Self {
        let own_count = self.0.len();
        for axis in &other.0 {
            match self.0[..own_count].iter_mut().find(|own| (own.input, own.period) == (axis.input, axis.period)) {
                Some(own) => own.weight = own.weight.hypot(axis.weight),
                None => self.0.push(*axis),
            }
        }
        self
    }

    /// Drops constant inputs, and scales the widest axis to 1 so that distances fit single precision.
    pub fn normalize(mut self, input_std: &[f64]) -> Self {
        let get_width = |axis: &Axis| axis.weight * if axis.period.is_some() { 1.0 } else { input_std[axis.input] };
        self.0.retain(|axis| input_std[axis.input] > 0.0 && axis.weight > 0.0);
        let widest = self.0.iter().map(get_width).fold(f64::MIN_POSITIVE, f64::max);
        self.scale(widest.recip())
    }

    /// The coordinates of each row of `x`, measured from `origin`.
    pub fn apply(&self, x: MatRef<'_, f64>, origin: &[f64]) -> Mat<f64> {
        // A circle has a cosine, and a second one a quarter turn later.
        let list_phases = |axis: &Axis| if axis.period.is_some() { &[0.0, 0.25][..] } else { &[0.0] };
        let columns: Vec<(Axis, f64)> =
            self.0.iter().flat_map(|axis| list_phases(axis).iter().map(|it| (*axis, *it))).collect();
        Mat::from_fn(x.nrows(), columns.len(), |i, k| {
            let (Axis { input, period, weight }, phase) = columns[k];
            let offset = x[(i, input)] - origin[input];
            weight * period.map_or(offset, |period| (TAU * ((offset / period).fract() + phase)).cos())
        })
    }
}

/// A kernel's embeddings, the joint one first, and its prior standard deviation.
pub struct Embeddings {
    pub list: Vec<Embedding>,
    sd: f64,
}

impl Embeddings {
    /// For a resolved kernel that sees these `inputs`. `point` is any one row.
    pub fn new(kernel: &dyn Kernel, inputs: &[usize], input_std: &[f64], point: &[f64]) -> Self {
        let embed = |part| Self::new(part, inputs, input_std, point);
        let mut embeddings = match kernel.structure() {
            Structure::Columns(inner, columns) => {
                Self::new(inner, &columns.iter().map(|&k| inputs[k]).collect::<Vec<_>>(), input_std, point)
            }
            Structure::Sum(a, b) => {
                let (a, b) = (embed(a), embed(b));
                // A term without axes, such as a constant, tells no rows apart.
                let has_axes = [&a, &b].iter().all(|part| !part.list[0].0.is_empty());
                let (joint, skipped) = (a.list[0].clone().join(&b.list[0]), usize::from(!has_axes));
                let terms = [a.list, b.list].into_iter().flat_map(|list| list.into_iter().skip(skipped));
                Self { list: [joint].into_iter().chain(terms).collect(), sd: a.sd.hypot(b.sd) }
            }
            Structure::Product(a, b) => {
                let (a, b) = (embed(a), embed(b));
                let pairs = a.list.iter().flat_map(|left| b.list.iter().map(move |right| (left, right)));
                let list = pairs.map(|(left, right)| left.clone().scale(b.sd).join(&right.clone().scale(a.sd)));
                Self { list: list.collect(), sd: a.sd * b.sd }
            }
            Structure::Leaf(leaf) => {
                let get_value = |name, k| leaf.get_value(name, k).unwrap_or(1.0);
                let build_axes = |axis: &dyn Fn(usize) -> (Option<f64>, f64)| {
                    let axes = inputs.iter().enumerate().map(|(k, &input)| (input, axis(k)));
                    Embedding(axes.map(|(input, (period, weight))| Axis { input, period, weight }).collect())
                };
                let at_point =
                    || kernel.diagonal(Mat::from_fn(1, inputs.len(), |_, k| point[inputs[k]]).as_ref())[0].sqrt();
                let (embedding, sd) = match leaf.family {
                    Family::Constant | Family::White => (Embedding::default(), at_point()),
                    Family::Linear => {
                        let slopes = build_axes(&|k| (None, get_value("variance", k).sqrt()));
                        let sd = slopes.0.iter().map(|axis| axis.weight * input_std[axis.input]).fold(0.0, f64::hypot);
                        (slopes, sd)
                    }
                    Family::Periodic => {
                        let circles =
                            build_axes(&|k| (Some(get_value("period", k)), get_value("lengthscale", k).recip()));
                        (circles.scale(at_point()), at_point())
                    }
                    _ => {
                        let mut lengthscales = vec![f64::INFINITY; inputs.len()];
                        kernel.update_min_lengthscales(&mut lengthscales);
                        if lengthscales.iter().all(|length| length.is_infinite()) {
                            lengthscales =
                                inputs.iter().map(|&input| input_std[input].max(f64::MIN_POSITIVE)).collect();
                        }
                        // A user's kernel may vanish at the point.
                        let sd = Some(at_point()).filter(|sd| *sd > 0.0).unwrap_or(1.0);
                        (Embedding::from_lengthscales(inputs.iter().copied(), lengthscales.into_iter()).scale(sd), sd)
                    }
                };
                Self { list: vec![embedding], sd }
            }
        };
        embeddings.list.truncate(MAX_EMBEDDINGS);
        embeddings
    }
}
