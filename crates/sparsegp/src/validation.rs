//! Estimates of a model's error from its own training rows.

use std::ops::Range;

use sparsegp_core::{Data, OwnedData, Parameters, Quantiles, Result, check_memory};
use sparsegp_model::transform::{TargetPrediction, join_predictions};
use sparsegp_model::{Estimator, HeldOut, Hyperparameters, InputGroups, ScoredForecast, Scores, over_folds};

use crate::model::Fitted;
use crate::{FittedPart, Gp, Model};

/// With fewer rows than this for each learnt hyperparameter, leave-one-out at those values is optimistic.
const MIN_ROWS_PER_HYPERPARAMETER: usize = 12;
const FOLD_COUNT: usize = 5;
/// A forecast is tested on the last tenth of a series, of at most this many rows.
const MAX_FORECAST_ROWS: usize = 1000;
const MIN_SERIES_ROWS: usize = 30;

/// How rows were kept from the model that predicted them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValidationKind {
    /// Each in turn, at the hyperparameters learnt from all.
    LeaveOneOut,
    /// In this many folds, at the hyperparameters learnt from all.
    Folds(usize),
    /// In this many folds, with the whole fit made again for each.
    Refitted(usize),
    /// The last rows along this input, at the hyperparameters learnt from all.
    Forecast(usize),
}

/// Forecasts of training rows by models that were not conditioned on them.
#[derive(Clone, Debug)]
pub struct Validation {
    /// How the rows were held out.
    pub kind: ValidationKind,
    /// Each target's forecasts, beside its values.
    pub targets: Vec<Vec<ScoredForecast>>,
}

impl FittedPart {
    /// Each target's latent prediction of the latent `rows`, and its forecasts in the data's units.
    fn compare(&self, rows: Data<'_>, held_out: &HeldOut) -> Vec<(TargetPrediction, Vec<ScoredForecast>)> {
        let targets = TargetPrediction::split(&held_out.prediction, rows.targets(), &self.transforms.targets);
        let compare = |(index, target): (usize, TargetPrediction)| {
            let forecasts = target.compare(rows.y().col(index).iter().map(|&latent| target.transform.invert(latent)));
            (target, forecasts)
        };
        targets.into_iter().enumerate().map(compare).collect()
    }
}

impl Model {
    /// Returns true if the model has closed-form leave-one-out predictions.
    pub fn has_leave_one_out(&self) -> bool {
        let is_variational = |part: &FittedPart| part.model.as_low_rank().is_some_and(|gp| gp.is_variational());
        self.method().descriptor().capabilities.leave_one_out
            && self.prior().likelihood.is_gaussian()
            && !self.list_parts().iter().any(|(_, part)| is_variational(part))
    }

    /// The rows that an engine's model holds, if it does.
    fn get_stored_rows(&self) -> Option<Data<'_>> {
        let exact = self.as_exact().map(|gp| gp.data()).or(self.as_state_space().map(|gp| gp.data()));
        exact.or(self.as_vecchia().map(|gp| gp.data())).or(self.as_structured().map(|gp| gp.data()))
    }

    /// For each target, what `leave_out` gives for its part and that part's latent rows.
    fn compare_parts(
        &self,
        data: Data<'_>,
        leave_out: impl Fn(&Self, Data<'_>) -> Result<(OwnedData, HeldOut)>,
    ) -> Result<Vec<(TargetPrediction, Vec<ScoredForecast>)>> {
        let mut targets = Vec::new();
        for (range, part) in self.list_parts() {
            let (rows, held_out) = match part.model.get_stored_rows() {
                Some(rows) => leave_out(&part.model, rows)?,
                None => {
                    self.check_columns(data)?;
                    let used = self.report().select_rows(data);
                    leave_out(
                        &part.model,
                        part.transform_rows(used.as_ref().map_or(data, OwnedData::view), range)?.view(),
                    )?
                }
            };
            targets.extend(part.compare(rows.view(), &held_out));
        }
        Ok(targets)
    }

    pub(crate) fn leave_one_out_of_parts(&self, data: Data<'_>) -> Result<HeldOut> {
        let targets = self.compare_parts(data, |model, rows| Ok((rows.to_owned(), model.leave_one_out(rows)?)))?;
        let (predictions, forecasts): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        Ok(HeldOut {
            prediction: join_predictions(&predictions),
            scores: Scores::of_forecasts(forecasts.into_iter().flatten()),
        })
    }

    /// [`Model::leave_one_out`] for the rows of `data` that the fit used or, where each takes a solve, a sample of them.
    pub fn validate(&self, data: Data<'_>) -> Result<Validation> {
        let leave_out = |model: &Self, rows: Data<'_>| match &model.fitted {
            Fitted::Structured(gp) => gp.spot_check(),
            Fitted::Vecchia(gp) => gp.spot_check(),
            _ => {
                let bytes = model.as_exact().map_or(0.0, |gp| 16.0 * (gp.size() as f64).powi(2));
                check_memory(bytes, || "leave-one-out".into(), "use `score` on other rows")?;
                Ok((rows.to_owned(), model.leave_one_out(rows)?))
            }
        };
        let targets = self.compare_parts(data, leave_out)?.into_iter().map(|(_, forecasts)| forecasts).collect();
        Ok(Validation { kind: ValidationKind::LeaveOneOut, targets })
    }
}

