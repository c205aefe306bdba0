//! The mean and standard deviation of the data, from which starting values and bounds follow.

use std::ops::Range;

use faer::{ColRef, MatRef};

use crate::blocks::{BLOCK_ROWS, ranges};
use crate::moments::{compute_robust_moments, moments};
use crate::{Communicator, Cycle, Data, Error, Mean, Result, period};

/// The typical magnitudes of a data set, in its own units.
#[derive(Clone, Debug)]
pub struct Scales<'a> {
    /// The mean of each input.
    pub input_mean: Vec<f64>,
    /// The standard deviation of each input; zero for a constant one.
    pub input_std: Vec<f64>,
    /// The mean square of the targets less the mean function: what the kernel has to explain.
    pub signal_variance: f64,
    /// The variance of the targets, or `signal_variance` if that is smaller: the scale of the noise.
    pub target_variance: f64,
    /// For each input, the first input of its group of indicators, or else itself. It is empty if there are no groups.
    group_starts: Vec<usize>,
    /// Each input beside the first target, where there are data.
    series: Vec<(ColRef<'a, f64>, ColRef<'a, f64>)>,
    communicator: Communicator<'a>,
}

impl<'a> Scales<'a> {
    /// Mean 0 and standard deviation 1 everywhere, for use without data.
    pub fn unit(inputs: usize) -> Self {
        let (input_mean, input_std) = (vec![0.0; inputs], vec![1.0; inputs]);
        Self {
            input_mean,
            input_std,
            signal_variance: 1.0,
            target_variance: 1.0,
            group_starts: Vec::new(),
            series: Vec::new(),
            communicator: Communicator::default(),
        }
    }

    /// The scales of inputs that have no targets.
    pub fn of_inputs(x: MatRef<'_, f64>) -> Self {
        Self::of_split_inputs(x, Communicator::default())
    }

    /// As [`Scales::of_inputs`], where each rank of `communicator` has some of the rows.
    pub fn of_split_inputs(x: MatRef<'_, f64>, communicator: Communicator<'a>) -> Self {
        let (input_mean, variances) = moments(x, communicator);
        Self { input_mean, input_std: variances.into_iter().map(f64::sqrt).collect(), communicator, ..Self::unit(0) }
    }

    /// The scales of training data around a resolved mean function. A few far inputs do not inflate them.
    pub fn of(data: Data<'a>, mean: &Mean) -> Self {
        let mut squares: f64 =
            ranges(0..data.rows(), BLOCK_ROWS).map(|rows| mean.residual(data.block(rows)).squared_norm_l2()).sum();
        data.communicator().sum([&mut squares]);
        let (targets, (means, variances)) = (data.targets() as f64, moments(data.y(), data.communicator()));
        let level = means.iter().map(|mean| mean * mean / targets).sum();
        let variance = variances.iter().map(|variance| variance / targets).sum();
        // A constant target has zero variance, so its level stands in.
        let positive = |choices: &[f64]| choices.iter().copied().find(|&value| value > 1e-230).unwrap_or(1.0);
        let signal_variance = positive(&[squares / (data.total_rows() as f64 * targets), variance, level]);
        let series = data.x().col_iter().map(|input| (input, data.y().col(0))).collect();
        let target_variance = positive(&[variance.min(signal_variance), signal_variance]);
        let (input_mean, variances) = compute_robust_moments(data);
        let input_std = variances.into_iter().map(f64::sqrt).collect();
        let (group_starts, communicator) = (Vec::new(), data.communicator());
        Self { input_mean, input_std, signal_variance, target_variance, group_starts, series, communicator }
    }

    /// Counts each of `groups`, the 0/1 indicators of one categorical input, as one input. Its indicators share the
    /// standard deviation with which a numeric input would put two random rows equally far apart.
    pub fn with_indicator_groups(mut self, groups: &[Range<usize>]) -> Result<Self> {
        let (inputs, mut end) = (self.inputs(), 0);
        self.group_starts = (0..inputs).collect();
        for group in groups {
            if group.is_empty() || group.start < end || group.end > inputs {
                let reason = format!("must be ascending, disjoint ranges of the {inputs} inputs, got {groups:?}");
                return Err(Error::setting("indicator_groups", reason));
            }
            let std = self.input_std[group.clone()].iter().copied().fold(0.0, f64::hypot);
            self.input_std[group.clone()].fill(std);
            self.group_starts[group.clone()].fill(group.start);
            end = group.end;
        }
        Ok(self)
    }

    /// Returns true if `input` is an indicator of the same categorical input as the one before it.
    pub fn continues_group(&self, input: usize) -> bool {
        input > 0 && self.group_starts.get(input).is_some_and(|&start| start == self.group_starts[input - 1])
    }

    /// The inputs that are not [further indicators](Scales::continues_group) of a categorical one.
    pub fn list_distinct_inputs(&self) -> Vec<usize> {
        (0..self.inputs()).filter(|&input| !self.continues_group(input)).collect()
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.input_std.len()
    }

    /// The same scales, seen through some of the inputs.
    pub fn columns(&self, columns: &[usize]) -> Self {
        let pick = |values: &[f64]| columns.iter().map(|&k| values[k]).collect();
        let series = columns.iter().filter_map(|&k| self.series.get(k).copied()).collect();
        let group_starts = columns.iter().filter_map(|&k| self.group_starts.get(k).copied()).collect();
        Self { input_mean: pick(&self.input_mean), input_std: pick(&self.input_std), group_starts, series, ..*self }
    }

    /// The same inputs with a target of variance 1, for the later factors of a product of kernels.
    pub fn with_unit_variance(&self) -> Self {
        Self { signal_variance: 1.0, target_variance: 1.0, ..self.clone() }
    }

    /// The peaks of the target's periodogram along an input, the highest first. There are none without enough data.
    pub fn find_cycles(&self, input: usize) -> Vec<Cycle> {
        let Some(&series) = self.series.get(input) else { return Vec::new() };
        period::find_cycles(series, (self.input_mean[input], self.input_std[input]), self.communicator)
    }

    /// The period of the highest of those peaks that is significant, or else of the highest.
    pub fn dominant_period(&self, input: usize) -> Option<f64> {
        let cycles = self.find_cycles(input);
        cycles.iter().find(|cycle| cycle.significance > 1.0).or(cycles.first()).map(|cycle| cycle.period)
    }
}
