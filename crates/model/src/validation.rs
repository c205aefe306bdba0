//! Judging a model on rows that it did not see.

use rand::seq::SliceRandom;
use sparsegp_core::faer::Mat;
use sparsegp_core::{Data, Error, Result, Run};

use crate::{ClassPrediction, InputGroups, Prediction, Prior, Scores, pool_replicates};

/// Whether a fit changes the hyperparameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hyperparameters {
    /// Learn them, starting from any that are given.
    Learn,
    /// Keep those given, and the starting values of the rest.
    Keep,
}

/// Each row's prediction from a model that saw no row with the same inputs.
#[derive(Clone, Debug)]
pub struct HeldOut {
    /// The predictions, in the order of the rows. The noisy variance includes each row's known noise.
    pub prediction: Prediction,
    /// Their scores.
    pub scores: Scores,
}

fn blank(data: Data<'_>) -> Prediction {
    let rows = data.rows();
    Prediction { mean: vec![0.0; rows * data.targets()], variance: vec![0.0; rows], noisy_variance: vec![0.0; rows] }
}

/// Fits to the first rows, and says something of the second.
pub type FitAndTest<'a, T> = &'a dyn Fn(Data<'_>, Data<'_>) -> Result<T>;

/// The rows of each fold, with what a model of the other folds says of them. Each of `groups` stays in one fold.
pub fn over_folds<T>(
    data: Data<'_>,
    (groups, folds): (&InputGroups, usize),
    run: &Run,
    fit: FitAndTest<'_, T>,
) -> Result<Vec<(Vec<usize>, T)>> {
    data.communicator().require_single_rank("cross-validation")?;
    let mut groups: Vec<&[usize]> = groups.iter().collect();
    if !(2..=groups.len()).contains(&folds) {
        return Err(Error::setting(
            "folds",
            format!("must lie between 2 and the {} distinct inputs, got {folds}", groups.len()),
        ));
    }
    groups.shuffle(&mut run.random("folds"));
    let mut fold_of = vec![0; data.rows()];
    for (index, group) in groups.iter().enumerate() {
        group.iter().for_each(|&row| fold_of[row] = index % folds);
    }
    let hold_out = |fold: usize| {
        run.report("cross-validating", fold, folds, None);
        let (test, train): (Vec<usize>, Vec<usize>) = (0..data.rows()).partition(|&row| fold_of[row] == fold);
        fit(data.gather(&train).view(), data.gather(&test).view()).map(|part| (test, part))
    };
    (0..folds).map(hold_out).collect()
}

/// `fit` also gives scores where they do not follow from the prediction, as under other likelihoods or transforms.
pub(crate) fn cross_validate(
    data: Data<'_>,
    folds: usize,
    run: &Run,
    fit: FitAndTest<'_, (Prediction, Option<Scores>)>,
) -> Result<HeldOut> {
    let (mut prediction, mut pooled) = (blank(data), None);
    for (test, (part, scores)) in over_folds(data, (&InputGroups::new(data.x()), folds), run, fit)? {
        for (at, &row) in test.iter().enumerate() {
            (0..data.targets()).for_each(|t| prediction.mean[t * data.rows() + row] = part.mean_of(t)[at]);
            prediction.variance[row] = part.variance[at];
            prediction.noisy_variance[row] = part.noisy_variance[at] + data.noise().map_or(0.0, |known| known[row]);
        }
        if let Some(own) = scores {
            let weight = test.len() as f64 / data.rows() as f64;
            let all = pooled.get_or_insert(Scores { rmse: 0.0, nlpd: 0.0, coverage: 0.0, crps: 0.0 });
            all.rmse = all.rmse.hypot(weight.sqrt() * own.rmse);
            all.nlpd += weight * own.nlpd;
            all.coverage += weight * own.coverage;
            all.crps += weight * own.crps;
        }
    }
    Ok(HeldOut { scores: pooled.map_or_else(|| prediction.score(&data.y()), Ok)?, prediction })
}

pub(crate) fn cross_classify(
    data: Data<'_>,
    folds: usize,
    run: &Run,
    fit: FitAndTest<'_, ClassPrediction>,
) -> Result<ClassPrediction> {
    let parts = over_folds(data, (&InputGroups::new(data.x()), folds), run, fit)?;
    let mut log_probabilities = Mat::zeros(data.rows(), parts[0].1.classes());
    for (test, part) in parts {
        if part.classes() != log_probabilities.ncols() {
            return Err(Error::setting("softmax", "a fold lacks the last class, so give the number of classes"));
        }
        for (&row, logs) in test.iter().zip(part.log_probabilities.row_iter()) {
            log_probabilities.row_mut(row).copy_from(logs);
        }
    }
    Ok(ClassPrediction { log_probabilities })
}

/// What a model with training covariance C and residuals r knows of one group of rows with equal inputs.
#[derive(Clone, Debug)]
pub struct GroupFit {
    /// The sum of the group's block of C⁻¹.
    pub precision: f64,
    /// The sum of C⁻¹r over the group, for each target.
    pub weights: Vec<f64>,
    /// The variance that C adds independently to each of its rows.
    pub row_variances: Vec<f64>,
    /// Latent variance that the method's predictions add beyond what C shares among the rows.
    pub unexplained: f64,
}

/// Leave-one-out in closed form (Rasmussen and Williams 2006, section 5.4.2), with each group of equal inputs
/// standing as its precision-weighted mean.
pub fn leave_groups_out(
    prior: &Prior,
    data: Data<'_>,
    groups: &InputGroups,
    fits: impl IntoIterator<Item = GroupFit>,
) -> Result<HeldOut> {
    let (mut prediction, noise) = (blank(data), prior.row_noise(data));
    for (group, fit) in groups.iter().zip(fits) {
        let (row_weights, pooled_variance) = pool_replicates(&fit.row_variances);
        let variance = (fit.precision.recip() - pooled_variance).max(0.0) + fit.unexplained;
        for (t, weight) in fit.weights.iter().enumerate() {
            let observed =
                group.iter().zip(&row_weights).map(|(&row, weight)| weight * data.y()[(row, t)]).sum::<f64>();
            group.iter().for_each(|&row| prediction.mean[t * data.rows() + row] = observed - weight / fit.precision);
        }
        for &row in group {
            (prediction.variance[row], prediction.noisy_variance[row]) = (variance, variance + noise[row]);
        }
    }
    if !prediction.mean.iter().chain(&prediction.variance).all(|value| value.is_finite()) {
        return Err(Error::Overflow { what: "leave-one-out prediction" });
    }
    Ok(HeldOut { scores: prediction.score(&data.y())?, prediction })
}