impl Gp {
    /// [`Model::validate`] for a `model` that these settings fitted to `data` or, where its hyperparameters are many
    /// for the rows, cross-validation that makes the whole fit again in each fold. If every input is categorical,
    /// rows are held out in folds, whatever their levels. Outliers are not scored.
    pub fn validate(&self, model: &Model, data: Data<'_>) -> Result<Validation> {
        let count_free =
            |part: &FittedPart| part.model.prior().params().iter().filter(|it| it.is_independent()).count();
        let param_count = model.list_parts().iter().map(|(_, part)| count_free(part)).max().unwrap_or(0);
        let report = model.report();
        let has_few_rows = (2 * FOLD_COUNT..MIN_ROWS_PER_HYPERPARAMETER * param_count).contains(&report.rows);
        // A model of a subset has few rows however many its folds would have.
        let uses_all_rows = report.rows + report.duplicates + report.outliers.len() == data.rows();
        let refits = report.evaluations > 0 && has_few_rows;
        // New rows would repeat the inputs of old ones, so those must not all be held out together.
        let is_categorical =
            self.settings.prior.indicator_groups.iter().map(Range::len).sum::<usize>() == data.inputs();
        if !(refits || is_categorical) || !uses_all_rows {
            return model.validate(data);
        }
        let used = report.select_rows(data);
        let (rows, gp) = (used.as_ref().map_or(data, OwnedData::view), self.clone().outliers(Vec::new()));
        let run = &self.settings.run;
        let groups = if is_categorical { InputGroups::of_single_rows(rows.rows()) } else { InputGroups::new(rows.x()) };
        let fold_count = FOLD_COUNT.min(groups.iter().len());
        if fold_count < 2 {
            return model.validate(data);
        }
        let folds = over_folds(rows, (&groups, fold_count), run, &|train, test| {
            let fitted =
                if refits { gp.fit_data(train, Hyperparameters::Learn) } else { self.condition_like(model, train) };
            fitted?.with_run(run).compare_forecasts(test)
        })?;
        let join = |target: usize| folds.iter().flat_map(|(_, fold)| fold[target].clone()).collect();
        let kind = if refits { ValidationKind::Refitted(fold_count) } else { ValidationKind::Folds(fold_count) };
        Ok(Validation { kind, targets: (0..rows.targets()).map(join).collect() })
    }

    /// The model of `data` with the methods, hyperparameters and mean of a `model` that these settings made.
    fn condition_like(&self, model: &Model, data: Data<'_>) -> Result<Model> {
        let condition = |(targets, part): (Range<usize>, FittedPart)| {
            let latent = part.transform_rows(data, targets)?;
            // A trend is zero at the mean of all inputs, so it suits only the mean of all targets.
            let gp = self.build_reproduction(&part.model)?.mean(part.model.prior().mean.clone());
            Ok(FittedPart { model: gp.fit_data(latent.view(), Hyperparameters::Keep)?, ..part })
        };
        Model::from_parts(model.list_parts().into_iter().map(condition).collect::<Result<_>>()?)
    }

    /// Forecasts the last rows along `input` from the earlier ones, with the methods and hyperparameters of a `model`
    /// that these settings fitted to `data`. Returns `None` for a series that is too short.
    pub fn validate_forecast(&self, model: &Model, data: Data<'_>, input: usize) -> Result<Option<Validation>> {
        let used = model.report().select_rows(data);
        let rows = used.as_ref().map_or(data, OwnedData::view);
        let (times, count) = (rows.x().col(input), (rows.rows() / 10).min(MAX_FORECAST_ROWS));
        let cutoff = Quantiles::of_column(times).values()[rows.rows() - count - 1];
        let (earlier, later): (Vec<usize>, Vec<usize>) = (0..rows.rows()).partition(|&row| times[row] <= cutoff);
        if rows.rows() < MIN_SERIES_ROWS || later.is_empty() {
            return Ok(None);
        }
        let conditioned = self.condition_like(model, rows.gather(&earlier).view())?;
        let targets = conditioned.with_run(&self.settings.run).compare_forecasts(rows.gather(&later).view())?;
        Ok(Some(Validation { kind: ValidationKind::Forecast(input), targets }))
    }

    /// The settings with which `condition` gives an engine's `model` again, if these settings made it.
    pub(crate) fn build_reproduction(&self, model: &Model) -> Result<Self> {
        let mut gp = Self { method: model.method(), choices: Default::default(), ..self.clone() };
        (gp.settings.prior.kernel, gp.settings.prior.noise) = (model.prior().kernel.clone(), model.prior().noise);
        if gp.method.has_size() && gp.points.is_none() {
            gp.size = model.size().into();
        }
        let neighbors = model.as_vecchia().map(|it| it.conditioning().count_prediction_neighbors());
        neighbors.map_or(Ok(gp.clone()), |count| gp.option("prediction_neighbors", count))
    }
}
