//! The prior mean. It is set from the data before learning, and is not optimised.

use std::sync::Arc;

use faer::{Accum, Mat, MatRef, Par};

use crate::blocks::{BLOCK_ROWS, ranges};
use crate::linalg::{Cholesky, entries_mut, gemm};
use crate::moments::moments;
use crate::{Data, Error, Result, Run, check_queries};

/// A mean written by the user. Any `Fn(&[f64]) -> f64` is one.
pub trait MeanFunction: Send + Sync {
    /// The mean at one point, for every target column.
    fn value(&self, point: &[f64]) -> f64;

    /// The derivative in one input. The default takes central differences.
    fn derivative(&self, point: &[f64], input: usize) -> f64 {
        let step = (1e-6 * point[input].abs()).clamp(1e-6, 1e-3).max(1e-12 * point[input].abs());
        let (mut above, mut below) = (point.to_vec(), point.to_vec());
        above[input] += step;
        below[input] -= step;
        (self.value(&above) - self.value(&below)) / (above[input] - below[input])
    }
}

impl<F: Fn(&[f64]) -> f64 + Send + Sync> MeanFunction for F {
    fn value(&self, point: &[f64]) -> f64 {
        self(point)
    }
}

impl std::fmt::Debug for dyn MeanFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("MeanFunction")
    }
}

/// The function `level + slopes · (x − origin)` for one target column. Without slopes it is a constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Plane {
    /// The value at the origin.
    pub level: f64,
    /// The slope in each input.
    pub slopes: Vec<f64>,
    /// The point from which inputs are measured.
    pub origin: Vec<f64>,
}

/// The mean of the GP before it sees data.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Mean {
    /// Zero.
    Zero,
    /// The mean of each target column.
    #[default]
    Constant,
    /// The least-squares plane through each target column.
    Linear,
    /// One known plane per target column, which is what `Constant` and `Linear` become in a fitted model.
    Planes(Vec<Plane>),
    /// The user's own function. A model with one cannot be saved.
    Function(Arc<dyn MeanFunction>),
}

impl std::str::FromStr for Mean {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        Ok(match crate::parse_choice("mean", text, &["zero", "constant", "linear"])? {
            "zero" => Self::Zero,
            "constant" => Self::Constant,
            _ => Self::Linear,
        })
    }
}

impl Mean {
    /// A known constant, for a single target column.
    pub fn level(level: f64) -> Self {
        Self::Planes(vec![flat(level)])
    }

    /// The user's own function.
    pub fn function(function: impl MeanFunction + 'static) -> Self {
        Self::Function(Arc::new(function))
    }

    /// The planes of ridge regression, with this `penalty` on the squared slopes of the standardized inputs.
    pub fn fit_ridge(data: Data<'_>, penalty: f64, run: &Run) -> Result<Self> {
        least_squares(data, penalty, run).map(Self::Planes)
    }

    /// Sets from the data whatever is left to them, and checks the rest against them.
    pub fn resolve(&self, data: Data<'_>, run: &Run) -> Result<Self> {
        let resolved = match self {
            Self::Constant => Self::Planes(list_levels(data)),
            Self::Linear => Self::fit_ridge(data, 0.0, run)?,
            Self::Function(_) => {
                check_queries("mean function's values", self.at(data.x(), 1).as_ref(), 1)?;
                self.clone()
            }
            _ => self.clone(),
        };
        resolved.check(data.inputs(), data.targets())?;
        Ok(resolved)
    }

    /// Checks that known planes suit this many inputs and targets.
    pub fn check(&self, inputs: usize, targets: usize) -> Result<()> {
        let Self::Planes(planes) = self else { return Ok(()) };
        let suits = |plane: &Plane| {
            let finite = plane.slopes.iter().chain(&plane.origin).chain([&plane.level]).all(|value| value.is_finite());
            finite && plane.slopes.len() == plane.origin.len() && [0, inputs].contains(&plane.slopes.len())
        };
        if planes.len() == targets && planes.iter().all(suits) {
            return Ok(());
        }
        Err(Error::setting("mean", format!("needs {targets} finite planes, each with no slopes or {inputs}")))
    }

    /// The mean at each row of `x`. `Constant` and `Linear` are zero until they are resolved.
    pub fn at(&self, x: MatRef<'_, f64>, targets: usize) -> Mat<f64> {
        match self {
            Self::Planes(planes) => Mat::from_fn(x.nrows(), targets, |i, t| {
                let Plane { level, slopes, origin } = &planes[t];
                level + slopes.iter().enumerate().map(|(k, slope)| slope * (x[(i, k)] - origin[k])).sum::<f64>()
            }),
            Self::Function(function) => {
                let values: Vec<f64> = (0..x.nrows()).map(|i| function.value(&point(x, i))).collect();
                Mat::from_fn(x.nrows(), targets, |i, _| values[i])
            }
            _ => Mat::zeros(x.nrows(), targets),
        }
    }

    /// The derivative of one target's mean in each input, at each row of `x`.
    pub fn gradient(&self, x: MatRef<'_, f64>, target: usize) -> Mat<f64> {
        Mat::from_fn(x.nrows(), x.ncols(), |i, k| match self {
            Self::Planes(planes) => planes[target].slopes.get(k).copied().unwrap_or(0.0),
            Self::Function(function) => function.derivative(&point(x, i), k),
            _ => 0.0,
        })
    }

    /// The targets less the mean.
    pub fn residual(&self, data: Data<'_>) -> Mat<f64> {
        data.y() - self.at(data.x(), data.targets())
    }
}

fn flat(level: f64) -> Plane {
    Plane { level, slopes: Vec::new(), origin: Vec::new() }
}

fn point(x: MatRef<'_, f64>, row: usize) -> Vec<f64> {
    x.row(row).iter().copied().collect()
}

/// A plane for each target, by the normal equations on standardised inputs with `penalty` added to their diagonal.
fn least_squares(data: Data<'_>, penalty: f64, run: &Run) -> Result<Vec<Plane>> {
    let mut planes = list_levels(data);
    let (input_mean, variances) = moments(data.x(), data.communicator());
    let inverse_std: Vec<f64> =
        variances.iter().map(|&variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 }).collect();
    let (d, level) = (data.inputs(), Mean::Planes(planes.clone()));
    let (mut gram, mut slopes) = (Mat::zeros(d, d), Mat::zeros(d, data.targets()));
    for block in ranges(0..data.rows(), BLOCK_ROWS).map(|rows| data.block(rows)) {
        run.check()?;
        let x = Mat::from_fn(block.rows(), d, |i, k| (block.x()[(i, k)] - input_mean[k]) * inverse_std[k]);
        gemm(gram.as_mut(), Accum::Add, x.transpose(), x.as_ref(), 1.0, Par::Seq);
        gemm(slopes.as_mut(), Accum::Add, x.transpose(), level.residual(block).as_ref(), 1.0, Par::Seq);
    }
    data.communicator().sum(entries_mut(&mut gram).chain(entries_mut(&mut slopes)));
    (0..d).for_each(|k| gram[(k, k)] += penalty);
    // The jitter divides a slope evenly among collinear inputs.
    Cholesky::of(gram.as_ref(), "inputs' covariance", 1e-12, Some(data.total_rows() as f64), run)?
        .solve(slopes.as_mut());
    data.communicator().broadcast(entries_mut(&mut slopes));
    for (plane, slopes) in planes.iter_mut().zip(slopes.col_iter()) {
        plane.slopes = slopes.iter().zip(&inverse_std).map(|(slope, inverse_std)| slope * inverse_std).collect();
        plane.origin.clone_from(&input_mean);
    }
    Ok(planes)
}

fn list_levels(data: Data<'_>) -> Vec<Plane> {
    moments(data.y(), data.communicator()).0.into_iter().map(flat).collect()
}
